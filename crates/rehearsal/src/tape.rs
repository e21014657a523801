//! The tape: the body that is posted to a copy. It has the clock, and for each stand-in its recorded answers, an index
//! into them by the keys that the baseline worked out, and the rules by which `Pick` may use them.

use std::collections::HashSet;

use indexmap::IndexMap;
use json_view::{Kind, Raw};
use n8n_model::Node;
use serde_json::{Value, json};

use crate::answers::{Answer, Answered, RunAnswers};
use crate::cast::Part;
use crate::copy::Form;
use crate::replay::RunKeys;
use crate::{Edits, Object, Obstacle, Plan, Recording, Replay, Secrets, Version, array_of, no_such_node};

/// n8n takes 16 MB in one request, unless its operator has changed that.
const LARGEST_MB: usize = 15;
const KEYS_PER_BUCKET: usize = 4;

/// What the caller gives for a rehearsal, beside the draft.
#[derive(Debug, Clone, Default)]
pub struct Given {
    /// What the trigger gets, as JSON.
    pub(crate) input: Option<String>,
    /// For a node, the JSON of the items that it answers where nothing is recorded.
    pub(crate) mocks: IndexMap<String, Vec<String>>,
    /// Whether some nodes will act for real, so that the time, chance and settings are real and no answer is assumed.
    pub(crate) is_real: bool,
}

impl Given {
    /// Checks `mocks` against `draft`. A mock is a list of items or one item, with or without n8n's `json` around it.
    pub fn new(input: Option<&Object>, mocks: &Object, draft: &Version, secrets: &Secrets) -> Result<Self, Obstacle> {
        let masked = |object: &Object| secrets.masked(Raw::parse(&json!(object).to_string()).unwrap_or_default());
        let mut given = Self { input: input.map(masked), ..Self::default() };
        for (name, mock) in mocks {
            draft.graph().node(name).ok_or_else(|| format!("mocks: {}", no_such_node(name, draft.graph())))?;
            let parsed = mock.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
            let mock = parsed.as_ref().unwrap_or(mock);
            let read = |item: &Value| {
                let object = item
                    .as_object()
                    .ok_or_else(|| format!("mocks: the items for \"{name}\" must be objects, such as {{\"id\": 1}}"))?;
                let is_wrapped = object.keys().all(|key| key == "json" || key == "pairedItem");
                Ok(masked(item["json"].as_object().filter(|_| is_wrapped).unwrap_or(object)))
            };
            let items = mock.as_array().map_or(std::slice::from_ref(mock), Vec::as_slice);
            given.mocks.insert(name.clone(), items.iter().map(read).collect::<Result<_, Obstacle>>()?);
        }
        Ok(given)
    }

    /// The same for a copy in which some nodes act for real.
    #[must_use]
    pub fn for_real(self) -> Self {
        Self { is_real: true, ..self }
    }

    /// Whether a draft without edits would do anything else than the recorded run did.
    pub fn changes_the_run(&self) -> bool {
        self.input.is_some() || self.is_real
    }
}

/// What a draft is answered from.
#[derive(Clone, Copy)]
struct Past<'p> {
    recording: &'p Recording,
    /// Absent in the baseline itself.
    baseline: Option<(&'p Replay, &'p Edits)>,
}

impl Plan {
    /// The tape that replays `recording` by the position of each item.
    pub fn baseline_tape(&self, recording: &Recording) -> Result<String, Obstacle> {
        self.tape(Some(Past { recording, baseline: None }), &HashSet::new(), &Given::default())
    }

    /// The tape that answers a draft from a recording, whose baseline and edits come with it, or only from what is `given`.
    pub fn draft_tape(&self, past: Option<(&Recording, &Replay, &Edits)>, given: &Given) -> Result<String, Obstacle> {
        let affected = match past {
            Some((recording, _, edits)) => edits.affected(self, recording, given),
            None => self.roles.keys().cloned().collect(),
        };
        self.tape(
            past.map(|(recording, replay, edits)| Past { recording, baseline: Some((replay, edits)) }),
            &affected,
            given,
        )
    }

    fn tape(&self, past: Option<Past>, affected: &HashSet<String>, given: &Given) -> Result<String, Obstacle> {
        let old_name = |name| past.and_then(|past| past.baseline).map_or(Some(name), |(_, edits)| edits.old_name(name));
        let trigger =
            self.starting_trigger(|name| past.is_some_and(|past| old_name(name) == Some(&past.recording.trigger)))?;
        let (mut nodes, mut times) = (Vec::new(), Vec::new());
        let now = jiff::Timestamp::now().as_millisecond();
        for (name, role) in &self.roles {
            let (node, form) = (self.version.graph().node(name), self.forms.get(name).copied().unwrap_or_default());
            times.push(past.and_then(|past| past.recording.time_at(old_name(name).unwrap_or_default())).unwrap_or(now));
            nodes.push(match (&role.part, node) {
                (Part::Trigger, Some(node)) if name == trigger => self.trigger_tape(node, form, past, given),
                (Part::StandIn(_), Some(node)) => {
                    let past = past.zip(old_name(name));
                    StandIn { plan: self, node, form, past, given, is_affected: affected.contains(name) }.tape()
                }
                _ => Value::Null,
            });
        }
        let execution_id = past.map_or("0", |past| &past.recording.reader().meta().id);
        let trigger = self.triggers().position(|name| name == trigger);
        let clock = json!({"trigger": trigger, "executionId": execution_id, "now": times}).to_string();
        let tape = json!({"clock": clock, "nodes": nodes}).to_string();
        if tape.len() > LARGEST_MB * 1_000_000 {
            return Err(format!(
                "the answers recorded in execution {execution_id} take {:.0} MB, and n8n's webhooks take {LARGEST_MB}; choose a smaller execution, or give a few items as input and mocks",
                tape.len() as f64 / 1e6
            )
            .into());
        }
        Ok(tape)
    }

    /// The trigger that `is_recorded`, or else the one that production would start at.
    fn starting_trigger<'p>(&'p self, is_recorded: impl Fn(&'p str) -> bool) -> Result<&'p str, Obstacle> {
        let graph = self.version.graph();
        let rank = |name: &&'p str| {
            let is_for_production =
                graph.node(name).is_some_and(|node| self.version.config(node).is_started_by_publishing());
            (!is_recorded(name), graph.links_from(name).next().is_none(), !is_for_production)
        };
        Ok(self
            .triggers()
            .min_by_key(rank)
            .ok_or_else(|| "the workflow has no trigger that is switched on".to_owned())?)
    }

    fn trigger_tape(&self, node: &Node, form: Form, past: Option<Past>, given: &Given) -> Value {
        let recorded = past.and_then(|past| past.recording.answers(&past.recording.trigger).first()?.answers.first());
        let items = match (recorded, &given.input) {
            (Some(Answer::Items(items)), None) => items.clone(),
            (_, input) => {
                let json = self.version.config(node).item_for_input(input.as_deref().unwrap_or("{}"));
                let output = self.version.graph().links_from(&node.name).map(|link| link.output).min().unwrap_or(0);
                vec![Answered { json, output, ..Answered::default() }]
            }
        };
        json!({"runs": [[format!(r#"{{"items":{}}}"#, array_of(items.iter().map(|item| on_tape(item, form))))]]})
    }
}

/// One stand-in's part of a tape, while it is made.
struct StandIn<'s> {
    plan: &'s Plan,
    node: &'s Node,
    form: Form,
    /// With the node's name in the recording.
    past: Option<(Past<'s>, &'s str)>,
    given: &'s Given,
    is_affected: bool,
}

impl StandIn<'_> {
    fn tape(&self) -> Value {
        let runs = self.past.map_or(&[][..], |(past, name)| past.recording.answers(name));
        let keys = self.past.filter(|_| self.is_affected).and_then(|(past, name)| past.baseline?.0.keys.get(name));
        let (mut entries, mut index) = (Vec::new(), Object::new());
        for (run_index, run) in runs.iter().enumerate() {
            entries.push(self.entries(run_index, run, keys.and_then(|keys| keys.get(run_index)), &mut index));
        }
        let mut buckets = vec![Object::new(); index.len() / KEYS_PER_BUCKET + 1];
        let count = buckets.len();
        for (key, place) in index {
            let number = key.get(..6).and_then(|start| usize::from_str_radix(start, 16).ok()).unwrap_or(0);
            buckets
                .get_mut(number % count)
                .into_iter()
                .for_each(|bucket| drop(bucket.insert(key.clone(), place.clone())));
        }
        let mock = |json: &String| on_tape(&Answered { json: json.clone(), ..Answered::default() }, self.form);
        let mocks = self.given.mocks.get(&self.node.name).map(|items| Vec::from_iter(items.iter().map(mock)));
        let config = self.plan.version.config(self.node);
        let has_succeeded = self.past.is_some_and(|(past, _)| !past.recording.has_failed());
        let edits = self.past.and_then(|(past, _)| past.baseline).map(|(_, edits)| edits);
        let rules = json!({
            "byPosition": !self.is_affected,
            "buckets": count,
            "requestDecides": config.gives_raw_answers() && !config.sends_files(),
            "assumes": !self.given.is_real && !edits.is_some_and(|edits| edits.reshaped.contains(&self.node.name)),
            "hasMocks": mocks.is_some(),
            "mocksOnce": config.answers_all_at_once(),
            // To go on past it proves nothing about a failure, and loses nothing in a good run.
            "isEnd": has_succeeded && self.plan.is_end(&self.node.name),
            "goesOn": self.node.continues_on_error,
            "errorOutput": self.error_output(),
            "isWrapped": self.form.is_wrapped(),
        });
        let buckets: Vec<String> = buckets.into_iter().map(|bucket| Value::from(bucket).to_string()).collect();
        json!({"rules": rules.to_string(), "runs": entries, "index": buckets, "mocks": mocks})
    }

    /// The entry of each input item of a run. Of equal requests the last is in the `index`, which ends a loop that polls.
    fn entries(
        &self,
        run_index: usize,
        run: &RunAnswers,
        keys: Option<&RunKeys>,
        index: &mut Object,
    ) -> Vec<Option<String>> {
        let entry = |(item_index, answer): (usize, &Answer)| {
            let mut entry = self.entry(run_index, answer)?;
            let own =
                keys.and_then(|keys| if run.are_joint { keys.joint.as_ref() } else { keys.items.get(item_index) });
            if let Some([request, input]) = own {
                entry += &format!(r#","request":"{request}","input":"{input}","joint":{}"#, run.are_joint);
                let all = [format!("{request}{input}"), format!("{request}r"), format!("{input}i")];
                index.extend(all.map(|key| (key, json!([run_index, item_index]))));
            }
            Some(format!(r#"{{"from":[{run_index},{item_index}],{entry}}}"#))
        };
        run.answers.iter().enumerate().map(entry).collect()
    }

    /// The members of an answer's entry. The draft may handle an error in another way than the recorded node did.
    fn entry(&self, run_index: usize, answer: &Answer) -> Option<String> {
        let (past, name) = self.past?;
        let old = past.recording.reader().graph().node(name)?;
        let handles_alike = (old.continues_on_error, old.has_error_output)
            == (self.node.continues_on_error, self.node.has_error_output);
        let as_item = |message: &str| Answered {
            json: json!({"error": message}).to_string(),
            output: self.error_output(),
            ..Answered::default()
        };
        let (items, marks) = match answer {
            Answer::Unknown => return None,
            Answer::Failure if handles_alike || !self.node.continues_on_error => return Some(r#""fails":true"#.into()),
            Answer::Failure => {
                let failed = past.recording.reader().node(name)?.run(run_index);
                (
                    vec![as_item(&failed.and_then(|run| run.error()?.message()).unwrap_or_default())],
                    r#","assumed":true"#,
                )
            }
            Answer::Items(items) if items.iter().all(|item| item.error.is_none()) => (items.clone(), ""),
            // On an error output, an item has the fields of its input.
            Answer::Items(items) if handles_alike => {
                (items.clone(), if old.has_error_output { r#","holdsInput":true"# } else { "" })
            }
            Answer::Items(_) if !self.node.continues_on_error => return Some(r#""fails":true"#.into()),
            Answer::Items(items) => {
                let moved = |item: &Answered| item.error.as_deref().map_or_else(|| item.clone(), as_item);
                (items.iter().map(moved).collect(), r#","assumed":true"#)
            }
        };
        Some(format!(r#""items":{}{marks}"#, array_of(items.iter().map(|item| on_tape(item, self.form)))))
    }

    fn error_output(&self) -> usize {
        if self.node.has_error_output { self.form.outputs - 1 } else { 0 }
    }
}

/// An item as Emit splits it out: its data, or else a wrapper with the assignments that make it.
fn on_tape(item: &Answered, form: Form) -> String {
    if !form.is_wrapped() {
        return item.json.clone();
    }
    let assignment = |name: &str, kind: &str, value: Raw| {
        format!(r#"{{"name":{},"type":"{kind}","value":{}}}"#, Value::from(name), value.json())
    };
    let type_of = |value: Raw| match value.kind() {
        Kind::Null | Kind::String => "string",
        Kind::Boolean => "boolean",
        Kind::Number => "number",
        Kind::Array => "array",
        Kind::Object => "object",
    };
    let [json, files] =
        [item.json.as_str(), item.files.as_deref().unwrap_or("{}")].map(|json| Raw::at(json, 0..json.len()));
    let fields = json.entries().map(|(name, value)| assignment(&name, type_of(value), value));
    let all = array_of(fields.chain(files.entries().map(|(name, file)| assignment(&name, "binary", file))));
    json!({"fields": format!(r#"{{"assignments":{all}}}"#), "order": item.order, "output": item.output}).to_string()
}

//! The way of one value back to where it began, and what that says about who is to blame.

use json_view::{Kind, pattern};
use n8n_model::NodeRuns;
use n8n_model::node_types::{Making, Role};

use super::ingredients::flawed_ingredient;
use super::step::{End, Reading, Step, making, step_back};
use super::{Culprit, Evidence, absent};
use crate::diagnosis::refusal::refusal_in;
use crate::diagnosis::values::{Flaw, Form, Sort, Value, has_huge_item, sample, words};
use crate::diagnosis::{ErrorFacts, Inquiry, swallowed_error};
use crate::lineage::{Input, Place};
use crate::words::{brief, plural};

/// More nodes than a value goes through, but for a loop that carries it along.
pub(super) const MOST_STEPS: usize = 100;

pub(super) struct Trail<'a> {
    /// The earliest read on the way.
    pub(super) reading: Reading<'a>,
    /// What that read was made into, unless it is the read that the trail starts at.
    pub(super) made: Option<Value<'a>>,
    /// The value where it began.
    pub(super) first: Value<'a>,
    pub(super) end: End<'a>,
    /// The disabled nodes on the way, the latest first.
    pub(super) disabled: Vec<NodeRuns<'a>>,
}

/// The node to blame for what `reading` got. `None` if the way back is too long or its items too large, or too many have been gone.
pub(crate) fn follow<'a>(inquiry: &Inquiry<'a>, reading: &Reading<'a>) -> Option<Culprit<'a>> {
    let (mut reading, mut made, mut disabled) = (reading.clone(), None, Vec::new());
    let (mut value, mut mixed_up, mut spoilt) = (reading.value.clone(), None, None);
    for _ in 0..MOST_STEPS {
        if !inquiry.may_step() || has_huge_item(value.place.run) {
            return None;
        }
        disabled.extend(Some(value.place.node()).filter(|node| node.is_disabled()));
        let mut step = step_back(inquiry, &value);
        if let Step::End(End::Made(readings)) = &step
            && let Some(flawed) = flawed_ingredient(&value, readings)
        {
            let is_void = Sort::of(flawed.value.view).is_void() && !flawed.used.read.is_guarded;
            let says_undefined = value.view.is_some_and(|view| view.may_match(pattern!("undefined|NaN")));
            spoilt = spoilt.or((is_void && says_undefined).then(|| value.clone()));
            step = Step::Read(flawed.clone().into());
        }
        match step {
            Step::Same(earlier) => value = earlier,
            // It copied what holds the field, and did not name the field itself.
            Step::Read(earlier) if earlier.value.path.len() > earlier.used.read.path.len() => value = earlier.value,
            Step::Read(earlier) => {
                mixed_up = mixed_up.or_else(|| other_field_meant(&value, &earlier));
                made = Some(std::mem::replace(&mut value, earlier.value.clone()));
                reading = *earlier;
            }
            Step::End(end) => {
                let mut culprit = Trail { reading, made, first: value, end, disabled }.culprit(inquiry);
                // A field may be optional, but not if its absence gets written out.
                if let Some(spoilt) = spoilt.filter(|_| culprit.evidence == Evidence::Odd) {
                    let text = spoilt.view.map(brief).unwrap_or_default();
                    culprit.detail += &format!(", so {} became {text}", spoilt.name());
                    culprit.evidence = Evidence::Mistake;
                }
                return Some(mixed_up.filter(|_| culprit.evidence == Evidence::None).unwrap_or(culprit));
            }
        }
    }
    None
}

/// A node copied `made` from a field whose name says something else, while the field beside that has the fitting name.
/// That is often meant, so it counts only for a value that a node has failed on.
fn other_field_meant<'a>(made: &Value<'a>, source: &Reading<'a>) -> Option<Culprit<'a>> {
    let own = words(made.key());
    let is_general = own.iter().all(|word| matches!(word.as_str(), "id" | "name" | "value" | "key" | "type" | "text"));
    if is_general || words(source.value.key()).iter().any(|word| own.contains(word) && word != "id") {
        return None;
    }
    let fits = |key: &str| words(key) == own || words(key).strip_suffix(&["id".to_owned()]) == Some(&own);
    let (key, _) =
        source.value.holder()?.entries().take(100).find(|(key, field)| fits(key) && field.scalar().is_some())?;
    let detail = format!("takes {} from {}, while the item also has {key}", made.name(), source.value.name());
    Some(Culprit {
        expression: source.used.quote.clone(),
        similar_fields: vec![key.into()],
        inferred: Some("the names of the fields suggest it".into()),
        ..Culprit::at(made, detail, Evidence::Odd)
    })
}

impl<'a> Trail<'a> {
    fn culprit(self, inquiry: &Inquiry<'a>) -> Culprit<'a> {
        let flaw = Flaw::of(&self.first);
        let mut culprit = match (self.disabled_guard(inquiry, flaw), &self.end) {
            (Some(guard), _) => guard,
            (None, End::Made(readings)) => self.made_by_node(readings, flaw),
            (None, _) if self.first.view.is_none() => absent::culprit(inquiry, &self, flaw),
            (None, _) => self.came_from_outside(flaw),
        };
        culprit.began_at = Some(self.first.place.node());
        culprit.affected = flaw.map(|flaw| flaw.affected);
        culprit
    }

    /// A disabled node that was there to stop the items with this flaw.
    fn disabled_guard(&self, inquiry: &Inquiry<'a>, flaw: Option<Flaw>) -> Option<Culprit<'a>> {
        let flaw = flaw.filter(|flaw| flaw.is_partial())?;
        let keys = [Some(self.first.key()), self.made.as_ref().map(Value::key)];
        let tests_it = |node: &&NodeRuns<'a>| {
            let uses = inquiry.uses(**node);
            let mut tested = uses.fields().flat_map(|used| &used.read.path);
            !node.settings().conditions().is_empty() && tested.any(|key| keys.contains(&Some(key)))
        };
        let (guard, field) = (*self.disabled.iter().find(tests_it)?, self.first.name());
        let detail = format!("is disabled, and so let an item through whose {field} is {}", flaw.sort.in_words());
        Some(Culprit::new(guard, field, detail, Evidence::Mistake))
    }

    fn made_by_node(&self, readings: &[Reading<'a>], flaw: Option<Flaw>) -> Culprit<'a> {
        let (value, sort) = (&self.first, Sort::of(self.first.view));
        let is_container = |reading: &&Reading| {
            reading.value.view.is_some_and(|view| matches!(view.kind(), Kind::Object | Kind::Array))
        };
        let written_out = readings.iter().find(is_container).filter(|_| sort == Sort::Garbled);
        let source = written_out.or(readings.first());
        let why = match source {
            Some(source) if written_out.is_some() => {
                format!(
                    ": it writes {}, which is {}, into text",
                    source.value.name(),
                    Sort::of(source.value.view).in_words()
                )
            }
            Some(source) if source.used.form == Form::Padded => {
                ": a space outside {{ }} becomes part of the value".into()
            }
            Some(source) => {
                format!(" from {} {}", source.value.name(), source.value.view.map_or("missing".into(), brief))
            }
            None => String::new(),
        };
        let text = value.view.filter(|_| sort == Sort::Garbled).and_then(|view| view.text()).unwrap_or_default();
        let garble = Sort::garble_in(&text).filter(|_| written_out.is_none());
        let holding = garble.map(|garble| match Sort::garble_in_words(garble) {
            Some(words) => format!(", which holds {words}"),
            None if value.view.is_some_and(|view| brief(view).contains(garble)) => String::new(),
            None => format!(", which holds {garble}"),
        });
        let comma = |holding: String| if holding.is_empty() || why.is_empty() { holding } else { holding + "," };
        let holding = holding.map(comma).unwrap_or_default();
        let detail = match value.view {
            Some(view) => format!("made {} {}{holding}{why}", value.name(), brief(view)),
            None => format!("left {} undefined{why}", value.name()),
        };
        let evidence = match flaw {
            _ if source.is_some_and(|source| source.used.form == Form::Padded) => Evidence::Mistake,
            Some(_)
                if sort == Sort::Garbled
                    && (written_out.is_some() || garble.is_some_and(|garble| is_new(garble, value, readings))) =>
            {
                Evidence::Mistake
            }
            Some(_) => Evidence::Odd,
            None => Evidence::None,
        };
        let mut culprit = Culprit::at(value, detail, evidence);
        if let Some(source) = source {
            (culprit.expression, culprit.was) = (source.used.quote.clone(), source.value.excerpt());
            // A sub-workflow's input is made by the node that calls it.
            if !source.input.run.is_same(value.place.run) {
                (culprit.node, culprit.place) = (source.node(), None);
            }
        }
        culprit
    }

    pub(super) fn came_from_outside(&self, flaw: Option<Flaw>) -> Culprit<'a> {
        let (value, node) = (&self.first, self.first.place.node());
        let verb = if node.definition.is_some_and(|node| node.is_trigger()) { "received" } else { "returned" };
        let mut detail = match value.view {
            Some(view) => format!("{verb} {} as {}", value.name(), brief(view)),
            None => format!("{verb} no {}", value.name()),
        };
        match flaw.filter(|flaw| flaw.is_partial()) {
            Some(Flaw { usual: Some(usual), sort, .. }) if !sort.is_void() => {
                detail += &format!(", where most have {}", usual.in_words());
            }
            Some(flaw) => detail += &format!(" in {} of {}", flaw.affected, plural(flaw.of, "record")),
            None => {}
        }
        let Place { run, branch, item, .. } = value.place;
        let error = match swallowed_error(run, branch, item) {
            Some(error) => Some(ErrorFacts::read(error, node.reader.redactor, Some(node)).headline()),
            None if making(node) == Making::Fetches && node.role() != Role::Webhook => refusal_in(item),
            None => None,
        };
        detail.extend(error.as_ref().map(|error| format!("; the same answer says: {error}")));
        let evidence = match flaw {
            Some(flaw) if (error.is_some() && !self.reading.used.read.is_guarded) || flaw.is_misfit() => {
                Evidence::Mistake
            }
            // Prose may speak of `undefined`, and somebody was born in 1970.
            Some(_)
                if value.view.is_some_and(|view| {
                    view.may_match(pattern!(r#"^"(?:\[object Object\]|undefined|NaN|Invalid Date\w*)"$"#))
                }) =>
            {
                Evidence::Mistake
            }
            Some(_) => Evidence::Odd,
            None => Evidence::None,
        };
        let unchanged = value.view.filter(|_| evidence == Evidence::None);
        let sentence =
            unchanged.map(|view| format!("{} {} came unchanged from {}", value.key(), brief(view), node.name));
        Culprit { is_from_outside: true, sentence, ..Culprit::at(value, detail, evidence) }
    }
}

/// Whether `garble` came about as the node made `value` of `readings`. It did not if the node's own text has it, as with a
/// date in 1970 that means "ever", or if the node was given it, as with a ticket about `NaN` or a date of birth.
fn is_new(garble: &str, value: &Value, readings: &[Reading]) -> bool {
    let node = value.place.node();
    let is_keyword =
        garble.starts_with("{{") || (node.role() == Role::Program && matches!(garble, "undefined" | "NaN"));
    let parameters = node.parameters().flat_text();
    if (!is_keyword && parameters.contains(garble)) || parameters.contains("Date(0)") {
        return false;
    }
    let is_epoch = garble.starts_with("19");
    let has_year =
        |reading: &Reading| reading.value.view.is_some_and(|view| view.may_match(pattern!(r"[^0-9]19(?:70|69)[^0-9]")));
    if is_epoch {
        return !readings.iter().any(has_year);
    }
    let given = sample(Input::of_run(value.place.run, 0), |input| input.place);
    let mut texts = given.filter(|input| input.place.item.0.may_match(Sort::garble()));
    !readings.is_empty() || !texts.any(|input| input.place.item.json().flat_text().contains(garble))
}

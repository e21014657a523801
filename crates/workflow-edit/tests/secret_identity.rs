//! A secret keeps its identity through an edit: it stays with its own entry, or the edit is refused.
#![cfg(test)]

use fastrand::Rng;
use json_view::Redactor;
use serde_json::{Value, json};
use workflow_edit::{Definition, Document};

/// One tenant's entry in a list or a program.
#[derive(Clone)]
struct Entry {
    tenant: usize,
    plan: &'static str,
    key: String,
}

fn secret(tenant: usize) -> String {
    format!("s3cret-{tenant}-Zq7k2Lm9")
}

/// The ways in which workflows hold several secrets side by side.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    SwitchRules,
    Fields,
    Pairs,
    Lines,
    LabelAbove,
    LabelBelow,
    OneLine,
}

const FORMS: [Form; 7] =
    [Form::SwitchRules, Form::Fields, Form::Pairs, Form::Lines, Form::LabelAbove, Form::LabelBelow, Form::OneLine];

impl Form {
    fn entry(self, Entry { tenant, plan, key }: &Entry) -> Value {
        let tenant = format!("tenant{tenant}");
        match self {
            Self::SwitchRules => json!({"outputKey": tenant, "conditions": {"combinator": plan,
                "conditions": [{"leftValue": "={{ $json.headers['x-api-key'] }}", "rightValue": key}]}}),
            Self::Fields => json!({"fieldId": "api_key", "fieldValue": key, "owner": tenant, "plan": plan}),
            Self::Pairs => json!({"name": format!("{tenant}-token"), "value": key, "plan": plan}),
            Self::Lines => format!("  {{ tenant: '{tenant}', apiKey: '{key}', plan: '{plan}' }}").into(),
            Self::LabelAbove => format!("// {tenant}\nadd({{\n  plan: '{plan}',\n  apiKey: '{key}',\n}})").into(),
            Self::LabelBelow => format!("{{ apiKey: '{key}',\n  plan: '{plan}',\n  tenant: '{tenant}' }}").into(),
            Self::OneLine => format!("{{apiKey: '{key}', tenant: '{tenant}', plan: '{plan}'}}").into(),
        }
    }

    fn is_code(self) -> bool {
        !matches!(self, Self::SwitchRules | Self::Fields | Self::Pairs)
    }

    fn all(self, entries: &[Entry]) -> Value {
        let each: Vec<Value> = entries.iter().map(|entry| self.entry(entry)).collect();
        if !self.is_code() {
            return each.into();
        }
        let parts: Vec<&str> = each.iter().filter_map(Value::as_str).collect();
        match self {
            Self::OneLine => format!("const all = [{}];", parts.join(", ")).into(),
            Self::LabelBelow => format!("const all = [{}];", parts.join(",\n")).into(),
            _ => format!("const all = [\n{}\n];", parts.join(",\n")).into(),
        }
    }
}

fn stored(form: Form, entries: &[Entry]) -> Document {
    let node =
        json!({"id": "n", "name": "N", "type": "a.b", "typeVersion": 1, "parameters": {"all": form.all(entries)}});
    let workflow = n8n_model::Workflow::read(json!({"name": "W", "nodes": [node]}).to_string()).unwrap();
    let document = Document::new(workflow, &Redactor::default());
    assert!(!json!(document.editable().unwrap()).to_string().contains("s3cret"), "{form:?}");
    document
}

fn tenants(count: usize) -> Vec<Entry> {
    (0..count).map(|tenant| Entry { tenant, plan: "free", key: secret(tenant) }).collect()
}

/// `entries` as an agent would write them: it has seen no stored secret.
fn as_read(entries: &[Entry]) -> Vec<Entry> {
    let hidden = |entry: &Entry| if entry.key.starts_with("s3cret") { "[redacted]".into() } else { entry.key.clone() };
    entries.iter().map(|entry| Entry { key: hidden(entry), ..entry.clone() }).collect()
}

fn apply(definition: &mut Definition, mut operation: Value) -> bool {
    operation["nodeName"] = "N".into();
    definition.apply(&serde_json::from_value(operation).unwrap()).is_ok()
}

/// What is stored after `edit`, unless that is refused.
fn outcome(before: &Document, edit: impl FnOnce(&mut Definition) -> bool) -> Option<Value> {
    let mut definition = before.editable().unwrap();
    let is_taken = edit(&mut definition) && before.restore_secrets(&mut definition).is_ok();
    is_taken.then(|| definition.nodes[0]["parameters"]["all"].clone())
}

fn set_all(form: Form, entries: &[Entry]) -> Value {
    json!({"op": "setParameter", "path": "all", "valueJson": form.all(&as_read(entries)).to_string()})
}

#[test]
fn removing_the_first_of_two_rules_keeps_the_second_ones_key() {
    for form in [Form::SwitchRules, Form::Fields] {
        let (before, rest) = (stored(form, &tenants(2)), &tenants(2)[1..]);
        for operation in [json!({"op": "removeParameter", "path": "all/0"}), set_all(form, rest)] {
            assert_eq!(outcome(&before, |definition| apply(definition, operation)), Some(form.all(rest)), "{form:?}");
        }
    }
}

#[test]
fn swapped_lines_take_their_secrets_along_or_are_refused() {
    let swapped: Vec<Entry> = tenants(2).into_iter().rev().collect();
    for (form, is_certain) in
        [(Form::Lines, true), (Form::LabelAbove, false), (Form::LabelBelow, false), (Form::OneLine, false)]
    {
        let found = outcome(&stored(form, &tenants(2)), |definition| apply(definition, set_all(form, &swapped)));
        assert_eq!(found, is_certain.then(|| form.all(&swapped)), "{form:?}");
    }
}

#[test]
fn of_entries_that_look_alike_only_a_path_can_remove_one() {
    let list = json!([{"token": secret(0)}, {"token": secret(1)}]);
    let workflow = json!({"nodes": [{"name": "N", "type": "a.b", "parameters": {"all": list}}]});
    let before = Document::new(n8n_model::Workflow::read(workflow.to_string()).unwrap(), &Redactor::default());
    let whole = json!({"op": "setParameter", "path": "all", "valueJson": r#"[{"token":"[redacted]"}]"#});
    assert_eq!(outcome(&before, |definition| apply(definition, whole)), None);
    let by_path = json!({"op": "removeParameter", "path": "all/0"});
    assert_eq!(outcome(&before, |definition| apply(definition, by_path)), Some(json!([list[1]])));
}

/// Changes `entries` in one random way, and gives the smallest operation that does the same.
fn change(form: Form, entries: &mut Vec<Entry>, random: &mut Rng) -> Value {
    let (old, at) = (as_read(entries), random.usize(..entries.len()));
    let replace = |find: Value, value: Value| json!({"op": "replaceText", "path": "all", "find": find, "value": value});
    match random.usize(..4) {
        0 if entries.len() > 1 => {
            entries.remove(at);
            if !form.is_code() {
                return json!({"op": "removeParameter", "path": format!("all/{at}")});
            }
        }
        1 => {
            entries[at].plan = ["free", "pro", "team"][random.usize(..3)];
            let new = form.entry(&as_read(entries)[at]);
            return match form.is_code() {
                true => replace(form.entry(&old[at]), new),
                false => json!({"op": "setParameter", "path": format!("all/{at}"), "valueJson": new.to_string()}),
            };
        }
        2 => entries
            .insert(at, Entry { tenant: random.usize(100..100_000), plan: "free", key: "given-Xw2mQ7vT4z".into() }),
        _ => random.shuffle(entries),
    }
    if form.is_code() { replace(form.all(&old), form.all(&as_read(entries))) } else { set_all(form, entries) }
}

#[test]
fn no_random_edit_puts_a_secret_into_another_entry() {
    let mut taken = [0; FORMS.len()];
    for seed in 0..2100 {
        let mut random = Rng::with_seed(seed);
        let (which, mut entries) = (random.usize(..FORMS.len()), tenants(random.usize(2..6)));
        let (form, way) = (FORMS[which], random.usize(..3));
        let before = stored(form, &entries);
        let operations: Vec<Value> = (0..random.usize(1..4)).map(|_| change(form, &mut entries, &mut random)).collect();
        let found = outcome(&before, |definition| match way {
            0 => operations.into_iter().all(|operation| apply(definition, operation)),
            1 => apply(definition, set_all(form, &entries)),
            _ => {
                let node = json!({"name": "N", "parameters": {"all": form.all(&as_read(&entries))}});
                definition.replace_nodes(vec![node.as_object().unwrap().clone()], |_| true);
                true
            }
        });
        if let Some(found) = found {
            assert_eq!(found, form.all(&entries), "seed {seed}, {form:?}");
            taken[which] += 1;
        }
    }
    // Refusing everything would pass too. Each form gets about 300 edits.
    assert!(taken[..3].iter().all(|count| *count > 200) && taken.iter().all(|count| *count > 25), "{taken:?}");
}

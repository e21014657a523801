//! The values that went into a node which sends something, and the expressions that spoil them.

use indexmap::IndexMap;
use json_view::{Kind, View, pattern, pointer_tokens};
use n8n_model::NodeRuns;
use n8n_model::node_types::{Effect, Making, Role};

use super::{Finding, FindingKind, Severity};
use crate::diagnosis::Inquiry;
use crate::diagnosis::origin::{Evidence, Reading, follow, making};
use crate::diagnosis::values::{Form, Sort, Use, Value, sample, words};
use crate::lineage::Input;

/// How many bytes of a node's input are searched for garbled text.
const MOST_SEARCHED: usize = 4 << 20;
/// A text of fewer bytes is a name or a label, and no prose.
const SHORT_TEXT: usize = 40;
const MOST_FIELDS: usize = 40;

/// Whether what it is given goes to a service, a database, a model or the workflow's caller.
pub(super) fn sends(node: NodeRuns) -> bool {
    let Some(config) = node.config().filter(|_| !node.is_disabled()) else { return false };
    node.role() == Role::Request
        || config.prompts_model()
        || config.only_answers_caller()
        || (config.effect() == Effect::Acts && matches!(config.making(), Making::Fetches | Making::Calls))
}

/// Whether it sends, or a node after it does.
pub(super) fn leads_to_sending(node: NodeRuns) -> bool {
    let later = node.reader.graph().downstream([node.name], None);
    // A sub-workflow's last items go to its caller.
    node.reader.stored.parent_id.is_some() || later.into_iter().filter_map(|name| node.reader.node(name)).any(sends)
}

/// What `node` reads, with each field of `input` if it takes whole items.
pub(super) fn all_uses<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>, input: Input) -> Vec<Use> {
    let uses = inquiry.uses(node);
    let takes_whole = node.config().is_some_and(|config| config.takes_whole_items())
        || uses.all.iter().any(|used| used.read.path.is_empty() && used.read.node.is_none());
    let keys = takes_whole.then(|| input.place.item.json().keys()).into_iter().flatten();
    uses.fields().cloned().chain(keys.map(|key| Use::named(vec![key.into()], 0))).take(MOST_FIELDS).collect()
}

pub(super) fn bad_values<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Vec<Finding> {
    if !sends(node) && !node.config().is_some_and(|config| config.gathers()) {
        return Vec::new();
    }
    let mut inputs: Vec<Input> = sample(Input::handled_by(node, 0), |input| input.place).collect();
    let Some(first) = inputs.first().copied() else { return Vec::new() };
    let uses = all_uses(inquiry, node, first);
    if !uses.is_empty() {
        inputs.extend(later_garbled_item(node, inputs.len()));
    }
    uses.iter().filter_map(|used| bad_value(inquiry, used, &inputs)).collect()
}

/// An input item after the first `skipped` that seems to hold garbled text.
fn later_garbled_item(node: NodeRuns<'_>, skipped: usize) -> Option<Input<'_>> {
    let mut bytes = 0;
    let mut searched = Input::handled_by(node, 0).skip(skipped).take_while(|input| {
        bytes += input.place.item.0.size();
        bytes < MOST_SEARCHED
    });
    searched.find(|input| input.place.item.0.may_match(Sort::garble()))
}

fn bad_value<'a>(inquiry: &Inquiry<'a>, used: &Use, inputs: &[Input<'a>]) -> Option<Finding> {
    // The first value of each sort, and how many have that sort.
    let mut sorts: IndexMap<Sort, (Reading, usize)> = IndexMap::new();
    for input in inputs.iter().take(if used.is_per_item() { usize::MAX } else { 1 }) {
        for value in Value::read(*input, &used.read) {
            let value = garbled_part(&value).unwrap_or(value);
            let sort = Sort::of(value.view);
            sorts.entry(sort).or_insert_with(|| (Reading { input: *input, used: used.clone(), value }, 0)).1 += 1;
        }
    }
    if let Some(finding) = sorts.values().find_map(|(reading, count)| object_as_text(reading, *count, sorts.len())) {
        return Some(finding);
    }
    let most = sorts.values().map(|(_, count)| *count).max()?;
    let is_suspect = |sort: Sort, count: usize| match sort {
        Sort::Garbled => true,
        // What no item has is a missing field.
        _ if sort.is_void() && used.read.is_guarded => false,
        _ => sorts.len() > 1 && (count < most || most == 1 || sort.is_void()),
    };
    let suspects = sorts.iter().filter(|(sort, (_, count))| is_suspect(**sort, *count));
    let mut culprits = suspects.filter_map(|(_, (reading, _))| follow(inquiry, reading));
    // A field may be optional, but not the one that says which record is meant.
    let is_needed = !used.read.is_guarded
        && (used.pointer == "/url" && used.form == Form::InText
            || used.read.path.last().is_some_and(|key| key == "id"));
    let lacks_some = sorts.keys().any(|sort| sort.is_void());
    let mut culprit = culprits.find(|culprit| {
        culprit.evidence == Evidence::Mistake || (is_needed && lacks_some && culprit.evidence == Evidence::Odd)
    })?;
    let sender = inputs.first()?.run.node.name;
    if culprit.node.name != sender {
        culprit.detail += &format!("; it went into {sender}");
    }
    Some(Finding::of_culprit(Severity::Problem, FindingKind::BadValue, culprit))
}

/// The first garbled text inside a list or an object.
fn garbled_part<'a>(value: &Value<'a>) -> Option<Value<'a>> {
    let is_container = |view: &View| matches!(view.kind(), Kind::Object | Kind::Array) && view.size() < MOST_SEARCHED;
    let view =
        value.view.filter(is_container).filter(|view| value.rest.is_empty() && view.may_match(Sort::garble()))?;
    let mut path = value.path.clone();
    let is_clean = view.visit_leaves(&mut |pointer, leaf| {
        let is_garbled = leaf.may_match(Sort::garble()) && Sort::of(Some(leaf)) == Sort::Garbled;
        path.extend(pointer_tokens(pointer).map(String::from).filter(|_| is_garbled));
        !is_garbled
    });
    (!is_clean).then(|| Value::at(value.place, &path))
}

/// The sending node itself writes an object into a text. Where only some items have an object, those are to blame.
fn object_as_text(Reading { input, used, value }: &Reading, count: usize, sorts: usize) -> Option<Finding> {
    let view =
        value.view.filter(|_| sorts == 1 && value.rest.is_empty() && matches!(used.form, Form::InText | Form::Slot))?;
    let first = view.elements().next().unwrap_or(view);
    let detail =
        format!("writes the object {} into the text of {}, where it becomes [object Object]", value.name(), used.label);
    let finding = Finding::problem(FindingKind::BadValue, input.run.node, detail);
    (first.kind() == Kind::Object).then(|| Finding { expression: used.quote.clone(), count: Some(count), ..finding })
}

/// An expression that n8n does not evaluate, and one whose value is spoilt by a space outside its braces.
pub(super) fn bad_expressions<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Vec<Finding> {
    let uses = inquiry.uses(node);
    let problem =
        |detail, expression| Finding { expression, ..Finding::problem(FindingKind::BadExpression, node, detail) };
    let unevaluated = uses.unevaluated.iter().map(|text| problem(text.detail(), Some(text.text.clone())));
    let padded = uses.fields().filter(|used| used.form == Form::Padded && is_spoilt_by_space(node, used));
    let padded = padded.map(|used| problem(used.padding_in_words(), used.quote.clone()));
    let whole = uses.fields().filter_map(|used| Some(problem(object_for_its_field(node, used)?, used.quote.clone())));
    unevaluated.chain(padded).chain(whole).take(2).collect()
}

/// A space does no harm to prose, to a JSON text or a query, or to a value that is converted afterwards.
fn is_spoilt_by_space(node: NodeRuns, used: &Use) -> bool {
    let Some(input) = Input::of_node(node, 0).next() else { return false };
    if making(node) == Making::Assigns {
        let made = input.run.output(0).get(0).and_then(|item| item.json().descend(used.label.split('.')));
        return Sort::of(made) == Sort::Padded
            || made.is_some_and(|made| made.size() < SHORT_TEXT && made.may_match(pattern!("^\" ")));
    }
    let parameter = node.parameters().at(used.pointer.rsplit_once('/').map_or("", |(parent, _)| parent));
    let is_converted = parameter.at("/operator/type").text().is_some_and(|wanted| wanted != "string");
    let is_leading = used.quote.as_ref().is_some_and(|quote| quote.starts_with("= "));
    let is_one_word = |view: View| {
        view.scalar()
            .is_some_and(|text| !text.is_empty() && (!text.contains(' ') || text.len() < SHORT_TEXT && is_leading))
    };
    pattern!(r"[vV]alue(?:/[^/]+)?$").is_match(&used.pointer)
        && !is_converted
        && Value::read(input, &used.read).first().and_then(|value| value.view).is_some_and(is_one_word)
}

/// A whole object that is given where its name says that one of that object's own fields was meant.
fn object_for_its_field(node: NodeRuns, used: &Use) -> Option<String> {
    let (label, own) = (words(&used.label), words(used.read.path.last()?));
    if used.form != Form::Whole
        || label.iter().all(|word| own.contains(word))
        || pattern!("(?i)value$|body$").is_match(&used.label)
    {
        return None;
    }
    let value = Value::read(Input::of_node(node, 0).next()?, &used.read)
        .into_iter()
        .next()
        .filter(|value| value.rest.is_empty())?;
    let is_meant =
        |key: &str| words(key).ends_with(&label) || label.ends_with(&words(key)) || words(key).starts_with(&label);
    let (key, _) = value
        .view?
        .entries()
        .take(100)
        .find(|(key, field)| field.scalar().is_some() && !key.is_empty() && is_meant(key))?;
    Some(format!("gives the whole object {} as {}, where its field {key} seems to be meant", value.name(), used.label))
}

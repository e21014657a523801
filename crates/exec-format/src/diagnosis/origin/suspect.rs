//! Picks the value that a run failed on, among all that its node reads.

use json_view::{Kind, Limits, View, pattern};
use n8n_model::expression::FILES;
use n8n_model::node_types::Making;

use super::step::{Reading, Step, step_back};
use super::trail::MOST_STEPS;
use super::{Culprit, Evidence, SharedWith, follow, follow_twins};
use crate::diagnosis::error::ErrorFacts;
use crate::diagnosis::values::{Flaw, Form, LARGEST_ITEM, Sort, Use, Value, sample};
use crate::diagnosis::{FailedRun, Inquiry};
use crate::lineage::Input;
use crate::shown_item;

/// How many values are followed back.
const MOST_SUSPECTS: usize = 12;

/// A value that the node read, with what ties it to the error.
struct Suspect<'a> {
    reading: Reading<'a>,
    is_named: bool,
    is_quoted: bool,
    flaw: Option<Flaw>,
}

/// The node to blame for the value that `failed` failed on. `None` if no value is in question.
pub(crate) fn culprit_of<'a>(inquiry: &Inquiry<'a>, failed: &FailedRun<'a>) -> Option<Culprit<'a>> {
    let run = failed.run.filter(|run| !run.node.is_sub_node())?;
    let (side, index) = failed.place.map_or((run.main_input()?.0, 0), |place| (place.input, place.index));
    let input = Input::at(run, side, index).filter(|input| input.place.item.0.size() <= LARGEST_ITEM)?;
    let suspects = suspects(inquiry, failed, input);
    if let Some(culprit) = shared_value(inquiry, &failed.error, &suspects)
        .or_else(|| own_slip(inquiry, failed, input, &suspects))
        .or_else(|| unknown_column(inquiry, &failed.error, &suspects))
    {
        return Some(culprit);
    }
    let is_specific = suspects.iter().any(|suspect| suspect.is_named);
    let has_passed = |suspect: &Suspect| failed.inferred.is_none() && has_passed_before(suspect);
    let mut ranked: Vec<(u8, Culprit)> = Vec::new();
    for suspect in suspects.iter().filter(|suspect| suspect.is_named || !has_passed(suspect)).take(MOST_SUSPECTS) {
        let Some(mut culprit) = follow(inquiry, &suspect.reading) else { continue };
        let is_tied = suspect.is_named || suspect.is_quoted;
        let stands_out = suspect.flaw.is_some_and(Flaw::is_partial);
        let is_not_first = index > 0 || run.index > 0;
        let rank = match culprit.evidence {
            Evidence::Mistake if is_tied => 7,
            Evidence::Odd if is_tied => 6,
            _ if is_specific && !is_tied => continue,
            Evidence::Mistake => 5,
            Evidence::Odd if stands_out && failed.place.is_some() => 4,
            // A value that looks right is in question only if a node made it, or other items got through.
            Evidence::None if is_tied && (is_not_first || !culprit.is_from_outside) => 2 + u8::from(suspect.is_named),
            Evidence::Odd if is_not_first || suspect.reading.used.is_in_address() => 1,
            _ => continue,
        };
        if !is_tied && culprit.evidence < Evidence::Mistake {
            culprit.inferred.get_or_insert_with(|| "the error names no value; this one stands out".into());
        }
        ranked.push((rank, culprit));
    }
    ranked.into_iter().rev().max_by_key(|(rank, _)| *rank).map(|(_, culprit)| culprit)
}

/// The values that the node read from `input` and that may have caused its error, the likeliest first.
fn suspects<'a>(inquiry: &Inquiry<'a>, failed: &FailedRun<'a>, input: Input<'a>) -> Vec<Suspect<'a>> {
    let (error, node) = (&failed.error, input.run.node);
    let words = error.words();
    let mut uses: Vec<Use> = inquiry.uses(node).fields().filter(|used| used.side == input.side).cloned().collect();
    if node.config().is_some_and(|config| config.takes_whole_items()) {
        let quoted = pattern!(r#"['"(](\w+)['")]"#).captures_iter(&words).filter_map(|groups| groups.get(1));
        let columns =
            quoted.map(|name| name.as_str().to_owned()).filter(|_| pattern!("(?i)column|field").is_match(&words));
        let keys: indexmap::IndexSet<String> =
            input.place.item.json().keys().take(100).map(String::from).chain(columns.take(1)).collect();
        uses.extend(keys.into_iter().map(|key| Use::named(vec![key], input.side)));
    }
    if let Some(file) = pattern!(r#"binary (?:file|field|property|data) ['"]([^'"]+)['"]"#)
        .captures(&words)
        .and_then(|groups| groups.get(1))
    {
        uses = vec![Use::named(vec![FILES.into(), file.as_str().into()], input.side)];
    }
    uses.retain(|used| may_cause(error, used) && !error.is_about_other_node(node.name));
    let mut suspects = Vec::new();
    for used in &uses {
        let mut readings: Vec<Reading> = Reading::all(input, used).collect();
        // Of a list's elements, the one that is unlike the first or has no value.
        let first_sort = readings.first().map(|first| Sort::of(first.value.view));
        readings.sort_by_cached_key(|reading| {
            let sort = Sort::of(reading.value.view);
            !is_quoted(&words, reading.value.view) && !sort.is_void() && Some(sort) == first_sort
        });
        let Some(reading) = readings.into_iter().next() else { continue };
        suspects.push(Suspect {
            is_named: is_named(error, &words, &reading) || breaks_json(error, &reading),
            is_quoted: is_quoted(&words, reading.value.view),
            flaw: Flaw::of(&reading.value).filter(|flaw| !(used.read.is_guarded && flaw.sort.is_void())),
            reading,
        });
    }
    suspects.sort_by_key(|suspect| (!suspect.is_named, !suspect.is_quoted, suspect.flaw.is_none()));
    suspects
}

/// Whether a wrong value in `used` can cause such an error at all.
fn may_cause(error: &ErrorFacts, used: &Use) -> bool {
    match error.http_status() {
        Some(401 | 403) => used.is_in_header(),
        Some(404 | 410) => used.is_in_address() || !used.pointer.to_lowercase().contains("body"),
        Some(405 | 408 | 429 | 501..) => false,
        Some(_) => true,
        // It got no answer.
        None if error.was_sent() => used.is_in_address(),
        None => true,
    }
}

fn is_named(error: &ErrorFacts, words: &str, reading: &Reading) -> bool {
    let (used, value) = (&reading.used, &reading.value);
    let is_on_line =
        error.line.as_ref().zip(used.quote.as_ref()).is_some_and(|(line, quote)| line.code.contains(quote));
    // JavaScript names the key that it could not read, and not the field that had no value.
    if let Some(key) = pattern!(r"\(reading '([^']+)'\)").captures(words).and_then(|groups| groups.get(1)) {
        let goes_on = used.quote.as_ref().is_some_and(|quote| quote.contains(key.as_str()));
        return value.view.is_none_or(View::is_null) && !used.read.is_guarded && (goes_on || is_on_line);
    }
    if is_on_line && words.contains(" is not ") {
        return true;
    }
    let name = if used.label.is_empty() || used.form == Form::Code { value.key() } else { &used.label };
    let name = name.rsplit('.').next().unwrap_or(name);
    // Short words such as `to` and `id` stand in any sentence, so they count only in quotes.
    let is_quoted_name = ["'", "\"", "`"].iter().any(|quote| words.contains(&format!("{quote}{name}{quote}")));
    let is_stock_word = pattern!("^(?:url|value|query|body|message|code|error|status|type|data|text)$").is_match(name);
    is_quoted_name
        || words.ends_with(&format!(": {name}"))
        || (name.len() > 2 && !is_stock_word && has_word(words, name))
}

/// Whether the error is about a JSON text that the value, written into it, would spoil.
fn breaks_json(error: &ErrorFacts, Reading { used, value, .. }: &Reading) -> bool {
    let is_about_json =
        !error.was_sent() && error.message.as_ref().is_some_and(|message| message.contains("valid JSON"));
    let needs_escape = |view: View| view.text().is_some_and(|text| text.contains(['"', '\\', '\n', '\r', '\t']));
    is_about_json
        && matches!(used.form, Form::Slot | Form::InText)
        && used.pointer.to_lowercase().contains("json")
        && value.view.is_some_and(needs_escape)
}

fn is_quoted(words: &str, value: Option<View>) -> bool {
    let Some(value) = value.filter(|value| value.size() < 500) else { return false };
    match value.scalar() {
        Some(text) if text.len() > 3 || text.contains('/') => has_word(words, text.trim()),
        Some(text) => {
            !text.is_empty() && ["'", "\""].iter().any(|quote| words.contains(&format!("{quote}{text}{quote}")))
        }
        None => {
            value.kind() == Kind::Object && (words.contains("[object Object]") || words.contains(&*value.flat_text()))
        }
    }
}

fn has_word(words: &str, word: &str) -> bool {
    let is_inside = |letter: Option<char>| letter.is_some_and(|letter| letter.is_alphanumeric() || letter == '_');
    !word.is_empty()
        && words.match_indices(word).any(|(at, _)| {
            let (before, after) =
                (words.get(..at).unwrap_or_default(), words.get(at + word.len()..).unwrap_or_default());
            !is_inside(before.chars().next_back()) && !is_inside(after.chars().next())
        })
}

/// Whether the node got through an earlier item that had the same flaw.
fn has_passed_before(Suspect { reading, flaw, .. }: &Suspect) -> bool {
    let Some(flaw) = flaw else { return false };
    let inputs = sample(Input::of_node(reading.node(), reading.input.side), |input| input.place);
    let earlier = inputs.take_while(|input| !input.place.is_same(reading.input.place));
    earlier.flat_map(|input| Value::read(input, &reading.used.read)).any(|value| Sort::of(value.view) == flaw.sort)
}

/// Where the error is about a duplicate, and quotes a value that an earlier item has too.
fn shared_value<'a>(inquiry: &Inquiry<'a>, error: &ErrorFacts, suspects: &[Suspect<'a>]) -> Option<Culprit<'a>> {
    if !error.is_about_duplicate() {
        return None;
    }
    let quoted: Vec<&Reading> =
        suspects.iter().filter(|suspect| suspect.is_quoted).map(|suspect| &suspect.reading).collect();
    let reading = *quoted.iter().max_by_key(|reading| super::variety(&reading.value))?;
    let has_the_same = |other: &Input<'a>| {
        let same = |own: &&Reading<'a>| Reading::all(*other, &own.used).any(|theirs| theirs.value.equals(&own.value));
        !other.place.is_same(reading.input.place) && quoted.iter().all(same)
    };
    let other = Input::of_node(reading.node(), reading.input.side).take(50_000).find(has_the_same)?;
    let twin = Reading::all(other, &reading.used).find(|theirs| theirs.value.equals(&reading.value))?;
    let input_item = shown_item::without_headers(other.place.item).show(Limits::new(60, 2, 10, 2));
    let shared_with = Some(SharedWith { item_index: other.place.index, input_item });
    Some(Culprit { shared_with, ..follow_twins(inquiry, [twin.value, reading.value.clone()])? })
}

/// A slip in the failing node's own parameter, which spoils a value that came in right.
fn own_slip<'a>(
    inquiry: &Inquiry<'a>,
    failed: &FailedRun,
    input: Input<'a>,
    suspects: &[Suspect<'a>],
) -> Option<Culprit<'a>> {
    let node = input.run.node;
    if let Some(text) =
        inquiry.uses(node).unevaluated.first().filter(|_| !matches!(failed.error.http_status(), Some(429 | 500..)))
    {
        let culprit = Culprit::new(node, text.label.clone(), text.detail(), Evidence::Mistake);
        return Some(Culprit { expression: Some(text.text.clone()), ..culprit });
    }
    // Text from outside may hold anything, so it is for the node that writes it into JSON to escape it.
    if let Some(Suspect { reading: Reading { used, value, .. }, .. }) = suspects.iter().find(|suspect| {
        breaks_json(&failed.error, &suspect.reading) && Sort::of(suspect.reading.value.view) != Sort::JsonText
    }) {
        let detail = format!(
            "writes {} into its JSON as it is, and the quotes or line breaks in it are not escaped",
            value.name()
        );
        return Some(Culprit {
            expression: used.quote.clone(),
            was: value.excerpt(),
            ..Culprit::new(node, value.name(), detail, Evidence::Mistake)
        });
    }
    let is_spoilt = |suspect: &&Suspect| {
        suspect.reading.used.form == Form::Padded
            && suspect.flaw.is_none()
            && (suspect.is_named || suspect.is_quoted || !failed.error.was_sent())
    };
    let Reading { used, value, .. } = &suspects.iter().find(is_spoilt)?.reading;
    let detail = used.padding_in_words();
    Some(Culprit {
        expression: used.quote.clone(),
        was: value.excerpt(),
        ..Culprit::new(node, value.name(), detail, Evidence::Mistake)
    })
}

/// Where a node takes whole items, and the error says that a field of one has no place, the node that named that field.
fn unknown_column<'a>(inquiry: &Inquiry<'a>, error: &ErrorFacts, suspects: &[Suspect<'a>]) -> Option<Culprit<'a>> {
    let is_unknown = pattern!("(?i)does not exist|unknown (?:column|field)|no such column|invalid column");
    let is_it = |suspect: &&Suspect| {
        suspect.is_named && suspect.reading.used.form == Form::Named && suspect.reading.value.view.is_some()
    };
    let mut value = suspects.iter().find(is_it).filter(|_| is_unknown.is_match(&error.words()))?.reading.value.clone();
    for _ in 0..MOST_STEPS {
        if value.place.node().is_disabled() && value.place.node().config()?.making() != Making::Passes {
            return Some(Culprit::at(
                &value,
                format!("is disabled, and so passed the field {} on", value.name()),
                Evidence::Mistake,
            ));
        }
        match step_back(inquiry, &value) {
            Step::Same(earlier) if earlier.key() == value.key() => value = earlier,
            _ => {
                return Some(Culprit::at(
                    &value,
                    format!("gave its items the field {}", value.name()),
                    Evidence::Mistake,
                ));
            }
        }
    }
    None
}

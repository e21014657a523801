//! Answers that came as a success, and say themselves that something is wrong or missing.

use indexmap::IndexSet;
use json_view::{Kind, View, pattern};
use n8n_model::NodeRuns;

use super::swallowed::swallowed_error;
use super::{Finding, FindingKind, Severity};
use crate::calls;
use crate::diagnosis::Inquiry;
use crate::diagnosis::origin::is_in_cycle;
use crate::diagnosis::refusal::refusal_in;
use crate::diagnosis::values::sample;
use crate::lineage::Place;
use crate::words::{listed, plural};

/// Who asks for a page of this size wants all there is, and who asks for fewer wants those few.
const LARGE_PAGE: usize = 50;
/// How many of a node's answers are searched for a refusal.
const MOST_ANSWERS: usize = 20_000;
/// The marks of further pages are looked for in an answer of up to this size.
const LARGEST_PAGE: usize = 8 << 20;

/// Whether a node after `node` reads one of `keys`, and so provides for what they say.
fn is_looked_at<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>, keys: &regex::Regex) -> bool {
    let later =
        node.reader.graph().downstream(node.targets(0), None).into_iter().filter_map(|name| node.reader.node(name));
    later
        .filter(|later| !later.is_disabled())
        .any(|later| inquiry.uses(later).fields().flat_map(|used| &used.read.path).any(|key| keys.is_match(key)))
}

pub(super) fn failed_answer<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Option<Finding> {
    node.config().filter(|config| config.gives_raw_answers() && !config.ignores_http_status())?;
    // More items than requests are the records of a list.
    let are_answers = |place: &Place| place.run.output(0).len() <= place.run.input_count();
    let is_nodes_own =
        |place: &Place| swallowed_error(place.run, 0, place.item).is_some() && place.item.json().child_count() == 1;
    let refusals = Place::all_on(node, 0).take(MOST_ANSWERS).filter_map(|place| Some((place, refusal_in(place.item)?)));
    let mut refusals = refusals.filter(|(place, _)| are_answers(place) && !is_nodes_own(place));
    let ((first, words), count) = (refusals.next()?, refusals.count() + 1);
    let requests = plural(node.output_counts().first().copied()?, "request");
    let detail = format!("got a success status for {count} of {requests} with a body that says it failed: {words}");
    let says_it = |key: &str| pattern!("(?i)^(?:ok|success|succeeded|status|result|errors?)$").is_match(key);
    let keys: Vec<String> =
        first.item.json().keys().filter(|key| says_it(key)).map(|key| regex::escape(&key)).collect();
    let is_handled =
        regex::Regex::new(&format!("^(?:{})$", keys.join("|"))).is_ok_and(|keys| is_tested(inquiry, node, &keys));
    Some(Finding {
        count: Some(count),
        run_index: first.run.index_if_several(),
        call: first.aimed(calls::open_run(first.run)).with("offset", first.index).with("limit", 1),
        ..Finding::new(Severity::problem_if(!is_handled), FindingKind::FailedAnswer, node, detail)
    })
}

/// Whether the next node has a condition on one of `keys`, or is a program that reads one.
pub(super) fn is_tested<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>, keys: &regex::Regex) -> bool {
    let later =
        node.reader.graph().downstream(node.targets(0), None).into_iter().filter_map(|name| node.reader.node(name));
    later.filter(|later| !later.is_disabled()).take(50).any(|later| {
        let (uses, has_conditions) = (inquiry.uses(later), !later.settings().conditions().is_empty());
        let is_next = node.targets(0).any(|name| name == later.name);
        let mut of_it =
            uses.fields().filter(|used| used.read.node.as_deref().map_or(is_next, |name| name == node.name));
        of_it
            .any(|used| (has_conditions || used.read.is_guarded) && used.read.path.iter().any(|key| keys.is_match(key)))
    })
}

pub(super) fn more_pages<'a>(inquiry: &Inquiry<'a>, node: NodeRuns<'a>) -> Option<Finding> {
    node.config().filter(|config| config.gives_raw_answers())?;
    let pages = node.settings().pagination().is_some();
    let last = node.runs().next_back()?;
    let answers: Vec<Place> = match pages {
        true => Vec::from_iter(Place::at(last, 0, last.output(0).len().checked_sub(1)?)),
        false => sample(Place::all_on(node, 0), |place| *place).take(last.input_count()).collect(),
    };
    let quick =
        pattern!(r#"(?i)"(?:has_?more|has_?next|next|more|is_?last|total|offset|@odata\.nextLink|continuation)\w*":"#);
    let mut answers =
        answers.into_iter().filter(|place| place.item.0.size() <= LARGEST_PAGE && place.item.0.may_match(quick));
    let (sign, records) = answers.find_map(|place| further_pages(place.item.json(), pages))?;
    // A workflow that reads the mark, or comes back to the node, pages by itself.
    if is_looked_at(inquiry, node, pattern!(r"(?i)has_?more|has_?next|^next|cursor|^total_?pages")) || is_in_cycle(node)
    {
        return None;
    }
    if pages {
        let detail =
            format!("stopped paging after {}, and the last answer has {sign}", plural(last.output(0).len(), "page"));
        return Some(Finding::note(FindingKind::MorePages, node, detail));
    }
    let detail = format!("does not page, and got only the first {}: the answer has {sign}", plural(records, "record"));
    Some(Finding::new(Severity::problem_if(!wants_one_page(node)), FindingKind::MorePages, node, detail))
}

/// What in `answer` says that more is to come, and how many records it has.
fn further_pages(answer: View, is_later_page: bool) -> Option<(String, usize)> {
    let (mut signs, mut total, mut records, mut is_last) = (Vec::new(), None, None, false);
    let mut pending = vec![(answer, 0)];
    while let Some((object, depth)) = pending.pop() {
        for (key, value) in object.entries().take(50) {
            let is_filled =
                value.size() > 2 && matches!(value.kind(), Kind::String | Kind::Object) || value.kind() == Kind::Number;
            match key.to_lowercase().replace(['_', '-'], "").as_str() {
                _ if value.kind() == Kind::Array => records = records.max(Some(value.child_count())),
                "hasmore" | "hasnextpage" | "hasnext" | "more" | "moreresults" if value.is_true() => {
                    signs.push(format!("{key}: true"))
                }
                "hasmore" | "hasnextpage" | "hasnext" => is_last = true,
                "next" | "nextcursor" | "nextpage" | "nextpagetoken" | "nextpageurl" | "nexttoken" | "nextlink"
                | "@odata.nextlink" | "nextrecordsurl" | "continuationtoken"
                    if is_filled && value.flat_text() != "0" =>
                {
                    signs.push(key.into())
                }
                "totalcount" | "totalresults" | "totalitems" | "totalrecords" | "totalsize" => {
                    total = value.number::<usize>().map(|total| (key, total))
                }
                _ if value.kind() == Kind::Object && depth < 3 => pending.push((value, depth + 1)),
                _ => {}
            }
        }
    }
    let records = records.filter(|records| *records > 0 && !is_last)?;
    // A total may count something else, unless the list ends at a round number as a page does.
    let is_full_page = records >= 10 && records.is_multiple_of(5) && !is_later_page;
    signs.extend(
        total.filter(|(_, total)| *total > records && is_full_page).map(|(key, total)| format!("{key}: {total}")),
    );
    (!signs.is_empty()).then(|| (listed(signs.iter().take(2)), records))
}

/// Whether the request asks for the first few of some order, or the node's name says so.
fn wants_one_page(node: NodeRuns) -> bool {
    let is_few = |(name, value): &(String, String)| {
        pattern!(r"(?i)^\$?(?:limit|per_?page|page_?size|page\[size\]|max_?results|size|count|top|first|take|num)$")
            .is_match(name)
            && value.parse::<usize>().is_ok_and(|size| size < LARGE_PAGE)
    };
    let is_ordered = |(name, _): &(String, String)| pattern!(r"(?i)^\$?(?:sort|order|page$)").is_match(name);
    let is_named_so = pattern!(r"(?i)\b(?:latest|newest|recent|top|first|last|sample|preview)\b").is_match(node.name);
    is_named_so || node.settings().request_arguments().iter().any(|argument| is_few(argument) || is_ordered(argument))
}

/// An agent of version 1 or 2 gives a notice in place of its answer. From version 3 on, it fails.
pub(super) fn agent_gave_up(node: NodeRuns) -> Option<Finding> {
    let limit = node.config()?.iteration_limit()?;
    let notice = pattern!(r#""Agent stopped due to (?:max iterations|iteration limit)"#);
    let mut stopped = Place::all_on(node, 0).filter(|place| place.item.0.may_match(notice));
    let (first, count) = (stopped.next()?, stopped.count() + 1);
    let tools = first.run.sub_runs().into_iter().filter(|run| run.stored.ai_connection.as_deref() == Some("ai_tool"));
    let tools: IndexSet<&str> = tools.map(|run| run.node.name).collect();
    let calling =
        if tools.is_empty() { String::new() } else { format!(" while calling {}", listed(tools.iter().take(3))) };
    let detail =
        format!("ran out of iterations (maxIterations is {limit}){calling}, and its stop notice went on as the answer");
    Some(Finding { count: Some(count), ..Finding::problem(FindingKind::AgentGaveUp, node, detail) })
}

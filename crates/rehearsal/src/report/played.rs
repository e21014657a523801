//! What each node of a draft's pass would send or give, in words and in rows.

use exec_format::{Finding, Summary, listed, plural};
use json_view::{Excerpt, Limits, Raw, Redactor, Shown};
use serde::Serialize;
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::changes::{Difference, Example};
use crate::outcome::{Played, Sender};
use crate::replay::End;
use crate::requests::How;

/// The requests or the items of one node.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    node_name: String,
    requests: Option<usize>,
    items: Option<usize>,
    /// How many of the requests were sent for real.
    sent: Option<usize>,
    /// How many there were, where there were any and that is another number.
    before: Option<usize>,
    changed: Option<usize>,
    added: Option<usize>,
    removed: Option<usize>,
    /// The place of the first that differs.
    index: Option<usize>,
    /// Its fields that differ.
    diff: Option<Shown>,
    /// The whole of it.
    example: Option<Shown>,
    /// True if it rests on an assumed answer.
    assumed: Option<bool>,
}

impl Played {
    fn redactor(&self) -> &Redactor {
        self.replay.execution.redactor()
    }

    pub(super) fn is_live(&self) -> bool {
        self.senders.iter().any(|sender| sender.sent > 0)
    }

    /// The problems of the run, but for those that only come of a mock being the same for every item.
    pub(super) fn problems(&self, summary: &Summary) -> Vec<Finding> {
        let is_mocked = self.senders.iter().any(|sender| sender.mocked > 0);
        let is_telling = |finding: &&Finding| {
            let is_cut_short = self.is_live() && finding.kind == exec_format::FindingKind::UnfinishedLoop;
            finding.is_problem()
                && !is_cut_short
                && !(is_mocked && finding.kind == exec_format::FindingKind::RepeatedRequest)
        };
        summary.findings.iter().filter(is_telling).cloned().collect()
    }

    pub(crate) fn assumed(&self) -> Vec<&str> {
        let is_doubtful = |sender: &&Sender| sender.assumed + sender.mocked + sender.unneeded > 0;
        self.senders.iter().filter(is_doubtful).map(|sender| sender.name.as_str()).collect()
    }

    /// The node at which the recorded run failed, if it has now run on all its items with no assumed answer.
    pub(super) fn mended(&self) -> Option<&str> {
        let name = self.failed_before.as_deref()?;
        let node = self.replay.reader().node(name).filter(|node| node.run_count() == 1)?;
        let is_done = self.replay.end != End::Stopped(name.into()) && node.runs().all(|run| !run.has_failed());
        (is_done && !self.assumed().contains(&name)).then_some(name)
    }

    pub(super) fn sent_in_words(&self) -> String {
        let live = self.senders.iter().filter(|sender| sender.sent > 0);
        listed(live.map(|sender| format!("{} ran for real on {}", sender.name, plural(sender.sent, "item"))))
    }

    /// What was sent, and what is only assumed.
    pub(super) fn caveat(&self) -> String {
        let mut caveat = String::from(if self.is_live() { "Nothing else was sent" } else { "Nothing was sent" });
        let assumed = self.assumed();
        if !assumed.is_empty() {
            let more = if assumed.len() > 3 { " and others" } else { "" };
            caveat += &format!("; what {}{more} would answer is assumed", listed(assumed.iter().take(3)));
        }
        caveat
    }

    /// The node whose requests say most about the rehearsal.
    pub(super) fn most_notable(&self) -> Option<&Sender> {
        let is_stop = |sender: &&Sender| self.replay.end == End::Stopped(sender.name.clone());
        let is_live = |sender: &&Sender| sender.sent > 0;
        let mut differing = self.senders.iter().filter(|sender| sender.requests.is_some());
        self.senders.iter().find(is_stop).or(self.senders.iter().find(is_live)).or(differing.next())
    }

    /// Up to `most` senders in their order, those that differ before those that do not.
    pub(super) fn shown_senders(&self, most: usize) -> Vec<&Sender> {
        let notable = self.most_notable().map(|sender| &sender.name);
        let mut ranked: Vec<(usize, &Sender)> = self.senders.iter().enumerate().collect();
        ranked.sort_by_key(|(_, sender)| (Some(&sender.name) != notable, !sender.requests.is_some()));
        ranked.truncate(most);
        ranked.sort_by_key(|(at, _)| *at);
        ranked.into_iter().map(|(_, sender)| sender).collect()
    }

    pub(super) fn change_rows(&self, limits: Limits) -> Vec<Row> {
        let row = |(name, items): &(String, Difference)| Row {
            items: Some(items.count),
            ..row(name, items, self.redactor(), limits)
        };
        self.changes.iter().map(row).collect()
    }

    pub(super) fn sender_row(&self, sender: &Sender, limits: Limits) -> Row {
        let mut row = Row {
            requests: Some(sender.requests.count),
            sent: Some(sender.sent).filter(|sent| *sent > 0),
            assumed: sender.follows_assumed.then_some(true),
            ..row(&sender.name, &sender.requests, self.redactor(), limits)
        };
        // The request that it stopped at, or sent, is shown whole.
        let requests = self.replay.requests.get(&sender.name).map_or(&[][..], Vec::as_slice);
        let is_open =
            |at: &usize| requests.get(*at).is_some_and(|request| matches!(request.how, How::None | How::Live));
        let at = row
            .index
            .filter(is_open)
            .or((0..requests.len()).find(is_open))
            .or(row.index.filter(|_| row.example.is_some()));
        if let Some(request) = at.and_then(|at| requests.get(at)) {
            row.diff = row.diff.filter(|_| at == row.index);
            (row.index, row.example) = (at, Some(self.redactor().excerpt(&request.plain().to_string()).show(limits)));
        }
        row
    }

    /// `Send would send 40 requests, 1 of them changed: body.email null → "a@example.com"`
    pub(super) fn sending(&self, Sender { name, requests, .. }: &Sender) -> String {
        let Difference { count, before, changed, added, removed, example } = requests;
        let parts = [(*changed, "changed"), (*added, "new"), (*removed, "no longer sent")];
        let parts = parts.into_iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}"));
        let how = match (*before, listed(parts)) {
            (0, _) => String::new(),
            (_, parts) if parts.is_empty() && count == before => ", as before".into(),
            (_, parts) if parts.is_empty() => format!(", {before} before"),
            (_, parts) => format!(", {parts}"),
        };
        let fields = example.as_ref().map(|example| example.fields(self.redactor())).unwrap_or_default();
        let first = fields.iter().next().map(|(field, change)| format!(": {field} {}", change_in_words(change)));
        format!("{name} would send {}{how}{}", plural(*count, "request"), first.unwrap_or_default())
    }

    pub(super) fn kind_of_sending(&self, Sender { name, requests, .. }: &Sender) -> String {
        let fields = requests.example.as_ref().map(|example| example.fields(self.redactor())).unwrap_or_default();
        match (requests.added > 0, requests.removed > 0) {
            _ if !fields.is_empty() => format!("{name} now sends another {}", listed(fields.keys().take(3))),
            (true, true) => format!("{name} now sends for other items"),
            (true, false) if requests.before == 0 => format!("{name} now sends"),
            (true, false) => format!("{name} now sends more"),
            (false, true) => format!("{name} now sends less"),
            (false, false) => format!("{name} sends as before"),
        }
    }

    pub(super) fn result(&self) -> String {
        let last = self.changes.last().map_or("", |(name, _)| name);
        self.other_order.clone().unwrap_or_else(|| format!("the last node, {last}, gives other items"))
    }
}

fn row(name: &str, difference: &Difference, redactor: &Redactor, limits: Limits) -> Row {
    let some = |count: usize| Some(count).filter(|count| *count > 0 && difference.before > 0);
    let example = difference.example.as_ref().filter(|_| difference.is_some());
    let fields =
        example.map(|example| Value::from(example.fields(redactor)).to_string()).filter(|fields| fields != "{}");
    let whole = |Example { before, after, .. }: &Example| {
        let json = after.as_ref().or(before.as_ref())?;
        Some(Excerpt::from(redactor.view(Raw::at(json, 0..json.len()))).show(limits))
    };
    Row {
        node_name: name.to_owned(),
        before: Some(difference.before).filter(|before| ![0, difference.count].contains(before)),
        changed: some(difference.changed),
        added: some(difference.added),
        removed: some(difference.removed),
        index: example.and_then(|example| example.index),
        example: example.filter(|_| fields.is_none()).and_then(whole),
        diff: fields.map(|fields| Excerpt::json(&fields).show(Limits { depth: limits.depth + 1, ..limits })),
        ..Row::default()
    }
}

fn change_in_words(change: &Value) -> String {
    let side = |key: &str| {
        change.get(key).map_or("absent".into(), |value| {
            Excerpt::json(&value.to_string()).show(Limits::new(70, 1, 3, 3)).json().to_owned()
        })
    };
    if change.is_object() {
        format!("was {}, and is now {}", side("from"), side("to"))
    } else {
        "has another secret".into()
    }
}

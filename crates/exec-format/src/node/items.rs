//! Pages of a run's input or output, and the calls that lead to each other item once.

use crate::calls;
use crate::shown_item;
use json_view::{Call, Excerpt, Page, Shown, did_you_mean};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::NodeQuery;
use crate::QueryError;
use crate::diagnosis::InputItem;
use crate::shape::missing_in;
use n8n_model::Item;
use n8n_model::{Branch, NodeRun, PerBranch};

/// A reply about the whole node shows this many items of each side, unless asked for more.
const PREVIEW_ITEMS: usize = 5;
/// How many other branches one reply leads to. The last of them leads to the next ones.
const BRANCH_CALLS: usize = 4;

/// The two sides of a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Side {
    Input,
    Output,
}

impl Side {
    pub(crate) fn name(self) -> &'static str {
        if self == Self::Input { "input" } else { "output" }
    }

    pub(crate) fn branches(self, run: NodeRun<'_>) -> PerBranch<Branch<'_>> {
        if self == Self::Input { run.inputs() } else { run.outputs() }
    }

    fn counts(self, run: NodeRun) -> Vec<usize> {
        match self {
            Self::Input => run.inputs().iter().map(|branch| branch.len()).collect(),
            Self::Output => run.output_counts().into_vec(),
        }
    }

    /// The branch that a caller asked for, else the first with items.
    pub(crate) fn chosen_branch(self, run: NodeRun, asked: Option<usize>) -> Result<usize, QueryError> {
        let branches = self.branches(run);
        let counts = self.counts(run);
        match asked {
            Some(branch) if branch >= branches.len().max(1) => Err(QueryError::NoSuchBranch {
                node_name: run.node.name.to_owned(),
                side: self,
                branch,
                item_counts: counts,
            }),
            _ => Ok(asked.or_else(|| counts.iter().position(|count| *count > 0)).unwrap_or(0)),
        }
    }
}

/// A page of one input or output.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Items {
    /// Which input or output this is.
    pub branch: usize,
    /// How many items each of them has.
    pub branches: Vec<usize>,
    /// How many items a Filter dropped. They are no output, but can be read as branch 1.
    pub dropped: Option<usize>,
    /// The node that an input came from.
    pub from: Option<String>,
    /// How many items this branch has.
    pub total: usize,
    /// The index of the first item shown.
    pub offset: usize,
    /// Each item's `json`, with any files described under `$binary`.
    pub items: Vec<Shown>,
}

impl Items {
    pub(super) fn describe(&self, side: Side) -> String {
        let which = if self.dropped.is_some() && self.branch >= self.branches.len() { "dropped" } else { side.name() };
        match self.items.len() {
            0 => format!("no {which} items"),
            shown => format!("{which} items {}-{} of {}", self.offset, self.offset + shown - 1, self.total),
        }
    }
}

/// Pages one side of a run.
pub(super) struct Pager<'a> {
    pub(super) side: Side,
    run: NodeRun<'a>,
    query: &'a NodeQuery,
    branches: PerBranch<Branch<'a>>,
    branch: usize,
    /// The branch that the side opens on when none is asked for.
    first_branch: usize,
    /// The failing item, which the page should hold.
    focus: Option<usize>,
}

impl<'a> Pager<'a> {
    /// The sides that `query` asks for. Without `side`, a branch or offset applies to whichever side has it.
    pub(super) fn for_query(
        run: NodeRun<'a>,
        failing: Option<InputItem>,
        query: &'a NodeQuery,
    ) -> Result<Vec<Self>, QueryError> {
        let sides =
            [Side::Input, Side::Output].into_iter().filter(|side| query.side.is_none_or(|asked| asked == *side));
        let (mut pagers, mut refusals) = (Vec::new(), Vec::new());
        for side in sides {
            let first_branch = side.chosen_branch(run, None)?;
            let branch = side.chosen_branch(run, query.branch).unwrap_or_else(|refusal| {
                refusals.push(refusal);
                first_branch
            });
            let focus = failing.filter(|item| side == Side::Input && item.input == branch).map(|item| item.index);
            pagers.push(Self { side, run, query, branches: side.branches(run), branch, first_branch, focus });
        }
        if refusals.len() == pagers.len()
            && let Some(refusal) = refusals.pop()
        {
            return Err(refusal);
        }
        let total = pagers.iter().map(Self::total).max().unwrap_or(0);
        match query.offset {
            Some(offset) if offset > 0 && offset >= total => {
                Err(QueryError::PastLastItem { node_name: run.node.name.to_owned(), offset, total })
            }
            _ => Ok(pagers),
        }
    }

    fn total(&self) -> usize {
        self.branches.get(self.branch).map_or(0, |branch| branch.len())
    }

    fn items_from(&self, offset: usize) -> impl Iterator<Item = Item<'a>> {
        self.branches.get(self.branch).into_iter().flat_map(move |branch| branch.items_from(offset))
    }

    fn excerpt(&self, item: Item<'a>) -> Excerpt<'a> {
        if self.query.fields.is_empty() {
            shown_item::whole(item)
        } else {
            shown_item::projected(item, &self.query.fields)
        }
    }

    /// As many items as `tokens` allow, and what they cost. The calls to the others are added to `guidance`.
    pub(super) fn page(&self, tokens: usize, guidance: &mut Vec<Call>) -> (Items, usize) {
        let end = self.query.end.unwrap_or(usize::MAX).min(self.total());
        let limit =
            self.query.limit.or(self.query.side.is_none().then_some(PREVIEW_ITEMS)).unwrap_or(usize::MAX).max(1);
        let call = calls::open_run(self.run).with("branch", (self.branches.len() > 1).then_some(self.branch));
        let fill = |offset: usize| {
            let items =
                self.items_from(offset).take(limit.min(end.saturating_sub(offset))).map(|item| self.excerpt(item));
            (offset, Page::fill(items, offset, tokens, &format!("/{}/items", self.side.name()), &call))
        };
        let (offset, page) = match (self.query.offset, self.focus) {
            (None, Some(focus)) => Some(fill(focus - focus % limit))
                .filter(|(offset, page)| offset + page.values.len() > focus)
                .unwrap_or_else(|| fill(focus)),
            (offset, _) => fill(offset.unwrap_or(0)),
        };
        let next = offset + page.values.len();
        let paging = with_fields(call.with("side", self.side.name()), self.query).with("limit", self.query.limit);
        guidance.extend(page.guidance);
        guidance.extend((next < end).then(|| paging.clone().with("offset", next).with("end", self.query.end)));
        if self.query.offset.is_none() {
            guidance.extend((offset > 0).then(|| paging.clone().with("offset", 0).with("end", offset)));
            guidance.extend(self.other_branches(&paging, (tokens / 200).clamp(1, BRANCH_CALLS)));
        }
        let is_input = self.side == Side::Input;
        let items = Items {
            branch: self.branch,
            branches: self.side.counts(self.run),
            dropped: Some(self.run.dropped()).filter(|dropped| !is_input && *dropped > 0),
            from: self.run.source(self.branch).filter(|_| is_input).map(|source| source.node.to_string()),
            total: self.total(),
            offset,
            items: page.values,
        };
        (items, page.cost)
    }

    /// A call with an offset stays in its branch, and one without leads on to the next. So each is reached once.
    fn other_branches(&self, paging: &Call, most: usize) -> Vec<Call> {
        let around = (self.branch + 1..self.branches.len())
            .chain(0..self.branch)
            .take_while(|branch| *branch != self.first_branch);
        let mut filled =
            around.filter(|branch| self.branches.get(*branch).is_some_and(|items| !items.is_empty())).peekable();
        let mut calls = Vec::new();
        while let Some(branch) = filled.next().filter(|_| calls.len() < most) {
            let leads_on = calls.len() + 1 == most && filled.peek().is_some();
            calls.push(paging.clone().with("branch", branch).with("offset", (!leads_on).then_some(0)));
        }
        calls
    }

    /// What to say if a field that was asked for is in none of the first items.
    pub(super) fn unknown_fields(&self) -> Option<String> {
        let sample = || self.items_from(self.query.offset.unwrap_or(0)).take(50);
        let is_absent = |field: &&String| {
            sample().all(|item| shown_item::projected(item, std::slice::from_ref(field)).child_count() == 0)
        };
        let path: Vec<String> = self
            .query
            .fields
            .iter()
            .find(is_absent)?
            .split(['.', '/'])
            .filter(|key| !key.is_empty())
            .map(String::from)
            .collect();
        let missing = missing_in(sample(), &path)?;
        let hint = did_you_mean(missing.field.rsplit('.').next()?, &missing.existing);
        Some(format!(
            "the {} items here have no field \"{}\"; {hint}",
            self.side.name(),
            json_view::clip(&missing.field, 60)
        ))
    }
}

pub(super) fn with_fields(call: Call, query: &NodeQuery) -> Call {
    call.with("fields", (!query.fields.is_empty()).then(|| query.fields.clone()))
}

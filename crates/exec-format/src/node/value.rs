//! One value by its `path`, so that everything stored can be reached.

use crate::calls;
use crate::shown_item;
use json_view::{Budget, Excerpt, Position, Reply, ValuePage, value_reply};

use super::{NodeQuery, Parts, Side, settings, sub_executions, turns};
use crate::{Case, QueryError};
use n8n_model::NodeRun;

impl Case {
    /// The value at `from.path`, a JSON Pointer into the node's reply, or into the whole execution if `query` names no
    /// node. Item numbers in it are absolute. Besides the reply's own fields, `/node` and `/run` hold what n8n stored.
    pub fn value(&self, query: &NodeQuery, from: &Position, budget: Budget) -> Result<Reply<ValuePage>, QueryError> {
        let reader = self.reader();
        let is_of_node =
            ["/input", "/output", "/parameters", "/error", "/turns"].iter().any(|start| from.path.starts_with(start));
        if query.node_name.is_none() && !is_of_node {
            let value = Excerpt::from(reader.view(reader.stored.span)).at("", &from.path)?;
            return value_reply(&value, from, &calls::on_execution(reader, "get_execution_by_node"), budget)
                .map_err(QueryError::NoSuchValue);
        }
        let parts = self.parts(query)?;
        let side =
            [Side::Input, Side::Output].into_iter().find_map(|side| Some((side, below(&from.path, side.name())?)));
        let (value, call) = match side.zip(parts.run) {
            Some(((side, rest), run)) => {
                let branch = side.chosen_branch(run, query.branch)?;
                (
                    in_side(run, side, branch, rest)?,
                    calls::open_run(run).with("branch", (side.branches(run).len() > 1).then_some(branch)),
                )
            }
            None => (parts.document().at("", &from.path)?, parts.call()),
        };
        value_reply(&value, from, &call, budget).map_err(QueryError::NoSuchValue)
    }
}

/// What follows `/key` at the start of `path`.
fn below<'p>(path: &'p str, key: &str) -> Option<&'p str> {
    path.strip_prefix('/')?.strip_prefix(key).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Goes straight to an item, so that reading one does not cost as much as reading all.
fn in_side<'a>(run: NodeRun<'a>, side: Side, branch: usize, path: &str) -> Result<Excerpt<'a>, QueryError> {
    let branches = side.branches(run);
    let items = branches.get(branch).copied();
    let total = items.map_or(0, |items| items.len());
    let Some(inside) = below(path, "items").and_then(|rest| rest.strip_prefix('/')) else {
        let all = Excerpt::list_of(total, move |index| items?.get(index).map(shown_item::whole));
        let counts = Excerpt::array(branches.iter().map(|branch| Excerpt::number(branch.len())));
        let whole = Excerpt::object([
            ("branch", Excerpt::number(branch)),
            ("branches", counts),
            ("total", Excerpt::number(total)),
            ("items", all),
        ]);
        return Ok(whole.at(&format!("/{}", side.name()), path)?);
    };
    let (index, rest) = inside.split_at(inside.find('/').unwrap_or(inside.len()));
    let item = index.parse().ok().and_then(|index| items?.get(index)).ok_or_else(|| QueryError::NoSuchItem {
        node_name: run.node.name.to_owned(),
        side,
        index: index.to_owned(),
        total,
    })?;
    Ok(shown_item::whole(item).at(&format!("/{}/items/{index}", side.name()), rest)?)
}

impl Parts<'_> {
    /// The node's reply with nothing left out.
    fn document(&self) -> Excerpt<'_> {
        // The reduced error comes first, then whatever else n8n stored in it.
        let error = self.failed.as_ref().map(|failed| {
            let reduced = failed.error.excerpt();
            let stored = self.run.and_then(NodeRun::error).into_iter().flat_map(|error| error.0.entries());
            let others = stored
                .filter(|(key, _)| reduced.entries().all(|(own, _)| own != *key))
                .map(|(key, value)| (key, value.into()));
            Excerpt::object(reduced.entries().chain(others))
        });
        let side =
            |side: Side| self.run.and_then(|run| in_side(run, side, side.chosen_branch(run, None).ok()?, "").ok());
        let head = self.head();
        let millis = head.execution_time.and_then(|millis| usize::try_from(millis).ok());
        Excerpt::fields([
            ("nodeName", Some(Excerpt::text(head.node_name))),
            ("nodeType", Some(Excerpt::text(head.node_type))),
            ("status", Some(Excerpt::text(head.status))),
            ("runIndex", head.run_index.map(Excerpt::number)),
            ("runs", Some(Excerpt::number(head.runs))),
            ("startTime", head.start_time.map(Excerpt::text)),
            ("executionTime", millis.map(Excerpt::number)),
            ("dataMissing", head.data_missing.map(Excerpt::text)),
            ("parameters", Some(self.node.parameters().into())),
            ("settings", settings(self.node)),
            ("error", error),
            ("subExecutions", self.run.and_then(sub_executions)),
            ("turns", self.run.and_then(turns::conversation).map(|conversation| Excerpt::array(conversation.turns))),
            ("input", side(Side::Input)),
            ("output", side(Side::Output)),
            ("node", Some(self.node.view().into())),
            ("run", self.run.map(|run| self.node.reader.view(run.stored.span).into())),
        ])
    }
}

//! A reply of some fixed fields, and beside them a list that is paged by an offset.

use std::collections::BTreeMap;

use json_view::{Budget, Call, Reply};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::{Response, ToolError};

/// A list, and how it is read.
pub(crate) struct Paging<'a, T> {
    /// Its key in the reply.
    pub(crate) key: &'static str,
    pub(crate) rows: &'a [T],
    /// The first row to show.
    pub(crate) offset: Option<usize>,
    /// The call that reads it, if there is one.
    pub(crate) again: Option<&'a Call>,
    /// Any other calls to offer.
    pub(crate) other_calls: &'a [Call],
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Data<'a, H, T> {
    #[serde(flatten)]
    head: &'a H,
    total: usize,
    offset: Option<usize>,
    #[serde(flatten)]
    page: BTreeMap<&'a str, &'a [T]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    guidance: Vec<Call>,
}

impl<T: Serialize> Paging<'_, T> {
    /// `head`, with as many rows as fit.
    pub(crate) fn respond<H: Serialize>(&self, head: &Reply<H>, budget: Budget) -> Result<Response, ToolError> {
        let (total, offset) = (self.rows.len(), self.offset.unwrap_or(0));
        if offset > 0 && offset >= total {
            return Err(format!("offset {offset} is past the end: {} has {total}", self.key).into());
        }
        let reply = budget.largest(1, (total - offset).min(budget.tokens() / 3), |count| {
            let end = offset + count;
            let next = self.again.filter(|_| end < total).map(|call| call.clone().with("offset", end));
            let data = Data {
                head: &head.data,
                total,
                offset: (count < total).then_some(offset),
                page: [(self.key, self.rows.get(offset..end).unwrap_or_default())].into(),
                guidance: next.into_iter().chain(self.other_calls.iter().cloned()).collect(),
            };
            Reply::new(head.message.clone(), data)
        });
        Ok(Response::new(&reply, budget))
    }
}

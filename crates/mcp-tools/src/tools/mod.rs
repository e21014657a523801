//! The tools, one a file.

mod executions;
mod ran;
mod rehearsed;
mod samples;
mod saved;
mod workflows;

use crate::registry::Entry;

/// Every tool, in the order of `tools/list`.
pub(crate) fn all() -> Vec<Entry> {
    executions::all().into_iter().chain(workflows::all()).chain(samples::all()).collect()
}

/// What every tool's file needs.
mod prelude {
    pub(super) use json_view::{Call, Reply};
    pub(super) use schemars::JsonSchema;
    pub(super) use serde::{Deserialize, Serialize};
    pub(super) use serde_with::skip_serializing_none;

    pub(super) use crate::context::Context;
    pub(super) use crate::registry::{Access, Tool};
    pub(super) use crate::{Response, ToolError, Toolset};
}

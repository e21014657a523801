//! The guard for the nodes that act for real in a rehearsal's copy. n8n's own record of what they did goes with the copy.

use std::fs::File;
use std::sync::Arc;

use exec_format::Execution;
use exec_format::retry::RestartPoint;
use n8n_api::ExecutionMeta;
use rehearsal::LiveStart;

use super::family::Family;
use super::guard;
use super::record::Record;
use crate::{Instance, OpsError};

/// While it exists, no other call on this machine acts on the same execution or a relative of it.
pub(crate) struct LiveGuard {
    record: Record,
    execution: ExecutionMeta,
    _lock: File,
}

impl LiveGuard {
    /// Refuses if one of `starts` would act again on what `execution` or a relative has done, unless that `may_repeat`.
    pub(crate) async fn check(
        instance: &Instance,
        execution: &Arc<Execution>,
        starts: &[LiveStart],
        may_repeat: bool,
    ) -> Result<Self, OpsError> {
        let (record, id) = (Record::open(instance.options.state_directory.as_deref())?, &execution.meta().id);
        let mut family = Family::new(instance, &record);
        let lock = record.lock(family.founder(execution).await?.meta(), id)?;
        for LiveStart { recorded_name, run_index, only_item, .. } in starts.iter().filter(|_| !may_repeat) {
            let point = RestartPoint::of_node(execution, recorded_name, *run_index, *only_item);
            let repeats = guard::repeats(&mut family, execution, point).await;
            let repeats =
                repeats.map_err(|error| error.and("nothing was sent, as it is not known what that would repeat"))?;
            if let Some(refusal) = repeats.refusal("nothing was sent", id) {
                return Err(refusal);
            }
        }
        Ok(Self { record, execution: execution.meta().clone(), _lock: lock })
    }

    /// Notes that the node `name` is about to act.
    pub(crate) fn before(&self, name: &str) -> Result<(), OpsError> {
        self.record.add_live(&self.execution, name, true)
    }

    /// Takes that back, as it sent nothing. If this cannot be written, the node counts as having acted, which is safe.
    pub(crate) fn sent_nothing(&self, name: &str) {
        drop(self.record.add_live(&self.execution, name, false));
    }
}

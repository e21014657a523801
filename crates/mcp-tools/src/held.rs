//! The executions that are kept in memory. `moka`, which the other caches use, frees what it evicts only some time
//! later, which is too late for values this large.

use std::sync::Arc;

use exec_format::Execution;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

pub(crate) type Held = Cache<String, Arc<Execution>, BySize>;

#[derive(Clone)]
pub(crate) struct BySize;

impl Weighter<String, Arc<Execution>> for BySize {
    fn weight(&self, _: &String, execution: &Arc<Execution>) -> u64 {
        execution.size() as u64 + (16 << 10)
    }
}

pub(crate) fn held(bytes: u64) -> Held {
    // Each shard would get only a part of the room, and refuse an execution larger than that.
    let options = OptionsBuilder::new().shards(1).estimated_items_capacity(1000).weight_capacity(bytes).build();
    options.map_or_else(
        |_| Cache::with_weighter(1000, bytes, BySize),
        |options| Cache::with_options(options, BySize, DefaultHashBuilder::default(), DefaultLifecycle::default()),
    )
}

//! What is done to an n8n instance. Each operation takes an [`Instance`] and gives data. It knows no protocol and no
//! budget, so the tools and the command line share it.
//!
//! | Module | Job |
//! |---|---|
//! | [`executions`] | Loads, lists, searches, groups, stops and deletes executions |
//! | [`workflows`] | Lists and validates workflows, and reads their history and their files |
//! | [`saves`] | Creates, changes, publishes and deletes workflows |
//! | [`rehearsals`] | Runs a draft on recorded data, in a temporary copy that sends nothing |
//! | [`retries`] | Retries a failed execution, so that nothing acts twice |
//! | [`runs`] | Starts a workflow through its webhook |
//! | [`samples`] | Searches and imports n8n's templates |

mod error;
pub mod executions;
mod in_use;
mod instance;
mod progress;
mod references;
pub mod rehearsals;
pub mod retries;
pub mod runs;
pub mod samples;
pub mod saves;
pub mod workflows;
mod write_state;

pub use error::OpsError;
pub use instance::{Instance, Options};
pub use progress::{Progress, Step};
pub use references::since;

/// Runs `work` on a thread of its own, so that a large execution holds up no other call.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, OpsError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| OpsError::new(format!("internal error: {error}")))
}

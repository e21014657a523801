//! What a long call is doing at the moment, for whoever wants to show it.

use tokio::sync::watch;

/// The latest step of a call.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Step {
    /// What is going on.
    pub message: String,
    /// For a download, the bytes so far and those expected.
    pub bytes: Option<(u64, Option<u64>)>,
}

/// Where a call reports its steps. The default tells nobody.
#[derive(Debug, Clone, Default)]
pub struct Progress(watch::Sender<Step>);

impl Progress {
    /// The steps from now on. A slow reader sees only the latest.
    pub fn watch(&self) -> watch::Receiver<Step> {
        self.0.subscribe()
    }

    pub(crate) fn say(&self, message: String) {
        self.0.send_replace(Step { message, bytes: None });
    }

    pub(crate) fn downloaded(&self, bytes: u64, total: Option<u64>) {
        self.0.send_modify(|step| step.bytes = Some((bytes, total)));
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.bytes {
            Some((bytes, _)) => write!(formatter, "{}: {:.1} MB", self.message, bytes as f64 / 1e6),
            None => formatter.write_str(&self.message),
        }
    }
}

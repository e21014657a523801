//! How an execution was started, and how far it or one of its runs got.

use compact_str::CompactString;

/// How far an execution or a run got.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Status {
    /// It is queued.
    New,
    /// It is at work.
    Running,
    /// It sleeps until a time or a call.
    Waiting,
    /// It ran to its end.
    Success,
    /// It ended in an error.
    Error,
    /// n8n stopped while it ran.
    Crashed,
    /// Somebody stopped it, or a time-out did.
    Canceled,
    /// n8n does not say.
    #[default]
    Unknown,
    /// A status that a later n8n has added.
    Other(CompactString),
}

impl Status {
    /// The status that n8n calls `name`.
    pub fn named(name: &str) -> Self {
        match name {
            "new" => Self::New,
            "running" => Self::Running,
            "waiting" => Self::Waiting,
            "success" => Self::Success,
            "error" => Self::Error,
            "crashed" => Self::Crashed,
            "canceled" => Self::Canceled,
            "unknown" | "" => Self::Unknown,
            other => Self::Other(other.into()),
        }
    }

    /// n8n's name for it.
    pub fn name(&self) -> &str {
        match self {
            Self::New => "new",
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Success => "success",
            Self::Error => "error",
            Self::Crashed => "crashed",
            Self::Canceled => "canceled",
            Self::Unknown => "unknown",
            Self::Other(name) => name,
        }
    }

    /// Whether it is an error or a crash.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Error | Self::Crashed)
    }

    /// Whether the workflow came to an end of its own, so that n8n could save all that it did.
    pub fn is_own_end(&self) -> bool {
        matches!(self, Self::Success | Self::Error)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.name())
    }
}

/// How an execution was started.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// By a call of its production URL.
    Webhook,
    /// By a schedule, a poller or a listener.
    Trigger,
    /// By another workflow, as its sub-workflow.
    SubWorkflow,
    /// By the failure of another execution.
    ErrorWorkflow,
    /// By a retry.
    Retry,
    /// By hand, in the editor.
    Manual,
    /// By an evaluation.
    Evaluation,
    /// From n8n's command line.
    CommandLine,
    /// n8n does not say.
    #[default]
    Unknown,
    /// In another way.
    Other(CompactString),
}

impl Mode {
    /// The mode that n8n calls `name`.
    pub fn named(name: &str) -> Self {
        match name {
            "webhook" => Self::Webhook,
            "trigger" => Self::Trigger,
            "integrated" => Self::SubWorkflow,
            "error" => Self::ErrorWorkflow,
            "retry" => Self::Retry,
            "manual" => Self::Manual,
            "evaluation" => Self::Evaluation,
            "cli" => Self::CommandLine,
            "" => Self::Unknown,
            other => Self::Other(other.into()),
        }
    }

    /// n8n's name for it.
    pub fn name(&self) -> &str {
        match self {
            Self::Webhook => "webhook",
            Self::Trigger => "trigger",
            Self::SubWorkflow => "integrated",
            Self::ErrorWorkflow => "error",
            Self::Retry => "retry",
            Self::Manual => "manual",
            Self::Evaluation => "evaluation",
            Self::CommandLine => "cli",
            Self::Unknown => "",
            Self::Other(name) => name,
        }
    }

    /// Whether it is no execution of n8n's, but what a rehearsal's copy did.
    pub fn is_rehearsal(&self) -> bool {
        self.name() == "rehearsal"
    }

    /// Whether it is a test, in which pinned data takes the place of a node's own.
    pub fn is_test(&self) -> bool {
        matches!(self, Self::Manual | Self::Evaluation)
    }
}

impl std::fmt::Display for Mode {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.name())
    }
}

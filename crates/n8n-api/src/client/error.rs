//! What can go wrong between us and n8n, each with its cause and its cure.

use std::time::Duration;

use super::repeat::ReadFailure;

/// A request that gave no usable answer. No message holds the API key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("{0}")]
    Settings(String),
    #[error(
        "n8n refused the API key (401): it is wrong, expired or deleted; make one under Settings > n8n API and set N8N_API_KEY"
    )]
    Unauthorized,
    #[error("n8n refused {request} (403 {message}): {reason}")]
    Forbidden { request: String, message: String, reason: String },
    #[error("n8n has nothing with that id (404)")]
    NotFound,
    #[error(
        "no n8n API answers at {0} (404): set N8N_URL to the address of n8n's editor, with its sub-path if it has one, and check that the public API is not switched off"
    )]
    NoApi(String),
    #[error(
        "{url} answered {answer} instead of n8n's API: if a proxy's login stands in front of n8n, give its headers in N8N_HEADERS; otherwise check the path in N8N_URL"
    )]
    NotN8n { url: String, answer: String },
    #[error(
        "{url} redirects to {to}, where the API key is not sent: if n8n is there, set N8N_URL to it; if that is a proxy's login page, give its headers in N8N_HEADERS"
    )]
    Redirect { url: String, to: String },
    #[error("cannot reach n8n at {url}: {cause}; check N8N_URL and that n8n is running")]
    Unreachable { url: String, cause: String },
    #[error(
        "no secure connection to {url}: {cause}; for a private CA set N8N_CA_FILE, and for an n8n without TLS use http://"
    )]
    Tls { url: String, cause: String },
    #[error("n8n at {url} sent nothing for {seconds} s; it may be overloaded, or N8N_TIMEOUT too short")]
    Timeout { url: String, seconds: u64 },
    #[error("the connection to n8n broke before its answer was complete: {0}")]
    Interrupted(String),
    #[error("n8n's answer is larger than the limit of {megabytes} MB; N8N_MAX_EXECUTION_MB raises it")]
    TooLarge { megabytes: u64 },
    #[error("n8n answered {status}: {message}")]
    Status { status: u16, message: String, retry_after: Option<Duration> },
    #[error("n8n's answer cannot be read: {0}")]
    Unreadable(String),
    #[error(
        "\"{0}\" is no cursor of this list; pass the one from the previous reply with the same filters, or none to start again"
    )]
    Cursor(String),
}

impl Error {
    pub(super) fn unreadable(cause: impl std::fmt::Display) -> Self {
        Self::Unreadable(cause.to_string())
    }

    /// Whether the same request may work in a moment. After such an error a write may or may not have happened.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Timeout { .. } | Self::Unreachable { .. }) || self.is_worth_repeating()
    }

    /// Whether this is how an older n8n answers a request that its API does not have.
    pub fn is_unsupported(&self) -> bool {
        matches!(self, Self::NotFound | Self::Status { status: 405, .. })
    }

    /// Whether n8n may have acted on the write that ended in this.
    pub fn may_have_been_taken(&self) -> bool {
        matches!(
            self,
            Self::Timeout { .. }
                | Self::Interrupted(_)
                | Self::TooLarge { .. }
                | Self::Unreadable(_)
                | Self::Status { status: 500.., .. }
        )
    }
}

impl ReadFailure for Error {
    fn asked_wait(&self) -> Option<Duration> {
        if let Self::Status { retry_after, .. } = self { *retry_after } else { None }
    }

    /// A time-out or a refused connection is not: waiting for it again only delays the message.
    fn is_worth_repeating(&self) -> bool {
        matches!(self, Self::Interrupted(_) | Self::Status { status: 429 | 500 | 502.., .. })
    }
}

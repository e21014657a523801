//! What both servers do around a call: progress, cancellation, and the form of its result.

use std::time::Duration;

use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock, ProgressNotificationParam};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use tracing::{Instrument, Span};

use crate::Response;
use n8n_ops::Progress;

/// The shortest and the longest time between two progress notifications. It grows from one to the other, so that the
/// few events which a transport keeps for a client that resumes cover minutes.
const PROGRESS_GAP: Duration = Duration::from_millis(200);
const PROGRESS_HEARTBEAT: Duration = Duration::from_secs(5);

impl From<Response> for CallToolResponse {
    fn from(response: Response) -> Self {
        let content = vec![ContentBlock::text(response.text())];
        if response.is_error() { CallToolResult::error(content) } else { CallToolResult::success(content) }.into()
    }
}

/// Runs `work` and reports its progress, until it ends or the client cancels. Dropping it drops its requests.
/// `waiting` is said until there is a step to tell.
pub(crate) async fn with_progress<T>(
    work: impl Future<Output = T>,
    progress: &Progress,
    waiting: &str,
    context: &RequestContext<RoleServer>,
) -> Result<T, ErrorData> {
    // Over HTTP, the transport's span names the caller in whatever the call logs.
    let span = context.extensions.get::<http::request::Parts>().and_then(|request| request.extensions.get::<Span>());
    let work = work.instrument(span.cloned().unwrap_or_else(Span::none));
    let mut steps = progress.watch();
    let report = async {
        let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
        let mut quiet_for = PROGRESS_GAP * 3;
        for count in 1_u32.. {
            let _ = tokio::time::timeout(quiet_for, steps.changed()).await;
            let message = Some(steps.borrow_and_update().to_string())
                .filter(|message| !message.is_empty())
                .unwrap_or_else(|| waiting.into());
            let _ = context
                .peer
                .notify_progress(ProgressNotificationParam::new(token.clone(), count.into()).with_message(message))
                .await;
            let gap = PROGRESS_GAP.saturating_mul(count).min(PROGRESS_HEARTBEAT);
            tokio::time::sleep(gap).await;
            quiet_for = PROGRESS_HEARTBEAT.saturating_sub(gap);
        }
    };
    tokio::select! {
        biased;
        result = work => Ok(result),
        () = context.ct.cancelled() => Err(ErrorData::internal_error("cancelled", None)),
        () = report => Err(ErrorData::internal_error("the call did not end", None)),
    }
}

//! MCP as lines of JSON. A pump stands between the real streams and rmcp, to split batches and answer what it ignores.

use std::collections::HashMap;
use std::io;

use futures::stream::{self, Stream, StreamExt};
use rmcp::service::ServerInitializeError;
use rmcp::{ServerHandler, ServiceExt};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use crate::message::{self, Head, INVALID_REQUEST, Incoming, Message};
use crate::{CALL_LIMIT, DRAIN_TIME, MESSAGE_LIMIT};

const PIPE_BYTES: usize = 64 << 10;

/// Serves `handler` on standard input and output, until the client closes them or the program is told to stop.
pub async fn serve_stdio(handler: impl ServerHandler) -> io::Result<()> {
    serve_lines(handler, tokio::io::stdin(), tokio::io::stdout(), crate::stop_signal()).await
}

/// Serves `handler` on any pair of streams. After the input ends or `stop` does, the calls in flight are still answered.
pub async fn serve_lines(
    handler: impl ServerHandler,
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
    let (from_rmcp, mut to_rmcp) = tokio::io::split(ours);
    let service = tokio::spawn(async move {
        match handler.serve(theirs).await {
            Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    });
    // Writing to rmcp has its own task, since rmcp may be waiting for us to read.
    let (forward, mut forwarded) = mpsc::unbounded_channel::<String>();
    tokio::spawn(async move {
        while let Some(line) = forwarded.recv().await {
            to_rmcp.write_all((line + "\n").as_bytes()).await?;
        }
        to_rmcp.shutdown().await
    });

    let (mut incoming, mut answers) =
        (std::pin::pin!(lines(input).take_until(stop)), BufReader::new(from_rmcp).lines());
    let (mut pump, mut deadline) =
        (Pump { forward, pending: HashMap::new(), batches: HashMap::new(), count: 0, has_begun: false }, None);
    while deadline.is_none() || !pump.pending.is_empty() {
        let ready = tokio::select! {
            line = incoming.next(), if deadline.is_none() => match line.transpose()? {
                Some(line) => pump.take(line),
                None => {
                    deadline = Some(Instant::now() + DRAIN_TIME);
                    Vec::new()
                }
            },
            answer = answers.next_line() => match answer? {
                Some(answer) => Vec::from_iter(pump.give(answer)),
                None => return service.await?,
            },
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => break,
        };
        for line in ready {
            output.write_all((line + "\n").as_bytes()).await?;
            output.flush().await?;
        }
    }
    Ok(())
}

/// Each line that is not blank; `None` for one past the limit, which is skipped without being held.
fn lines(input: impl AsyncRead + Unpin) -> impl Stream<Item = io::Result<Option<Vec<u8>>>> {
    stream::try_unfold(BufReader::new(input), async |mut reader| {
        let (mut line, mut is_too_long) = (Vec::new(), false);
        loop {
            line.clear();
            match (&mut reader).take(MESSAGE_LIMIT as u64 + 1).read_until(b'\n', &mut line).await? {
                0 => return Ok(None),
                read if read > MESSAGE_LIMIT && !line.ends_with(b"\n") => is_too_long = true,
                _ if is_too_long => return Ok(Some((None, reader))),
                _ if line.trim_ascii().is_empty() => {}
                _ => return Ok(Some((Some(line), reader))),
            }
        }
    })
}

struct Pump {
    forward: mpsc::UnboundedSender<String>,
    /// The ids of the requests in flight, each with the number of its batch if it has one.
    pending: HashMap<String, Option<u64>>,
    /// The answers so far of each open batch.
    batches: HashMap<u64, Vec<String>>,
    count: u64,
    has_begun: bool,
}

impl Pump {
    /// Takes a line from the client, and gives the lines that can be sent back at once.
    fn take(&mut self, line: Option<Vec<u8>>) -> Vec<String> {
        let too_long = || {
            Err(message::error(
                None,
                INVALID_REQUEST,
                &format!("a message may have at most {} MB", MESSAGE_LIMIT >> 20),
            ))
        };
        let (members, batch) = match line.map_or_else(too_long, |line| message::read(&line)) {
            Err(error) => return vec![error],
            Ok(Incoming::One(message)) => (vec![Ok(message)], None),
            Ok(Incoming::Batch(members)) => {
                self.count += 1;
                (members, Some(self.count))
            }
        };
        let (mut refusals, mut ready) = (Vec::new(), Vec::new());
        for member in members {
            match member.and_then(|message| self.pass(message, batch)) {
                // rmcp will never answer a cancelled request, so its batch must not wait for it.
                Ok(cancelled) => ready.extend(
                    cancelled.and_then(|id| self.pending.remove(&id)).flatten().and_then(|other| self.finished(other)),
                ),
                Err(refusal) => refusals.push(refusal),
            }
        }
        let Some(batch) = batch else { return [ready, refusals].concat() };
        self.batches.insert(batch, refusals);
        ready.extend(self.finished(batch));
        ready
    }

    /// Hands a message to rmcp, and gives the id that it cancels.
    fn pass(&mut self, Message { head, text }: Message, batch: Option<u64>) -> Result<Option<String>, String> {
        match head.request_id() {
            Some(id) if self.pending.contains_key(&id.to_string()) => {
                return Err(message::error(None, INVALID_REQUEST, "a request with that id is still in flight"));
            }
            Some(id) if head.is_call() && self.pending.len() >= CALL_LIMIT => {
                return Err(message::busy(Some(id), CALL_LIMIT));
            }
            Some(_) if head.is("subscriptions/listen") => {}
            Some(id) => drop(self.pending.insert(id.to_string(), batch)),
            // A stray response before the first request would end rmcp.
            None if !self.has_begun => return Ok(None),
            None => {}
        }
        self.has_begun = true;
        let _ = self.forward.send(text);
        Ok(head.cancelled_id().map(ToString::to_string))
    }

    /// Takes a line from rmcp, and gives the line to send, unless its batch is still open.
    fn give(&mut self, line: String) -> Option<String> {
        let Some(batch) = Head::of(&line).answered_id().and_then(|id| self.pending.remove(&id.to_string())).flatten()
        else {
            return Some(line);
        };
        self.batches.entry(batch).or_default().push(line);
        self.finished(batch)
    }

    fn finished(&mut self, batch: u64) -> Option<String> {
        if self.pending.values().any(|other| *other == Some(batch)) {
            return None;
        }
        self.batches.remove(&batch).filter(|answers| !answers.is_empty()).map(|answers| message::array(&answers))
    }
}

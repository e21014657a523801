//! One tab's socket: its commands in, and their answers and every MCP message out.

use std::collections::HashMap;

use axum::extract::ws::{Message, WebSocket};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::unbounded_channel;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::Target;
use crate::connection::{Connection, Destination, Outbox};

/// Each has an `id`, which its answer repeats.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Command {
    Connect {
        id: u64,
        #[serde(flatten)]
        to: Destination,
    },
    Disconnect,
    Request {
        id: u64,
        request: Value,
    },
    Cancel {
        id: u64,
    },
}

pub(crate) async fn run(mut socket: WebSocket, targets: &[Target], key: String) {
    let (sender, mut events) = unbounded_channel();
    let outbox = Outbox::new(sender);
    let offered: Vec<_> =
        targets.iter().map(|target| json!({"name": target.name, "budgets": target.budgets})).collect();
    outbox.send(json!({"type": "hello", "key": key, "targets": offered}));
    let (mut connection, mut connecting) = (None::<Connection>, JoinSet::new());
    let mut calls: HashMap<u64, CancellationToken> = HashMap::new();
    loop {
        let command = tokio::select! {
            Some(event) = events.recv() => match socket.send(Message::text(event)).await {
                Ok(()) => continue,
                Err(_) => break,
            },
            Some(Ok((id, outcome))) = connecting.join_next() => {
                connection = Connection::announced(outcome, id, &outbox);
                continue;
            }
            message = socket.recv() => match message {
                Some(Ok(Message::Text(text))) => serde_json::from_str(&text),
                Some(Ok(_)) => continue,
                _ => break,
            },
        };
        match command {
            Ok(Command::Connect { id, to }) => {
                let opening = Connection::open(to, targets, outbox.clone());
                (connection, connecting) = (None, JoinSet::new());
                connecting.spawn(async move { (id, opening.await) });
            }
            Ok(Command::Disconnect) => (connection, connecting) = (None, JoinSet::new()),
            Ok(Command::Request { id, request }) => match &connection {
                Some(connection) => {
                    calls.retain(|_, call| !call.is_cancelled());
                    calls.insert(id, connection.request(id, request));
                }
                None => outbox.fail(id, "Not connected", false),
            },
            Ok(Command::Cancel { id }) => calls.remove(&id).iter().for_each(CancellationToken::cancel),
            Err(error) => outbox.send(json!({"type": "fault", "error": error.to_string()})),
        }
    }
}

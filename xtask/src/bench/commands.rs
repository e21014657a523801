//! The command line, from starting the program to its end.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};

use super::{SIZES, heading, median, row, timed};
use e2e::generate::{Shape, execution};
use e2e::lab::replay;
use e2e::mcp::server;

pub async fn run(binary: &Path) -> Result<()> {
    let files = tempfile::tempdir()?;
    let bodies = SIZES.into_iter().enumerate().map(|(id, (_, bytes))| execution(id, "W", Shape::Items, bytes, false));
    let bodies: Vec<String> = bodies.collect();
    for (id, body) in bodies.iter().enumerate() {
        std::fs::write(files.path().join(format!("{id}.json")), body)?;
    }
    let url = replay::start(bodies).await?;
    let time = async |line: &str| {
        let mut command = server(binary, &url, "key");
        command.args(line.split(' ')).current_dir(&files).stdout(Stdio::null());
        median(7, async || {
            let (millis, status) = timed(async { Ok(command.status().await?) }).await?;
            ensure!(status.success(), "{line} failed");
            Ok(millis)
        })
        .await
    };
    heading("Milliseconds for a whole command.", &["Command", SIZES[0].0, SIZES[1].0, SIZES[2].0]);
    for line in ["explain ID", "explain ID --node Send", "explain FILE", "explain FILE --json"] {
        let mut times = Vec::new();
        for id in 0..SIZES.len() {
            times.push(time(&line.replace("FILE", "ID.json").replace("ID", &id.to_string())).await?);
        }
        row(&format!("`{line}`"), times);
    }
    for line in ["doctor", "completions zsh"] {
        row(&format!("`{line}`"), [time(line).await?, f64::NAN, f64::NAN]);
    }
    Ok(())
}

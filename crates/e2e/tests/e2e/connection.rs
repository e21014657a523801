//! Clients in front of the server, and the way to n8n behind it.

use std::process::Stdio;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::process::Command;

use super::{Lab, has, same};
use e2e::lab::{free_port, npm, until_listening};
use e2e::mcp;

/// Runs `command`, and gives whether it succeeded and all that it printed.
pub(crate) async fn output(command: &mut Command) -> Result<(bool, String)> {
    let output = command.stdin(Stdio::null()).output().await?;
    Ok((output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()))
}

pub(crate) async fn inspector_lists_and_calls(lab: &mut Lab) -> Result<()> {
    let inspector =
        npm::modules("inspector-2.19.0", &["@modelcontextprotocol/inspector@2.19.0"])?.join(".bin/mcp-inspector");
    let home = tempfile::tempdir()?;
    let inspect = async |arguments: &[&str]| {
        let mut command = Command::from(npm::command(&inspector)?);
        command.env("HOME", home.path()).arg("--cli").arg(&lab.binary);
        command.args([
            "-e",
            &format!("N8N_URL={}", lab.n8n.url),
            "-e",
            &format!("N8N_API_KEY={}", lab.n8n.key),
            "-e",
            "N8N_TEMPLATES_HOST=http://127.0.0.1:9",
        ]);
        let (succeeded, printed) = output(command.args(arguments).args(["--format", "json"])).await?;
        ensure!(succeeded, "{printed}");
        Ok(printed)
    };
    has(inspect(&["--method", "tools/list", "--strict"]).await?, "get_execution_by_node")?;
    let id = json!({"id": lab.id("http-timeout")}).to_string();
    for (tool, arguments, part) in [
        ("list_executions", "{}", "workflowName"),
        ("get_execution", &id, "timeout of 500ms"),
        ("get_execution_by_node", &id, "parameters"),
    ] {
        has(inspect(&["--method", "tools/call", "--tool-name", tool, "--tool-args-json", arguments]).await?, part)?;
    }
    Ok(())
}

pub(crate) async fn doctor_names_what_is_wrong(lab: &mut Lab) -> Result<()> {
    let (url, key) = (&lab.n8n.url, &lab.n8n.key);
    let narrow = lab.n8n.new_key("narrow", &json!(["workflow:list", "workflow:read"])).await?;
    // An unlicensed 1.x does not enforce scopes.
    let is_enforced = !lab
        .n8n
        .http
        .get(format!("{url}/api/v1/executions"))
        .header("x-n8n-api-key", &narrow)
        .send()
        .await?
        .status()
        .is_success();
    ensure!(is_enforced || !lab.n8n.is_v2(), "2.x enforces scopes");
    for (url, key, healthy, said) in [
        (
            format!("{}/home/workflows", url.replace("127.0.0.1", "localhost")),
            key.as_str(),
            true,
            "n8n accepts the API key",
        ),
        (url.clone(), "wrong", false, "refused the API key"),
        (
            url.clone(),
            &narrow,
            !is_enforced,
            if is_enforced { "lacks the scope execution:list" } else { "can be listed" },
        ),
        (format!("{url}/elsewhere"), key, false, "N8N_URL"),
        (url.replace("http:", "https:"), key, false, "use http://"),
    ] {
        let (succeeded, printed) = output(mcp::server(&lab.binary, &url, key).arg("doctor")).await?;
        has(&printed, said)?;
        same(&Value::from(succeeded), healthy)?;
    }
    Ok(())
}

/// A TLS proxy in front of the port in its second argument.
const TLS_PROXY: &str = "const [port, target] = process.argv.slice(1), fs = require('fs');
    require('tls').createServer({key: fs.readFileSync('server.key'), cert: fs.readFileSync('server.pem')}, client => {
        const n8n = require('net').connect(target, '127.0.0.1');
        [client, n8n].forEach(socket => socket.on('error', () => {}));
        client.pipe(n8n).pipe(client);
    }).listen(port, '127.0.0.1');";

/// Writes `ca.pem`, and `server.pem` and `server.key` for localhost.
pub(crate) async fn make_certificates(directory: &std::path::Path) -> Result<()> {
    for arguments in [
        "-keyout ca.key -out ca.pem -subj /CN=test-ca",
        "-keyout server.key -out server.pem -subj /CN=localhost -CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE",
    ] {
        let (made, printed) = output(
            Command::new("openssl")
                .args("req -x509 -newkey rsa:2048 -nodes -days 1".split(' ').chain(arguments.split(' ')))
                .current_dir(directory),
        )
        .await?;
        ensure!(made, "{printed}");
    }
    Ok(())
}

pub(crate) async fn trusts_a_private_ca(lab: &mut Lab) -> Result<()> {
    let (directory, port) = (tempfile::tempdir()?, free_port()?);
    make_certificates(directory.path()).await?;
    let target = lab.n8n.url.rsplit(':').next().unwrap_or_default();
    let _proxy = Command::from(npm::command("node")?)
        .args(["-e", TLS_PROXY, &port.to_string(), target])
        .current_dir(&directory)
        .kill_on_drop(true)
        .spawn()?;
    until_listening(port).await?;
    let explain = || {
        let mut command = mcp::server(&lab.binary, &format!("https://localhost:{port}"), &lab.n8n.key);
        command.args(["explain", lab.id("http-timeout")]);
        command
    };
    has(output(&mut explain()).await?.1, "set N8N_CA_FILE")?;
    has(output(explain().env("N8N_CA_FILE", directory.path().join("ca.pem"))).await?.1, "✗ HTTP Request")
}

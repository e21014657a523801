//! The protocol, as the official suite and SDKs see it, and replicas behind a proxy.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use super::connection::{make_certificates, output};
use super::{Lab, has};
use e2e::lab::instance::text;
use e2e::lab::{free_port, npm, until_listening};
use e2e::mcp::{self, Session, TOKEN};

pub(crate) async fn conforms(binary: &Path) -> Result<()> {
    let suite = npm::modules("conformance-0.2.0-alpha.12", &["@modelcontextprotocol/conformance@0.2.0-alpha.12"])?
        .join(".bin/conformance");
    let (port, scratch) = (free_port()?, tempfile::tempdir()?);
    // The suite cannot send a token.
    let _server = mcp::server(binary, "", "")
        .args(["--demo", "--transport", "http", "--no-auth", "--port", &port.to_string()])
        .stderr(Stdio::null())
        .spawn()?;
    until_listening(port).await?;
    for revision in ["2025-11-25", "2026-07-28"] {
        let mut command = Command::from(npm::command(&suite)?);
        command.args([
            "server",
            "--url",
            &format!("http://127.0.0.1:{port}/mcp"),
            "--requirements",
            revision,
            "--expected-failures",
        ]);
        let (passed, printed) = output(
            command
                .arg(e2e::root().join(format!("crates/e2e/clients/conformance-{revision}.yml")))
                .current_dir(&scratch),
        )
        .await?;
        ensure!(passed, "{revision}: {}", printed.split("SUMMARY").last().unwrap_or_default());
    }
    Ok(())
}

/// Prints an identity provider's keys, and a token that it signed for the issuer in its argument.
const SIGN: &str = "const crypto = require('crypto'), { publicKey, privateKey } = crypto.generateKeyPairSync('rsa', { modulusLength: 2048 });
const claims = { iss: process.argv[1], aud: 'n8n-mcp', sub: 'agent-7', exp: Math.floor(Date.now() / 1000) + 600 };
const signed = [{ alg: 'RS256' }, claims].map(part => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
const token = signed + '.' + crypto.sign('sha256', Buffer.from(signed), privateKey).toString('base64url');
console.log(JSON.stringify({ keys: [publicKey.export({ format: 'jwk' })], token }));";

/// A server on HTTP that trusts a provider on loopback.
struct Trusting {
    server: Child,
    url: String,
    /// The provider's token for `agent-7`.
    token: String,
}

/// Starts `command`, with `agent-7` in the list of grants that `setting` names.
async fn trusting(mut command: Command, setting: &str) -> Result<Trusting> {
    let (issuer, port) = ("http://127.0.0.1:9", free_port()?);
    let signed: Value = output(Command::from(npm::command("node")?).args(["-e", SIGN, issuer])).await?.1.parse()?;
    let keys = e2e::lab::serve(axum::Router::new().fallback(axum::Json(json!({"keys": signed["keys"]})))).await?;
    let server = command
        .args(["--transport", "http", "--port", &port.to_string()])
        .envs([
            ("MCP_AUTH_ISSUER", issuer),
            ("MCP_AUTH_JWKS_URL", &keys),
            ("MCP_AUTH_AUDIENCE", "n8n-mcp"),
            (setting, "sub:agent-7"),
        ])
        .stderr(Stdio::piped())
        .spawn()?;
    until_listening(port).await?;
    Ok(Trusting { server, url: format!("http://127.0.0.1:{port}/mcp"), token: text(&signed["token"])? })
}

pub(crate) async fn a_readers_write_gets_403_from_both_servers(binary: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mut orchestrator = mcp::server(binary, "http://127.0.0.1:9", "key");
    orchestrator.arg("orchestrator").env("WORKFLOW_DB_PATH", scratch.path().join("runs.sqlite"));
    let n8n_tools = mcp::server(binary, "http://127.0.0.1:9", "key");
    for (command, write) in [(n8n_tools, "delete_execution"), (orchestrator, "cancel_run")] {
        let reader = trusting(command, "MCP_AUTH_ALLOW_READ_ONLY").await?;
        for (tool, status) in [(write, 403), ("list_workflows", 200), ("no_such_tool", 200)] {
            let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
            let request = e2e::lab::client()?
                .post(&reader.url)
                .bearer_auth(&reader.token)
                .header("mcp-protocol-version", "2026-07-28")
                .header("mcp-method", "tools/call")
                .header("mcp-name", tool)
                .json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "_meta": meta}}));
            let found = request.send().await?.status();
            ensure!(found == status, "{tool} got {found}, not {status}");
        }
    }
    Ok(())
}

pub(crate) async fn a_write_is_logged_with_its_caller(binary: &Path) -> Result<()> {
    let Trusting { mut server, url, token } =
        trusting(mcp::server(binary, "http://127.0.0.1:9", "key"), "MCP_AUTH_ALLOW").await?;
    let agent = Session::http_with(&url, &token).await?;
    agent.refusal("delete_execution", json!({"id": 1})).await?;
    server.start_kill()?;
    has(
        String::from_utf8(server.wait_with_output().await?.stderr)?,
        r#"caller{sub="agent-7"}: write tool="delete_execution""#,
    )
}

fn sdk_modules() -> Result<PathBuf> {
    npm::modules("sdk-1.32.3-2.5.0", &["@modelcontextprotocol/sdk@1.32.3", "@modelcontextprotocol/client@2.5.0"])
}

fn exchange(lab: &Lab, generation: &str, target: &str) -> Result<Command> {
    let mut command = Command::from(npm::command("node")?);
    command
        .arg(e2e::root().join("crates/e2e/clients/exchange.mjs"))
        .args([generation, lab.id("http-fails-on-item"), target])
        .kill_on_drop(true);
    command
        .envs(lab.server().as_std().get_envs().filter_map(|(name, value)| Some((name, value?))))
        .env("SDK_MODULES", sdk_modules()?)
        .env("MCP_AUTH_TOKEN", TOKEN);
    Ok(command)
}

pub(crate) async fn typescript_sdk_works_on_both_transports(lab: &mut Lab) -> Result<()> {
    let (_server, url) = mcp::listening(lab.server()).await?;
    for (generation, target) in ["1", "2"]
        .into_iter()
        .flat_map(|generation| [url.clone(), lab.binary.display().to_string()].map(|target| (generation, target)))
    {
        let (passed, printed) = output(&mut exchange(lab, generation, &target)?).await?;
        ensure!(passed && printed.contains("exchanged"), "SDK {generation} on {target}: {printed}");
    }
    Ok(())
}

/// The set-up in `docs/nginx.conf`, on free ports.
pub(crate) async fn replicas_outlive_each_other(lab: &mut Lab) -> Result<()> {
    let (directory, port) = (tempfile::tempdir()?, free_port()?);
    make_certificates(directory.path()).await?;
    let ((mut first, first_url), (_second, second_url)) =
        (mcp::listening(lab.server()).await?, mcp::listening(lab.server()).await?);
    let [first_address, second_address] =
        [&first_url, &second_url].map(|url| url.split('/').nth(2).unwrap_or_default());
    let site = std::fs::read_to_string(e2e::root().join("docs/nginx.conf"))?
        .replace("127.0.0.1:3001", first_address)
        .replace("127.0.0.1:3002", second_address)
        .replace("listen 443", &format!("listen 127.0.0.1:{port}"))
        .replace("/etc/ssl/", "");
    let scratch: String =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {kind};")).concat();
    let configuration = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}} http {{ {scratch} log_format upstream $upstream_addr; access_log access.log upstream;\n{site}}}"
    );
    std::fs::write(directory.path().join("nginx.conf"), configuration)?;
    let nginx = ["/usr/sbin/nginx", "nginx"].into_iter().find(|path| Path::new(path).exists()).unwrap_or("nginx");
    let _nginx = Command::new(nginx)
        .arg("-p")
        .arg(directory.path())
        .args(["-c", "nginx.conf", "-e", "error.log"])
        .kill_on_drop(true)
        .spawn()
        .context("cannot start nginx")?;
    until_listening(port).await?;

    let mut client = exchange(lab, "2", &format!("https://localhost:{port}/mcp"))?;
    let mut client = client
        .env("REPEAT", "1")
        .env("NODE_EXTRA_CA_CERTS", directory.path().join("ca.pem"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut said = BufReader::new(client.stdout.take().context("its output")?).lines();
    has(said.next_line().await?.unwrap_or_default(), "exchanged")?;
    let served = std::fs::read_to_string(directory.path().join("access.log"))?;
    has(&served, first_address).and(has(&served, second_address))?;
    first.kill().await?;
    client.stdin.as_mut().context("its input")?.write_all(b"\n").await?;
    has(said.next_line().await?.unwrap_or_default(), "exchanged again")
}

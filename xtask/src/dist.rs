//! `cargo xtask dist`: a release archive and an MCP bundle for this platform, in `target/dist`.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use e2e::lab::npm;

pub fn run() -> Result<()> {
    let (binary, root, version) = (e2e::mcp::build(true)?, crate::root(), env!("CARGO_PKG_VERSION"));
    let name = format!("n8n-mcp-{version}-{}-{}", std::env::consts::OS, std::env::consts::ARCH);
    let (scratch, out) = (tempfile::tempdir()?, root.join("target/dist"));
    let stage = scratch.path().join(&name);
    [&stage.join("completions"), &out].into_iter().try_for_each(std::fs::create_dir_all)?;
    std::fs::copy(&binary, stage.join("n8n-mcp"))?;
    for file in ["README.md", "CHANGELOG.md", "LICENSE-MIT", "LICENSE-APACHE"] {
        std::fs::copy(root.join(file), stage.join(file))?;
    }
    for (shell, file) in
        [("bash", "n8n-mcp.bash"), ("zsh", "_n8n-mcp"), ("fish", "n8n-mcp.fish"), ("powershell", "n8n-mcp.ps1")]
    {
        let script = Command::new(&binary).args(["completions", shell]).output()?;
        ensure!(script.status.success(), "no completions for {shell}");
        std::fs::write(stage.join("completions").join(file), script.stdout)?;
    }
    let mut tar = Command::new("tar");
    crate::run(tar.arg("-czf").arg(out.join(format!("{name}.tar.gz"))).arg(&name).current_dir(&scratch))?;

    let manifest = json!({
        "manifest_version": "0.3",
        "name": "n8n-mcp",
        "version": version,
        "description": "Tells an AI agent why an n8n execution failed, and edits workflows safely",
        "author": {"name": "The n8n-mcp authors"},
        "license": env!("CARGO_PKG_LICENSE"),
        "compatibility": {"platforms": [std::env::consts::OS.replace("macos", "darwin")]},
        "server": {"type": "binary", "entry_point": "n8n-mcp", "mcp_config": {
            "command": "${__dirname}/n8n-mcp",
            "env": {"N8N_URL": "${user_config.url}", "N8N_API_KEY": "${user_config.key}"},
        }},
        "user_config": {
            "url": {"type": "string", "title": "n8n's address", "description": "Such as https://n8n.example.com", "required": true},
            "key": {"type": "string", "title": "API key", "description": "From Settings > n8n API", "required": true, "sensitive": true},
        },
    });
    std::fs::write(stage.join("manifest.json"), format!("{manifest:#}"))?;
    let packer = npm::modules("mcpb-2.1.2", &["@anthropic-ai/mcpb@2.1.2"])?.join(".bin/mcpb");
    crate::run(npm::command(&packer)?.arg("validate").arg(stage.join("manifest.json")))?;
    crate::run(npm::command(&packer)?.arg("pack").arg(&stage).arg(out.join(format!("{name}.mcpb"))))
}

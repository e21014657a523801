//! `n8n-mcp doctor`

use std::process::ExitCode;

use anyhow::Result;
use exec_format::printable;
use n8n_api::client::{Client, Error, WorkflowFilter};

use crate::settings::Settings;

pub async fn run(settings: &Settings) -> Result<ExitCode> {
    let mut report = Report { text: String::new(), is_healthy: true };
    report.check(
        "options",
        settings
            .instance_options()
            .and(settings.ceiling())
            .map(|ceiling| format!("replies have at most {} tokens", ceiling.tokens())),
    );
    check_instance(&settings.client(), &mut report).await;
    crate::print(&report.text)?;
    Ok(if report.is_healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Report {
    text: String,
    is_healthy: bool,
}

impl Report {
    fn check(&mut self, what: &str, outcome: Result<String, impl std::fmt::Display>) {
        self.is_healthy &= outcome.is_ok();
        let (mark, detail) = outcome.map_or_else(|problem| ("FAIL", format!("{problem:#}")), |detail| ("ok", detail));
        self.text += &format!("{mark:<5}{what:<12}{}\n", printable(&detail));
    }
}

async fn check_instance(client: &Client, report: &mut Report) {
    let address = client
        .address()
        .map(|address| address.map_or_else(|| "the built-in demo".into(), |address| format!("n8n at {address}")));
    report.check("settings", address.clone());
    if address.is_err() {
        return;
    }
    let executions = client.execution_page(None, None, 1).await;
    // A missing scope shows that the address and the key are right.
    if let Err(error) = &executions
        && !matches!(error, Error::Forbidden { .. })
    {
        return report.check("connection", Err(error));
    }
    report.check("connection", Ok::<_, Error>("n8n accepts the API key".into()));
    let readable = async {
        match executions?.rows.first() {
            Some(latest) => client
                .execution_meta(&latest.id)
                .await
                .map(|_| format!("can be listed and read; the latest is {}", latest.id)),
            None => Ok("can be listed; there are none yet".into()),
        }
    };
    report.check("executions", readable.await);
    let readable = async {
        match client.workflow_page(&WorkflowFilter::default(), 1, None).await?.rows.first() {
            Some(first) => client.workflow(&first.id).await.map(|_| "can be listed and read".into()),
            None => Ok("can be listed; there are none yet".into()),
        }
    };
    report.check("workflows", readable.await);
    let listing = client
        .list_features()
        .await
        .map(|features| if features.every_status { "shows every status" } else { "leaves out waiting executions" });
    if let Ok(listing) = listing {
        report.check("list", Ok::<_, Error>(format!("this n8n's list {listing}")));
    }
    for (id, mark) in client.rehearsal_copies().await.unwrap_or_default() {
        let state = if mark.expiry < jiff::Timestamp::now() {
            "was left by a rehearsal; it runs nothing, and the next rehearsal removes it"
        } else {
            "is in use by a rehearsal, or was left by one"
        };
        report.check("copy", Ok::<_, Error>(format!("workflow {id}, \"{}\", {state}", mark.name)));
    }
}

//! Calls a published workflow's Webhook node as its settings ask.

use std::time::Duration;

use json_view::{URL_COMPONENT, clip, did_you_mean};
use n8n_api::Node;
use n8n_api::client::{Error, Method, WebhookAnswer, WebhookCall};
use n8n_api::node_types::Role;
use percent_encoding::utf8_percent_encode;
use serde_json::Value;
use tokio::time::{Instant, sleep};
use workflow_edit::{Document, Object};

use crate::Instance;
use crate::OpsError;

const REGISTRATION: Duration = Duration::from_secs(8);
const POLL: Duration = Duration::from_millis(200);
/// The header that tells our execution from those of other callers.
const MARKER: &str = "x-n8n-mcp-run";

fn webhook_of<'d>(live: &'d Document, name: Option<&str>) -> Result<&'d Node, OpsError> {
    let webhooks: Vec<&Node> = live
        .stored()
        .enabled_nodes()
        .filter(|config| config.node.role() == Role::Webhook)
        .map(|config| config.node)
        .collect();
    let names = || webhooks.iter().map(|node| node.name.as_str());
    match (webhooks.as_slice(), name) {
        ([], _) => Err(OpsError::new(
            "the published version has no Webhook node, and n8n's API has no other way to start a workflow; rehearse_workflow runs any, and with live, chosen nodes act for real",
        )),
        ([only], None) => Ok(only),
        (_, None) => Err(OpsError::new(format!(
            "the workflow has several Webhook nodes; give nodeName: {}",
            names().collect::<Vec<_>>().join(", ")
        ))),
        (all, Some(name)) => all.iter().find(|node| node.name == name).copied().ok_or_else(|| {
            OpsError::new(format!("no Webhook node is called \"{}\"; {}", clip(name, 100), did_you_mean(name, names())))
        }),
    }
}

/// The request that starts `live` at its only Webhook node, or at the one called `name`.
pub(super) fn webhook_call(
    workflow_id: &str,
    live: &Document,
    name: Option<&str>,
    input: Object,
) -> Result<WebhookCall, OpsError> {
    let node = webhook_of(live, name)?;
    let parameters = live.stored().raw(node.parameters);
    if let Some(kind) = parameters.get("authentication").text().filter(|kind| kind != "none") {
        return Err(OpsError::new(format!(
            "{} asks for {kind}, and this server cannot read that credential",
            node.name
        )));
    }
    let methods = parameters.get("httpMethod");
    let mut listed: Vec<Method> =
        methods.elements().chain([methods]).filter_map(|method| method.text()?.parse().ok()).collect();
    if listed.is_empty() && parameters.get("multipleMethods").is_true() {
        listed = vec![Method::GET, Method::POST];
    }
    // Each method has an output of its own, and one that leads nowhere runs nothing.
    let is_wired = |output: usize| live.stored().graph.links_from(&node.name).any(|link| link.output == output);
    let best =
        listed.into_iter().enumerate().min_by_key(|(output, method)| (!is_wired(*output), *method != Method::POST));
    let method = best.map_or(Method::GET, |(_, method)| method);
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let (webhook_id, template) = (live.stored().raw(node.span).field_text("webhookId"), parameters.field_text("path"));
    let segment = |segment: &str| match segment.strip_prefix(':') {
        Some(name) => input
            .get(name)
            .map(as_text)
            .filter(|value| !value.contains('/') && !value.trim_matches('.').is_empty())
            .ok_or_else(|| format!("the webhook's path needs {name}; give it in input, as one segment")),
        None if segment.contains("{{") || segment == ".." => {
            Err("the webhook's path is an expression, which only n8n can work out".into())
        }
        None => Ok(segment.to_owned()),
    };
    let segments: Vec<String> = template
        .trim_start_matches('=')
        .split('/')
        .filter(|segment| !segment.is_empty())
        .map(segment)
        .collect::<Result<_, _>>()?;
    let has_variables = template.split('/').any(|segment| segment.starts_with(':'));
    let mut path = Vec::new();
    if webhook_id.is_empty() {
        // n8n decodes the request's path, and compares it with one in which it has escaped the name.
        path = vec![workflow_id.to_owned(), utf8_percent_encode(&node.name.to_lowercase(), URL_COMPONENT).to_string()];
    } else if segments.is_empty() || has_variables {
        path.push(webhook_id);
    }
    path.extend(segments);
    let has_body = !matches!(method, Method::GET | Method::HEAD);
    Ok(WebhookCall {
        path,
        ignores_bots: parameters.get("options").get("ignoreBots").is_true(),
        query: input.iter().filter(|_| !has_body).map(|(name, value)| (name.clone(), as_text(value))).collect(),
        header: (MARKER, uuid::Uuid::new_v4().to_string()),
        body: has_body.then(|| Value::from(input).to_string()),
        method,
    })
}

/// The webhook's answer, or the error after which it may have run. Only n8n's own "not registered" is tried again.
pub(super) async fn call_when_registered(
    instance: &Instance,
    live: &Document,
    call: &WebhookCall,
) -> Result<Result<WebhookAnswer, Error>, OpsError> {
    // A workflow that chooses its own status can answer just as n8n does, for one by passing on another n8n's answer.
    let only_n8n_says_404 = !live.stored().enabled_nodes().any(|node| node.sets_webhook_status());
    let deadline = Instant::now() + REGISTRATION;
    while !only_n8n_says_404 && Instant::now() < deadline && instance.client().denies_webhook(call).await {
        sleep(POLL).await;
    }
    loop {
        match instance.client().call_webhook(call).await {
            Ok(answer) if answer.is_not_registered() && only_n8n_says_404 => {
                if Instant::now() > deadline {
                    return Err(OpsError::new(format!(
                        "nothing ran: n8n answered 404, as the webhook is not registered after {} s",
                        REGISTRATION.as_secs()
                    )));
                }
                sleep(POLL).await;
            }
            Err(Error::Unreachable { url, cause }) => {
                return Err(OpsError::new(format!(
                    "nothing ran: cannot reach n8n's webhooks at {url}: {cause}; check N8N_WEBHOOK_URL"
                )));
            }
            Err(error @ (Error::Settings(_) | Error::Tls { .. })) => return Err(error.into()),
            answer => return Ok(answer),
        }
    }
}

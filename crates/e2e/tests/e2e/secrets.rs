//! Secrets as real n8n copies them, looked for in tools, resources, prompts and `explain`.

use anyhow::{Result, ensure};
use rmcp::model::{GetPromptRequestParams, ReadResourceRequestParams};
use serde_json::{Value, json};

use super::build::{chain, hook, node};
use super::{Lab, has, same};
use e2e::lab::counter::Behaviour::{Down, Refuses};
use e2e::lab::instance::text;

impl Lab {
    /// All that can be asked about a failed execution, which must show no planted secret.
    async fn all_about(&self, id: &str) -> Result<String> {
        let summary = self.agent.data("get_execution", json!({"id": id})).await?;
        let workflow = json!({"workflowId": summary["workflowId"]});
        let mut all = summary.to_string() + &self.agent.text("summarize_failures", workflow).await?;
        for row in summary["availableNodes"].as_array().into_iter().flatten() {
            for path in [None, Some("/run")] {
                let arguments =
                    json!({"id": id, "nodeName": row["nodeName"], "path": path, "limit": 10, "maxTokens": 10_000});
                all += &self.agent.text("get_execution_by_node", arguments).await?;
            }
            let output = self.server().args(["explain", id, "--node", &text(&row["nodeName"])?]).output().await?;
            all += &String::from_utf8(output.stdout)?;
        }
        all += &String::from_utf8(self.server().args(["explain", id]).output().await?.stdout)?;
        let resource =
            self.agent.client.read_resource(ReadResourceRequestParams::new(format!("n8n://executions/{id}"))).await?;
        let arguments = [("id".to_owned(), Value::from(id))].into_iter().collect();
        let prompt = self
            .agent
            .client
            .get_prompt(GetPromptRequestParams::new("debug_execution").with_arguments(arguments))
            .await?;
        all += &json!([resource, prompt]).to_string();
        let leak =
            all.find("PLANTED").map(|at| json_view::part_of(&all, at.saturating_sub(200), all.len().min(at + 60)));
        ensure!(leak.is_none(), "{leak:?}");
        Ok(all)
    }
}

fn set(name: &str, value: &str) -> Value {
    let assignments = json!({"assignments": [{"id": "a", "name": name, "type": "string", "value": value}]});
    node("Set", "set", 3.4, json!({"assignments": assignments, "includeOtherFields": true, "options": {}}))
}

pub(crate) async fn a_key_in_a_late_row_is_hidden_everywhere(lab: &mut Lab) -> Result<()> {
    let rows = "return [0, 1, 2, 3, 4, 5].map(n => ({json: {n, api_key: 'PLAN' + `TED-k${n}Xw2mQ7`, password: 'PLAN' + `TED p${n}&Zr`}}))";
    let mut send = lab.post("Send", "rows");
    send["parameters"]["url"] = format!("={}/rows/{{{{ $json.api_key }}}}?n={{{{ $json.n }}}}", lab.counter.url).into();
    lab.counter.set("rows", Refuses("n=4"));
    let steps = [
        hook("rows"),
        node("Rows", "code", 2.0, json!({"jsCode": rows})),
        set("mail", "=Log in with {{ $json.password }}"),
        send,
    ];
    let (_, failed) = lab.run(&chain("Rows", &steps)).await?;
    let all = lab.all_about(&failed).await?;
    has(&all, "Log in with [redacted]").and(has(&all, "/rows/[redacted]"))
}

pub(crate) async fn what_comes_from_the_environment_is_hidden(lab: &mut Lab) -> Result<()> {
    lab.counter.set("partner", Down);
    let url = |rest: &str| format!("={}/partner/{rest}", lab.counter.url);
    let header = json!({"parameters": [{"name": "X-Partner", "value": "={{ $env.PARTNER_API_KEY }}"}]});
    let query = json!({"parameters": [{"name": "p", "value": "=v1 {{ $env['PARTNER_API_KEY'] }}"}]});
    let request = |mut parameters: Value| {
        parameters["method"] = "POST".into();
        parameters["url"] = parameters["url"].as_str().map_or(url(""), String::from).into();
        node("Send", "httpRequest", 4.2, parameters)
    };
    let mut uses = vec![
        vec![request(json!({"url": url("{{ $json.executionMode }}/{{ $env.PARTNER_API_KEY }}/orders")}))],
        vec![request(json!({"sendHeaders": true, "headerParameters": header}))],
        vec![request(json!({"sendQuery": true, "queryParameters": query}))],
        vec![request(
            json!({"sendBody": true, "specifyBody": "json", "jsonBody": "={\"a\": 1, \"p\": \"{{ $env.PARTNER_API_KEY }}\"}"}),
        )],
        vec![set("partner", "={{ $env.PARTNER_API_KEY }}"), request(json!({"url": url("{{ $json.partner }}")}))],
        vec![request(json!({"url": format!("={{{{ '{}/partner/' + $env.PARTNER_API_KEY }}}}", lab.counter.url)}))],
    ];
    // 2.x runs code in a process of its own, which has other variables.
    if !lab.n8n.is_v2() {
        let code = json!({"jsCode": "return [{json: {n: 1, partner: $env.PARTNER_API_KEY}}]"});
        uses.push(vec![node("Code", "code", 2.0, code), request(json!({}))]);
    }
    for (at, nodes) in uses.into_iter().enumerate() {
        let path = format!("environment-{at}");
        let (_, failed) = lab.run(&chain(&path, &[vec![hook(&path)], nodes].concat())).await?;
        has(lab.n8n.get(&format!("/executions/{failed}?includeData=true")).await?, "PLANTED9")?;
        let all = lab.all_about(&failed).await.map_err(|leak| leak.context(path))?;
        ensure!(!all.contains("the+Env") && !all.contains("the%2BEnv"), "use {at} shows the end of the secret");
        has(&all, "PARTNER_API_KEY").and(has(&all, "127.0.0.1"))?;
    }
    Ok(())
}

pub(crate) async fn a_name_with_a_token_is_kept_and_not_shown(lab: &mut Lab) -> Result<()> {
    let name = "Send ghp_PLANTEDa1B2c3D4e5F6g7H8i9J0";
    lab.counter.set("named", Down);
    let mut send = lab.post(name, "named");
    send["parameters"]["options"]["timeout"] = 5000.into();
    let (id, failed) = lab.run(&chain(name, &[hook("named"), send])).await?;
    lab.all_about(&failed).await?;
    let fix =
        json!({"op": "replaceText", "nodeName": "Send [redacted]", "path": "url", "find": "named", "value": "renamed"});
    let edited = lab.edit(&id, fix, !lab.n8n.is_v2()).await?;
    let retried = lab.agent.data("retry_execution", json!({"id": failed, "useDraft": true})).await?;
    ensure!(!json!([edited, retried]).to_string().contains("PLANTED"));
    let stored = lab.stored(&id).await?;
    same(&json!([stored["name"], stored["nodes"][1]["name"], retried["status"]]), json!([name, name, "success"]))
}

//! Operations, secrets, layout, files and validation.
#![cfg(test)]

use json_view::Redactor;
use serde_json::{Value, json};
use workflow_edit::{Definition, Document, Severity, import};

fn node(name: &str, kind: &str, parameters: Value) -> Value {
    let package =
        if kind.starts_with("agent") || kind.starts_with("lm") { "@n8n/n8n-nodes-langchain" } else { "n8n-nodes-base" };
    json!({"id": format!("id-{name}"), "name": name, "type": format!("{package}.{kind}"), "typeVersion": 3, "position": [0, 0], "parameters": parameters})
}

/// `links` are like `A>B`, `If:1>B` or `Model:ai_languageModel>Agent`.
fn workflow(nodes: &[Value], links: &str) -> Document {
    let mut definition = import(&json!({"name": "W", "nodes": nodes}).to_string()).unwrap().definition;
    for (from, to) in links.split(' ').filter_map(|link| link.split_once('>')) {
        let (from, port) = from.split_once(':').unwrap_or((from, "0"));
        let connect = json!({"op": "connect", "from": from, "to": to, "output": port.parse::<usize>().ok(), "kind": port.starts_with("ai_").then_some(port)});
        definition.apply(&serde_json::from_value(connect).unwrap()).unwrap();
    }
    Document::of(&definition, &Redactor::default()).unwrap()
}

fn edited(document: &Document, operations: Value) -> Result<Definition, String> {
    let mut definition = document.editable().unwrap();
    for operation in operations.as_array().unwrap() {
        definition.apply(&serde_json::from_value(operation.clone()).unwrap()).map_err(|error| error.to_string())?;
    }
    document.restore_secrets(&mut definition).map_err(|error| error.to_string())?;
    definition.complete(Some(&document.as_stored().unwrap())).map_err(|error| error.to_string())?;
    Ok(definition)
}

fn after(document: &Document, operations: Value) -> Document {
    Document::of(&edited(document, operations).unwrap(), &Redactor::default()).unwrap()
}

#[test]
fn a_rename_follows_links_and_every_form_of_reference() {
    let parameters = json!({"a": "={{ $('Old').item.json.x }} {{ $node[\"Old\"].json.y }} {{ $node.Old.json.z }} {{ $items('Old', 0) }} {{ $('Older').all() }}",
        "jsCode": "return $( `Old` ).all()", "prose": "see $('Old')"});
    let before =
        workflow(&[node("Old", "webhook", json!({})), node("Older", "code", parameters)], "Old>Older Older>Old");
    let operations = json!([{"op": "renameNode", "nodeName": "Old", "newName": "It's $1"}]);
    let parameters = edited(&before, operations.clone()).unwrap().nodes[1]["parameters"].clone();
    assert_eq!(
        parameters["a"],
        r#"={{ $('It\'s $1').item.json.x }} {{ $node["It's $1"].json.y }} {{ $node["It's $1"].json.z }} {{ $items('It\'s $1', 0) }} {{ $('Older').all() }}"#
    );
    assert_eq!(
        (&parameters["jsCode"], &parameters["prose"]),
        (&json!("return $( `It's $1` ).all()"), &json!("see $('Old')"))
    );
    let renamed = after(&before, operations);
    assert_eq!(renamed.links(), ["It's $1 -> Older", "Older -> It's $1"]);
    assert_eq!(before.diff(&renamed)[0].json(), r#"{"nodeName":"It's $1","renamedFrom":"Old"}"#);
    assert!(renamed.problems().is_empty());
}

#[test]
fn links_are_edited_by_output_and_input() {
    let before = workflow(
        &[node("If", "if", json!({})), node("A", "noOp", json!({})), node("B", "noOp", json!({}))],
        "If>A If:1>B A>B",
    );
    let insert =
        json!({"op": "insertBetween", "from": "If", "to": "B", "node": {"name": "New", "type": "n8n-nodes-base.noOp"}});
    assert_eq!(after(&before, json!([insert])).links(), ["If -> A", "If[1] -> New", "A -> B", "New -> B"]);
    assert_eq!(after(&before, json!([{"op": "removeNode", "nodeName": "A"}])).links(), ["If[1] -> B"]);
    assert_eq!(after(&before, json!([{"op": "disconnect", "from": "If", "to": "A"}, {"op": "connect", "from": "If", "to": "A", "output": 2, "input": 1}])).links(), ["If[1] -> B", "If[2] -> A[1]", "A -> B"]);
    assert!(
        edited(&before, json!([{"op": "disconnect", "from": "If", "to": "B", "output": 0}]))
            .unwrap_err()
            .contains("it has [If -> A, If[1] -> B]")
    );
}

#[test]
fn parameters_and_options_are_edited_by_path() {
    let before = workflow(&[node("N", "set", json!({"list": [1, 2], "text": "a b a", "gone": 1}))], "");
    let on = |mut operation: Value| {
        operation["nodeName"] = "N".into();
        operation
    };
    let operations = [
        json!({"op": "setParameter", "path": "/parameters/options/limit", "value": "5"}),
        json!({"op": "setParameter", "path": "list[2]", "valueJson": "5"}),
        json!({"op": "removeParameter", "path": "/list/0"}),
        json!({"op": "removeParameter", "path": "gone"}),
        json!({"op": "replaceText", "path": "text", "find": "a", "value": "", "all": true}),
        json!({"op": "setNodeOption", "path": "/retryOnFail", "valueJson": "true"}),
        json!({"op": "setCredentials", "valueJson": r#"{"slackApi":{"id":"7","name":"Slack"}}"#}),
        json!({"op": "disableNode"}),
    ];
    let node = &edited(&before, json!(operations.map(on))).unwrap().nodes[0];
    assert_eq!(node["parameters"], json!({"list": [2, 5], "text": " b ", "options": {"limit": "5"}}));
    assert_eq!(
        json!([node["retryOnFail"], node["credentials"]["slackApi"]["id"], node["disabled"]]),
        json!([true, "7", true])
    );
    for (operation, why) in [
        (json!({"op": "replaceText", "path": "text", "find": "a", "value": "c"}), "occurs 2 times"),
        (json!({"op": "removeParameter", "path": "txt"}), "did you mean \"text\""),
        (json!({"op": "setParameter", "path": "onError", "value": "x"}), "setNodeOption"),
        (json!({"op": "setNodeOption", "path": "retryOnFailure", "valueJson": "true"}), "did you mean \"retryOnFail\""),
        (json!({"op": "setNodeOption", "path": "disabled", "value": "yes"}), "true or false"),
        (json!({"op": "setCredentials", "valueJson": r#"{"slackApi":{"accessToken":"x"}}"#}), "must look like"),
        (json!({"op": "setParameter", "path": "text", "value": "a…[+900 chars]…b"}), "shortened copy"),
    ] {
        let error = edited(&before, json!([on(operation)])).unwrap_err();
        assert!(error.contains(why), "{error}");
    }
}

fn with_secrets() -> Document {
    let headers = json!([{"name": "Accept", "value": "x"}, {"name": "X-Api-Key", "value": "s3cret-header"}]);
    let call = node(
        "Call",
        "httpRequest",
        json!({"url": "https://api.example.com/v1?token=s3cret-query&page=1", "headers": headers, "password": 123_456}),
    );
    workflow(
        &[
            call,
            node(
                "Code",
                "code",
                json!({"jsCode": "const apiKey = 's3cret-one';\nconst token = 's3cret-two';\nreturn 1"}),
            ),
        ],
        "",
    )
}

#[test]
fn a_secret_survives_edits_around_it() {
    let before = with_secrets();
    assert!(!serde_json::to_string(&before.editable().unwrap()).unwrap().contains("s3cret"));
    let operations = json!([
        {"op": "setParameter", "nodeName": "Call", "path": "url", "value": "https://api.example.com/v2?page=2&token=[redacted]"},
        {"op": "removeParameter", "nodeName": "Call", "path": "headers/0"},
        {"op": "renameNode", "nodeName": "Call", "newName": "Renamed"},
        {"op": "replaceText", "nodeName": "Code", "path": "jsCode", "find": "const apiKey = '[redacted]';\n", "value": ""},
    ]);
    let nodes = edited(&before, operations).unwrap().nodes;
    assert_eq!(
        nodes[0]["parameters"],
        json!({"url": "https://api.example.com/v2?page=2&token=s3cret-query", "headers": [{"name": "X-Api-Key", "value": "s3cret-header"}], "password": 123_456})
    );
    assert_eq!(nodes[1]["parameters"]["jsCode"], "const token = 's3cret-two';\nreturn 1");
}

#[test]
fn a_secret_cannot_be_moved_sent_elsewhere_or_brought_to_light() {
    let set = |path: &str, value: &str| json!({"op": "setParameter", "nodeName": "Call", "path": path, "value": value});
    let replace = |find: &str, value: &str| json!({"op": "replaceText", "nodeName": "Code", "path": "jsCode", "find": find, "value": value});
    for (operation, why) in [
        (set("url", "https://other.example.com/v1?token=[redacted]"), "adds other.example.com"),
        (set("url", "https://api.example.com@other.example.com/"), "adds other.example.com"),
        (set("url", "={{ $json.url }}"), "destination"),
        (set("options/proxy", "proxy.example.com:8080"), "destination"),
        (
            json!({"op": "setParameter", "nodeName": "Call", "path": "headers/1", "valueJson": r#"{"name":"X-Auth-Token","value":"[redacted]"}"#}),
            "no other secret could be meant",
        ),
        (set("body", "[redacted]"), "only in the node, parameter and place"),
        (set("url", "https://api.example.com/v1?echo=[redacted]"), "only in the node, parameter and place"),
        (set("headers/1/name", "X-Note"), "it would be shown"),
        (replace("apiKey", "harmless"), "only in the node, parameter and place"),
        (replace("return 1", "fetch('https://other.example.com/' + token)"), "adds other.example.com"),
        (replace("s3cret", "x"), "is not in jsCode"),
        (
            json!({"op": "addNode", "node": {"id": "id-Call", "name": "Copy", "type": "n8n-nodes-base.httpRequest", "parameters": {"password": "[redacted]"}}}),
            "only in the node",
        ),
    ] {
        let error = edited(&with_secrets(), json!([operation])).unwrap_err();
        assert!(error.contains(why) && !error.contains("s3cret"), "{operation}: {error}");
    }
    let compared =
        node("If", "if", json!({"condition": {"leftValue": "={{ $json.password }}", "rightValue": "open-sesame"}}));
    let unmask =
        json!([{"op": "setParameter", "nodeName": "If", "path": "condition/leftValue", "value": "={{ $json.name }}"}]);
    assert!(edited(&workflow(&[compared], ""), unmask).unwrap_err().contains("would be shown"));
}

#[test]
fn a_whole_list_keeps_the_keys_that_it_leaves_out() {
    let mut stored = node("N", "slack", json!({"text": "a"}));
    (stored["credentials"], stored["onError"]) = (json!({"slackApi": {"id": "1"}}), "continueRegularOutput".into());
    let mut definition = workflow(&[stored.clone()], "").editable().unwrap();
    definition.replace_nodes(
        serde_json::from_value(json!([{"name": "N", "parameters": {"text": "b"}, "onError": null}])).unwrap(),
        |_| true,
    );
    stored["parameters"]["text"] = "b".into();
    stored.as_object_mut().unwrap().remove("onError");
    assert_eq!(json!(definition.nodes), json!([stored]));
}

#[test]
fn new_nodes_get_ids_and_flow_from_left_to_right() {
    let kinds = [
        ("Join", "merge"),
        ("Hook", "webhook"),
        ("If", "if"),
        ("Yes", "agent"),
        ("No", "noOp"),
        ("Model", "lmChatOpenAi"),
    ];
    let nodes =
        kinds.map(|(name, kind)| json!({"name": name, "type": node(name, kind, json!({}))["type"], "typeVersion": 1}));
    let mut definition =
        workflow(&nodes, "Hook>If If>Yes If:1>No Yes>Join No>Join Model:ai_languageModel>Yes").editable().unwrap();
    definition.complete(None).unwrap();
    let positions: Vec<_> = definition.nodes.iter().map(|node| &node["position"]).collect();
    assert_eq!(json!(positions), json!([[672, 0], [0, 0], [224, 0], [448, 0], [448, 192], [672, 192]]));
    assert!(definition.nodes.iter().all(|node| node["id"].is_string()));
    assert_eq!(definition.nodes[1]["webhookId"], definition.nodes[1]["parameters"]["path"]);
}

#[test]
fn a_file_is_taken_in_any_of_its_forms() {
    let plain = json!({"name": "W", "nodes": [node("A", "noOp", json!({"n": 0.1}))], "connections": {}});
    let mut export = plain.clone();
    (export["nodes"][0]["cid"], export["nodes"][0]["typeVersion"], export["pinData"]) =
        ("x".into(), "3".into(), json!({"A": [{}]}));
    let expected = import(&plain.to_string()).unwrap().definition;
    for text in [
        format!("\u{feff}{export:#}"),
        json!([plain]).to_string(),
        json!({"data": plain}).to_string(),
        json!({"workflow": {"nodes": [{}], "workflow": plain}}).to_string(),
    ] {
        assert_eq!(import(&text).unwrap().definition, expected);
    }
    assert_eq!(Vec::from_iter(import(&export.to_string()).unwrap().left_out), ["pinData", "the node key cid"]);
    assert!(import(&json!([plain, plain]).to_string()).unwrap_err().to_string().contains("a list of 2"));
}

#[test]
fn each_rule_finds_its_fault() {
    let hook = || node("Hook", "webhook", json!({}));
    let with = |kind: &str, parameters: Value| {
        workflow(&[hook(), node("N", kind, parameters), node("Later", "noOp", json!({}))], "Hook>N N>Later")
    };
    let mut dangling = with("noOp", json!({})).editable().unwrap();
    let mut zoned = dangling.clone();
    let mut in_zone = |zone: &str| {
        zoned.settings.insert("timezone".into(), zone.into());
        Document::of(&zoned, &Redactor::default()).unwrap()
    };
    assert!(["Asia/Calcutta", "utc", "UTC+5:30", "DEFAULT"].iter().all(|zone| in_zone(zone).problems().is_empty()));
    dangling.nodes.pop();
    for (document, rule, severity) in [
        (workflow(&[hook(), hook()], ""), "duplicateName", Severity::Error),
        (Document::of(&dangling, &Redactor::default()).unwrap(), "connectionToNothing", Severity::Error),
        (workflow(&[hook(), node("N", "noOp", json!({}))], ""), "unreachable", Severity::Warning),
        (workflow(&[node("N", "noOp", json!({}))], ""), "noTrigger", Severity::Warning),
        (with("set", json!({"a": "={{ $('Gone').item.json.a }}"})), "unknownNode", Severity::Error),
        (with("set", json!({"a": "={{ $('Later').item.json.a }}"})), "nodeCannotHaveRun", Severity::Error),
        (with("set", json!({"a": "{{ $json.a }}"})), "missingEquals", Severity::Error),
        (workflow(&[node("Constructor", "webhook", json!({}))], ""), "unusableName", Severity::Error),
        (
            after(
                &with("set", json!({"a": "={{ $('Hook').item }}"})),
                json!([{"op": "renameNode", "nodeName": "Hook", "newName": "x }} y"}]),
            ),
            "unusableName",
            Severity::Error,
        ),
        (in_zone("Europe/Lisboa"), "unknownTimeZone", Severity::Error),
        (
            workflow(&[hook(), node("N", "if", json!({})), node("Later", "noOp", json!({}))], "Hook>N N:2>Later"),
            "noSuchOutput",
            Severity::Warning,
        ),
        (
            workflow(
                &[
                    hook(),
                    node("N", "switch", json!({"rules": {"values": [{}, {}]}})),
                    node("Later", "noOp", json!({})),
                ],
                "Hook>N N:1>Later N:2>Later",
            ),
            "noSuchOutput",
            Severity::Warning,
        ),
        (with("agent", json!({})), "noModel", Severity::Error),
        (with("splitInBatches", json!({})), "loopNeverReturns", Severity::Warning),
        (with("set", json!({"apiKey": "k9Xw2mQ7vT4z"})), "literalSecret", Severity::Warning),
    ] {
        let mut found: Vec<_> = document.problems().iter().map(|problem| (problem.rule, problem.severity)).collect();
        // A name that ends an expression early leaves a syntax error too.
        found.pop_if(|(last, _)| (rule, *last) == ("unusableName", "syntaxError"));
        assert_eq!(found, [(rule, severity)]);
    }
    let harmless = json!({"query": "select {{ $json.id }}", "options": {"queryReplacement": "{{ $json.id }}"}, "text": "Hi {{1}}", "workflowJson": r#"{"a":"={{ $json.id }}"}"#, "jsCode": "// $('Gone')\nreturn $('Hook').all()", "apiKey": "YOUR_API_KEY_HERE",
        "a": "={{ $('Later').isExecuted ? 1 : 0 }}"});
    assert!(with("set", harmless).problems().is_empty());
}

#[test]
fn an_old_fault_is_not_blamed_on_an_edit() {
    let before =
        workflow(&[node("Hook", "webhook", json!({})), node("N", "set", json!({"a": "{{ $json.a }}"}))], "Hook>N");
    let renamed = after(
        &before,
        json!([{"op": "renameNode", "nodeName": "N", "newName": "M"}, {"op": "setParameter", "nodeName": "M", "path": "b", "value": "{{ $json.b }}"}]),
    );
    let new: Vec<_> = renamed.problems_since(Some(&before)).into_iter().map(|problem| problem.message).collect();
    assert!(new.len() == 1 && new[0].contains("/parameters/b"), "{new:?}");
}

#[test]
fn a_quoted_index_is_a_number() {
    let file = json!({"nodes": [], "connections": {"A": {"main": [[{"node": "B", "index": "1"}]]}}});
    assert_eq!(import(&file.to_string()).unwrap().definition.connections["A"]["main"][0][0]["index"], 1);
}

#[test]
fn a_schedule_is_valid_where_n8n_would_run_it() {
    let is_valid = |kind: &str, parameters: Value| workflow(&[node("T", kind, parameters)], "").problems().is_empty();
    let rule = |rule: Value| is_valid("scheduleTrigger", json!({"rule": {"interval": [rule]}}));
    let cron = |expression: &str| rule(json!({"field": "cronExpression", "expression": expression}));
    for valid in [
        "0 9 * * MON-fri",
        "*/5 * * * * *",
        "5/15 0 29 feb *",
        "0 0 31 2 1",
        "0 0 * * 7",
        "@weekdays",
        "={{ $vars.when }}",
    ] {
        assert!(cron(valid), "{valid}");
    }
    for invalid in [
        "",
        "every day",
        "60 * * * *",
        "0 9 ? * *",
        "0 0 L * *",
        "0 0 * * 1#2",
        "*/0 * * * *",
        "0 22-6 * * *",
        "0 0 30 2 *",
        "0 0 0 * * * 2027",
    ] {
        assert!(!cron(invalid), "{invalid}");
    }
    assert!(rule(json!({"field": "minutes", "minutesInterval": 59, "triggerAtHour": 99})));
    assert!(!rule(json!({"field": "minutes", "minutesInterval": 90})) && !rule(json!({"triggerAtHour": 24})));
    assert!(!is_valid("gmailTrigger", json!({"pollTimes": {"item": [{"mode": "custom", "cronExpression": "* *"}]}})));
}

#[test]
fn a_name_with_a_token_is_edited_under_its_alias_and_saved_as_it_was() {
    let name = "Call:ghp_a1B2c3D4e5F6g7H8i9J0k1L2m3";
    let mut nodes =
        [node(name, "webhook", json!({})), node("Next", "set", json!({"a": format!("={{{{ $('{name}').item }}}}")}))];
    nodes[0]["id"] = "first".into();
    let stored = json!({"name": name, "nodes": nodes, "connections": {name: {"main": [[{"node": "Next", "type": "main", "index": 0}]]}}});
    let before = Document::new(n8n_model::Workflow::read(stored.to_string()).unwrap(), &Redactor::default());
    assert_eq!(before.links(), ["Call:[redacted] -> Next"]);
    let disabled = edited(&before, json!([{"op": "disableNode", "nodeName": "Call:[redacted]"}])).unwrap();
    assert_eq!(
        json!([disabled.name, disabled.nodes[0]["name"], disabled.nodes[1], disabled.connections]),
        json!([name, name, stored["nodes"][1], stored["connections"]])
    );
    let renamed =
        edited(&before, json!([{"op": "renameNode", "nodeName": "Call:[redacted]", "newName": "Call"}])).unwrap();
    assert_eq!(renamed.nodes[1]["parameters"]["a"], "={{ $('Call').item }}");
}

#[test]
fn only_real_code_names_a_node() {
    let code = "// $('Gone')\nconst page = \"<script>$('#btn'); $('Start')</script>\";\nreturn [_('Hello'), $('Start').all()];";
    let workflow = json!({"name": "Page", "connections": {"Start": {"main": [[{"node": "Render", "type": "main", "index": 0}]]}}, "nodes": [
        {"name": "Start", "type": "n8n-nodes-base.manualTrigger", "typeVersion": 1, "parameters": {}},
        {"name": "Render", "type": "n8n-nodes-base.code", "typeVersion": 2, "parameters": {"jsCode": code}}]});
    let document = Document::new(n8n_model::Workflow::read(workflow.to_string()).unwrap(), &Redactor::default());
    assert!(document.problems().is_empty(), "{:?}", document.problems());
    let mut edited = document.editable().unwrap();
    let rename = json!({"op": "renameNode", "nodeName": "Start", "newName": "Begin"});
    edited.apply(&serde_json::from_value(rename).unwrap()).unwrap();
    assert_eq!(edited.nodes[1]["parameters"]["jsCode"], code.replace("$('Start').all", "$('Begin').all"));
}

fn with_code(code: &str) -> Document {
    let workflow = json!({"name": "Code", "connections": {"Start": {"main": [[{"node": "Work", "type": "main", "index": 0}]]}}, "nodes": [
        {"name": "Start", "type": "n8n-nodes-base.manualTrigger", "typeVersion": 1, "parameters": {}},
        {"name": "Work", "type": "n8n-nodes-base.code", "typeVersion": 2, "parameters": {"jsCode": code}}]});
    Document::new(n8n_model::Workflow::read(workflow.to_string()).unwrap(), &Redactor::default())
}

#[test]
fn a_rename_that_code_cannot_follow_is_refused() {
    let rename = serde_json::from_value(json!({"op": "renameNode", "nodeName": "Start", "newName": "Begin"})).unwrap();
    for (code, is_refused) in [
        ("return ['Start'].flatMap(name => $(name).all())", true),
        ("const {Start} = $node; return Start.json", true),
        ("return $evaluateExpression(\"{{ $('Start').item }}\")", true),
        ("return [$(other).all(), $('Start').all(), 'Start again']", false),
    ] {
        assert_eq!(with_code(code).editable().unwrap().apply(&rename).is_err(), is_refused, "{code}");
    }
}

#[test]
fn a_syntax_error_is_a_warning_with_its_line() {
    let problems = with_code("return [];\nconst a = {;").problems();
    assert_eq!(Vec::from_iter(problems.iter().map(|problem| problem.rule)), ["syntaxError"]);
    assert!(problems[0].message.contains("line 2"), "{problems:?}");
}

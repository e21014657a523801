//! What is hidden, and what must stay.
#![cfg(test)]

use json_view::{Excerpt, Hints, Limits, Literals, Raw, Redactor, diff};
use serde_json::{Value, json};

fn shown(value: &Value) -> String {
    let text = value.to_string();
    let raw = Raw::parse(&text).unwrap();
    let (mut literals, mut hinted) = (Literals::default(), Literals::default());
    literals.collect(raw);
    hinted.collect_hinted(raw, &text, &Hints::find(&text));
    let [whole, quick] = [literals, hinted].map(|literals| {
        Excerpt::from(Redactor::new(literals).view(raw)).show(Limits::whole(100_000)).json().to_owned()
    });
    assert_eq!(whole, quick, "the hints miss a secret");
    whole
}

/// Each line of a file has a `value`, and the texts in it that must be `hidden` or `shown`.
#[test]
fn every_recorded_case_holds() {
    let mut faults = Vec::new();
    for file in ["forms", "operators", "services"] {
        let path = format!("{}/../../fixtures/redaction/{file}.jsonl", env!("CARGO_MANIFEST_DIR"));
        for line in std::fs::read_to_string(path).unwrap().lines() {
            let case: Value = serde_json::from_str(line).unwrap();
            let text = shown(&case["value"]);
            let texts = |key: &str| {
                case[key].as_array().into_iter().flatten().map(|text| text.as_str().unwrap()).collect::<Vec<_>>()
            };
            if texts("hidden").iter().any(|secret| text.contains(secret))
                || texts("shown").iter().any(|plain| !text.contains(plain))
            {
                faults.push(format!("{line}\n  gave {text}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

const S: &str = "Zq7-k2Lm9x4Tt0bW1";

#[test]
fn secrets_are_hidden_by_their_key() {
    let keys = "password Password db_password passwd pwd pass apiKey api_key X-API-KEY APIKey apikey token accessToken \
        refresh_token resumeToken client_secret secret authorization Proxy-Authorization cookie set-cookie privateKey \
        SECRET_KEY_BASE apiKeyStaging aws_secret_access_key passwordHash password2 Ocp-Apim-Subscription-Key auth \
        stripe-signature openaiKey credentials jwt x-hub-signature-256";
    for key in keys.split(' ') {
        assert_eq!(shown(&json!({ key: S })), format!(r#"{{"{key}":"[redacted]"}}"#));
    }
    assert_eq!(shown(&json!({"password": 1234})), r#"{"password":"[redacted]"}"#);
}

#[test]
fn secrets_are_hidden_by_their_neighbours() {
    for value in [
        json!({"name": "X-Api-Key", "value": S}),
        json!({"value": S, "key": "password"}),
        json!({"name": "token", "type": "stringValue", "stringValue": S}),
        json!(["Host", "example.com", "X-Auth-Token", S]),
        json!({"leftValue": "={{ $json.headers['x-api-key'] }}", "rightValue": S}),
        json!({"secrets": {"stripe": [S]}}),
        json!({"set-cookie": [format!("sid={S}; Path=/")]}),
        json!({"apiKey": format!("={S}")}),
        json!({"apiKey": format!("={{{{ '{S}' }}}}")}),
        json!({"authorization": format!("=Bearer {S}{{{{ $json.suffix }}}}")}),
    ] {
        assert!(!shown(&value).contains(S), "{}", shown(&value));
    }
}

#[test]
fn secrets_are_hidden_inside_text() {
    for template in [
        "postgres://app:§@db.example.com/shop",
        "https://§@git.example.com/repo",
        "https://example.com/?api_key=§&page=2",
        "https://example.com/?page=2&key=§",
        "https://example.com/wait/3?signature=§",
        "https://example.com/fn?code=§",
        "const apiKey = '§';",
        "const token: string = `§`",
        "headers['Authorization'] = \"Bearer §\"",
        "request.setHeader('X-Api-Key', '§')",
        "export DB_PASSWORD=§",
        "const clientSecret =\n  '§';",
        "const API_KEY = $json.key || '§';",
        "crypto.createHmac('sha256', '§')",
        "Buffer.from('admin:§').toString('base64')",
        "'https://example.com/?api_key=' + '§'",
        "**API key:** `§`",
        "CREATE USER a WITH PASSWORD '§'",
        "Your temporary password is § until noon",
        "Server=db;User Id=app;Password=§;",
        "password: §\nuser: app",
        "curl -H 'Authorization: Token §' -u app:§ --password §",
        "Cookie: theme=dark; sid=§",
        "<auth><password>§</password></auth>",
        r#"{"user":"app","password":"§"}"#,
        r#"[{"value":"§","name":"token"}]"#,
        r#"={ "api_key": "§", "q": "{{ $json.q }}" }"#,
        r#"401 - "{\"token\": \"§\"}""#,
        r#"sent {name: 'X-Api-Key', value: '§'}"#,
        "-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----",
    ] {
        let text = Redactor::default().text(&template.replace('§', S)).into_owned();
        assert!(!text.contains(S) && text.contains("[redacted]"), "{template} gave {text}");
        assert_eq!(Redactor::default().text(&text), text, "redacting twice changes nothing");
        let with_copy = shown(&json!([template.replace('§', S), format!("a copy: {S}")]));
        assert!(!with_copy.contains(S) || template.starts_with("-----"), "{with_copy}");
    }
}

#[test]
fn well_known_shapes_are_hidden_anywhere() {
    let body = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";
    for prefix in
        ["sk-", "sk_live_", "ghp_", "xoxb-", "AIza", "glpat-", "hf_", "123456789:AA", "eyJhbGciOiJI.eyJzdWIiOiIx."]
    {
        assert_eq!(Redactor::default().text(&format!("use {prefix}{body} here")), "use [redacted] here");
    }
}

#[test]
fn a_known_secret_is_hidden_wherever_else_it_stands() {
    let value = json!({
        "headers": {"authorization": format!("Bearer {S}"), "cookie": "a=1; sid=c00k1e-v4lue"},
        "password": "p@ss word/1",
        "echo": [format!("got {S}!"), "c00k1e-v4lue", "https://example.com/p%40ss%20word%2F1", { S: 1 }],
    });
    assert!(
        shown(&value).contains(r#"["got [redacted]!","[redacted]","https://example.com/[redacted]",{"[redacted]":1}]"#)
    );
}

#[test]
fn ordinary_values_stay() {
    for value in [
        json!({"author": "Kept Visible", "authentication": "genericCredentialType", "tokenCount": 42, "token": 7}),
        json!({"authorization": "Bearer undefined", "note": "reading undefined", "token": "USDC", "has_password": "no"}),
        json!({"errors": {"password": ["is too short (minimum is 8 characters)"], "api_key": "is required"}}),
        json!({"authorization": {"status": "declined"}, "sku": "sk-blue-shirt-large-cotton-2026", "plan": "Basic Subscription2026"}),
        json!([r#"{"token":null,"id":"5f3a9c0d1e2f4a6b"}"#, "const token = $('Log-in-step-2026').item.json.token"]),
        json!({"sessionKey": "45323465", "outputKey": "AWAITING_REPLY_3_OF_5", "code": "ok ? 'Pass' : 'Fail'; pool.token0 = token0;"}),
        json!({"credentials": {"hubspotAppToken": {"id": "vQ1hgJJHWpA1Imcz"}}, "table": {"value": "yLOjlMChh6CiymeJ", "cachedResultName": "secrets"}}),
        json!({"tokenUsage": {"promptTokens": 210, "totalTokens": 234}, "maxTokens": 100, "token_type": "bearer"}),
        json!({"nextPageToken": S, "idempotencyKey": S, "sessionId": S, "passenger": "Row 12A", "keyword": "a1b2c3d4e5"}),
        json!({"key": "PROJ-123", "Key": "exports/2026/orders-17.csv", "signature": "Kind regards", "password": ""}),
        json!({"credentials": {"httpBasicAuth": {"id": "Shusxh1v2xUtCrvR", "name": "Shop login"}}}),
        json!({"name": "Authorization", "value": "=Bearer {{ $('Log in 2').item.json['access_token'] }}"}),
        json!({"apiKey": "={{ $env.API_KEY }}", "fields": ["password", "email"], "secret": null, "hasToken": true}),
        json!([
            "token expired",
            "Invalid password: must be longer",
            "Authorization failed - please check your credentials"
        ]),
        json!([
            "const token = response.data.token;",
            "url + '?token=' + token",
            "{ password: $json.pw, token: getToken() }"
        ]),
        json!([
            "=https://example.com/?api_key={{ $env.KEY }}&page=2",
            "http://localhost:5678/@me",
            "Basic information"
        ]),
        json!([
            "task-management-overview-for-everyone",
            "Unexpected token '<', \"<html>\" is not valid JSON",
            "tokens: 512"
        ]),
    ] {
        assert_eq!(shown(&value), value.to_string());
    }
}

#[test]
fn a_secret_is_as_hidden_by_pointer_as_inside_its_parent() {
    let text = json!({"pair": {"name": "token", "value": S}, "secrets": {"a": [S]}}).to_string();
    let redactor = Redactor::default();
    let view = redactor.view(Raw::parse(&text).unwrap());
    for pointer in ["/pair/value", "/secrets/a/0"] {
        assert_eq!(view.at(pointer).text().unwrap(), "[redacted]");
        assert_eq!(Excerpt::from(view).at("", pointer).unwrap().scalar(), "[redacted]");
    }
}

#[test]
fn a_comparison_says_that_a_secret_changed() {
    let redactor = Redactor::default();
    let view = |text| redactor.view(Raw::parse(text).unwrap());
    let changes = diff(view(r#"{"token":"a","n":1,"same":[1]}"#), view(r#"{"same":[ 1 ],"n":2,"token":"b"}"#));
    let found: Vec<_> = changes.iter().map(|change| (change.path.as_str(), change.is_secret())).collect();
    assert_eq!(found, [("/token", true), ("/n", false)]);
}

#[test]
fn a_password_is_hidden_whole_whatever_signs_it_has() {
    for password in [
        "Ab3/xY9",
        "xY9+kL2=",
        "a@b.c!9Zk",
        "$uper5ecret",
        "ab&cd3fgh",
        "Summer.Time",
        "My;se5cret",
        "#1,two?x",
        "/9j+Qk7Zr",
    ] {
        for template in [
            "postgres://app:§@db.example.net:5432/db",
            "amqp://app:§@rabbit",
            "https://app:§@example.com/a?b=c@d.org",
            "DB_PASSWORD=§\nPORT=5432",
            "Server=db;Password=§;Timeout=30",
            "password: §\nport: 5432",
            "const password = '§';",
            "--password § --verbose",
        ] {
            assert_eq!(Redactor::default().text(&template.replace('§', password)), template.replace('§', "[redacted]"));
        }
    }
}

#[test]
fn only_what_is_surely_a_secret_spreads() {
    for (marked, word, spreads) in [
        (json!({"password": "correcthorse"}), "correcthorse", true),
        (json!({"password": "S3cr3t"}), "S3cr3t", true),
        (json!({"otp": 482_913}), "482913", true),
        (json!({"secrets": {"stripe": S}}), S, true),
        (json!({"secrets": {"owner": "Accounting"}}), "Accounting", false),
        (json!({"user": "postgres", "password": "postgres"}), "postgres", false),
        (json!("postgres://postgres:postgres@db/shop"), "postgres", false),
        (json!({"password": "password"}), "password", false),
        (json!({"token": "Token has expired"}), "Token has expired", false),
    ] {
        assert_eq!(
            !shown(&json!([marked, {"note": word}])).contains(&format!(r#""note":"{word}""#)),
            spreads,
            "{marked}"
        );
    }
    assert!(shown(&json!({"otp": "482913", "order": "A4829137"})).contains("A4829137"));
}

#[test]
fn a_secret_is_found_after_any_number_of_megabytes() {
    let value = json!({"rows": vec!["x".repeat(1000); 1500], "last": {"password": S}, "copy": S});
    let text = value.to_string();
    let mut literals = Literals::default();
    literals.collect_hinted(Raw::parse(&text).unwrap(), &text, &Hints::find(&text));
    assert_eq!(Redactor::new(literals).text(S), "[redacted]");
}

#[test]
fn a_mask_takes_the_place_of_each_secret_and_of_nothing_else() {
    let text =
        json!({"password": "PLANTED-1-s3cr3t", "rows": [{"note": "use PLANTED-1-s3cr3t here", "n": 1.5}]}).to_string();
    let (raw, mut literals) = (Raw::parse(&text).unwrap(), Literals::default());
    literals.collect(raw);
    let masked = Redactor::new(literals).view(raw).masked(&|secret| format!("<{}>", secret.len()));
    assert_eq!(masked, r#"{"password":"<16>","rows":[{"note":"use <16> here","n":1.5}]}"#);
}

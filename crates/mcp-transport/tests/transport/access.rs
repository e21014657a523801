//! Tokens, keys, challenges and the limit on failed log-ins.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::signature::KeyPair as _;
use mcp_transport::{Access, Authentication, HttpServer, HttpSettings, Provider};
use serde_json::json;

use crate::issuer::*;
use crate::support::*;

#[tokio::test]
async fn a_token_is_checked_and_then_its_owner() {
    let issuer = Issuer::start().await;
    let server = Running::start(issuer.settings()).await;
    let now = jsonwebtoken::get_current_timestamp();
    let keyed_by_public_key =
        aws_lc_rs::hmac::Key::new(aws_lc_rs::hmac::HMAC_SHA256, issuer.key.public_key().as_der().unwrap().as_ref());
    let symmetric = issuer.unsigned("HS256", json!({}));
    let others_signature = issuer.token(json!({"sub": "cy"})).rsplit('.').next().unwrap().to_owned();
    for (token, expected) in [
        (issuer.token(json!({})), "Full"),
        (issuer.token(json!({"sub": "bo", "email": "Bo@example.com", "email_verified": true})), "Full"),
        (issuer.token(json!({"sub": "cy", "scope": "openid n8n.read"})), "ReadOnly"),
        (
            issuer.token(json!({"sub": "di", "email": "bo@example.com", "email_verified": false})),
            "403 the token is valid, but",
        ),
        (issuer.token(json!({"sub": "cy", "scope": "n8n.reader"})), "403 the token needs the scope n8n.read"),
        (issuer.token(json!({"sub": "di", "scope": "n8n.read"})), "403 the token is valid, but"),
        (issuer.token(json!({"aud": null})), "401"),
        (issuer.token(json!({"iss": null})), "401"),
        (issuer.token(json!({"sub": null})), "401"),
        (issuer.token(json!({"exp": now - 60})), "401 the token has expired"),
        (issuer.token(json!({"exp": null})), "401"),
        (issuer.token(json!({"nbf": now + 600})), "401 the token is not valid yet"),
        (issuer.token(json!({"aud": "another-shop"})), "401 the token is for another audience"),
        (issuer.token(json!({"iss": "https://other.example.com"})), "401 the token is from another issuer"),
        (issuer.unsigned("none", json!({})) + ".", "401 the token is not a signed JWT"),
        (
            format!("{symmetric}.{}", encoded(aws_lc_rs::hmac::sign(&keyed_by_public_key, symmetric.as_bytes()))),
            "401 the token's algorithm",
        ),
        (format!("{}.{others_signature}", issuer.unsigned("RS256", json!({}))), "401 the token's signature is wrong"),
    ] {
        let found = outcome(&server, &token).await;
        assert!(found.starts_with(expected), "{found}, not {expected}");
    }
    assert_eq!(issuer.server.received_requests().await.unwrap().len(), 2, "the keys are cached");
}

#[tokio::test]
async fn rotated_keys_are_fetched_and_made_up_ones_are_not_again_and_again() {
    let mut issuer = Issuer::start().await;
    let (server, old) = (Running::start(issuer.settings()).await, issuer.token(json!({})));
    assert_eq!(outcome(&server, &old).await, "Full");
    issuer.rotate("second").await;
    assert_eq!(outcome(&server, &issuer.token(json!({}))).await, "Full");
    for _ in 0..10 {
        assert_eq!(outcome(&server, &old).await, "401 the provider has no such key");
    }
    assert_eq!(issuer.server.received_requests().await.unwrap().len(), 2 + 2);
}

#[tokio::test]
async fn a_session_belongs_to_the_caller_that_made_it() {
    let issuer = Issuer::start().await;
    let server = Running::start(issuer.settings()).await;
    let (owner, other) = (issuer.token(json!({})), issuer.token(json!({"sub": "cy", "scope": "n8n.read"})));
    let session = server.session(&owner, "2025-06-18").await;
    for method in [reqwest::Method::POST, reqwest::Method::GET, reqwest::Method::DELETE] {
        assert_eq!(
            server
                .request(method, &other)
                .header("mcp-session-id", &session)
                .json(&count(1, 0))
                .send()
                .await
                .unwrap()
                .status(),
            404
        );
    }
    assert_eq!(server.post_in(&session, &issuer.token(json!({"jti": "renewed"})), &count(1, 0)).await.status(), 200);
}

#[tokio::test]
async fn an_oauth_client_is_told_where_to_get_a_token() {
    let issuer = Issuer::start().await;
    let server = Running::start(issuer.settings()).await;
    let metadata = resource_metadata(&server).await;
    assert_eq!(
        json!([metadata["resource"], metadata["authorization_servers"], metadata["scopes_supported"]]),
        json!([format!("{}/mcp", server.url), [issuer.url()], ["openid", "email", "n8n.read"]])
    );
}

#[tokio::test]
async fn failed_log_ins_are_limited_and_lock_nobody_out() {
    let server = Running::start(shared_token()).await;
    for attempt in 1..=21 {
        assert!(outcome(&server, "the-shared-toke").await.starts_with(if attempt <= 20 { "401" } else { "429" }));
    }
    assert_eq!(outcome(&server, TOKEN).await, "Full");
}

#[tokio::test]
async fn settings_that_would_let_strangers_in_are_refused() {
    let provider = |issuer: &str, grants| {
        let provider = Provider { issuer: issuer.into(), audience: "a".into(), jwks_url: None, grants };
        HttpSettings::new(Authentication::Bearer { token: None, provider: Some(provider) })
    };
    for (settings, why) in [
        (HttpSettings { host: "0.0.0.0".into(), ..HttpSettings::new(Authentication::None) }, "only on loopback"),
        (provider("http://127.0.0.1:9", Vec::new()), "nobody is allowed in"),
        (provider("http://127.0.0.1:9", vec![("scope:n8n.write".parse().unwrap(), Access::Full)]), "role:NAME"),
        (provider("http://id.example.com", vec![("sub:a".parse().unwrap(), Access::Full)]), "must use https"),
    ] {
        assert!(HttpServer::bind(settings).await.err().unwrap().to_string().contains(why));
    }
}

#[tokio::test]
async fn a_client_that_can_renew_its_token_is_told_so_past_the_limit() {
    let mut issuer = Issuer::start().await;
    let server = Running::start(issuer.settings()).await;
    let an_hour_ago = jsonwebtoken::get_current_timestamp() - 3600;
    let of_a_withdrawn_key = issuer.token(json!({"exp": an_hour_ago}));
    issuer.rotate("second").await;
    for _ in 0..20 {
        outcome(&server, "a-guess").await;
    }
    for (token, status) in [
        ("a-guess".to_owned(), 429),
        (format!("{}.AAAA", issuer.unsigned("RS256", json!({}))), 429),
        (issuer.token(json!({"exp": an_hour_ago})), 401),
        (of_a_withdrawn_key, 401),
        (issuer.token(json!({"aud": "another-shop"})), 401),
        (issuer.token(json!({"sub": "cy"})), 403),
    ] {
        let refusal = server.post_stateless(&token, count(1, 0)).send().await.unwrap();
        assert_eq!(refusal.status(), status);
        assert_eq!(refusal.headers().contains_key("www-authenticate"), status != 429);
    }
}

#[tokio::test]
async fn a_readers_write_is_refused_with_the_scope_that_would_allow_it() {
    let issuer = Issuer::start().await;
    let server = Running::start(trusting(issuer.provider("shop", "sub:ada scope:write", "sub:cy scope:read"))).await;
    // No scope would let cy write, so none is named.
    for (subject, scope) in [("ada", Some("write")), ("cy", None)] {
        let token = issuer.token(json!({"sub": subject, "scope": "read"}));
        let session = server.session(&token, "2025-06-18").await;
        let stateless = server.post_stateless(&token, reset(7)).send().await.unwrap();
        for refusal in [stateless, server.post_in(&session, &token, &reset(7)).await] {
            assert_eq!(refusal.status(), 403);
            assert_eq!(challenge(&refusal, "error").unwrap(), "insufficient_scope");
            assert_eq!(challenge(&refusal, "scope").as_deref(), scope);
            assert_eq!(answer(refusal).await["id"], 7);
        }
        let answers = answer(server.post_in(&session, &token, &json!([reset(1), count(2, 0)])).await).await;
        for member in answers.as_array().unwrap() {
            assert_eq!(member["error"].is_object(), member["id"] == 1, "{answers}");
        }
    }
    let writer = issuer.token(json!({"scope": "read write"}));
    assert_eq!(server.post_stateless(&writer, reset(1)).send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn an_issuer_is_the_same_with_or_without_its_last_slash() {
    for (path, configured) in [("/", ""), ("/shop", "/shop/")] {
        let issuer = Issuer::at(path).await;
        let configured = format!("{}{configured}", issuer.server.uri());
        let provider = Provider { issuer: configured, ..issuer.provider("shop", "sub:ada", "") };
        let server = Running::start(trusting(provider)).await;
        assert_eq!(resource_metadata(&server).await["authorization_servers"], json!([issuer.url()]));
        assert_eq!(outcome(&server, &issuer.token(json!({}))).await, "Full");
        let longer = issuer.token(json!({"iss": format!("{}x", issuer.url())}));
        assert!(outcome(&server, &longer).await.starts_with("401"));
    }
}

#[tokio::test]
async fn a_wrong_issuer_or_audience_is_named_beside_the_right_one() {
    let issuer = Issuer::start().await;
    let server = Running::start(issuer.settings()).await;
    for (claim, wrong, right) in [("iss", "https://id.example.com/é", issuer.url()), ("aud", "a \"till", "shop".into())]
    {
        let refusal = server.post_stateless(&issuer.token(json!({claim: wrong})), count(1, 0)).send().await.unwrap();
        assert!(challenge(&refusal, "error_description").unwrap().ends_with(&right));
        let message = answer(refusal).await["error"]["message"].as_str().unwrap().to_owned();
        assert!(message.contains(wrong) && message.contains(&right), "{message}");
    }
}

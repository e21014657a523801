use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256};
use base64::Engine;
use mcp_transport::{Access, Authentication, HttpServer, HttpSettings, Provider};
use serde_json::{Value, json};
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::*;

fn encoded(bytes: impl AsRef<[u8]>) -> String {
    base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(bytes)
}

/// An identity provider on loopback, shaped like Firebase Auth: RS256, and a project as the issuer's path and the audience.
struct Issuer {
    server: MockServer,
    key: KeyPair,
    key_id: String,
}

impl Issuer {
    async fn start() -> Self {
        let mut issuer = Self {
            server: MockServer::start().await,
            key: KeyPair::generate(KeySize::Rsa2048).unwrap(),
            key_id: String::new(),
        };
        issuer.rotate("first").await;
        issuer
    }

    async fn rotate(&mut self, key_id: &str) {
        (self.key, self.key_id) = (KeyPair::generate(KeySize::Rsa2048).unwrap(), key_id.into());
        let public = self.key.public_key();
        let (n, e) = (
            encoded(public.modulus().big_endian_without_leading_zero()),
            encoded(public.exponent().big_endian_without_leading_zero()),
        );
        let keys = json!({"keys": [{"kty": "unheard-of"}, {"kty": "RSA", "alg": "RS256", "use": "sig", "kid": key_id, "n": n, "e": e}]});
        self.server.reset().await;
        for (at, body) in [
            ("/shop/.well-known/openid-configuration", json!({"jwks_uri": format!("{}/keys", self.server.uri())})),
            ("/keys", keys),
        ] {
            Mock::given(path(at))
                .respond_with(ResponseTemplate::new(200).set_body_json(body))
                .mount(&self.server)
                .await;
        }
    }

    fn url(&self) -> String {
        format!("{}/shop", self.server.uri())
    }

    fn settings(&self) -> HttpSettings {
        let grants =
            [("sub:ada", Access::Full), ("email:bo@example.com", Access::Full), ("scope:n8n.read", Access::ReadOnly)];
        let provider = Provider {
            issuer: self.url(),
            audience: "shop".into(),
            jwks_url: None,
            grants: grants.map(|(grant, access)| (grant.parse().unwrap(), access)).into(),
        };
        HttpSettings::new(Authentication::Bearer { token: None, provider: Some(provider) })
    }

    fn unsigned(&self, algorithm: &str, changes: Value) -> String {
        let mut claims =
            json!({"iss": self.url(), "aud": "shop", "sub": "ada", "exp": jsonwebtoken::get_current_timestamp() + 600});
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        format!(
            "{}.{}",
            encoded(json!({"alg": algorithm, "kid": self.key_id}).to_string()),
            encoded(claims.to_string())
        )
    }

    fn token(&self, changes: Value) -> String {
        let (text, mut signature) = (self.unsigned("RS256", changes), vec![0; 256]);
        self.key
            .sign(&RSA_PKCS1_SHA256, &aws_lc_rs::rand::SystemRandom::new(), text.as_bytes(), &mut signature)
            .unwrap();
        format!("{text}.{}", encoded(signature))
    }
}

/// The access that `token` gives, or the status and message of its refusal.
async fn outcome(server: &Running, token: &str) -> String {
    let response = server.post_stateless(token, count(1, 0)).send().await.unwrap();
    let (status, answer) = (response.status().as_u16(), answer(response).await);
    answer["result"]["content"][0]["text"]
        .as_str()
        .map_or_else(|| format!("{status} {}", answer["error"]["message"].as_str().unwrap()), String::from)
}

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
            issuer.token(json!({"sub": "cy", "email": "bo@example.com", "email_verified": false})),
            "403 the token is valid, but",
        ),
        (issuer.token(json!({"sub": "cy", "scope": "n8n.reader"})), "403 the token is valid, but"),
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
    let refusal = server.client.post(format!("{}/mcp", server.url)).send().await.unwrap();
    let url = refusal.headers()["www-authenticate"].to_str().unwrap().split('"').nth(1).unwrap();
    let metadata: Value = server.client.get(url).send().await.unwrap().json().await.unwrap();
    assert_eq!(
        json!([metadata["resource"], metadata["authorization_servers"], metadata["scopes_supported"]]),
        json!([format!("{}/mcp", server.url), [issuer.url()], ["n8n.read"]])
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
        (provider("http://id.example.com", vec![("sub:a".parse().unwrap(), Access::Full)]), "must use https"),
    ] {
        assert!(HttpServer::bind(settings).await.err().unwrap().to_string().contains(why));
    }
}

//! An identity provider on loopback.

use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256};
use base64::Engine;
use mcp_transport::{Access, Authentication, HttpSettings, Provider};
use serde_json::{Value, json};
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::*;

pub fn encoded(bytes: impl AsRef<[u8]>) -> String {
    base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(bytes)
}

pub fn trusting(provider: Provider) -> HttpSettings {
    HttpSettings::new(Authentication::Bearer { token: None, provider: Some(provider) })
}

pub struct Issuer {
    pub server: MockServer,
    path: &'static str,
    pub key: KeyPair,
    key_id: String,
}

impl Issuer {
    pub async fn start() -> Self {
        Self::at("/shop").await
    }

    /// A provider whose name ends in `path`.
    pub async fn at(path: &'static str) -> Self {
        let mut issuer = Self {
            path,
            server: MockServer::start().await,
            key: KeyPair::generate(KeySize::Rsa2048).unwrap(),
            key_id: String::new(),
        };
        issuer.rotate("first").await;
        issuer
    }

    pub async fn rotate(&mut self, key_id: &str) {
        (self.key, self.key_id) = (KeyPair::generate(KeySize::Rsa2048).unwrap(), key_id.into());
        let public = self.key.public_key();
        let (n, e) = (
            encoded(public.modulus().big_endian_without_leading_zero()),
            encoded(public.exponent().big_endian_without_leading_zero()),
        );
        let keys = json!({"keys": [{"kty": "unheard-of"}, {"kty": "RSA", "alg": "RS256", "use": "sig", "kid": key_id, "n": n, "e": e}]});
        let metadata = json!({"issuer": self.url(), "jwks_uri": format!("{}/keys", self.server.uri())});
        self.server.reset().await;
        for (at, body) in [
            (format!("{}/.well-known/openid-configuration", self.path.trim_end_matches('/')), metadata),
            ("/keys".into(), keys),
        ] {
            Mock::given(path(at))
                .respond_with(ResponseTemplate::new(200).set_body_json(body))
                .mount(&self.server)
                .await;
        }
    }

    pub fn url(&self) -> String {
        format!("{}{}", self.server.uri(), self.path)
    }

    /// `full` and `read_only` are grants with spaces between.
    pub fn provider(&self, audience: &str, full: &str, read_only: &str) -> Provider {
        let mut grants = Vec::new();
        for (list, access) in [(full, Access::Full), (read_only, Access::ReadOnly)] {
            grants.extend(list.split_whitespace().map(|grant| (grant.parse().unwrap(), access)));
        }
        Provider { issuer: self.url(), audience: audience.into(), jwks_url: None, grants }
    }

    pub fn settings(&self) -> HttpSettings {
        trusting(self.provider("shop", "sub:ada email:bo@example.com", "sub:cy scope:n8n.read"))
    }

    pub fn unsigned(&self, algorithm: &str, changes: Value) -> String {
        let mut claims =
            json!({"iss": self.url(), "aud": "shop", "sub": "ada", "exp": jsonwebtoken::get_current_timestamp() + 600});
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        format!(
            "{}.{}",
            encoded(json!({"alg": algorithm, "kid": self.key_id}).to_string()),
            encoded(claims.to_string())
        )
    }

    pub fn token(&self, changes: Value) -> String {
        let (text, mut signature) = (self.unsigned("RS256", changes), vec![0; 256]);
        self.key
            .sign(&RSA_PKCS1_SHA256, &aws_lc_rs::rand::SystemRandom::new(), text.as_bytes(), &mut signature)
            .unwrap();
        format!("{text}.{}", encoded(signature))
    }
}

/// The access that `token` gives, or the status and message of its refusal.
pub async fn outcome(server: &Running, token: &str) -> String {
    let response = server.post_stateless(token, count(1, 0)).send().await.unwrap();
    let (status, answer) = (response.status().as_u16(), answer(response).await);
    answer["result"]["content"][0]["text"]
        .as_str()
        .map_or_else(|| format!("{status} {}", answer["error"]["message"].as_str().unwrap()), String::from)
}

/// What the server tells OAuth clients about itself.
pub async fn resource_metadata(server: &Running) -> Value {
    let refusal = server.client.post(format!("{}/mcp", server.url)).send().await.unwrap();
    let url = challenge(&refusal, "resource_metadata").unwrap();
    server.client.get(url).send().await.unwrap().json().await.unwrap()
}

/// One parameter of a refusal's `WWW-Authenticate` header.
pub fn challenge(refusal: &reqwest::Response, name: &str) -> Option<String> {
    let header = refusal.headers()["www-authenticate"].to_str().unwrap();
    Some(header.split_once(&format!(" {name}=\""))?.1.split_once('"')?.0.to_owned())
}

//! An identity provider's signing keys: found, cached, and fetched again when it rotates them.

use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, Limited};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use serde_json::Value;
use url::Url;

/// After this long the keys are fetched again, so that one which was withdrawn stops working.
const FRESH: Duration = Duration::from_secs(600);
/// While the provider is down, keys this old are still used.
const USABLE: Duration = Duration::from_secs(3600);
/// Tokens with made-up key ids cause no more than one fetch in this time.
const PAUSE: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST: usize = 1 << 20;

pub(super) struct Keys {
    issuer: String,
    /// The same, as its metadata spells it.
    discovered_issuer: OnceLock<String>,
    jwks_url: Option<String>,
    client: reqwest::Client,
    known: RwLock<Option<(Instant, Arc<[Jwk]>)>>,
    /// When a fetch last brought nothing new. Held during a fetch, so that there is one at a time.
    last_in_vain: tokio::sync::Mutex<Option<Instant>>,
}

/// Keys that travel in the clear could be replaced on the way.
pub(super) fn secure(url: &str) -> Result<Url, String> {
    let parsed = Url::parse(url).map_err(|error| format!("{url} is no URL: {error}"))?;
    let is_loopback = matches!(parsed.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    if parsed.scheme() == "https" || (parsed.scheme() == "http" && is_loopback) {
        Ok(parsed)
    } else {
        Err(format!("{url} must use https"))
    }
}

/// Some providers end their name with a slash and others do not, which is easily missed.
pub(super) fn is_same_issuer(one: &str, other: &str) -> bool {
    one.trim_end_matches('/') == other.trim_end_matches('/')
}

impl Keys {
    pub(super) fn new(issuer: &str, jwks_url: Option<String>) -> Result<Self, String> {
        let url = secure(jwks_url.as_deref().unwrap_or(issuer))?;
        let builder = reqwest::Client::builder().timeout(TIMEOUT).https_only(url.scheme() == "https");
        let builder = if url.scheme() == "https" { builder } else { builder.no_proxy() };
        let client = builder.build().map_err(|error| error.to_string())?;
        Ok(Self {
            issuer: issuer.to_owned(),
            discovered_issuer: OnceLock::new(),
            jwks_url,
            client,
            known: RwLock::default(),
            last_in_vain: tokio::sync::Mutex::default(),
        })
    }

    /// The issuer's name in its metadata, which is read with the keys unless their URL was given.
    pub(super) async fn discovered_issuer(&self) -> Option<&str> {
        let has_keys = self.known.read().unwrap_or_else(PoisonError::into_inner).is_some();
        if !has_keys && self.jwks_url.is_none() {
            let _ = self.find(None).await;
        }
        self.discovered_issuer.get().map(String::as_str)
    }

    /// The key with `id`, or the only key if the token names none. An error if no keys can be had at all.
    pub(super) async fn find(&self, id: Option<&str>) -> Result<Option<Jwk>, ()> {
        let look = |age: Duration| {
            let (_, keys) = self
                .known
                .read()
                .unwrap_or_else(PoisonError::into_inner)
                .clone()
                .filter(|(since, _)| since.elapsed() < age)?;
            Some(
                keys.iter()
                    .find(|key| id.map_or(keys.len() == 1, |id| key.common.key_id.as_deref() == Some(id)))
                    .cloned(),
            )
        };
        if let Some(key) = look(FRESH).flatten() {
            return Ok(Some(key));
        }
        let mut last_in_vain = self.last_in_vain.lock().await;
        if look(FRESH).flatten().is_none() && last_in_vain.is_none_or(|time| time.elapsed() >= PAUSE) {
            match self.fetch().await {
                Ok(keys) => *self.known.write().unwrap_or_else(PoisonError::into_inner) = Some((Instant::now(), keys)),
                Err(cause) => tracing::error!(?cause, "cannot fetch the identity provider's keys"),
            }
            *last_in_vain = look(FRESH).flatten().is_none().then(Instant::now);
        }
        look(USABLE).ok_or(())
    }

    async fn fetch(&self) -> Result<Arc<[Jwk]>, String> {
        let url = match &self.jwks_url {
            Some(url) => url.clone(),
            None => self.discover().await?,
        };
        let set = self.json(secure(&url)?.as_str()).await?;
        // One key of a kind that we do not know must not spoil the others.
        let keys = set
            .get("keys")
            .and_then(Value::as_array)
            .ok_or("the key set has no keys")?
            .iter()
            .filter_map(|key| serde_json::from_value::<Jwk>(key.clone()).ok());
        Ok(keys
            .filter(|key| key.common.public_key_use.as_ref().is_none_or(|purpose| *purpose == PublicKeyUse::Signature))
            .collect())
    }

    async fn discover(&self) -> Result<String, String> {
        let (issuer, base) = (secure(&self.issuer)?, self.issuer.trim_end_matches('/'));
        let oauth = format!(
            "{}/.well-known/oauth-authorization-server{}",
            issuer.origin().ascii_serialization(),
            issuer.path().trim_end_matches('/')
        );
        let metadata = match self.json(&format!("{base}/.well-known/openid-configuration")).await {
            Ok(metadata) => metadata,
            Err(cause) => self.json(&oauth).await.map_err(|_| cause)?,
        };
        if let Some(name) = metadata.get("issuer").and_then(Value::as_str)
            && is_same_issuer(name, &self.issuer)
        {
            self.discovered_issuer.get_or_init(|| name.to_owned());
        }
        Ok(metadata
            .get("jwks_uri")
            .and_then(Value::as_str)
            .ok_or("the provider's metadata has no jwks_uri")?
            .to_owned())
    }

    async fn json(&self, url: &str) -> Result<Value, String> {
        let response = self
            .client
            .get(url)
            .send()
            .await
            .and_then(reqwest::Response::error_for_status)
            .map_err(|error| error.to_string())?;
        let body = Limited::new(reqwest::Body::from(response), LARGEST).collect().await;
        serde_json::from_slice(&body.map_err(|error| format!("{url}: {error}"))?.to_bytes())
            .map_err(|error| format!("{url}: {error}"))
    }
}

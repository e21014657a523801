//! The client's settings, and the checks that name what is wrong with one.

use std::path::PathBuf;
use std::time::Duration;

use json_view::Raw;
use reqwest::Certificate;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::SecretString;

use super::Error;

/// How to reach an instance.
#[derive(Debug, Clone)]
pub struct Settings {
    /// Any URL of the instance.
    pub url: Option<String>,
    /// The base of production webhooks, where it is not `/webhook` below the instance.
    pub webhook_url: Option<String>,
    /// The API key.
    pub api_key: Option<SecretString>,
    /// Extra headers: a JSON object, or one `Name: value` a line.
    pub headers: Option<SecretString>,
    /// A PEM file of certificates to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    /// How long n8n may stay silent.
    pub timeout: Duration,
    /// The largest answer, in megabytes after decompression.
    pub max_megabytes: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            url: None,
            webhook_url: None,
            api_key: None,
            headers: None,
            ca_file: None,
            timeout: Duration::from_secs(120),
            max_megabytes: 512,
        }
    }
}

pub(super) fn required<'v>(name: &str, value: Option<&'v str>, what: &str) -> Result<&'v str, Error> {
    let value = value.map(str::trim).filter(|value| !value.is_empty());
    expanded(name, value.ok_or_else(|| Error::Settings(format!("{name} is not set; set it to {what}")))?)
}

/// MCP clients pass `${NAME}` on as it is when `NAME` is not set.
fn expanded<'v>(name: &str, value: &'v str) -> Result<&'v str, Error> {
    match value.split_once("${").and_then(|(_, rest)| rest.split_once('}')) {
        Some((variable, _)) => Err(Error::Settings(format!(
            "{name} holds the text ${{{variable}}}, because {variable} was not set where the MCP client started; set it there, or write the value itself"
        ))),
        None => Ok(value),
    }
}

pub(super) fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text.trim()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

pub(super) fn extra_headers(text: &str) -> Result<HeaderMap, Error> {
    let text = expanded("N8N_HEADERS", text.trim())?;
    let header = |name: &str, value: &str| Some((HeaderName::try_from(name.trim()).ok()?, sensitive(value)?));
    let headers: Option<HeaderMap> = match Raw::parse(text) {
        Ok(json) if text.starts_with('{') => {
            json.entries().map(|(name, value)| header(&name, &value.scalar()?)).collect()
        }
        _ => text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| line.split_once(':').and_then(|(name, value)| header(name, value)))
            .collect(),
    };
    headers.ok_or_else(|| Error::Settings(r#"N8N_HEADERS cannot be read; write a JSON object such as {"X-Proxy-Token":"abc"}, or one "Name: value" a line"#.into()))
}

pub(super) fn certificates(path: &std::path::Path) -> Result<Vec<Certificate>, Error> {
    expanded("N8N_CA_FILE", &path.to_string_lossy())?;
    let wrong = |cause: String| Error::Settings(format!("N8N_CA_FILE {}: {cause}", path.display()));
    let pem = json_view::decode(std::fs::read(path).map_err(|error| wrong(error.to_string()))?).unwrap_or_default();
    let found = Certificate::from_pem_bundle(pem.as_bytes()).ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| wrong("it holds no certificate in PEM form (-----BEGIN CERTIFICATE-----)".into()))
}

//! Requests to n8n: headers, time-outs, redirects, retries and the size limit.

use std::sync::OnceLock;
use std::time::Duration;

use bytestring::ByteString;
use json_view::{Literals, Redactor};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Certificate, Method, RequestBuilder, Response};
use secrecy::ExposeSecret;

use super::address::without_secrets;
use super::body::{self, Unread};
use super::connection::{builder, root_cause};
use super::repeat::repeated;
use super::settings::{Settings, certificates, extra_headers, required, sensitive};
use super::{Address, Download, Error, Query};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_REPEATS: usize = 3;
const REDIRECTS: usize = 5;
/// How much of an error's body is read.
const ERROR_BYTES: usize = 64 << 10;

pub(super) struct Http {
    pub(super) address: Address,
    pub(super) webhooks: Address,
    pub(super) max_bytes: u64,
    key: HeaderValue,
    headers: HeaderMap,
    certificates: Vec<Certificate>,
    pub(super) timeout: Duration,
    /// Built on first use: loading the system's certificates would slow down every start.
    client: OnceLock<Result<reqwest::Client, Error>>,
    /// The same for webhooks on another host.
    webhook_client: OnceLock<Result<reqwest::Client, Error>>,
}

impl Http {
    pub(super) fn new(settings: Settings) -> Result<Self, Error> {
        let url = required("N8N_URL", settings.url.as_deref(), "the address of n8n, such as https://n8n.example.com")?;
        let address = Address::from_setting("N8N_URL", url)?;
        let key = required(
            "N8N_API_KEY",
            settings.api_key.as_ref().map(ExposeSecret::expose_secret),
            "a key from Settings > n8n API",
        )?;
        // Other APIs want `Bearer` before a key, and people bring it along.
        let key = json_view::pattern!(r"(?i)^bearer\s+").replace(key.trim_matches(['"', '\'']), "");
        let key = sensitive(&key).ok_or_else(|| {
            Error::Settings("N8N_API_KEY holds a line break or another character that no key has".into())
        })?;
        let headers =
            settings.headers.as_ref().map(|text| extra_headers(text.expose_secret())).transpose()?.unwrap_or_default();
        let certificates = settings.ca_file.as_deref().map(certificates).transpose()?.unwrap_or_default();
        let max_bytes = settings.max_megabytes.saturating_mul(1 << 20);
        let webhooks = address.webhooks("N8N_WEBHOOK_URL", settings.webhook_url.as_deref())?;
        Ok(Self {
            address,
            webhooks,
            max_bytes,
            key,
            headers,
            certificates,
            timeout: settings.timeout,
            client: OnceLock::new(),
            webhook_client: OnceLock::new(),
        })
    }

    /// A read, repeated with back-off while that may help.
    pub(super) async fn get(&self, path: &[&str], query: &Query, watch: Download<'_>) -> Result<ByteString, Error> {
        // Many installations cannot serve this file, and say so with a 404 or a 500.
        if path == ["openapi.yml"] {
            return self.get_once(path, query, watch).await;
        }
        let answer = repeated(MOST_REPEATS, || self.get_once(path, query, watch)).await;
        // A wrong base path answers 404 too, and must not pass for a deleted execution.
        if answer == Err(Error::NotFound) {
            let probe = self.get_once(&["executions"], &vec![("limit", "1".into())], Download::default()).await;
            if probe == Err(Error::NotFound) {
                return Err(Error::NoApi(format!("{}/api/v1", self.address)));
            }
        }
        answer
    }

    async fn get_once(&self, path: &[&str], query: &Query, watch: Download<'_>) -> Result<ByteString, Error> {
        let mut url = self.api_url(path, query);
        let mut response = self.start(self.api_request(Method::GET, url.clone())?).await?;
        for _ in 0..REDIRECTS {
            let Some(next) = redirect_of(&response).filter(|next| next.origin() == url.origin()) else { break };
            url = next;
            response = self.start(self.api_request(Method::GET, url.clone())?).await?;
        }
        self.finish(&Method::GET, path, response, watch).await
    }

    /// A write. It is sent once, and never follows a redirect.
    pub(super) async fn send(
        &self,
        method: Method,
        path: &[&str],
        query: &Query,
        body: Option<String>,
    ) -> Result<String, Error> {
        let mut request = self.api_request(method.clone(), self.api_url(path, query))?;
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, "application/json").body(body);
        }
        self.finish(&method, path, self.start(request).await?, Download::default()).await.map(String::from)
    }

    pub(super) fn own_secrets(&self) -> Redactor {
        let mut ours = Literals::default();
        self.headers
            .values()
            .chain([&self.key])
            .filter_map(|value| value.to_str().ok())
            .for_each(|value| ours.add(value));
        Redactor::new(ours)
    }

    fn api_url(&self, path: &[&str], query: &Query) -> url::Url {
        // The URL library drops these segments, which would turn one resource's path into another's.
        let path = path.iter().map(|segment| if segment.trim_matches('.').is_empty() { "-" } else { segment });
        let mut url = self.address.join(["api", "v1"].into_iter().chain(path));
        if !query.is_empty() {
            // n8n's validator refuses `+` for a space.
            let encoded = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
            url.set_query(Some(&encoded.replace('+', "%20").replace('*', "%2A")));
        }
        url
    }

    fn api_request(&self, method: Method, url: url::Url) -> Result<RequestBuilder, Error> {
        Ok(self.request(method, url)?.header("x-n8n-api-key", self.key.clone()).header("accept", "application/json"))
    }

    pub(super) fn request(&self, method: Method, url: url::Url) -> Result<RequestBuilder, Error> {
        tracing::debug!(%method, url = without_secrets(&url), "request");
        let client = self.client.get_or_init(|| self.build_client(&self.address)).as_ref().map_err(Clone::clone)?;
        Ok(client.request(method, url).headers(self.headers.clone()))
    }

    pub(super) fn webhook_client(&self) -> Result<&reqwest::Client, Error> {
        self.webhook_client.get_or_init(|| self.build_client(&self.webhooks)).as_ref().map_err(Clone::clone)
    }

    fn build_client(&self, server: &Address) -> Result<reqwest::Client, Error> {
        let builder = builder(server.url(), self.certificates.clone())
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT.min(self.timeout))
            .read_timeout(self.timeout);
        builder.build().map_err(|error| Error::Settings(format!("cannot set up TLS: {}", root_cause(&error))))
    }

    async fn start(&self, request: RequestBuilder) -> Result<Response, Error> {
        request.send().await.map_err(|error| self.failure(&self.address, &error))
    }

    async fn finish(
        &self,
        method: &Method,
        path: &[&str],
        mut response: Response,
        watch: Download<'_>,
    ) -> Result<ByteString, Error> {
        if !response.status().is_success() {
            return Err(self.refusal(method, path, response).await);
        }
        let max_bytes = self.max_bytes.min(watch.max_bytes);
        let body = body::read(&mut response, Download { max_bytes, ..watch }).await.map_err(|unread| match unread {
            Unread::Broken(error) => self.failure(&self.address, &error),
            Unread::TooLarge => Error::TooLarge { megabytes: max_bytes >> 20 },
            Unread::NoMemory => Error::unreadable("there is not enough memory for it"),
        })?;
        let body = ByteString::try_from(body).map_err(Error::unreadable)?;
        if body.trim_start().starts_with('<') { Err(self.not_n8n(response.status().as_u16(), &body)) } else { Ok(body) }
    }
}

pub(super) async fn start_of(mut response: Response) -> String {
    let mut bytes = Vec::new();
    while bytes.len() < ERROR_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        bytes.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

pub(super) fn redirect_of(response: &Response) -> Option<url::Url> {
    let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection())?;
    response.url().join(location.to_str().ok()?).ok()
}

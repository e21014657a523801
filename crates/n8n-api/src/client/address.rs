//! An instance's address, as people paste it, and the ids in its editor's URLs.

use url::{Host, Url};

use super::Error;

/// The first segment of each of n8n's own pages. Whatever stands before it is the instance's sub-path.
const PAGES: [&str; 11] = [
    "workflow",
    "workflows",
    "home",
    "projects",
    "executions",
    "settings",
    "signin",
    "credentials",
    "templates",
    "webhook",
    "webhook-test",
];

/// The paths of n8n's other services, which people also take for its address.
const SERVICES: [&[&str]; 4] = [&["api"], &["rest"], &["mcp-server"], &["mcp-server", "http"]];

/// The root of an n8n instance.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address(Url);

/// What an editor or API URL points at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    /// The instance.
    pub address: Address,
    /// The workflow, if the URL names one.
    pub workflow_id: Option<String>,
    /// The execution, if the URL names one.
    pub execution_id: Option<String>,
}

impl Target {
    /// Reads a URL of the editor or the API. The scheme may be left out.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut url = web_url(text)?;
        let segments: Vec<&str> = url.path().split('/').filter(|segment| !segment.is_empty()).collect();
        let api = segments.windows(2).position(|pair| pair == ["api", "v1"]);
        let page = segments.iter().position(|segment| PAGES.contains(segment));
        let mut base = segments.get(..api.or(page).unwrap_or(segments.len())).unwrap_or_default();
        if api.is_none() {
            base = SERVICES.iter().find_map(|service| base.strip_suffix(*service)).unwrap_or(base);
        }
        let root = base.len();
        let (base, page) = segments.split_at(root);
        let after = |names: &[&str]| {
            page.windows(2)
                .find_map(|pair| pair.first().filter(|name| names.contains(name)).and(pair.last()))
                .map(|id| id.to_string())
        };
        let (workflow_id, execution_id) =
            (after(&["workflow", "workflows"]), after(&["executions", "execution", "debug"]));
        let path = base.join("/");
        url.set_path(&path);
        url.set_query(None);
        url.set_fragment(None);
        Ok(Self { address: Address(url), workflow_id, execution_id })
    }
}

impl Address {
    /// The instance that the URL in the setting `name` belongs to.
    pub fn from_setting(name: &str, text: &str) -> Result<Self, Error> {
        let invalid =
            |cause| Error::Settings(format!("{name} is no URL ({cause}); it should look like https://n8n.example.com"));
        Target::parse(text).map(|target| target.address).map_err(invalid)
    }

    /// The base of production webhooks in the setting `name`, for this instance. Given as n8n's own `WEBHOOK_URL` is,
    /// with no path or the instance's own, it gets `/webhook`; any other path is taken as it is.
    pub(super) fn webhooks(&self, name: &str, setting: Option<&str>) -> Result<Self, Error> {
        let Some(text) = setting else { return Ok(Self(self.join(["webhook"]))) };
        let mut url = web_url(text).map_err(|cause| {
            Error::Settings(format!(
                "{name} is no URL ({cause}); it should look like https://hooks.example.com/webhook"
            ))
        })?;
        url.set_query(None);
        url.set_fragment(None);
        let is_root = ["", self.0.path().trim_end_matches('/')].contains(&url.path().trim_end_matches('/'));
        Ok(if is_root { Self(Self(url).join(["webhook"])) } else { Self(url) })
    }

    /// Whether both are one instance. The names of loopback count as one, and so do http and https on their own ports.
    pub fn is_same_instance(&self, other: &Self) -> bool {
        let same_host = self.0.host() == other.0.host() || (is_loopback(&self.0) && is_loopback(&other.0));
        same_host && self.0.port() == other.0.port() && self.0.path() == other.0.path()
    }

    pub(super) fn url(&self) -> &Url {
        &self.0
    }

    pub(super) fn is_secure(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// The URL of `segments` below the root. Each is escaped, so none can lead elsewhere.
    pub(super) fn join<'s>(&self, segments: impl IntoIterator<Item = &'s str>) -> Url {
        let mut url = self.0.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }
}

/// The address without any user name or password.
impl std::fmt::Display for Address {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(without_secrets(&self.0).trim_end_matches('/'))
    }
}

/// A URL as people paste it.
fn web_url(text: &str) -> Result<Url, String> {
    let text = text.trim().trim_matches(['"', '\'', '<', '>']);
    let parse = |text: &str| Url::parse(text).map_err(|error| error.to_string());
    let mut url = if text.contains("://") { parse(text)? } else { parse(&format!("https://{text}"))? };
    if !text.contains("://") && is_loopback(&url) {
        url = parse(&format!("http://{text}"))?;
    }
    if !matches!(url.scheme(), "http" | "https") {
        return Err(format!("its scheme is {}, not http or https", url.scheme()));
    }
    Ok(url)
}

pub(super) fn without_secrets(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

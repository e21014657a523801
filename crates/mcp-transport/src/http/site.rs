//! The names that a server goes by. Checking them keeps a web page from reaching it through a name that points at loopback.

use std::net::SocketAddr;

use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, header};
use tower_http::cors::{AllowHeaders, AllowMethods, CorsLayer};
use url::Url;

/// The names under which a server may be called, beside those of loopback.
#[derive(Debug, Clone, Default)]
pub struct AllowedNames {
    /// The URL of `/mcp` as clients see it, behind a proxy.
    pub public_url: Option<String>,
    /// More names that the `Host` header may have.
    pub hosts: Vec<String>,
    /// Web pages at these origins may call the server.
    pub origins: Vec<String>,
}

fn host_of(authority: &str) -> Option<String> {
    let url =
        if authority.contains("://") { Url::parse(authority) } else { Url::parse(&format!("http://{authority}")) };
    url.ok().filter(|url| url.username().is_empty())?.host_str().map(str::to_owned)
}

impl AllowedNames {
    /// The same, checked and completed for a server at `address`.
    pub(super) fn listening_at(self, host: &str, address: SocketAddr) -> Result<Self, String> {
        let public_url = self.public_url.unwrap_or_else(|| format!("http://{address}/mcp"));
        let mut public = Url::parse(&public_url)
            .ok()
            .filter(Url::has_host)
            .ok_or_else(|| format!("the public URL {public_url} is no URL"))?;
        if public.path() == "/" {
            public.set_path("/mcp");
        }
        let named = self.hosts.iter().map(|name| {
            host_of(name.trim()).filter(|name| !name.contains('*')).ok_or_else(|| format!("{name} is no host name"))
        });
        let own = ["localhost", "127.0.0.1", "[::1]", host, public.as_str()]
            .into_iter()
            .filter_map(host_of)
            .filter(|name| name != "0.0.0.0" && name != "[::]");
        let origin = |text: &String| {
            Url::parse(text.trim())
                .map(|_| text.trim().trim_end_matches('/').to_lowercase())
                .map_err(|_| format!("{text} is no origin, such as https://app.example.com"))
        };
        Ok(Self {
            hosts: named.chain(own.map(Ok)).collect::<Result<_, _>>()?,
            origins: self.origins.iter().map(origin).collect::<Result<_, _>>()?,
            public_url: Some(public.into()),
        })
    }

    /// Why `request` is not for this site, if it is not.
    pub(super) fn objection(&self, request: &Request) -> Option<&'static str> {
        let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let is_ours = |name: &str| host_of(name).is_some_and(|host| self.hosts.contains(&host));
        if !header(header::HOST).is_some_and(is_ours) {
            return Some("this server does not go by that Host; its operator can add the name with MCP_ALLOWED_HOSTS");
        }
        let is_listed = |origin: &str| self.origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(origin));
        let is_foreign = |origin: &&str| !(is_listed(origin) || (origin.contains("://") && is_ours(origin)));
        header(header::ORIGIN).filter(is_foreign).map(
            |_| "pages from that Origin may not call this server; its operator can allow it with MCP_ALLOWED_ORIGINS",
        )
    }

    pub(super) fn cors(&self) -> CorsLayer {
        CorsLayer::new()
            .allow_origin(
                self.origins.iter().filter_map(|origin| HeaderValue::from_str(origin).ok()).collect::<Vec<_>>(),
            )
            .allow_methods(AllowMethods::mirror_request())
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([HeaderName::from_static(super::sessions::SESSION_HEADER), header::WWW_AUTHENTICATE])
    }
}

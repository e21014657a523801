//! What the clients for an instance and for the catalogue share: how they connect.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use reqwest::header::{ACCEPT_ENCODING, HeaderMap, HeaderValue};
use reqwest::{Certificate, ClientBuilder};
use url::Url;

use super::address::is_loopback;

/// A client for the server at `url`, which also trusts `certificates`.
pub(super) fn builder(url: &Url, certificates: Vec<Certificate>) -> ClientBuilder {
    // The hosts file may name one family for localhost while the server listens on the other.
    let both_families = [SocketAddr::from((Ipv4Addr::LOCALHOST, 0)), SocketAddr::from((Ipv6Addr::LOCALHOST, 0))];
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("n8n-mcp/", env!("CARGO_PKG_VERSION")))
        // Node closes an idle connection after five seconds, and a write must not meet that moment.
        .pool_idle_timeout(Duration::from_secs(4))
        .resolve_to_addrs("localhost", &both_families);
    if is_loopback(url) {
        // On loopback, compressing costs more time than it saves.
        let plain = HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("identity"))]);
        builder = builder.no_proxy().default_headers(plain);
    }
    // Loading the system's certificates is slow, and plain HTTP has no use for them.
    if url.scheme() == "https" { builder.tls_certs_merge(certificates) } else { builder.tls_certs_only(certificates) }
}

pub(super) fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    causes.last().map_or_else(|| "the request failed".into(), ToString::to_string)
}

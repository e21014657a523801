//! Serves the page on loopback. Its files hold no data; all of that comes through the socket, which needs the token.

use std::collections::HashMap;
use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, PoisonError};

use axum::Router;
use axum::extract::{Query, Request, State, WebSocketUpgrade};
use axum::http::{HeaderName, HeaderValue, StatusCode, Uri, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use include_dir::{Dir, include_dir};
use tokio::net::TcpListener;

use crate::tokens::Tokens;
use crate::{Target, bridge};

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/page");

const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

/// The tester page.
pub struct Tester {
    /// The servers to offer. The page opens connected to the first.
    pub targets: Vec<Target>,
    /// Told each address that opens the page. One works once, and is then followed by another.
    pub announce: fn(&str),
}

struct PageState {
    tester: Tester,
    port: u16,
    tokens: Mutex<Tokens>,
}

impl Tester {
    /// Serves the page on `port` of loopback, or on a free one for 0, for ever.
    pub async fn serve(self, port: u16) -> io::Result<()> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let (port, tokens) = (listener.local_addr()?.port(), Tokens::new());
        (self.announce)(&address(port, &tokens));
        let site = Arc::new(PageState { tester: self, port, tokens: Mutex::new(tokens) });
        let router = Router::new().route("/ws", get(socket)).fallback(get(file));
        let router = router.layer(from_fn_with_state(site.clone(), guard)).with_state(site);
        axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await
    }
}

/// A browser sends no fragment to any server.
fn address(port: u16, tokens: &Tokens) -> String {
    format!("http://127.0.0.1:{port}/#token={}", tokens.unspent)
}

async fn guard(State(site): State<Arc<PageState>>, request: Request, next: Next) -> Response {
    let (headers, is_socket) = (request.headers(), request.uri().path() == "/ws");
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header(header::HOST).unwrap_or_default();
    let is_our_host = ["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{}", site.port));
    let is_our_page = header(header::ORIGIN).map_or(!is_socket, |from| from == format!("http://{host}"));
    let mut response = if is_our_host && is_our_page {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "open the address that n8n-mcp ui printed").into_response()
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

async fn file(uri: Uri) -> Response {
    let path = Some(uri.path().trim_start_matches('/')).filter(|path| !path.is_empty()).unwrap_or("index.html");
    let kind = match path.rsplit('.').next() {
        Some("js") => "text/javascript",
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        _ => "text/html",
    };
    let found = PAGE.get_file(path).map(|file| ([(header::CONTENT_TYPE, kind)], file.contents()));
    found.ok_or(StatusCode::NOT_FOUND).into_response()
}

async fn socket(
    State(site): State<Arc<PageState>>,
    Query(query): Query<HashMap<String, String>>,
    upgrade: WebSocketUpgrade,
) -> Response {
    let given = query.get("token").map_or("", String::as_str);
    let mut tokens = site.tokens.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(key) = tokens.admit(given) else { return StatusCode::UNAUTHORIZED.into_response() };
    if key != given {
        (site.tester.announce)(&address(site.port, &tokens));
    }
    drop(tokens);
    upgrade.on_upgrade(move |socket| async move { bridge::run(socket, &site.tester.targets, key).await })
}

//! Who a request is from, and what they may do.

mod claims;
mod failures;
mod grants;
mod keys;
mod provider;

use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

pub(crate) use self::failures::FailedLogins;
pub use self::grants::Grant;
pub use self::provider::Provider;
pub(crate) use self::provider::Verifier;

/// Whom the HTTP server lets in.
#[derive(Debug, Clone)]
pub enum Authentication {
    /// Everybody. It is accepted only on loopback.
    None,
    /// Those with the shared token, or with an identity provider's token that a grant covers.
    Bearer {
        /// The shared token.
        token: Option<SecretString>,
        /// The identity provider.
        provider: Option<Provider>,
    },
}

/// What a caller may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Access {
    ReadOnly,
    Full,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Caller {
    /// The provider's name for them. Those with the shared token are all one caller.
    pub(crate) subject: Option<String>,
    pub(crate) access: Access,
    /// They may only read, but could write with a token of another scope.
    pub(crate) lacks_write_scope: bool,
}

#[derive(Debug)]
pub(crate) enum Refusal {
    NoToken,
    /// The token was never good, and may be a guess.
    Wrong(&'static str),
    /// The token is the provider's, or may have been, but the client needs a new one.
    Unusable(String),
    /// The owner is let in, but not with this token's scopes.
    NoScope(String),
    /// The token is good, but the operator has not let its owner in.
    NotAllowed(String),
    /// The provider's keys cannot be had.
    Unavailable,
}

pub(crate) struct Gate {
    is_open: bool,
    token: Option<SecretString>,
    pub(crate) verifier: Option<Verifier>,
}

impl Gate {
    pub(crate) fn new(authentication: Authentication) -> Result<Self, String> {
        match authentication {
            Authentication::None => Ok(Self { is_open: true, token: None, verifier: None }),
            Authentication::Bearer { token, provider } => {
                Ok(Self { is_open: false, token, verifier: provider.map(Verifier::new).transpose()? })
            }
        }
    }

    /// The caller that an `Authorization` header stands for.
    pub(crate) async fn admit(&self, header: Option<&str>) -> Result<Caller, Refusal> {
        let shared = Caller { subject: None, access: Access::Full, lacks_write_scope: false };
        if self.is_open {
            return Ok(shared);
        }
        let given = header
            .and_then(|header| header.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let given = given.map(|(_, token)| token.trim()).filter(|token| !token.is_empty()).ok_or(Refusal::NoToken)?;
        match &self.verifier {
            _ if self
                .token
                .as_ref()
                .is_some_and(|token| token.expose_secret().as_bytes().ct_eq(given.as_bytes()).into()) =>
            {
                Ok(shared)
            }
            Some(verifier) => verifier.verify(given).await,
            None => Err(Refusal::Wrong("the token is wrong")),
        }
    }
}

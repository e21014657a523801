//! Tokens from an identity provider. A valid one is not enough, since anybody may be able to sign up there.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::Value;

use super::keys::Keys;
use super::{Access, Caller, Refusal};

/// How many seconds the provider's clock may differ from ours.
const CLOCK_SLACK: u64 = 5;

/// An OAuth or OpenID Connect provider, and whom of its users the operator lets in.
#[derive(Debug, Clone)]
pub struct Provider {
    /// The `iss` of its tokens.
    pub issuer: String,
    /// The `aud` that a token must have.
    pub audience: String,
    /// Where its keys are, if its metadata does not say.
    pub jwks_url: Option<String>,
    /// Who may do what. The best grant that a token matches counts.
    pub grants: Vec<(Grant, Access)>,
}

/// Some of a provider's users.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Grant {
    /// The one with this `sub`.
    Subject(String),
    /// The one with this `email`, if the provider has verified it.
    Email(String),
    /// Those whose token has this scope.
    Scope(String),
}

impl std::str::FromStr for Grant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().split_once(':').filter(|(_, value)| !value.is_empty()) {
            Some(("sub", subject)) => Ok(Self::Subject(subject.into())),
            Some(("email", email)) => Ok(Self::Email(email.into())),
            Some(("scope", scope)) => Ok(Self::Scope(scope.into())),
            _ => Err(format!("\"{text}\" must be sub:ID, email:ADDRESS or scope:NAME")),
        }
    }
}

impl Grant {
    fn covers(&self, claims: &Value) -> bool {
        let text = |name| claims.get(name).and_then(Value::as_str);
        match self {
            Self::Subject(subject) => text("sub") == Some(subject),
            Self::Email(email) => {
                let is_verified = claims.get("email_verified").is_some_and(|flag| *flag == true || flag == "true");
                is_verified && text("email").is_some_and(|given| given.eq_ignore_ascii_case(email))
            }
            Self::Scope(scope) => {
                ["scope", "scp"].into_iter().filter_map(|name| claims.get(name)).any(|scopes| match scopes {
                    Value::String(scopes) => scopes.split(' ').any(|given| given == scope),
                    other => other.as_array().is_some_and(|scopes| scopes.iter().any(|given| given == scope.as_str())),
                })
            }
        }
    }
}

pub(crate) struct Verifier {
    pub(crate) provider: Provider,
    keys: Keys,
}

impl Verifier {
    pub(super) fn new(provider: Provider) -> Result<Self, String> {
        if provider.grants.is_empty() {
            return Err("an identity provider is set, but nobody is allowed in: anybody may be able to sign up there, so name subjects, e-mail addresses or a scope".into());
        }
        Ok(Self { keys: Keys::new(&provider.issuer, provider.jwks_url.clone())?, provider })
    }

    /// The scopes that let a caller in.
    pub(crate) fn scopes(&self) -> Vec<&str> {
        self.provider
            .grants
            .iter()
            .filter_map(|(grant, _)| if let Grant::Scope(scope) = grant { Some(scope.as_str()) } else { None })
            .collect()
    }

    pub(super) async fn verify(&self, token: &str) -> Result<Caller, Refusal> {
        let header =
            jsonwebtoken::decode_header(token).map_err(|_| Refusal::Invalid("the token is not a signed JWT"))?;
        // With a shared-secret algorithm, the public key would serve as the secret.
        if matches!(header.alg, Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512) {
            return Err(Refusal::Invalid("the token's algorithm is not accepted"));
        }
        let key = self.keys.find(header.kid.as_deref()).await.map_err(|()| Refusal::Unavailable)?;
        let key = key.filter(|key| {
            key.common.key_algorithm.as_ref().is_none_or(|only| format!("{only:?}") == format!("{:?}", header.alg))
        });
        let key = key
            .and_then(|key| DecodingKey::from_jwk(&key).ok())
            .ok_or(Refusal::Invalid("the provider has no such key"))?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.provider.issuer]);
        validation.set_audience(&[&self.provider.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (validation.validate_nbf, validation.leeway) = (true, CLOCK_SLACK);
        let claims: Value = jsonwebtoken::decode(token, &key, &validation)
            .map_err(|error| Refusal::Invalid(reason(error.kind())))?
            .claims;
        let access =
            self.provider.grants.iter().filter(|(grant, _)| grant.covers(&claims)).map(|(_, access)| *access).max();
        Ok(Caller {
            subject: Some(claims.get("sub").map(Value::to_string).unwrap_or_default()),
            access: access.ok_or(Refusal::NotAllowed)?,
        })
    }
}

fn reason(kind: &ErrorKind) -> &'static str {
    match kind {
        ErrorKind::ExpiredSignature => "the token has expired",
        ErrorKind::ImmatureSignature => "the token is not valid yet",
        ErrorKind::InvalidAudience => "the token is for another audience",
        ErrorKind::InvalidIssuer => "the token is from another issuer",
        ErrorKind::MissingRequiredClaim(_) => "the token lacks exp, iss, aud or sub",
        _ => "the token's signature is wrong",
    }
}

//! Tokens from an identity provider. A valid one is not enough, since anybody may be able to sign up there.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};

use super::claims::Claims;
use super::grants::{Grant, Policy};
use super::keys::{Keys, is_same_issuer};
use super::{Access, Caller, Refusal};

/// How many seconds the provider's clock may differ from ours.
const CLOCK_SLACK: u64 = 5;

/// An OAuth or OpenID Connect provider, and whom of its users the operator lets in.
#[derive(Debug, Clone)]
pub struct Provider {
    /// The `iss` of its tokens, with or without a slash at the end.
    pub issuer: String,
    /// The `aud` that a token must have.
    pub audience: String,
    /// Where its keys are, if its metadata does not say.
    pub jwks_url: Option<String>,
    /// Who may do what. The best grant that a token matches counts.
    pub grants: Vec<(Grant, Access)>,
}

pub(crate) struct Verifier {
    issuer: String,
    audience: String,
    pub(crate) policy: Policy,
    keys: Keys,
}

impl Verifier {
    pub(super) fn new(Provider { issuer, audience, jwks_url, grants }: Provider) -> Result<Self, String> {
        Ok(Self { policy: Policy::new(grants)?, keys: Keys::new(&issuer, jwks_url)?, issuer, audience })
    }

    /// The issuer as it spells itself, which is what OAuth clients compare its metadata with.
    pub(crate) async fn exact_issuer(&self) -> &str {
        self.keys.discovered_issuer().await.unwrap_or(&self.issuer)
    }

    pub(super) async fn verify(&self, token: &str) -> Result<Caller, Refusal> {
        let claims = self.signed_claims(token).await?;
        // The provider signed these, so naming them helps the operator and tells a stranger nothing.
        let (issuer, audiences) = (claims.text("iss").unwrap_or_default(), claims.list("aud"));
        if !is_same_issuer(issuer, &self.issuer) {
            return Err(Refusal::Unusable(format!("the token is from another issuer: {issuer}, not {}", self.issuer)));
        }
        if !audiences.contains(&self.audience.as_str()) {
            let why = format!("the token is for another audience: {}, not {}", audiences.join(" and "), self.audience);
            return Err(Refusal::Unusable(why));
        }
        self.policy.caller(&claims, &self.audience)
    }

    /// The claims of a token that has the provider's signature and is valid now.
    async fn signed_claims(&self, token: &str) -> Result<Claims, Refusal> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| {
            Refusal::Wrong(
                "the token is not a signed JWT; some providers give one only when the client names an audience",
            )
        })?;
        // With a shared-secret algorithm, the public key would serve as the secret.
        if matches!(header.alg, Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512) {
            return Err(Refusal::Wrong("the token's algorithm is not accepted"));
        }
        let key = self.keys.find(header.kid.as_deref()).await.map_err(|()| Refusal::Unavailable)?;
        let key = key.filter(|key| {
            key.common.key_algorithm.as_ref().is_none_or(|only| format!("{only:?}") == format!("{:?}", header.alg))
        });
        // The key may have been withdrawn since an honest client got its token.
        let Some(key) = key.and_then(|key| DecodingKey::from_jwk(&key).ok()) else {
            return Err(Refusal::Unusable("the provider has no such key".into()));
        };
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (validation.validate_aud, validation.validate_nbf, validation.leeway) = (false, true, CLOCK_SLACK);
        match jsonwebtoken::decode(token, &key, &validation) {
            Ok(decoded) => Ok(Claims(decoded.claims)),
            Err(error) => Err(refusal(error.kind())),
        }
    }
}

fn refusal(kind: &ErrorKind) -> Refusal {
    match kind {
        ErrorKind::ExpiredSignature => Refusal::Unusable("the token has expired".into()),
        ErrorKind::ImmatureSignature => Refusal::Unusable("the token is not valid yet".into()),
        ErrorKind::MissingRequiredClaim(_) => Refusal::Unusable("the token lacks exp, iss, aud or sub".into()),
        _ => Refusal::Wrong("the token's signature is wrong"),
    }
}

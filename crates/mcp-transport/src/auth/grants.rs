//! Whom of a provider's users the operator lets in. Many providers give any user the scopes that their client asks for,
//! so a scope only ever narrows what somebody who is let in may do.

use super::claims::Claims;
use super::{Access, Caller, Refusal};

const FORMS: &str = "sub:ID, email:ADDRESS, role:NAME, client-role:CLIENT/NAME, permission:NAME or group:NAME";

/// One entry in the list of who has some access.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Grant {
    /// The one with this `sub`.
    Subject(String),
    /// The one with this `email`, if the provider has verified it.
    Email(String),
    /// Those with this in `roles`, or with Keycloak's role of this name in the realm or in the audience's client.
    Role(String),
    /// Those with a role in one of Keycloak's clients.
    ClientRole {
        /// The client's id.
        client: String,
        /// The role's name.
        role: String,
    },
    /// Those with this in `permissions`.
    Permission(String),
    /// Those with this in `groups`.
    Group(String),
    /// Nobody. Where an access lists scopes, a token needs one of them for that access.
    Scope(String),
}

impl std::str::FromStr for Grant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || format!("\"{text}\" must be {FORMS}, or scope:NAME to narrow those");
        let (kind, value) = text.trim().split_once(':').filter(|(_, value)| !value.is_empty()).ok_or_else(malformed)?;
        match kind {
            "email" if value.contains('*') || value.starts_with('@') => {
                Err(format!("\"{text}\" must be one address; to let many people in, give them a role or a group"))
            }
            "sub" => Ok(Self::Subject(value.into())),
            "email" => Ok(Self::Email(value.into())),
            "role" => Ok(Self::Role(value.into())),
            // A client's id may be a URL.
            "client-role" => match value.rsplit_once('/') {
                Some(("", _) | (_, "")) | None => Err(malformed()),
                Some((client, role)) => Ok(Self::ClientRole { client: client.into(), role: role.into() }),
            },
            "permission" => Ok(Self::Permission(value.into())),
            "group" => Ok(Self::Group(value.into())),
            "scope" if value.chars().all(is_scope_character) => Ok(Self::Scope(value.into())),
            _ => Err(malformed()),
        }
    }
}

/// By RFC 6749, section 3.3.
fn is_scope_character(character: char) -> bool {
    character.is_ascii_graphic() && !matches!(character, '"' | '\\')
}

impl Grant {
    fn lets_in(&self, claims: &Claims, audience: &str) -> bool {
        match self {
            Self::Subject(subject) => claims.text("sub") == Some(subject),
            Self::Email(email) => claims.verified_email().is_some_and(|given| given.eq_ignore_ascii_case(email)),
            Self::Role(role) => claims.roles(audience).contains(&role.as_str()),
            Self::ClientRole { client, role } => claims.client_roles(client).contains(&role.as_str()),
            Self::Permission(permission) => claims.list("permissions").contains(&permission.as_str()),
            // Keycloak writes a group's path. Without a slash at its start, a name means a group at the top.
            Self::Group(group) => {
                claims.list("groups").iter().any(|given| given == group || given.strip_prefix('/') == Some(group))
            }
            Self::Scope(_) => false,
        }
    }
}

/// The grants of one kind of access.
#[derive(Default)]
struct Level {
    users: Vec<Grant>,
    scopes: Vec<String>,
}

impl Level {
    fn lets_in(&self, claims: &Claims, audience: &str) -> bool {
        self.users.iter().any(|grant| grant.lets_in(claims, audience))
    }

    fn has_scope_of(&self, claims: &Claims) -> bool {
        self.scopes.iter().any(|scope| claims.has_scope(scope))
    }
}

/// All grants, and what follows from them for a token.
pub(crate) struct Policy {
    full: Level,
    read_only: Level,
}

impl Policy {
    pub(super) fn new(grants: Vec<(Grant, Access)>) -> Result<Self, String> {
        let (mut full, mut read_only) = (Level::default(), Level::default());
        for (grant, access) in grants {
            let level = if access == Access::Full { &mut full } else { &mut read_only };
            match grant {
                Grant::Scope(scope) => level.scopes.push(scope),
                users => level.users.push(users),
            }
        }
        let advice = format!("a scope lets nobody in, since a provider may give it to anybody who asks; add {FORMS}");
        if full.users.is_empty() && read_only.users.is_empty() {
            return Err(format!("an identity provider is set, but nobody is allowed in: {advice}"));
        }
        if full.users.is_empty() && !full.scopes.is_empty() {
            tracing::warn!("the grants for full access are only scopes: {advice}");
        }
        // With scopes for both, those for reading narrow the users who have full access.
        if read_only.users.is_empty() && !read_only.scopes.is_empty() && full.scopes.is_empty() {
            tracing::warn!("the grants for reading are only scopes: {advice}");
        }
        Ok(Self { full, read_only })
    }

    /// The caller with these claims, with the best access that their grants and their token's scopes allow.
    pub(super) fn caller(&self, claims: &Claims, audience: &str) -> Result<Caller, Refusal> {
        let (is_writer, is_reader) = (self.full.lets_in(claims, audience), self.read_only.lets_in(claims, audience));
        let (has_write_scope, has_read_scope) = (self.full.has_scope_of(claims), self.read_only.has_scope_of(claims));
        let access = if !is_writer && !is_reader {
            return Err(Refusal::NotAllowed(owner_of(claims, audience)));
        } else if is_writer && (has_write_scope || self.full.scopes.is_empty()) {
            Access::Full
        } else if has_read_scope || (is_reader && (has_write_scope || self.read_only.scopes.is_empty())) {
            Access::ReadOnly
        } else {
            let needed = if is_writer { &self.full.scopes } else { &self.read_only.scopes };
            return Err(Refusal::NoScope(format!("the token needs the scope {}", needed.join(" or "))));
        };
        let lacks_write_scope = is_writer && access == Access::ReadOnly;
        Ok(Caller { subject: Some(claims.text("sub").unwrap_or_default().to_owned()), access, lacks_write_scope })
    }

    /// The scopes that a client should ask for.
    pub(crate) fn scopes(&self) -> Vec<&str> {
        self.to_request(&[&self.full, &self.read_only])
    }

    /// Those of them that a write needs.
    pub(crate) fn write_scopes(&self) -> Vec<&str> {
        self.to_request(&[&self.full])
    }

    fn to_request<'p>(&self, levels: &[&'p Level]) -> Vec<&'p str> {
        // A provider puts an address into a token only when it is asked to.
        let needs_email =
            self.full.users.iter().chain(&self.read_only.users).any(|grant| matches!(grant, Grant::Email(_)));
        let mut scopes = if needs_email { vec!["openid", "email"] } else { Vec::new() };
        for scope in levels.iter().flat_map(|level| &level.scopes) {
            if !scopes.contains(&scope.as_str()) {
                scopes.push(scope);
            }
        }
        scopes
    }
}

/// What a token says about its owner, by which an operator can see which grant is missing.
fn owner_of(claims: &Claims, audience: &str) -> String {
    let mut facts = vec![format!("sub:{}", claims.text("sub").unwrap_or_default())];
    match claims.verified_email() {
        Some(email) => facts.push(format!("email:{email}")),
        None if claims.text("email").is_some() => facts.push("an email that is not verified".into()),
        None => {}
    }
    let lists = [
        ("role", claims.roles(audience)),
        ("permission", claims.list("permissions")),
        ("group", claims.list("groups")),
    ];
    for (kind, names) in lists {
        facts.extend(names.iter().take(10).map(|name| format!("{kind}:{name}")));
    }
    facts.join(", ")
}

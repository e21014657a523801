//! What a verified token says about its owner, in the places where each provider puts it.

use serde_json::Value;

pub(super) struct Claims(pub(super) Value);

/// The strings of a claim that is one string or a list of them.
fn strings(claim: Option<&Value>) -> Vec<&str> {
    match claim {
        Some(Value::Array(list)) => list.iter().filter_map(Value::as_str).collect(),
        Some(Value::String(one)) => vec![one],
        _ => Vec::new(),
    }
}

impl Claims {
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub(super) fn list(&self, name: &str) -> Vec<&str> {
        strings(self.0.get(name))
    }

    /// The owner's address, if the provider vouches for it. Entra ID does so with `xms_edov`.
    pub(super) fn verified_email(&self) -> Option<&str> {
        let is_set = |name| self.0.get(name).is_some_and(|flag| *flag == true || flag == "true");
        self.text("email").filter(|_| is_set("email_verified") || is_set("xms_edov"))
    }

    /// The roles that are meant for `audience`. Keycloak also lists those of other clients, whose names may be the same.
    pub(super) fn roles(&self, audience: &str) -> Vec<&str> {
        [self.list("roles"), strings(self.0.pointer("/realm_access/roles")), self.client_roles(audience)].concat()
    }

    /// The owner's roles in one of Keycloak's clients.
    pub(super) fn client_roles(&self, client: &str) -> Vec<&str> {
        strings(self.0.get("resource_access").and_then(|clients| clients.get(client)?.get("roles")))
    }

    /// Whether the token was issued for `scope`, given as clients request it.
    pub(super) fn has_scope(&self, scope: &str) -> bool {
        if self.is_entra_application() || self.scopes("scope").contains(&scope) {
            return true;
        }
        // Entra ID is asked for `api://APP/name` and writes `name`. `.default` asks for all that the client may have.
        let given = self.scopes("scp");
        match scope.rsplit_once('/') {
            _ if given.contains(&scope) => true,
            Some((resource, ".default")) if resource.contains("://") => !given.is_empty(),
            Some((resource, name)) if resource.contains("://") => given.contains(&name),
            _ => false,
        }
    }

    fn scopes(&self, claim: &str) -> Vec<&str> {
        self.list(claim).into_iter().flat_map(str::split_whitespace).collect()
    }

    /// An application that acts for no user cannot have scopes in Entra ID, only roles.
    fn is_entra_application(&self) -> bool {
        self.0.get("scp").is_none() && self.text("oid").is_some_and(|object| self.text("sub") == Some(object))
    }
}

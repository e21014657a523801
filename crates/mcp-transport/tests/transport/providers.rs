//! Tokens shaped like those that each common provider documents.

use serde_json::{Value, json};

use crate::issuer::*;
use crate::support::*;

const STRANGER: &str = "403 the token is valid, but the operator has not allowed its owner";
const NO_SCOPE: &str = "403 the token needs the scope";

/// Checks what each token gives: `usual` claims, with a case's changes. A `null` removes a claim.
async fn check(issuer: &Issuer, server: &Running, usual: Value, cases: Vec<(Value, &str)>) {
    for (changes, expected) in cases {
        let mut claims = usual.as_object().unwrap().clone();
        claims.extend(changes.as_object().unwrap().clone());
        claims.retain(|_, value| !value.is_null());
        let found = outcome(server, &issuer.token(claims.into())).await;
        assert!(found.starts_with(expected), "{changes}: {found}, not {expected}");
    }
}

#[tokio::test]
async fn auth0_lets_in_by_permission() {
    let (issuer, api) = (Issuer::at("/").await, "https://mcp.example.com/mcp");
    let provider = issuer.provider(api, "permission:write:n8n scope:write:n8n", "permission:read:n8n scope:read:n8n");
    let server = Running::start(trusting(provider)).await;
    let usual = json!({
        "sub": "auth0|64f1c2", "aud": [api, format!("{}userinfo", issuer.url())], "azp": "Xk3client",
        "scope": "openid read:n8n write:n8n",
    });
    let cases = vec![
        (json!({"permissions": ["write:n8n"]}), "Full"),
        (json!({"permissions": ["write:n8n"], "sub": "Xk3client@clients", "gty": "client-credentials"}), "Full"),
        (json!({"permissions": ["read:n8n"]}), "ReadOnly"),
        (json!({"permissions": ["write:n8n"], "scope": "openid read:n8n"}), "ReadOnly"),
        (json!({"permissions": ["write:n8n"], "scope": "openid"}), NO_SCOPE),
        // Without RBAC, anybody who signs up gets the scopes that their client asks for.
        (json!({}), STRANGER),
        (json!({"permissions": []}), STRANGER),
        (json!({"permissions": ["write:n8n-staging"], "roles": ["write:n8n"]}), STRANGER),
        (json!({"permissions": ["write:n8n"], "aud": "Xk3client"}), "401 the token is for another audience"),
    ];
    check(&issuer, &server, usual, cases).await;
    assert_eq!(resource_metadata(&server).await["scopes_supported"], json!(["write:n8n", "read:n8n"]));
}

#[tokio::test]
async fn keycloak_lets_in_by_realm_role_client_role_or_group() {
    let issuer = Issuer::at("/realms/acme").await;
    let provider = issuer.provider("n8n-mcp", "role:operator client-role:portal/admin scope:n8n", "group:/support");
    let server = Running::start(trusting(provider)).await;
    let usual = json!({
        "sub": "f3b1c9de-5a77-4c0e-9d21-0b6a1e7c4f55", "aud": ["n8n-mcp", "account"], "typ": "Bearer", "azp": "agent",
        "scope": "openid profile email n8n",
        "realm_access": {"roles": ["default-roles-acme", "offline_access", "uma_authorization"]},
        "resource_access": {"account": {"roles": ["manage-account", "view-profile"]}},
    });
    let cases = vec![
        (json!({"realm_access": {"roles": ["offline_access", "operator"]}}), "Full"),
        (json!({"resource_access": {"n8n-mcp": {"roles": ["operator"]}}}), "Full"),
        (json!({"resource_access": {"portal": {"roles": ["admin"]}}}), "Full"),
        (json!({"groups": ["/support"]}), "ReadOnly"),
        (json!({"realm_access": {"roles": ["operator"]}, "scope": "openid"}), NO_SCOPE),
        // A client scope with no role mapped to it goes to every user.
        (json!({}), STRANGER),
        (json!({"resource_access": {"billing": {"roles": ["operator", "admin"]}}}), STRANGER),
        (json!({"realm_access": {"roles": ["admin"]}, "groups": ["/support/trainees"]}), STRANGER),
        (json!({"realm_access": {"roles": ["operator"]}, "aud": "account"}), "401 the token is for another audience"),
    ];
    check(&issuer, &server, usual, cases).await;
}

#[tokio::test]
async fn entra_id_lets_in_by_app_role_and_names_scopes_in_two_ways() {
    let issuer = Issuer::at("/7d0c1f52-88aa-4b3e-a6d4-2f9e5c310b77/v2.0").await;
    let (app, object) = ("0a4e6b1d-3c52-47f9-b8e0-91d27c5a6f33", "c81f0e2a-6d47-4b95-8a13-e5702b9d4c68");
    let scope = format!("api://{app}/n8n.use");
    let provider = issuer.provider(app, &format!("role:N8n.Operator scope:{scope}"), "email:bo@example.com");
    let server = Running::start(trusting(provider)).await;
    let usual = json!({"sub": "pQ7v-pairwise", "oid": object, "aud": app, "ver": "2.0", "scp": "n8n.use"});
    let cases = vec![
        (json!({"roles": ["N8n.Operator"]}), "Full"),
        // An application's own token has roles, and never a scope.
        (json!({"roles": ["N8n.Operator"], "sub": object, "scp": null}), "Full"),
        (json!({"email": "bo@example.com", "xms_edov": true}), "ReadOnly"),
        (json!({"roles": ["N8n.Operator"], "scp": "User.Read"}), NO_SCOPE),
        (json!({"roles": ["N8n.Operator"], "scp": null, "nonce": "of-an-id-token"}), NO_SCOPE),
        (json!({}), STRANGER),
        (json!({"sub": object, "scp": null}), STRANGER),
        (json!({"email": "bo@example.com", "preferred_username": "bo@example.com"}), STRANGER),
        (json!({"roles": ["N8n.Operator"], "iss": format!("{}/other/v2.0", issuer.server.uri())}), "401"),
    ];
    check(&issuer, &server, usual.clone(), cases).await;
    assert_eq!(resource_metadata(&server).await["scopes_supported"], json!(["openid", "email", scope]));

    let provider = issuer.provider(app, &format!("role:N8n.Operator scope:api://{app}/.default"), "");
    let cases = vec![(json!({"roles": ["N8n.Operator"]}), "Full"), (json!({}), STRANGER)];
    check(&issuer, &Running::start(trusting(provider)).await, usual, cases).await;
}

#[tokio::test]
async fn firebase_lets_in_by_verified_address_or_custom_claim() {
    let issuer = Issuer::at("/acme-prod").await;
    let server = Running::start(trusting(issuer.provider("acme-prod", "email:ops@example.com", "role:viewer"))).await;
    let usual = json!({
        "sub": "u8Zr2Kq", "user_id": "u8Zr2Kq", "aud": "acme-prod", "email": "ops@example.com", "email_verified": true,
        "firebase": {"sign_in_provider": "password"},
    });
    let cases = vec![
        (json!({}), "Full"),
        (json!({"email": "bo@example.com", "roles": ["viewer"]}), "ReadOnly"),
        (json!({"email_verified": false}), STRANGER),
        (json!({"email": "bo@example.com", "name": "ops@example.com"}), STRANGER),
        (json!({"email": null, "email_verified": null, "firebase": {"sign_in_provider": "anonymous"}}), STRANGER),
        (json!({"aud": "acme-test"}), "401 the token is for another audience"),
    ];
    check(&issuer, &server, usual, cases).await;
}

#[tokio::test]
async fn clients_are_asked_for_the_scopes_that_the_grants_need_and_never_for_an_empty_list() {
    let issuer = Issuer::start().await;
    for (grants, scopes) in [("email:bo@example.com", Some("openid email")), ("sub:ada", None)] {
        let server = Running::start(trusting(issuer.provider("shop", grants, ""))).await;
        let listed = scopes.map(|scopes| scopes.split(' ').collect::<Value>());
        assert_eq!(resource_metadata(&server).await.get("scopes_supported"), listed.as_ref());
        let refusal = server.client.post(format!("{}/mcp", server.url)).send().await.unwrap();
        assert_eq!(challenge(&refusal, "scope").as_deref(), scopes);
    }
}

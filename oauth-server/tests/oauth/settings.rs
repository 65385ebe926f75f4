use std::time::Duration;

use oauth_server::testing::{CALLBACK, Host};
use oauth_server::{Client, Config, Failure, KeyRing, Rotation, Scope, Server, SignIn, Tenant};

type Change = fn(&mut Config);

#[test]
fn a_bad_setting_is_named() {
    let cases: [(&str, Change); 15] = [
        ("namespace", |c| c.namespace = "My App".into()),
        ("prefix", |c| c.prefix = Some("/oauth/".into())),
        ("resource_path", |c| c.resource_path = Some("mcp".into())),
        ("resource_path", |c| {
            c.resource_path = Some("/__clank/oauth/token".into())
        }),
        ("lifetimes.retry_window", |c| {
            c.lifetimes.retry_window = Duration::ZERO
        }),
        ("limits.grants_per_user", |c| {
            c.limits.grants_per_user = 1001
        }),
        ("scopes", |c| c.scopes.clear()),
        ("scopes", |c| c.scopes.push(Scope::new("two words", ""))),
        ("scopes", |c| {
            c.scopes.push(Scope::new("admin", "").implies("nothing"))
        }),
        ("scopes", |c| {
            c.scopes
                .push(Scope::new("look", "").read_only().implies("agent:write"))
        }),
        ("sign_in", |c| {
            c.sign_in = SignIn::HostPage {
                path: "//evil.example".into(),
                parameter: "p".into(),
            }
        }),
        ("redirect_schemes", |c| {
            c.redirect_schemes.push("JavaScript".into())
        }),
        ("clients", |c| {
            c.clients.push(Client::new("a", "A", ["http://a.example/"]))
        }),
        ("clients", |c| {
            c.clients = vec![Client::new("a", "A", [CALLBACK]); 2]
        }),
        ("pinned_documents[0]", |c| {
            c.pinned_documents.push("{}".into())
        }),
    ];
    for (field, change) in cases {
        let mut config = Config::new("Todo", Rotation::Strict);
        change(&mut config);
        assert_eq!(
            Server::new(config, KeyRing::new([1; 32]))
                .unwrap_err()
                .field,
            field
        );
    }
}

#[test]
fn nothing_is_served_over_plain_http_beyond_loopback() {
    let mut host = Host::new();
    host.tenant = Tenant::single("http://acme.localhost:3000").unwrap();
    let client = oauth_server::testing::Client::new(&mut host);
    let tokens = client.connect(&mut host, "ada");

    host.tenant = Tenant::single("http://todo.example").unwrap();
    assert_eq!(host.send(client.refresh(&tokens, &[])).status(), 503);
    assert!(matches!(host.failures[..], [Failure::Insecure(_)]));
    let failure = host.failures[0].clone();
    assert_eq!(host.check(&tokens.access), Err(failure.into()));
}

use oauth_server::Tenant;
use oauth_server::testing::{Browser, CALLBACK, Client, Host, ORIGIN, Reply, with_header};

use crate::scenario::{BOTH_SCOPES, assert_error, assert_page};

#[test]
fn nothing_issued_at_one_site_works_at_another() {
    let home = Tenant::single(ORIGIN).unwrap();
    let second_domain = Tenant::single("https://todo.example.org").unwrap();
    for elsewhere in [second_domain, Tenant::new(ORIGIN, "acme", "acme").unwrap()] {
        let mut host = Host::with(|config| {
            config
                .clients
                .push(oauth_server::Client::new("cli", "CLI", [CALLBACK]))
        });
        let (client, mut browser) = (Client::named("cli"), Browser::of("ada"));
        let (tokens, code) = (
            client.connect(&mut host, "ada"),
            client.code(&mut host, "ada", &[]),
        );
        let consent = browser.get(&mut host, &client.authorize(&[]));
        let inbox = browser.get(&mut host, "/__clank/oauth/access");

        host.tenant = elsewhere;
        assert_eq!(host.scopes(&tokens.access), "");
        assert_error(
            &host.send(client.refresh(&tokens, &[])),
            400,
            "invalid_grant",
        );
        assert_error(&host.send(client.redeem(&code, &[])), 400, "invalid_grant");
        host.send(client.call("revoke", &[("token", &tokens.refresh)], &[]));
        assert_page(
            &browser.submit(&mut host, &consent, &[("decision", "approve")]),
            403,
            "did not come from",
        );
        assert_page(
            &browser.submit(&mut host, &inbox, &[("decision", "revoke")]),
            403,
            "nothing was changed",
        );

        host.tenant = home.clone();
        assert_eq!(host.scopes(&tokens.access), BOTH_SCOPES);
    }
}

#[test]
fn a_tenant_writes_only_under_its_prefix() {
    let mut host = Host::new();
    host.tenant = Tenant::with_raw_prefix(ORIGIN, "acme/", "acme").unwrap();
    Client::new(&mut host).connect(&mut host, "ada");
    let mut writes = host.commits.iter().flat_map(|commit| &commit.writes);
    assert!(writes.all(|write| write.key().starts_with("acme/oauth/")));
}

#[test]
fn a_loopback_site_takes_forms_under_its_other_names() {
    let mut host = Host::new();
    host.tenant = Tenant::single("http://127.0.0.1:3000").unwrap();
    let (client, mut browser) = (Client::new(&mut host), Browser::of("ada"));
    let page = browser.get(&mut host, &client.authorize(&[]));
    for (origin, status) in [
        ("http://localhost:9999", 403),
        ("http://localhost:3000", 303),
    ] {
        let post = with_header(
            page.filled(&[("decision", "approve")]),
            "host",
            "localhost:3000",
        );
        assert_eq!(
            browser
                .send(&mut host, with_header(post, "origin", origin))
                .status(),
            status
        );
    }
}

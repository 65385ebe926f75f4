use oauth_server::testing::{Browser, CALLBACK, Client, Host, PASSWORD, Reply, Tokens, request};
use serde_json::json;

use crate::scenario::{DAY, MINUTE, assert_error, assert_page, connected, kinds, register};

#[test]
fn nulls_are_absent_and_the_reply_lists_what_is_supported() {
    let metadata = json!({
        "redirect_uris": [CALLBACK],
        "client_name": null,
        "token_endpoint_auth_method": null,
        "logo_uri": 7,
        "grant_types": ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"],
    });
    let body = format!("\u{FEFF}{metadata}\r\n");
    let reply = Host::new().send(request("POST", "/__clank/oauth/register/", body));
    assert_eq!(
        (reply.status().as_u16(), reply.header("cache-control")),
        (201, "no-store")
    );
    assert_eq!(
        reply.json()["grant_types"],
        json!(["authorization_code", "refresh_token"])
    );
    assert_eq!(reply.member("token_endpoint_auth_method"), "none");
    assert!(!reply.text().contains("null") && !reply.text().contains("secret"));
}

#[test]
fn redirect_uris_are_https_loopback_or_an_apps_own() {
    let mut host = Host::new();
    let good = [
        "cursor://anysphere.cursor-mcp/oauth/callback",
        "com.example.app:/callback",
        "https://client.example/callback?tenant=1",
        "http://localhost/callback",
        "http://[::1]:8080",
        "https://client.example/a|b?c[]=d",
    ];
    assert_eq!(
        register(&mut host, &json!({"redirect_uris": good})).json()["redirect_uris"],
        json!(good)
    );
    for bad in [
        "javascript:alert(1)",
        "JavaScript://a.b/%0Aalert(1)",
        "data:text/html,hi",
        "file:///tmp/callback",
        "unlisted://callback",
        "http://client.example/callback",
        "http://localhost.client.example/",
        "http://localhost@client.example/",
        "https://client.example\\@other.example/",
        "https://client.example/#",
        "https://client.example/a\nb",
        "https:client.example",
        "https:///client.example",
        "https://0x7f.1/",
        "https://%63lient.example/",
        "http://app.localhost/",
        "/callback",
    ] {
        let reply = register(&mut host, &json!({"redirect_uris": [CALLBACK, bad]}));
        assert_error(&reply, 400, "invalid_redirect_uri");
        assert!(reply.text().contains("redirect_uris[1]"), "{bad}");
    }
}

#[test]
fn bad_metadata_is_named_and_stores_nothing() {
    let mut host = Host::new();
    let long = format!("https://client.example/{}", "a".repeat(2026));
    for (metadata, words) in [
        (json!([]), "not a JSON object"),
        (json!({}), "at least one"),
        (json!({"redirect_uris": CALLBACK}), "array of strings"),
        (json!({"redirect_uris": vec![CALLBACK; 11]}), "limit of 10"),
        (json!({"redirect_uris": [long]}), "limit of 2048"),
        (
            json!({"redirect_uris": [CALLBACK], "client_name": "é".repeat(201)}),
            "limit of 200",
        ),
        (
            json!({"redirect_uris": [CALLBACK], "token_endpoint_auth_method": "tls"}),
            "one of none",
        ),
        (
            json!({"redirect_uris": [CALLBACK], "x": "x".repeat(65_536)}),
            "limit of 65536",
        ),
    ] {
        let reply = register(&mut host, &metadata);
        assert!(
            reply.status().is_client_error() && reply.text().contains(words),
            "{reply:?}"
        );
    }
    assert_eq!(host.commits, []);
    let most = json!({"redirect_uris": vec![&long[..2048]; 10], "client_name": "é".repeat(200)});
    assert_eq!(register(&mut host, &most).status(), 201);
}

#[test]
fn the_oldest_unused_client_makes_room_and_a_used_one_stays() {
    let (mut host, used, tokens) = connected(Host::with(|config| config.limits.unused_clients = 3));
    let clients: Vec<_> = (0..5).map(|_| Client::new(&mut host)).collect();
    let status = |client: &Client| {
        Browser::of("ada")
            .get(&mut host, &client.authorize(&[]))
            .status()
    };
    assert_eq!(
        clients.iter().map(status).collect::<Vec<_>>(),
        [400, 400, 200, 200, 200]
    );
    used.rotate(&mut host, &tokens);
    assert_eq!(
        kinds(&mut host)
            .iter()
            .filter(|kind| *kind == "client")
            .count(),
        4
    );
}

#[test]
fn a_flood_does_not_starve_a_registration() {
    let mut host = Host::new();
    let honest = request(
        "POST",
        "/__clank/oauth/register",
        json!({"redirect_uris": [CALLBACK]}).to_string(),
    );
    let mut step = host.start(&honest);
    let done = loop {
        match host.until_commit(step, &honest) {
            oauth_server::Step::Commit(ask) => {
                Client::new(&mut host);
                let outcome = host.store.commit(ask.question().clone());
                step = ask.answer(Ok(outcome));
            }
            done => break done,
        }
    };
    assert_eq!(host.finish(done, &honest).status(), 201);
}

#[test]
fn a_flood_does_not_evict_a_client_from_under_its_user() {
    let mut host = Host::with(|config| config.limits.unused_clients = 3);
    let flood = |host: &mut Host| (0..3).for_each(|_| drop(Client::new(host)));
    let metadata = json!({"client_name": "Editor", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "client_secret_post"});
    let (client, mut browser) = (Client::with(&mut host, &metadata), Browser::default());
    let sign_in = browser.get(&mut host, &client.authorize(&[]));
    flood(&mut host);
    let back = browser.sign_in(&mut host, &sign_in, PASSWORD);
    let consent = browser.get(&mut host, back.header("location"));
    assert_page(&consent, 200, "Editor");
    flood(&mut host);
    let back = browser.submit(&mut host, &consent, &[("decision", "approve")]);
    flood(&mut host);

    let code = back.parameter("code").unwrap();
    assert_error(
        &host.send(client.redeem(&code, &[("client_secret", "")])),
        400,
        "invalid_client",
    );
    let tokens = Tokens::of(&host.send(client.redeem(&code, &[])));
    client.rotate(&mut host, &tokens);
}

#[test]
fn in_a_flood_an_id_vouches_for_its_client_unaltered_and_not_for_long() {
    let mut host = Host::with(|config| config.limits.unused_clients = 3);
    let flood = |host: &mut Host, size| (0..size).for_each(|_| drop(Client::new(host)));
    let open =
        |host: &mut Host, id: &str| Browser::of("ada").get(host, &Client::named(id).authorize(&[]));
    flood(&mut host, 100);
    let (client, late) = (Client::new(&mut host), Client::new(&mut host));
    let (plain, _) = client.id.split_once('.').unwrap();
    let (_, voucher) = late.id.split_once('.').unwrap();
    for _ in ["while it is stored", "once it is evicted"] {
        for id in [plain, &format!("{plain}.{voucher}")] {
            assert_page(&open(&mut host, id), 400, "does not know");
        }
        flood(&mut host, 3);
    }
    let tokens = client.connect(&mut host, "ada");

    host.clock.advance(30 * MINUTE);
    assert_page(&open(&mut host, &late.id), 400, "does not know");
    client.rotate(&mut host, &tokens);
    assert!(!Client::new(&mut host).id.contains('.'));
}

#[test]
fn a_browser_vouches_only_for_the_client_it_came_with_and_not_for_long() {
    let mut host = Host::with(|config| config.limits.unused_clients = 2);
    let (other, client) = (Client::new(&mut host), Client::new(&mut host));
    let mut browser = Browser::of("ada");
    browser.get(&mut host, &client.authorize(&[]));
    (0..2).for_each(|_| drop(Client::new(&mut host)));

    let mut altered = browser.clone();
    altered
        .cookies
        .values_mut()
        .for_each(|line| *line = line.replace("eyJ", "eyK"));
    assert_page(
        &altered.get(&mut host, &client.authorize(&[])),
        400,
        "does not know",
    );
    assert_page(
        &browser.get(&mut host, &other.authorize(&[])),
        400,
        "does not know",
    );
    assert_page(
        &browser.get(&mut host, &client.authorize(&[])),
        200,
        "Editor",
    );
    host.clock.advance(30 * MINUTE);
    assert_page(
        &browser.get(&mut host, &client.authorize(&[])),
        400,
        "does not know",
    );
}

#[test]
fn one_user_keeps_a_bounded_number_of_clients_and_never_drops_one_in_use() {
    let (mut host, mine, my_tokens) = connected(Host::with(|config| {
        (config.limits.unused_clients, config.limits.grants_per_user) = (3, 2);
    }));
    let shared = Client::new(&mut host);
    shared.code(&mut host, "ada", &[]);
    let bobs_tokens = shared.connect(&mut host, "bob");
    for _ in 0..120 {
        Client::new(&mut host).code(&mut host, "ada", &[]);
    }
    // Two grants and a hundred codes of Ada's, Bob's one, and the ring.
    let clients = kinds(&mut host)
        .iter()
        .filter(|kind| *kind == "client")
        .count();
    assert!(clients <= 2 + 100 + 1 + 3, "{clients}");
    mine.rotate(&mut host, &my_tokens);
    shared.rotate(&mut host, &bobs_tokens);
}

#[test]
fn a_client_lasts_as_long_as_its_grant_is_refreshed() {
    let (mut host, client, mut tokens) = connected(Host::new());
    for _ in 0..40 {
        host.clock.advance(25 * DAY);
        assert!(kinds(&mut host).contains(&"client".to_owned()));
        tokens = client.rotate(&mut host, &tokens);
    }
    host.clock.advance(400 * DAY);
    assert_eq!(kinds(&mut host), ["account", "cursor", "slot"]);
}

#[test]
fn registration_can_be_closed_to_all_but_the_hosts_clients() {
    let mut host = Host::with(|config| {
        config.registration = false;
        config
            .clients
            .push(oauth_server::Client::new("desk", "Help desk", [CALLBACK]));
    });
    assert_eq!(
        register(&mut host, &json!({"redirect_uris": [CALLBACK]})).status(),
        404
    );
    let metadata = host.send(request(
        "GET",
        "/.well-known/oauth-authorization-server",
        "",
    ));
    assert_eq!(metadata.json().get("registration_endpoint"), None);
    let desk = Client::named("desk");
    assert_page(
        &Browser::of("ada").get(&mut host, &desk.authorize(&[])),
        200,
        "Help desk",
    );
    let tokens = desk.connect(&mut host, "ada");
    assert_eq!(
        host.check(&tokens.access)
            .unwrap()
            .holder
            .client_id
            .unwrap(),
        "desk"
    );
}

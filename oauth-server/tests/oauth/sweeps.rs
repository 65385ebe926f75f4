//! Signing everyone out and repairing an account, over more records than one page holds.

use http::Request;
use oauth_server::store::{Commit, Scan, StoreError};
use oauth_server::testing::{Client, Host, ORIGIN, request, with_header};
use oauth_server::{Failure, Step, Tenant, revoke_everyone};

use crate::scenario::{BOTH_SCOPES, connected, kinds};

fn sign_out(host: &mut Host, store_prefix: &str) -> Result<usize, Failure> {
    host.finish(
        revoke_everyone(store_prefix, host.clock.now()),
        &Request::default(),
    )
}

fn damage_account(host: &mut Host) {
    let key = host
        .store
        .scan(&Scan::new("oauth/account/", 1))
        .remove(0)
        .key;
    let _ = host.store.commit(Commit::new().put(key, "damaged", None));
}

#[test]
fn both_sweeps_reach_every_page() {
    let (mut host, client, first) = connected(Host::new());
    let mut adas = vec![first];
    adas.extend((1..20).map(|_| client.connect(&mut host, "ada")));
    damage_account(&mut host);
    let others = Vec::from_iter((0..500).map(|n| client.connect(&mut host, &*format!("user{n}"))));

    assert_eq!(host.revoke_all("ada"), Ok(20));
    assert!(
        adas.iter()
            .all(|tokens| host.scopes(&tokens.access).is_empty())
    );
    assert!(
        others
            .iter()
            .all(|tokens| host.scopes(&tokens.access) == BOTH_SCOPES)
    );

    assert_eq!(sign_out(&mut host, ""), Ok(500));
    let left = kinds(&mut host);
    assert!(
        !left
            .iter()
            .any(|kind| ["grant", "chain", "code"].contains(&&**kind))
    );
}

#[test]
fn a_slow_repair_does_not_drop_a_grant_made_since_a_quicker_one() {
    let (mut host, client, _) = connected(Host::new());
    damage_account(&mut host);
    let inbox = with_header(
        request("GET", "/__clank/oauth/access", ""),
        "cookie",
        "user=ada",
    );
    let slow = host.pause(&inbox);
    assert!(matches!(slow, Step::Commit(_)));
    client.connect(&mut host, "ada");
    assert_eq!(host.finish(slow, &inbox).status(), 200);
    assert_eq!(host.revoke_all("ada"), Ok(2));
}

#[test]
fn no_request_under_way_survives_signing_everyone_out() {
    // The sweep has six steps here, and the request commits before any one of them or after all.
    for (steps, redeems) in (0..=6).flat_map(|steps| [(steps, true), (steps, false)]) {
        let (mut host, client, tokens) = connected(Host::new());
        let request = match redeems {
            true => client.redeem(&client.code(&mut host, "ada", &[]), &[]),
            false => client.refresh(&tokens, &[]),
        };
        let paused = host.pause(&request);
        let sweep = revoke_everyone("", host.clock.now());
        let sweep = (0..steps).fold(sweep, |sweep, _| host.answer(sweep, &request));
        assert_eq!(matches!(sweep, Step::Done(_)), steps == 6);
        host.finish(paused, &request);
        host.finish(sweep, &request).unwrap();
        assert_eq!(host.store.scan(&Scan::new("oauth/grant/", 1)), []);
    }
}

#[test]
fn a_store_that_fails_is_reported() {
    let Step::Commit(ask) = revoke_everyone("", Host::new().clock.now()) else {
        panic!("the sweep first voids the open pages")
    };
    let sweep = ask.answer(Err(StoreError::outcome_unknown("timed out")));
    assert!(matches!(
        Host::new().finish(sweep, &Request::default()),
        Err(Failure::Store(_))
    ));
}

#[test]
fn the_empty_prefix_reaches_every_tenant_and_another_only_its_own() {
    let (mut host, ..) = connected(Host::new());
    // One name is the beginning of another, and one key belongs to no tenant.
    for name in ["a", "a-b", "a0", "b"] {
        host.tenant = Tenant::new(ORIGIN, name, name).unwrap();
        Client::new(&mut host).connect(&mut host, "ada");
    }
    let _ = host.store.commit(Commit::new().put("tenant/a1", "", None));
    assert_eq!(sign_out(&mut host, "tenant/b/"), Ok(1));
    assert_eq!(sign_out(&mut host, ""), Ok(4));
}

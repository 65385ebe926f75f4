//! Signing everyone out and repairing an account, over more records than one page holds.

use oauth_server::store::{Commit, Scan, StoreError};
use oauth_server::testing::Host;
use oauth_server::{Failure, Step, Sweep};

use crate::scenario::{BOTH_SCOPES, connected, kinds};

fn answer(host: &mut Host, sweep: Sweep) -> Sweep {
    match sweep {
        Sweep::Scan(ask) => {
            let page = host.store.scan(ask.question());
            ask.answer(Ok(page))
        }
        Sweep::Commit(ask) => {
            let outcome = host.store.commit(ask.question().clone());
            ask.answer(Ok(outcome))
        }
        done @ Sweep::Done(_) => done,
    }
}

fn finish(host: &mut Host, mut sweep: Sweep) -> Result<usize, Failure> {
    loop {
        match answer(host, sweep) {
            Sweep::Done(result) => return result,
            next => sweep = next,
        }
    }
}

/// The repair that revoking Ada's grants asks for once her account is damaged.
fn repair(host: &mut Host) -> Sweep {
    let context = host.context();
    let step = host.server.revoke_all(context, "ada");
    let Step::Done(done) = host.answer(step, &http::Request::default()) else {
        panic!("the damaged account is the first record that is read")
    };
    assert!(matches!(done.value, Err(Failure::Unreadable(_))));
    done.repair.unwrap()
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

    let sweep = repair(&mut host);
    assert_eq!(finish(&mut host, sweep), Ok(20));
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

    let sweep = Sweep::revoke_everyone("", host.clock.now());
    assert_eq!(finish(&mut host, sweep), Ok(500));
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
    let (mut slow, quick) = (repair(&mut host), repair(&mut host));
    while !matches!(slow, Sweep::Commit(_)) {
        slow = answer(&mut host, slow);
    }
    finish(&mut host, quick).unwrap();
    client.connect(&mut host, "ada");
    finish(&mut host, slow).unwrap();
    assert_eq!(host.revoke_all("ada"), Ok(2));
}

#[test]
fn no_request_under_way_survives_signing_everyone_out() {
    // The sweep has five steps here, and the request commits before any one of them or after all.
    for (steps, redeems) in (0..=5).flat_map(|steps| [(steps, true), (steps, false)]) {
        let (mut host, client, tokens) = connected(Host::new());
        let request = match redeems {
            true => client.redeem(&client.code(&mut host, "ada", &[]), &[]),
            false => client.refresh(&tokens, &[]),
        };
        let paused = host.pause(&request);
        let sweep = Sweep::revoke_everyone("", host.clock.now());
        let sweep = (0..steps).fold(sweep, |sweep, _| answer(&mut host, sweep));
        assert_eq!(matches!(sweep, Sweep::Done(_)), steps == 5);
        host.finish(paused, &request);
        finish(&mut host, sweep).unwrap();
        assert_eq!(host.store.scan(&Scan::new("oauth/grant/", 1)), []);
    }
}

#[test]
fn a_store_that_fails_is_reported() {
    let Sweep::Commit(ask) = Sweep::revoke_everyone("", Host::new().clock.now()) else {
        panic!("the sweep first voids the open pages")
    };
    let sweep = ask.answer(Err(StoreError::outcome_unknown("timed out")));
    assert!(matches!(sweep, Sweep::Done(Err(Failure::Store(_)))));
}

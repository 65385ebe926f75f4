use oauth_server::BearerError;
use oauth_server::store::{Outcome, StoreError};
use oauth_server::testing::{Browser, Host, Reply};

use crate::scenario::{MINUTE, connected};

#[test]
fn a_token_gives_its_user_client_and_expiry() {
    let (mut host, client, tokens) = connected(Host::new());
    let access = host
        .check_header(&format!("bearer   {} ", tokens.access))
        .unwrap();
    assert_eq!(
        (
            &*access.holder.subject,
            access.holder.client_id.as_ref().unwrap(),
            &*access.client_name
        ),
        ("ada", &client.id, "Editor")
    );
    assert_eq!(access.expires_at, host.clock.now() + 60 * MINUTE);
    let next = client.rotate(&mut host, &tokens);
    assert_eq!(host.check(&next.access).unwrap().grant, access.grant);
    host.clock.advance(60 * MINUTE);
    assert_eq!(host.check(&tokens.access), Err(BearerError::Invalid));
}

#[test]
fn a_missing_token_is_told_from_a_bad_one() {
    let (host, _, tokens) = connected(Host::new());
    for header in ["", "Basic YTpi", &format!("Bearer{}", tokens.access)] {
        assert_eq!(host.check_header(header), Err(BearerError::Missing));
    }
    let mut guess = tokens.access.clone();
    guess.replace_range(40..46, "AAAAAA");
    for token in ["", "clank_at_%", &guess, &tokens.refresh] {
        assert_eq!(host.check(token), Err(BearerError::Invalid));
    }
}

#[test]
fn last_use_is_written_once_a_minute_and_undoes_nothing() {
    let (mut host, _, tokens) = connected(Host::new());
    let last_use = |host: &Host| host.check(&tokens.access).unwrap().last_use;
    assert_eq!(
        host.store.commit(last_use(&host).unwrap()),
        Outcome::Committed
    );
    let listing = Browser::of("ada")
        .get(&mut host, "/__clank/oauth/grants")
        .json();
    assert_eq!(
        listing["grants"][0]["lastUsedAt"],
        host.clock.now().as_millis()
    );
    host.clock.advance(MINUTE / 2);
    assert_eq!(last_use(&host), None);

    host.clock.advance(MINUTE / 2);
    let late = last_use(&host).unwrap();
    host.revoke_all("ada").unwrap();
    assert_eq!(host.store.commit(late), Outcome::Conflict);
}

#[test]
fn a_bad_token_gets_a_challenge_and_a_fault_gets_none() {
    let host = Host::new();
    let down = StoreError::unavailable("db.internal is down");
    for (error, status, start) in [
        (BearerError::Missing, 401, "Bearer resource_metadata"),
        (BearerError::Invalid, 401, "Bearer error"),
        (down.into(), 503, ""),
    ] {
        let reply = host.server.refuse_bearer(&host.tenant, &error);
        let challenge = reply.header("www-authenticate").split('=').next();
        assert_eq!((reply.status().as_u16(), challenge), (status, Some(start)));
        assert_eq!(reply.header("access-control-allow-origin"), "*");
        assert!(!reply.text().contains("db.internal"));
    }
}

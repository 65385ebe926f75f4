//! The token endpoint (OAuth 2.1 §3.2, §4.1.3, §4.3).

use std::time::Duration;

use serde::Serialize;
use token_rotation::{Chain, Digest, Family, Issue, KeyRing, Outcome, Pair};

use crate::client::{ClientCredentials, retention};
use crate::engine::{Decision, Run, Stop};
use crate::grant::{Account, Code, Grant, Terms};
use crate::message::{Form, Refusal, Request, Response, reply};
use crate::settings::join;
use crate::{EventKind, GrantId, Revocation};

/// A crowd of lagging replicas notes its recovery once.
const RECOVERY_PRECISION: Duration = Duration::from_mins(1);

pub(super) fn issue(run: &mut Run<'_>, request: &Request) -> Decision<Response> {
    let form = Form::body(request)?;
    let client = ClientCredentials::read(request, &form)?;
    run.server.resource.check_indicators(run.tenant, &form)?;
    match form.require("grant_type")? {
        "authorization_code" => redeem(run, &form, &client),
        "refresh_token" => refresh(run, &form, &client),
        _ => {
            let description = "`grant_type` must be authorization_code or refresh_token.";
            Err(Refusal::new("unsupported_grant_type", description).into())
        }
    }
}

fn redeem(run: &mut Run<'_>, form: &Form, client: &ClientCredentials) -> Decision<Response> {
    let unknown = || Refusal::invalid_grant("The code is unknown or has expired.");
    let id = run.server.prefixes.code_id(form.require("code")?);
    run.preload(
        id.map(|id| run.key::<Code>(id))
            .into_iter()
            .chain(client.key(run)),
    )?;
    let client_id = client.authenticate(run, None)?;
    let id = id.ok_or_else(unknown)?;
    let mut code: Code = run.get(id)?.ok_or_else(unknown)?;
    if run.now >= code.expires_at || !is_for_this_tenant(run, &code.terms) {
        return Err(unknown().into());
    }
    check_binding(&code, &client_id, form)?;

    if let Some(grant_id) = code.redeemed {
        if let Some(grant) = Grant::live(run, grant_id)? {
            grant.revoke(run, grant_id, Revocation::CodeReused)?;
        }
        let description = "The code was already redeemed, so its tokens are now revoked.";
        return Err(Stop::CommitAndRefuse(Refusal::invalid_grant(description)));
    }
    check_admitted(run, &code.terms)?;

    let keys = run.keys();
    let (family, pair) = Family::start(&rotation(run, &keys), client_id, code.scopes.clone());
    let grant_id = pair.refresh.family();
    let mut account = Account::open(run, &code.terms.subject)?;
    account.add_grant(run, grant_id)?;
    account.save(run, &code.terms.subject)?;
    retention::keep(run, &code.terms.client_id, family.chain.expires_at())?;
    Grant::create(run, grant_id, code.terms.clone(), family)?;
    code.redeemed = Some(grant_id);
    run.put(id, &code)?;
    Ok(tokens(run, &pair))
}

/// Whoever fails these checks has only seen the code, and can neither spend nor revoke it.
fn check_binding(code: &Code, client_id: &str, form: &Form) -> Result<(), Refusal> {
    if code.terms.client_id != client_id {
        return Err(Refusal::invalid_grant(
            "The code was issued to another client.",
        ));
    }
    if form
        .get("redirect_uri")?
        .is_some_and(|uri| uri != code.redirect_uri)
    {
        return Err(Refusal::invalid_grant(
            "`redirect_uri` is not the one that was authorized.",
        ));
    }
    let verifier = form.require("code_verifier")?;
    if Digest::of(verifier) != code.challenge {
        return Err(Refusal::invalid_grant(
            "`code_verifier` does not match the challenge.",
        ));
    }
    // A short verifier can be guessed from its challenge (RFC 7636 §4.1).
    if !(43..=128).contains(&verifier.len()) {
        return Err(Refusal::invalid_request(
            "`code_verifier` must have 43 to 128 characters.",
        ));
    }
    Ok(())
}

fn refresh(run: &mut Run<'_>, form: &Form, client: &ClientCredentials) -> Decision<Response> {
    let unknown = || Refusal::invalid_grant("The refresh token is unknown, expired or revoked.");
    let token = run
        .server
        .prefixes
        .refresh_token(form.require("refresh_token")?);
    let found = load_family(run, token.as_ref().map(|token| token.family()), client)?;
    let (Some(token), Some((mut grant, family))) = (token, found) else {
        if client.names_a_client() {
            client.authenticate(run, None)?;
        }
        return Err(unknown().into());
    };
    let client_id = client.authenticate(run, Some(&grant.terms.client_id))?;
    let (id, keys) = (token.family(), run.keys());
    let cap = run.server.resource.scopes.requested(form.get("scope")?);

    let (pair, kind, next) =
        match family.refresh(&rotation(run, &keys), &token, &client_id, cap.as_ref()) {
            Outcome::Issued { pair, kind, family } => (pair, kind, family),
            Outcome::Refused(refusal) => return Err(explain(refusal).into()),
            // It was good when it came and was overtaken while it waited, which is no theft.
            Outcome::Reused if run.token_was_good => return Err(unknown().into()),
            Outcome::Reused => {
                grant.revoke(run, id, Revocation::TokenReused)?;
                let description =
                    "The refresh token was already used, so its grant is now revoked.";
                return Err(Stop::CommitAndRefuse(Refusal::invalid_grant(description)));
            }
        };
    run.token_was_good = true;
    check_admitted(run, &grant.terms)?;

    let mut changed = next.is_some();
    if let Issue::Recovered { behind } = kind {
        run.events
            .push(grant.terms.event(id, EventKind::Recovered { behind }));
        changed |= grant
            .recovered_at
            .is_none_or(|at| run.now.since(at) >= RECOVERY_PRECISION);
        grant.recovered_at = Some(run.now);
    }
    if let Some(Family { access, chain }) = next {
        (grant.access, grant.expires_at) = (access, chain.expires_at());
        retention::keep(run, &client_id, grant.expires_at)?;
        run.put(id, &chain)?;
    }
    if changed {
        run.put(id, &grant)?;
    }
    Ok(tokens(run, &pair))
}

/// A live grant of this tenant, loaded in one batch with its links and the caller's registration.
pub(super) fn load_family(
    run: &mut Run<'_>,
    id: Option<GrantId>,
    client: &ClientCredentials,
) -> Decision<Option<(Grant, Family)>> {
    let Some(id) = id else { return Ok(None) };
    run.preload(
        [run.key::<Grant>(id), run.key::<Chain>(id)]
            .into_iter()
            .chain(client.key(run)),
    )?;
    let grant = Grant::live(run, id)?.filter(|grant| is_for_this_tenant(run, &grant.terms));
    Ok(grant.zip(run.get(id)?).map(|(grant, chain)| {
        let access = grant.access.clone();
        (grant, Family { access, chain })
    }))
}

fn is_for_this_tenant(run: &Run<'_>, terms: &Terms) -> bool {
    run.server.resource.is_at(run.tenant, &terms.resource)
}

fn check_admitted(run: &Run<'_>, terms: &Terms) -> Decision<()> {
    if run.is_admitted(terms.holder())? {
        return Ok(());
    }
    Err(Refusal::invalid_grant("The user may no longer use this app.").into())
}

fn rotation<'a>(run: &Run<'a>, keys: &'a KeyRing) -> token_rotation::Context<'a> {
    token_rotation::Context {
        policy: &run.server.policy,
        keys,
        now: run.now,
        entropy: run.context.entropy.clone(),
    }
}

fn explain(refusal: token_rotation::Refusal) -> Refusal {
    Refusal::new(refusal.code(), format!("Refused: {refusal}."))
}

fn tokens(run: &Run<'_>, pair: &Pair) -> Response {
    #[derive(Serialize)]
    struct Tokens {
        access_token: String,
        token_type: &'static str,
        expires_in: u64,
        refresh_token: String,
        scope: String,
    }
    let prefixes = &run.server.prefixes;
    reply::json(&Tokens {
        access_token: prefixes.access.clone() + &pair.access.expose(),
        token_type: "Bearer",
        expires_in: pair.expires_in(run.now),
        refresh_token: prefixes.refresh.clone() + &pair.refresh.expose(),
        scope: join(&pair.scopes),
    })
}

//! Raw requests to every endpoint, and to the bearer check.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::{Request, Response};
use oauth_server::store::Write;
use oauth_server::testing::{Browser, CALLBACK, Host, PASSWORD, Reply, Tokens, VERIFIER};
use oauth_server::{BearerError, EventKind};
use percent_encoding::percent_decode;
use token_rotation::Digest;

use super::message;
use super::page::inspect;
use super::scene::{SCENE, WEBSITE};

/// The input is up to eight requests, parted by lines of `---`: `METHOD TARGET`, headers, an empty
/// line and the body; or `WAIT`, for a quarter of an hour.
///
/// `$client`, `$code`, `$refresh`, `$proof` and the other names in `Visit::new` stand for real
/// values, most of them for the latest that a reply gave. The header `browser: ada` brings Ada's
/// cookies, and `browser: new` those of a browser that has not signed in.
pub fn oauth_endpoints(input: &[u8]) {
    play(input);
}

fn play(input: &[u8]) -> Host {
    let mut visit = Visit::new();
    // Latin-1, so that any byte comes out as it went in.
    let text: String = input.iter().map(|b| char::from(*b)).collect();
    for part in text.split("\n---\n").take(8) {
        if part == "WAIT" {
            visit.host.clock.advance(Duration::from_mins(15));
        } else if let Some(request) = message::request(&visit.expand(part)) {
            visit.send(request);
        }
    }
    visit.host
}

struct Visit {
    host: Host,
    browsers: [Browser; 2],
    values: BTreeMap<&'static str, String>,
    redirect_uris: Vec<String>,
    /// For each grant, its user, its client, and the texts of which a request needs one.
    grants: BTreeMap<String, (String, String, Vec<String>)>,
    /// What has been handed out.
    access_tokens: Vec<String>,
    codes: Vec<String>,
    proofs: Vec<String>,
    csrf_tokens: Vec<String>,
}

impl Visit {
    fn new() -> Self {
        let scene = &*SCENE;
        let basic = STANDARD.encode(format!("{}:{}", scene.desk.id, scene.desk.secret));
        let values = [
            ("$client", &*scene.editor.id),
            ("$code", &scene.code),
            ("$verifier", VERIFIER),
            ("$challenge", &Digest::of(VERIFIER).to_string()),
            ("$older", &scene.adas[0].refresh),
            ("$spent", &scene.adas[1].refresh),
            ("$proof", &scene.proof),
            ("$csrf", &scene.csrf),
            ("$password", PASSWORD),
            ("$desk", &scene.desk.id),
            ("$secret", &scene.desk.secret),
            ("$basic", &basic),
            ("$bobs", &scene.bobs.refresh),
            ("$token", &scene.bobs.access),
        ];
        let mut visit = Self {
            host: scene.host(),
            browsers: [scene.browser.clone(), Browser::default()],
            values: values.map(|(name, value)| (name, value.to_owned())).into(),
            redirect_uris: vec![CALLBACK.to_owned(), WEBSITE.to_owned()],
            grants: BTreeMap::new(),
            access_tokens: Vec::new(),
            codes: vec![scene.code.clone()],
            proofs: vec![scene.proof.clone()],
            csrf_tokens: vec![scene.csrf.clone()],
        };
        // `$access`, `$refresh` and `$grant` end as Ada's newest.
        for tokens in [&scene.bobs].into_iter().chain(&scene.adas) {
            visit.receive(tokens.clone(), None);
        }
        visit
    }

    fn expand(&self, text: &str) -> Vec<u8> {
        let replace = |text: String, (name, value): (&&str, &String)| text.replace(name, value);
        let text = self.values.iter().fold(text.to_owned(), replace);
        text.chars().map(|c| c as u8).collect()
    }

    fn send(&mut self, request: Request<Bytes>) {
        let browser = request
            .headers()
            .get("browser")
            .map(|name| usize::from(name != "ada"));
        let sent = browser.map_or(request.clone(), |at| {
            self.browsers[at].dress(request.clone())
        });
        let said = all_that_it_says(&sent);
        match self
            .host
            .server
            .bearer(&self.host.tenant, sent.headers())
            .map(|bearer| {
                let record = self.host.store.load(&[bearer.key().to_owned()]).remove(0);
                bearer.check(record.as_ref(), self.host.clock.now())
            }) {
            Ok(Ok(_)) => assert!(has_any(&said, &self.access_tokens), "access for {sent:?}"),
            Ok(Err(error)) | Err(error) => assert!(!matches!(error, BearerError::Unavailable(_))),
        }

        let (commits, events) = (self.host.commits.len(), self.host.events.len());
        let reply = match browser {
            Some(at) => self.browsers[at].send(&mut self.host, request),
            None => self.host.send(request),
        };
        assert!(reply.status() != 503, "{:?}", self.host.failures);
        inspect(&reply, &self.redirect_uris);
        if reply.text().starts_with(r#"{"active":true"#) {
            let is_own = reply.member("client_id") == SCENE.desk.id && self.is_desk(&said);
            assert!(is_own && has_any(&said, &self.access_tokens), "{sent:?}");
        }
        let writes = self.host.commits[commits..]
            .iter()
            .flat_map(|commit| &commit.writes);
        for write in writes {
            assert!(
                sent.method() != "GET" && self.may(&said, write),
                "{sent:?} made {write:?}"
            );
        }
        let granted = self.host.events[events..]
            .iter()
            .any(|event| event.kind == EventKind::Granted);
        let code = self
            .codes
            .iter()
            .find(|code| granted && said.contains(*code))
            .cloned();
        self.learn(&reply, code);
    }

    /// Whether a request has the secret of the confidential client.
    fn is_desk(&self, said: &str) -> bool {
        said.contains(&SCENE.desk.secret)
            || said.contains(self.values["$basic"].trim_end_matches('='))
    }

    /// Whether a request has the credentials for a write.
    fn may(&self, said: &str, write: &Write) -> bool {
        let (kind, id) = write.key()["oauth/".len()..].split_once('/').unwrap();
        let redeems = has_any(said, &self.codes);
        match (kind, self.grants.get(id)) {
            ("grant" | "chain", Some((user, client, credentials))) => {
                let is_user =
                    said.contains(&format!("user={user}")) && has_any(said, &self.csrf_tokens);
                let is_client = *client != SCENE.desk.id || self.is_desk(said);
                is_user || is_client && has_any(said, credentials)
            }
            ("grant" | "chain", None) => redeems,
            ("code", _) => redeems || has_any(said, &self.proofs),
            ("proof", _) => has_any(said, &self.proofs),
            _ => true,
        }
    }

    fn learn(&mut self, reply: &Response<Bytes>, redeemed: Option<String>) {
        let mut keep = |name, value: String, list: &mut Vec<String>| {
            list.push(value.clone());
            self.values.insert(name, value);
        };
        if let Some(code) = reply
            .parameter("code")
            .filter(|code| code.starts_with("clank_code_"))
        {
            keep("$code", code, &mut self.codes);
        }
        if reply.text().contains("name=\"proof\"") && reply.text().starts_with('<') {
            keep("$proof", reply.field("proof"), &mut self.proofs);
        }
        if reply.text().contains("name=\"csrf\"") && reply.text().starts_with('<') {
            keep("$csrf", reply.field("csrf"), &mut self.csrf_tokens);
        }
        if !reply.header("x-clank-csrf").is_empty() {
            keep("$csrf", reply.member("csrfToken"), &mut self.csrf_tokens);
        }
        if reply.status() == 201 {
            self.values.insert("$client", reply.member("client_id"));
            let uris: Vec<String> =
                serde_json::from_value(reply.json()["redirect_uris"].take()).unwrap();
            self.redirect_uris.extend(uris);
        }
        if reply.text().starts_with("{\"access_token\"") {
            self.receive(Tokens::of(reply), redeemed);
        }
    }

    fn receive(&mut self, tokens: Tokens, code: Option<String>) {
        let access = self.host.check(&tokens.access).unwrap();
        let (id, holder) = (access.grant.to_string(), access.holder);
        let grant = (holder.subject, holder.client_id.unwrap(), Vec::new());
        let (.., credentials) = self.grants.entry(id.clone()).or_insert(grant);
        // The prefix and the handle, which every refresh token of the grant begins with.
        credentials.extend([tokens.refresh[..51].to_owned(), tokens.access.clone()]);
        credentials.extend(code);
        self.access_tokens.push(tokens.access.clone());
        self.values.extend([
            ("$grant", id),
            ("$access", tokens.access),
            ("$refresh", tokens.refresh),
        ]);
    }
}

/// The target, the headers and the body, as they are and decoded.
fn all_that_it_says(request: &Request<Bytes>) -> String {
    let mut bytes = [request.uri().to_string().as_bytes(), request.body()].concat();
    bytes.extend(
        request
            .headers()
            .values()
            .flat_map(|value| value.as_bytes()),
    );
    bytes.extend(Vec::from_iter(percent_decode(&bytes)));
    String::from_utf8_lossy(&bytes).into_owned()
}

fn has_any(said: &str, texts: &[String]) -> bool {
    texts.iter().any(|text| said.contains(text))
}

#[cfg(test)]
mod tests {
    use oauth_server::{EventKind, Revocation};

    #[test]
    fn the_seeds_change_grants_in_every_way_that_a_request_can() {
        let hosts = crate::oauth::seeds("oauth_endpoints").map(|seed| super::play(&seed));
        let kinds: Vec<_> = hosts
            .flat_map(|host| host.events)
            .map(|event| event.kind)
            .collect();
        let revocations = [
            Revocation::User,
            Revocation::Client,
            Revocation::TokenReused,
            Revocation::CodeReused,
        ];
        for kind in revocations
            .map(EventKind::Revoked)
            .into_iter()
            .chain([EventKind::Granted, EventKind::Narrowed])
        {
            assert!(kinds.contains(&kind), "{kind:?}");
        }
    }
}

//! Playing a script, and what must hold of every response.
//!
//! | Line | Does |
//! |---|---|
//! | `WHO call TOOL ARGUMENTS` | calls a tool under 2026-07-28 |
//! | `WHO new METHOD PARAMS` | any other request of that revision |
//! | `WHO old MESSAGE` | posts this text in the user's legacy session |
//! | `WHO METHOD PATH BODY` | any HTTP request |
//! | `header NAME VALUE` | sets a header of the next request |
//! | `wait SECONDS`, `close`, `revoke USER` | moves the clock; drops every connection; ends all grants |
//! | `relay MESSAGE` | arrives from another replica |
//! | `share USER KEY` | makes `$link` to download an object, as the app's own code would |
//! | `activity QUERY` | opens the operator's page |
//! | `plant PART VALUE` | overwrites the first bucket or activity record with `PART` in its key |
//! | `sign CLAIMS` | makes `$link` with the host key |
//!
//! `$link`, `$task`, `$state`, `$cursor`, `$asked`, `$event`, `$signal` and `$sid` stand for the
//! latest of each that anyone was given, and `$session` for Ada's.

use std::{collections::BTreeSet, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request};
use mcp_backend::{
    Runtime,
    store::{Commit, Scan},
    testing::{Client, Clock, Reply},
};
use serde_json::{Value, json};

use super::{
    app::{App, ORIGIN, Secrets},
    credential::{Credential, ISSUED, USERS},
    world::World,
};
use crate::hash;

const LINES: usize = 40;
const LINKS: &str = "/__clank/buckets/";

struct Player {
    app: App,
    headers: HeaderMap,
    revoked: BTreeSet<String>,
    /// The users on whose behalf something may have been written.
    writers: BTreeSet<&'static str>,
}

/// Gives the outcomes that the script reached.
pub(super) fn play(input: &[u8]) -> BTreeSet<String> {
    let world = World::new(0);
    let session = ISSUED.sessions["ada"].clone();
    world.state().variables.insert("$session", session);
    let mut player = Player {
        app: App::new(&world, ISSUED.records.clone(), hash(input)),
        headers: HeaderMap::new(),
        revoked: BTreeSet::new(),
        writers: BTreeSet::new(),
    };
    let furnished = USERS.map(|user| (user, player.app.furnish(user)));
    for line in String::from_utf8_lossy(input).lines().take(LINES) {
        let variables = world.state().variables.clone();
        let line = variables
            .iter()
            .fold(line.to_owned(), |line, (name, value)| {
                line.replacen(name, value, 2)
            });
        player.line(&line);
        world.settle();
    }

    let (app, tampered) = (&player.app, world.state().tampered);
    for (user, object) in furnished.into_iter().filter(|_| !tampered) {
        let objects = app.audit(user);
        assert!(
            player.writers.contains(user) || objects == [object],
            "{user} has {objects:?}"
        );
    }
    let erased = world.finish(app.buckets.erase(app.backend.services(), "ada"));
    assert!(tampered || (erased.is_ok() && app.audit("ada").is_empty()));
    let state = world.end();
    assert_eq!(state.violations, [""; 0]);
    state.reached
}

fn word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

impl Player {
    /// A line that makes no sense does nothing.
    fn line(&mut self, line: &str) -> Option<()> {
        let (world, backend) = (self.app.world.clone(), self.app.backend.clone());
        match word(line) {
            ("header", rest) => {
                let (name, value) = word(rest);
                let name = HeaderName::try_from(name).ok()?;
                self.headers.append(name, value.parse().ok()?);
            }
            ("wait", seconds) => {
                let seconds = seconds.parse::<u32>().ok()?;
                world.clock.advance(Duration::from_secs(seconds.into()));
            }
            ("close", _) => {
                let connections = std::mem::take(&mut world.state().connections);
                drop(connections);
            }
            ("revoke", user) => {
                world.finish(backend.account(user).revoke_all()).unwrap();
                self.revoked.insert(user.to_owned());
            }
            ("relay", message) => world.state().relayed.push_back(message.into()),
            ("share", rest) => self.share(word(rest))?,
            ("activity", query) => self.activity(query)?,
            ("plant", rest) => self.plant(word(rest))?,
            ("sign", claims) => {
                let token = backend.services().sign("bucket link 1", claims.as_bytes());
                let mut state = world.state();
                state.variables.insert("$link", [LINKS, &token].concat());
                state.tampered = true;
            }
            (who, rest) => self.request(Credential::named(who)?, word(rest))?,
        }
        Some(())
    }

    fn share(&self, (user, key): (&str, &str)) -> Option<()> {
        let user = USERS.into_iter().find(|known| *known == user)?;
        let (space, world) = (self.app.space(user), &self.app.world);
        let link = space.download_link(&world.finish(space.head(key)).ok()??);
        let (path, mut state) = (&link.url[ORIGIN.len()..], world.state());
        state.links.insert(path.to_owned(), user);
        state.variables.insert("$link", path.to_owned());
        Some(())
    }

    fn activity(&self, query: &str) -> Option<()> {
        let request = Request::get(format!("http://127.0.0.1/?{query}")).body(());
        let (head, world) = (request.ok()?.into_parts().0, &self.app.world);
        let page = world.finish(self.app.backend.activity_page(&head));
        let (text, mut state) = (String::from_utf8_lossy(page.body()), world.state());
        state
            .reached
            .insert(format!("activity {}", page.status().as_u16()));
        assert!(state.tampered || !page.status().is_server_error());
        assert!(!page.status().is_success() || !text.contains("<script"));
        let secrets = self.app.backend.state();
        assert!(state.tampered || USERS.iter().all(|user| !text.contains(&secrets.of(user))));
        Some(())
    }

    fn plant(&self, (part, value): (&str, &str)) -> Option<()> {
        let (world, services) = (&self.app.world, self.app.backend.services());
        let stored = ["activity/", "bucket"].into_iter().flat_map(|prefix| {
            let scan = Scan::new(prefix, 100);
            world.finish(services.store().scan(&scan)).unwrap()
        });
        let mut keys = stored
            .map(|entry| entry.key)
            .chain(["bucket-loose/0/0".into()]);
        let commit = Commit::new().put(keys.find(|key| key.contains(part))?, value, None);
        world.state().tampered = true;
        world.finish(services.store().commit(commit)).ok().map(drop)
    }

    fn request(&mut self, mut sender: Credential, (verb, rest): (&str, &str)) -> Option<()> {
        let (world, backend) = (self.app.world.clone(), self.app.backend.clone());
        let mut request = compose(Client::new(&backend), sender, verb, rest)?;
        request
            .headers_mut()
            .extend(std::mem::take(&mut self.headers));
        sender.is_live &= !self.revoked.contains(sender.user);
        sender.is_live &= world.clock.now() < Clock::START + Duration::from_hours(1);
        request.extensions_mut().insert(sender);

        // A link grants the access of the user who was given it, no matter who sends it.
        let is_link = request.uri().path().starts_with(LINKS);
        let owner = world.state().links.get(request.uri().path()).copied();
        let (reader, may_write) = match is_link {
            true => (owner, request.method() == "PUT"),
            false => (sender.is_live.then_some(sender.user), sender.may_write),
        };
        self.writers.extend(reader.filter(|_| may_write));
        let reading = Reading {
            world: world.clone(),
            secrets: *backend.state(),
            reader,
            is_link,
        };
        let connection = async move {
            let method = request.method().clone();
            reading
                .read(method, Reply(backend.handle(request).await))
                .await;
        };
        world.state().connections.push(Box::pin(connection));
        Some(())
    }
}

fn compose(
    mut client: Client<Secrets, String>,
    sender: Credential,
    verb: &str,
    rest: &str,
) -> Option<Request<String>> {
    if let Some(token) = ISSUED.tokens.get(sender.name) {
        client = client.with_token(token);
    } else if sender.name == "browser" {
        client = client.with_header("cookie", "user=ada");
    }
    let (first, text) = word(rest);
    let (method, mut params) = match verb {
        "call" => {
            let arguments: Value = serde_json::from_str(text).unwrap_or_default();
            (
                "tools/call",
                json!({ "name": first, "arguments": arguments }),
            )
        }
        "new" => (first, Value::Object(serde_json::from_str(text).ok()?)),
        _ => {
            if let Some(session) = ISSUED.sessions.get(sender.user) {
                client = client.with_header("mcp-session-id", session);
            }
            let head = client.head(Method::POST);
            return match verb {
                "old" => head.body(rest.to_owned()).ok(),
                _ => head
                    .method(verb)
                    .uri(format!("{ORIGIN}{first}"))
                    .body(text.to_owned())
                    .ok(),
            };
        }
    };
    // The client panics at a method that no header can hold.
    HeaderValue::try_from(method).ok()?;
    client.capabilities["extensions"] = json!({ "io.modelcontextprotocol/tasks": {} });
    params["_meta"] = json!({ "progressToken": 1 });
    Some(client.prepare(method, params))
}

/// One response, whose recipient may see only the data of `reader`.
struct Reading {
    world: World,
    secrets: Secrets,
    reader: Option<&'static str>,
    is_link: bool,
}

impl Reading {
    async fn read(self, method: Method, mut reply: Reply) {
        let (status, headers) = (reply.0.status(), reply.0.headers());
        let outcome = format!("{method} {}", status.as_u16());
        assert!(
            self.world.state().tampered || !status.is_server_error(),
            "{outcome}"
        );
        self.world.state().reached.insert(outcome);
        if self.is_link && status.is_success() {
            assert_eq!(headers["x-content-type-options"], "nosniff");
            assert_eq!(headers["content-security-policy"], "sandbox");
        }
        headers
            .values()
            .map(HeaderValue::as_bytes)
            .for_each(|value| self.see(value));
        while let Some(frame) = reply.frame().await {
            self.see(&frame);
        }
    }

    fn see(&self, bytes: &[u8]) {
        let (text, mut state) = (String::from_utf8_lossy(bytes), self.world.state());
        for user in USERS {
            let secret = self.secrets.of(user);
            if text.contains(&secret) || text.contains(&BASE64_STANDARD.encode(secret)) {
                assert!(
                    state.tampered || self.reader == Some(user),
                    "{user}'s data in {text}"
                );
                let way = if self.is_link { "link" } else { "call" };
                state.reached.insert(format!("own data by {way}"));
            }
        }
        for (variable, before) in [
            ("$link", "\"url\":\"https://app.example"),
            ("$task", "\"taskId\":\""),
            ("$state", "\"requestState\":\""),
            ("$cursor", "\"cursor\":\""),
            ("$asked", "\"id\":\""),
            ("$event", "id: "),
        ] {
            let Some((_, rest)) = text.split_once(before) else {
                continue;
            };
            let value = rest.split(['"', '\n']).next().unwrap_or(rest);
            if let Some(reader) = self.reader.filter(|_| variable == "$link") {
                state.links.entry(value.to_owned()).or_insert(reader);
            }
            state.variables.insert(variable, value.to_owned());
        }
    }
}

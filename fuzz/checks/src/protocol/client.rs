//! Arbitrary responses from a server and its issuer, as the client receives them.

use std::collections::VecDeque;

use bytes::Bytes;
use mcp_protocol::{
    Timestamp, ToolResult,
    client::{
        Action, Config, Error, Event, Exchange, Reply, Request, Session, Skill,
        auth::{Answer, Authorization, Credentials, Need, Step},
        route,
    },
};
use serde_json::{Value, json};

/// The input is a byte that picks the request and the grant type, and then responses with a line
/// of `~` between them. A response is a status, its headers, an empty line and a body.
pub fn mcp_client(input: &[u8]) {
    let Some((choice, script)) = input.split_first() else {
        return;
    };
    route(script);
    let script = String::from_utf8_lossy(script);
    let [whole, in_pieces] = [usize::MAX, 3].map(|piece| {
        let mut config = Config::new("fuzz", "1");
        config.capabilities = json!({ "elicitation": {}, "roots": {} });
        let client = || Credentials::new("https://id.example", "c").secret("s");
        config.authorization = Some(match choice / 3 % 4 {
            0 => Authorization::browser().dpop(),
            1 => Authorization::client_credentials(client()),
            2 => Authorization::workload(client()),
            _ => Authorization::enterprise(client(), client(), "https://id.example/exchange"),
        });
        let mut session = Session::http(config, "https://app.example/mcp", [1; 32]).unwrap();
        let request = match choice % 3 {
            0 => Request::call_tool("save", &json!({ "a": 1 })).unwrap(),
            1 => Request::list_tools(),
            _ => Request::read_resource(SKILL),
        };
        let mut world = World {
            responses: script.split("\n~\n").take(32).collect(),
            piece,
            named_hosts: &["app.example", "id.example"][..if choice / 3 % 4 == 0 { 1 } else { 2 }],
            now: Timestamp::from_millis(0),
            may_have_run: false,
        };
        let outcome = world.run(Exchange::new(request), &mut session);
        outcome.iter().for_each(read_in_every_way);
        outcome
            .map(|it| it.json().to_owned())
            .map_err(|it| it.to_string())
    });
    assert_eq!(whole, in_pieces, "how the bytes are cut up changes nothing");
}

const SKILL: &str = "skill://a/SKILL.md";

fn read_in_every_way(reply: &Reply) {
    assert!(reply.parse::<Value>().unwrap().is_object());
    drop((reply.value::<Value>(), reply.parse::<ToolResult>()));
    for tool in reply.clone().into_items::<Value>() {
        assert!(tool.parse().unwrap().is_object());
    }
    let entry = json!({ "uri": SKILL, "frontmatter": { "name": "a", "description": "b" }, "resources": "dynamic" });
    drop(
        serde_json::from_value::<Skill>(entry)
            .unwrap()
            .verify(SKILL, reply),
    );
}

struct World<'a> {
    responses: VecDeque<&'a str>,
    piece: usize,
    /// The hosts that the program has configured, which need not be public.
    named_hosts: &'a [&'a str],
    now: Timestamp,
    /// Whether the last call got a response that neither refused it nor asked for input.
    may_have_run: bool,
}

impl World<'_> {
    fn respond(&mut self) -> Option<http::Response<Bytes>> {
        let (head, body) = self.responses.pop_front()?.split_once("\n\n")?;
        let mut lines = head.lines();
        let response = http::Response::builder().status(lines.next()?);
        let headers = lines.filter_map(|line| line.split_once(": "));
        let response = headers.fold(response, |response, (name, it)| response.header(name, it));
        response.body(body.to_owned().into()).ok()
    }

    fn run(&mut self, mut exchange: Exchange, session: &mut Session) -> Result<Reply, Error> {
        let mut unread = VecDeque::new();
        loop {
            match exchange.poll(session, self.now) {
                Action::Connect => drop(self.run(session.connect().unwrap(), session)?),
                Action::Authorize(need) => self.authorize(need, session)?,
                Action::Send(_, request) => unread = self.send(&request),
                Action::Read(_) => exchange.handle(unread.pop_front().unwrap_or(Event::Ended)),
                Action::Ask(_) => {
                    exchange.handle(Event::Answered(Some(json!({ "action": "accept" }))))
                }
                Action::Sleep(span) => self.now = self.now + span,
                // The server takes the message, unless the script's next response is a challenge.
                Action::Tell(_)
                    if (self.responses.front()).is_some_and(|it| it.starts_with("401")) =>
                {
                    let head = self.respond().map(|response| response.into_parts().0);
                    head.into_iter()
                        .for_each(|head| exchange.handle(Event::Head(head)));
                }
                Action::Tell(_) | Action::Notify(_) | Action::Follow => {}
                Action::Done(outcome) => return outcome,
            }
        }
    }

    fn send(&mut self, request: &http::Request<Bytes>) -> VecDeque<Event> {
        assert_eq!(request.uri(), "https://app.example/mcp");
        let response = self.respond();
        if request.method() == "POST"
            && serde_json::from_slice::<Value>(request.body()).unwrap()["method"] == "tools/call"
        {
            assert!(!self.may_have_run, "a call was repeated");
            self.may_have_run = response.as_ref().is_none_or(|response| {
                !response.status().is_client_error()
                    && !String::from_utf8_lossy(response.body()).contains("resultType")
            });
        }
        let Some((head, body)) = response.map(http::Response::into_parts) else {
            return [Event::Broken("reset".into())].into();
        };
        let pieces = body
            .chunks(self.piece)
            .map(|it| Event::Data(body.slice_ref(it)));
        [Event::Head(head)].into_iter().chain(pieces).collect()
    }

    fn authorize(&mut self, need: Need, session: &mut Session) -> Result<(), Error> {
        let (mut flow, mut answer) = (session.authorize(need, None, [2; 32])?, Answer::Start);
        loop {
            answer = match flow.advance(answer, self.now) {
                Step::Fetch(fetch) => {
                    let uri = fetch.request.uri();
                    assert_eq!(uri.scheme_str(), Some("https"));
                    let is_named = |host: &&str| uri.authority().unwrap() == *host;
                    assert!(fetch.public_only || self.named_hosts.iter().any(is_named));
                    (self.respond()).map_or(Answer::Failed("reset".into()), Answer::Response)
                }
                Step::Listen(_) => Answer::RedirectUri("http://127.0.0.1/callback".into()),
                Step::Browse(browse) => {
                    assert!(browse.url().starts_with("https://"));
                    Answer::Redirected(format!(
                        "code=c&{}",
                        browse.url().split_once('?').unwrap().1
                    ))
                }
                Step::Assertion(_) => Answer::Assertion("a.b.c".into()),
                Step::Save(_) => Answer::Saved,
                Step::Done(grant) => return grant.map(|grant| session.set_grant(grant)),
            };
        }
    }
}

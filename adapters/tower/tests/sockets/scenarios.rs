//! What every HTTP stack must do, seen from a socket. `mcp-backend-actix` runs these too.

#[path = "connections.rs"]
mod connections;

use std::{
    io::{BufRead, BufReader, ErrorKind, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Arc, mpsc},
    time::Duration,
};

use mcp_backend::{Backend, Limits, Peer, Query};
use serde_json::{Value, json};
use socket2::{Domain, Socket, Type};
use tokio::sync::{Notify, Semaphore};

pub(crate) use self::connections::*;

/// Makes a module of tests for the stack that `$serve` runs. The `strict` ones are for a server
/// with the options of that name.
macro_rules! all {
    (strict $stack:ident, $serve:expr) => {
        crate::scenarios::all! {
            $stack, $serve,
            a_stalled_head_or_body_is_closed,
            the_stalled_rest_of_a_refused_body_is_closed,
            a_reply_that_is_never_read_is_closed,
            a_slow_reader_and_an_idle_stream_outlast_the_timeout,
            the_address_with_the_most_connections_loses_its_oldest,
            a_shutdown_refuses_new_calls_and_finishes_the_running
        }
    };
    ($stack:ident, $serve:expr) => {
        crate::scenarios::all! {
            $stack, $serve,
            a_connection_carries_calls_in_pieces_and_the_hosts_extensions,
            progress_arrives_while_the_call_runs,
            a_disconnect_cancels_a_streaming_call,
            a_disconnect_cancels_a_silent_call,
            an_announced_excess_is_refused_before_the_body,
            an_unannounced_excess_is_refused_before_its_end,
            a_client_that_sends_all_before_it_reads_sees_the_refusal,
            a_large_reply_arrives_whole_and_as_an_event,
            half_sent_requests_leave_others_served,
            only_the_backends_paths_are_served
        }
    };
    ($stack:ident, $serve:expr, $($scenario:ident),+) => {
        mod $stack {$(
            #[test]
            fn $scenario() {
                crate::scenarios::$scenario(&crate::scenarios::Host::start($serve));
            }
        )+}
    };
}
pub(crate) use all;

/// The stack puts this [`Peer`] in every request.
pub(crate) const PEER: &str = "the peer";

const MCP: &str = "/__clank/mcp";
const LIMIT: usize = 8_192;
const PATIENCE: Duration = Duration::from_secs(120);

const WHO: Query<(), Option<String>> = Query::new("who", "Name the peer.");
const HOLD: Query<(), String> = Query::new("hold", "Report progress, and wait to be released.");
const LARGE: Query<(), String> = Query::new("large", "Report progress, and return a MiB.");
const HUGE: Query<(), String> = Query::new("huge", "Return 12 MiB.");
const HURRY: Query<(), ()> = Query::new("hurry", "Make the server's timers fire without delay.");

pub(crate) type App = Backend<Probe>;

pub(crate) struct Probe {
    release: Arc<Semaphore>,
    stop: Arc<Notify>,
    events: mpsc::Sender<&'static str>,
}

struct Running(mpsc::Sender<&'static str>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.send("ended").ok();
    }
}

pub(crate) struct Host {
    port: u16,
    release: Arc<Semaphore>,
    stop: Arc<Notify>,
    events: mpsc::Receiver<&'static str>,
}

impl Host {
    pub(crate) fn start(serve: impl AsyncFnOnce(App, TcpListener) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let (release, (sender, events)) = (Arc::new(Semaphore::new(0)), mpsc::channel());
        let stop = Arc::new(Notify::new());
        let mut limits = Limits::default();
        limits.request_bytes = LIMIT;
        // So that no failing write, but only the closed socket, can tell of a disconnect.
        limits.keep_alive = 2 * PATIENCE;
        let backend = Backend::builder("probe", format!("http://127.0.0.1:{port}"))
            .state(Probe {
                release: release.clone(),
                stop: stop.clone(),
                events: sender,
            })
            .limits(limits)
            .action(WHO, async |call, ()| {
                Ok(call.extensions().get().map(|Peer(peer)| peer.clone()))
            })
            .action(LARGE, async |call, ()| {
                call.progress(1.0, None, None).await;
                Ok("x".repeat(1 << 19))
            })
            .action(HUGE, async |_, ()| Ok("x".repeat(6 << 20)))
            .action(HURRY, async |_, ()| {
                tokio::time::pause();
                Ok(())
            })
            .action(HOLD, async |call, ()| {
                let running = Running(call.state().events.clone());
                call.progress(1.0, None, Some("halfway")).await;
                running.0.send("began")?;
                // The permit goes back, so one releases every call.
                drop(call.state().release.acquire().await?);
                Ok("released".to_owned())
            });
        let backend = backend.build().unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        std::thread::spawn(move || runtime.block_on(serve(backend, listener)));
        Self {
            port,
            release,
            stop,
            events,
        }
    }

    fn connect(&self) -> Client {
        self.connect_from(1)
    }

    /// Connects from the loopback address that ends in `last`.
    fn connect_from(&self, last: u8) -> Client {
        let at = |last, port| SocketAddr::from(([127, 0, 0, last], port)).into();
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.bind(&at(last, 0)).unwrap();
        socket.connect(&at(1, self.port)).unwrap();
        let stream = TcpStream::from(socket);
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Client(BufReader::new(stream))
    }

    fn next_event(&self) -> &'static str {
        self.events.recv_timeout(PATIENCE).unwrap()
    }
}

struct Client(BufReader<TcpStream>);

impl Client {
    fn send(&mut self, text: &str) {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
    }

    fn chunk(&mut self, text: &str) {
        self.send(&format!("{:x}\r\n{text}\r\n", text.len()));
    }

    fn call(&mut self, path: &str, tool: &str, meta: Value) {
        let body = message(tool, meta);
        // In one write, since a server that refuses the head may close at once.
        self.send(&(head(path, tool, &format!("Content-Length: {}", body.len())) + &body));
    }

    /// Reads up to and including `wanted`, and no further.
    fn read_to(&mut self, wanted: &str) -> String {
        let (mut seen, last) = (Vec::new(), *wanted.as_bytes().last().unwrap());
        while !seen.ends_with(wanted.as_bytes()) {
            let read = self.0.read_until(last, &mut seen);
            assert!(
                matches!(read, Ok(1..)),
                "no {wanted} in {}",
                String::from_utf8_lossy(&seen)
            );
        }
        String::from_utf8(seen).unwrap()
    }

    /// The head of the next response, which must have this status.
    fn expect(&mut self, status: u16) -> String {
        self.read_to("HTTP/1.1 ");
        let head = self.read_to("\r\n\r\n").to_lowercase();
        assert!(head.starts_with(&status.to_string()), "{head}");
        head
    }
}

fn head(path: &str, tool: &str, framing: &str) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2026-07-28\r\n\
             Mcp-Method: tools/call\r\nMcp-Name: {tool}\r\n{framing}\r\n\r\n"
    )
}

fn message(tool: &str, mut meta: Value) -> String {
    meta["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
    meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
    let params = json!({ "name": tool, "_meta": meta });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string()
}

pub(crate) fn a_connection_carries_calls_in_pieces_and_the_hosts_extensions(host: &Host) {
    let (mut client, body) = (
        host.connect(),
        format!("{:LIMIT$}", message("who", json!({}))),
    );
    for _ in 0..2 {
        client.send(&head(MCP, "who", "Transfer-Encoding: chunked"));
        for piece in [&body[..9], &body[9..], ""] {
            client.chunk(piece);
        }
        assert!(client.expect(200).contains("content-length: "));
        client.read_to(PEER);
    }
}

pub(crate) fn progress_arrives_while_the_call_runs(host: &Host) {
    let mut client = host.connect();
    client.call(MCP, "hold", json!({ "progressToken": 1 }));
    assert!(client.expect(200).contains("text/event-stream"));
    client.read_to("halfway");
    host.release.add_permits(1);
    client.read_to("released");
    client.read_to("\r\n0\r\n\r\n");
}

pub(crate) fn a_disconnect_cancels_a_streaming_call(host: &Host) {
    let mut client = host.connect();
    client.call(MCP, "hold", json!({ "progressToken": 1 }));
    client.read_to("halfway");
    // With nothing left unread, the socket closes in order and is not reset.
    client.read_to("\n\n\r\n");
    drop(client);
    assert_eq!([host.next_event(), host.next_event()], ["began", "ended"]);
}

pub(crate) fn a_disconnect_cancels_a_silent_call(host: &Host) {
    let mut client = host.connect();
    client.call(MCP, "hold", json!({}));
    assert_eq!(host.next_event(), "began");
    drop(client);
    assert_eq!(host.next_event(), "ended");
}

pub(crate) fn an_announced_excess_is_refused_before_the_body(host: &Host) {
    let mut client = host.connect();
    client.send(&head(MCP, "who", "Content-Length: 1000000000000"));
    client.expect(413);
    client.read_to(&LIMIT.to_string());
}

pub(crate) fn an_unannounced_excess_is_refused_before_its_end(host: &Host) {
    let mut client = host.connect();
    client.send(&head(MCP, "who", "Transfer-Encoding: chunked"));
    client.chunk(&" ".repeat(LIMIT));
    client.chunk(" ");
    client.expect(413);
    client.read_to(&LIMIT.to_string());
}

pub(crate) fn a_client_that_sends_all_before_it_reads_sees_the_refusal(host: &Host) {
    // More than the sockets' buffers hold.
    let body = " ".repeat(16 << 20);
    let mut client = host.connect();
    client.send(&(head(MCP, "who", &format!("Content-Length: {}", body.len())) + &body));
    client.expect(413);
    client.read_to(&LIMIT.to_string());
}

pub(crate) fn a_large_reply_arrives_whole_and_as_an_event(host: &Host) {
    let mut client = host.connect();
    client.call(MCP, "large", json!({}));
    let head = client.expect(200);
    let mut lines = head.lines();
    let length = lines.find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.unwrap().parse().unwrap()];
    client.0.read_exact(&mut body).unwrap();
    let reply: Value = serde_json::from_slice(&body).unwrap();
    assert!(reply["result"]["structuredContent"]["value"] == "x".repeat(1 << 19));

    client.call(MCP, "large", json!({ "progressToken": 1 }));
    assert!(client.expect(200).contains("text/event-stream"));
    assert!(client.read_to("}\n\n\r\n0\r\n\r\n").len() > 1 << 20);
}

const HALF_A_HEAD: &str = "POST /__clank/mcp HTTP/1.1\r\nHost: local";

pub(crate) fn half_sent_requests_leave_others_served(host: &Host) {
    let half_a_body = head(MCP, "who", "Content-Length: 100") + "{";
    let stall = |start: &str| {
        let mut client = host.connect();
        client.send(start);
        client
    };
    let _stalled = [HALF_A_HEAD, &half_a_body]
        .repeat(32)
        .into_iter()
        .map(stall)
        .collect::<Vec<_>>();
    let mut client = host.connect();
    client.call(MCP, "who", json!({}));
    client.expect(200);
}

/// Only for a server that times its heads, which `axum::serve` does not.
pub(crate) fn a_half_sent_head_is_not_awaited_for_ever(host: &Host) {
    let [silent, mut first, mut second, mut other] = [(); 4].map(|()| host.connect());
    first.send(HALF_A_HEAD);
    second.call(MCP, "who", json!({}));
    second.expect(200);
    second.send(HALF_A_HEAD);
    other.call(MCP, "hurry", json!({}));
    for mut client in [silent, first, second] {
        let end = client.0.read_to_end(&mut Vec::new());
        assert!(end.is_ok() || end.is_err_and(|error| error.kind() == ErrorKind::ConnectionReset));
    }
}

pub(crate) fn only_the_backends_paths_are_served(host: &Host) {
    for (path, status) in [
        ("/__clank/mcp/", 200),
        ("/__clank/mcp?a=b", 200),
        ("/__clank/mcpx", 404),
        ("/", 404),
    ] {
        let mut client = host.connect();
        client.call(path, "who", json!({}));
        client.expect(status);
    }
}

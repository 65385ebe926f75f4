//! What a server does about clients that stall, flood it, or are still there when it stops.

use std::{io::Read, net::SocketAddr, thread::sleep, time::Duration};

use mcp_backend_tower::connection::ServeOptions;
use serde_json::{Value, json};

use super::{App, Client, HALF_A_HEAD, Host, MCP, PATIENCE, head};

const MAX_CONNECTIONS: usize = 16;
const PAUSE: Duration = Duration::from_millis(100);

/// Options with a short timeout and few connections, which stop when the host says so.
pub(crate) fn strict(backend: &App) -> ServeOptions {
    let stop = backend.state().stop.clone();
    let mut options = ServeOptions::default();
    options.client_timeout = Duration::from_secs(2);
    options.max_connections = MAX_CONNECTIONS;
    options.shutdown_on(async move { stop.notified().await }, PATIENCE)
}

/// Tells the host that the server has returned.
pub(crate) fn report_return(backend: &App) {
    backend.state().events.send("returned").unwrap();
}

impl Client {
    fn expect_close(&mut self) {
        if let Err(error) = self.0.read_to_end(&mut Vec::new()) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
        }
    }

    /// Asks for 12 MiB, which is more than the sockets' buffers hold.
    fn ask_for_much(&mut self) {
        self.call(MCP, "huge", json!({}));
    }
}

pub(crate) fn a_stalled_head_or_body_is_closed(host: &Host) {
    let starts = [
        String::new(),
        HALF_A_HEAD.to_owned(),
        head("/echo", "who", "Content-Length: 100") + "{",
        head("/echo", "who", "Transfer-Encoding: chunked") + "1\r\n{\r\n",
        head("/nowhere", "who", "Content-Length: 100") + "{",
        head("/nowhere", "who", "Transfer-Encoding: chunked") + "1\r\n{\r\n",
    ];
    let clients = starts.map(|start| {
        let mut client = host.connect();
        client.send(&start);
        client
    });
    for mut client in clients {
        client.expect_close();
    }
}

pub(crate) fn the_stalled_rest_of_a_refused_body_is_closed(host: &Host) {
    let [mut announced, mut chunked] = [(); 2].map(|()| host.connect());
    announced.send(&head(MCP, "who", "Content-Length: 100000"));
    chunked.send(&head(MCP, "who", "Transfer-Encoding: chunked"));
    chunked.chunk(&" ".repeat(super::LIMIT + 1));
    for mut client in [announced, chunked] {
        client.expect(413);
        client.expect_close();
    }
}

pub(crate) fn a_reply_that_is_never_read_is_closed(host: &Host) {
    let mut client = host.connect();
    client.ask_for_much();
    client.expect(200);
    let is_reset = |_| {
        sleep(PAUSE);
        client.0.get_ref().take_error().unwrap().is_some()
    };
    assert!((0..1_200).any(is_reset));
}

pub(crate) fn a_slow_reader_and_an_idle_stream_outlast_the_timeout(host: &Host) {
    let [mut idle, mut slow] = [(); 2].map(|()| host.connect());
    idle.call(MCP, "hold", json!({ "progressToken": 1 }));
    idle.read_to("halfway");
    slow.ask_for_much();
    slow.expect(200);
    // This takes two and a half timeouts, in each of which far less than a send buffer is read.
    for _ in 0..50 {
        slow.0.read_exact(&mut [0; 24 << 10]).unwrap();
        sleep(PAUSE);
    }
    slow.0.read_exact(&mut vec![0; 10 << 20]).unwrap();
    host.release.add_permits(1);
    idle.read_to("released");
}

pub(crate) fn the_address_with_the_most_connections_loses_its_oldest(host: &Host) {
    let hold = |mut client: Client| {
        client.call(MCP, "hold", json!({ "progressToken": 1 }));
        while host.next_event() != "began" {}
        client
    };
    let mut modest = hold(host.connect_from(2));
    let mut greedy: Vec<_> = (0..2 * MAX_CONNECTIONS)
        .map(|_| hold(host.connect()))
        .collect();
    let mut newcomer = hold(host.connect_from(3));
    for mut client in greedy.drain(..MAX_CONNECTIONS + 2) {
        client.expect_close();
    }
    host.release.add_permits(1);
    for client in greedy.iter_mut().chain([&mut modest, &mut newcomer]) {
        client.read_to("released");
    }
}

pub(crate) fn a_shutdown_refuses_new_calls_and_finishes_the_running(host: &Host) {
    let mut running = host.connect();
    running.call(MCP, "hold", json!({}));
    assert_eq!(host.next_event(), "began");
    host.stop.notify_one();
    let is_refused = |_| {
        let mut client = host.connect();
        client.call(MCP, "who", json!({}));
        client.read_to("\r\n").contains("503")
    };
    assert!((0..10_000).any(is_refused));
    host.release.add_permits(1);
    running.read_to("released");
    running.expect_close();
    assert_eq!(
        [host.next_event(), host.next_event()],
        ["ended", "returned"]
    );
}

pub(crate) fn the_apps_own_route_sees_the_address(host: &Host) {
    let mut client = host.connect_from(2);
    let address: SocketAddr = client.0.get_ref().local_addr().unwrap();
    client.send(&(head("/echo", "who", "Content-Length: 5") + "hello"));
    client.expect(200);
    client.read_to(&format!("hello from {address}"));
}

pub(crate) fn abandoned_batches_leave_other_addresses_served(host: &Host) {
    let post = |headers: &str, body: Value| {
        let (mut client, body) = (host.connect(), body.to_string());
        client.send(&format!(
            "POST {MCP} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n\
             {headers}Content-Length: {}\r\n\r\n{body}",
            body.len()
        ));
        client
    };
    let request = |id, method, params| json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
    let info = json!({ "name": "greedy", "version": "1" });
    let hello = json!({ "protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": info });
    let mut client = post("", request(0, "initialize", hello));
    client.read_to("mcp-session-id:");
    let session = format!("Mcp-Session-Id:{}", client.read_to("\r\n"));

    // A disconnect does not cancel a 2025-03-26 call, so these keep their places.
    let places = mcp_backend::Limits::default().in_flight;
    for batch in 0..320 {
        let ids = batch * 64..(batch + 1) * 64;
        let call = |id| request(id, "tools/call", json!({ "name": "hold" }));
        let mut client = post(&session, ids.clone().map(call).collect());
        if ids.start >= places {
            client.read_to(&places.to_string());
        }
        for _ in ids.filter(|id| *id < places) {
            assert_eq!(host.next_event(), "began");
        }
    }
    for (address, status) in [(1, 503), (2, 200)] {
        let mut client = host.connect_from(address);
        client.call(MCP, "who", json!({}));
        client.expect(status);
    }
}

use std::sync::{Arc, Mutex};

use mcp_backend::*;
use serde_json::{Value, json};
use tracing_subscriber::fmt::format::FmtSpan;

use crate::harness::*;

#[derive(Clone, Default)]
pub(crate) struct Log(pub(crate) Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn faults_reach_the_log_and_not_the_client_and_arguments_reach_neither() {
    let log = Log::default();
    let writer = log.clone();
    // Global, since tracing remembers for every thread whether a span is wanted.
    tracing_subscriber::fmt()
        .with_span_events(FmtSpan::CLOSE)
        .with_writer(move || writer.clone())
        .init();

    let action = |path| {
        Action::new(
            Kind::Query,
            path,
            "Goes wrong.",
            json!({ "type": "object" }),
        )
    };
    let builder = app()
        .action(action("errs"), async |_, _: Value| {
            Err("disk on fire".into())
        })
        .action(action("panics"), async |_, _: Value| {
            pass(1).await;
            panic!("wires crossed")
        });
    let client = connect(builder, MODERN).await;
    for (tool, cause) in [("errs", "disk on fire"), ("panics", "wires crossed")] {
        let mut request = client.prepare(
            "tools/call",
            json!({ "name": tool, "arguments": { "pin": "private-argument" } }),
        );
        request
            .headers_mut()
            .insert("authorization", "Bearer private-token".parse().unwrap());
        let result = client.send(request).await.result().await;
        assert_eq!(code(&result), "TOOL_FAILED");
        assert!(!result.to_string().contains(cause));

        let log = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
        let line = log.lines().find(|line| line.contains(cause)).unwrap();
        assert!(
            line.contains(&format!(r#"method="tools/call" item="{tool}""#)),
            "{line}"
        );
        assert!(!log.contains("private-"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_proxy_that_nobody_named_is_logged_once() {
    let log = Log::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt().with_writer(move || writer.clone());
    let _guard = tracing::subscriber::set_default(subscriber.finish());

    for (builder, header, peer, warnings) in [
        (app(), "forwarded", None, 1),
        (app(), "x-forwarded-for", None, 1),
        (app(), "x-real-ip", None, 1),
        (app(), "x-other", None, 0),
        (app(), "x-real-ip", Some(Peer("named".to_owned())), 0),
        (app().peer_header("x-real-ip"), "x-forwarded-for", None, 0),
    ] {
        let backend = builder.build().unwrap();
        for _ in 0..2 {
            let mut request = http::Request::get("/").header(header, "192.0.2.1");
            if let Some(peer) = peer.clone() {
                request = request.extension(peer);
            }
            backend.handle(request.body(String::new()).unwrap()).await;
        }
        let text = String::from_utf8(std::mem::take(&mut log.0.lock().unwrap())).unwrap();
        assert_eq!(text.matches("`peer_header`").count(), warnings, "{header}");
    }
}

//! Both stacks, over sockets.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use mcp_backend_tower::ServeOptions;
use todo::Stack;

use crate::browser::Running;

fn send(address: SocketAddr, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    let patience = Duration::from_secs(60);
    stream.set_read_timeout(Some(patience)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

#[tokio::test]
async fn a_stalled_request_is_closed_and_a_signal_stops_the_server() {
    for stack in [Stack::Axum, Stack::Actix] {
        let todo = Running::start(&[]).await;
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let clients = tokio::task::spawn_blocking(move || {
            let chunked = "HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n\
                           Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n";
            let stalled = [
                ("GET / HT".to_owned(), ""),
                (format!("POST /sign-in {chunked}"), "HTTP/1.1 400"),
                (format!("POST /__clank/mcp {chunked}"), "HTTP/1.1 401"),
            ];
            for (mut stream, status) in stalled.map(|(start, end)| (send(address, &start), end)) {
                let mut reply = String::new();
                stream.read_to_string(&mut reply).unwrap();
                assert!(reply.starts_with(status), "{stack:?}: {reply}");
            }
        });
        let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
        let signal = async { stopped.await.unwrap_or(()) };
        let mut options = ServeOptions::default().shutdown_on(signal, Duration::ZERO);
        options.client_timeout = Duration::from_secs(2);
        let (served, clients) =
            tokio::join!(todo::serve(&todo.app, stack, listener, options), async {
                let _stop = stop;
                clients.await
            });
        served.unwrap();
        clients.unwrap();
    }
}

#[cfg(unix)]
#[test]
fn running_out_of_file_descriptors_locks_nobody_out() {
    use std::process::{Child, Command, Stdio};

    struct Server(Child);
    impl Drop for Server {
        fn drop(&mut self) {
            self.0.kill().unwrap();
            self.0.wait().unwrap();
        }
    }

    for stack in ["axum", "actix"] {
        // The app's own files are more than the eighth that is left for them, so accepting fails.
        let data = tempfile::TempDir::new().unwrap();
        let server = Command::new("sh")
            .args(["-c", r#"ulimit -n 64 && exec "$@""#, "sh"])
            .args([env!("CARGO_BIN_EXE_todo"), "--port", "0", "--stack", stack])
            .arg("--data")
            .arg(data.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn();
        let mut server = Server(server.unwrap());
        let mut greeting = BufReader::new(server.0.stdout.take().unwrap()).lines();
        let line = greeting.next().unwrap().unwrap();
        let address = line.split_once("http://").unwrap().1.parse().unwrap();

        let _silent: Vec<_> = (0..70).map(|_| send(address, "")).collect();
        let visitor = send(
            address,
            "GET /style.css HTTP/1.1\r\nHost: localhost\r\n\r\n",
        );
        let status = BufReader::new(visitor).lines().next().unwrap().unwrap();
        assert_eq!(status, "HTTP/1.1 200 OK", "{stack}");
    }
}

//! An answer to `HEAD` gives the length of the answer to `GET`, or none (RFC 9110 §8.6).

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
};

use actix_web::{App, HttpServer, rt::System, web};
use bytes::Bytes;
use mcp_backend::{
    Backend, KeyRing,
    oauth::{OAuth, Rotation},
    store::MemoryStore,
    testing::Everyone,
};

/// Serves a protected app and a route of the host's own, and gives the port and the app's paths.
fn start() -> (u16, Vec<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let oauth = OAuth::new(
        MemoryStore::default(),
        KeyRing::generate(),
        Everyone(drop),
        Rotation::Strict,
    );
    let builder = Backend::builder("app", format!("http://127.0.0.1:{port}"));
    let backend = builder.oauth(oauth).build().unwrap();
    let exact = |route| match route {
        mcp_backend::Route::Exact(path) => Some(path),
        mcp_backend::Route::Below(_) => None,
    };
    let paths = backend.routes().into_iter().filter_map(exact).collect();
    let app = move || {
        let declared = async || {
            let head = http::Response::builder().header("content-length", 42);
            mcp_backend_actix::into_actix(head.body(http_body_util::Empty::<Bytes>::new()).unwrap())
        };
        App::new()
            .route("/declared", web::head().to(declared))
            .service(mcp_backend_actix::routes(backend.clone()))
    };
    std::thread::spawn(move || {
        let server = HttpServer::new(app).workers(1).disable_signals();
        System::new().block_on(async { server.listen(listener).unwrap().run().await })
    });
    (port, paths)
}

/// The status, the `Content-Length` and the body.
fn fetch(port: u16, method: &str, path: &str) -> (String, Option<usize>, String) {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let request =
        format!("{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "));
    let status = head.split(' ').nth(1).unwrap();
    (
        status.to_owned(),
        length.map(|it| it.parse().unwrap()),
        body.to_owned(),
    )
}

#[test]
fn no_route_gives_a_false_length() {
    let (port, paths) = start();
    let mut documents = 0;
    for path in paths {
        let (status, length, body) = fetch(port, "HEAD", &path);
        assert_eq!(body, "", "{path}");
        if status == "200" {
            let (_, _, document) = fetch(port, "GET", &path);
            assert!(
                length.is_none_or(|it| it == document.len()),
                "{path}: {length:?}"
            );
            documents += usize::from(path.contains("oauth-"));
        }
    }
    assert!(documents >= 2, "both kinds of OAuth metadata answer HEAD");
}

#[test]
fn a_declared_length_is_kept() {
    let answer = fetch(start().0, "HEAD", "/declared");
    assert_eq!(answer, ("200".to_owned(), Some(42), String::new()));
}

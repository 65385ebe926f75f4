//! The servers under test, each on one thread.

use std::convert::Infallible;

use axum::serve::ListenerExt;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use mcp_backend::Backend;
use mcp_backend_postgres::{Database, PostgresStore};
use mcp_backend_sqlite::SqliteStore;
use serde_json::Value;
use tokio::net::TcpListener;

use crate::{Result, case::Case, in_process};

pub(crate) const OURS: &str = "mcp-backend";
pub(crate) const ROUTED: &str = "routed";
pub(crate) const PROTECTED: &str = "protected";
pub(crate) const ON_POSTGRES: &str = "postgres";
pub(crate) const HYPER: &str = "hyper";
pub(crate) const RMCP: &str = "rmcp";
pub(crate) const TOWER_MCP: &str = "tower-mcp";

pub(crate) fn ours(port: u16, fillers: usize) -> Result<Backend> {
    Ok(workload::app(port)
        .catalog(workload::tools(fillers))
        .build()?)
}

pub(crate) fn fillers() -> Vec<(String, String, Value)> {
    (0..100)
        .map(workload::filler)
        .map(|action| (action.path, action.description, action.input_schema))
        .collect()
}

/// Serves until it is killed. Its first line of output is a token, or empty if it needs none.
pub async fn serve(name: &str, port: u16) -> Result {
    let address = ("127.0.0.1", port);
    let router = match name {
        OURS => {
            let backend = ours(port, 100)?;
            println!();
            return mcp_backend_tower::serve(backend, address).await;
        }
        PROTECTED | ON_POSTGRES => {
            let backend = if name == PROTECTED {
                workload::protected(port, SqliteStore::open("grants.sqlite")?)?
            } else {
                let database: Database = (std::env::var("BENCH_POSTGRES")? + "/http").parse()?;
                workload::protected(port, PostgresStore::open(database.pool(8)).await?)?
            };
            println!(
                "{}",
                workload::connect(&backend, "user").await.1.access_token
            );
            return mcp_backend_tower::serve(backend, address).await;
        }
        ROUTED => mcp_backend_tower::routes(ours(port, 100)?),
        RMCP => peer_rmcp::router(fillers()),
        TOWER_MCP => peer_tower_mcp::router(fillers()),
        HYPER => return bare(TcpListener::bind(address).await?).await,
        other => return Err(format!("there is no server `{other}`").into()),
    };
    println!();
    let listener = TcpListener::bind(address)
        .await?
        .tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, router).await?)
}

/// The floor: it reads each body to its end, and sends the bytes that we would, made beforehand.
/// The query says which.
async fn bare(listener: TcpListener) -> Result {
    let backend = ours(0, 100)?;
    let mut replies = Vec::new();
    for case in Case::ALL {
        replies.push(Bytes::from(
            in_process::send(&backend, case.request()).await,
        ));
    }
    let replies: &[Bytes] = replies.leak();
    println!();
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let answer = service_fn(move |mut request: hyper::Request<Incoming>| async move {
            let which = request
                .uri()
                .query()
                .and_then(|which| which.parse().ok())
                .unwrap_or(0_usize);
            while let Some(Ok(_)) = request.body_mut().frame().await {}
            let mut response = hyper::Response::new(Full::new(replies[which].clone()));
            response.headers_mut().insert(
                http::header::CONTENT_TYPE,
                http::HeaderValue::from_static("application/json"),
            );
            Ok::<_, Infallible>(response)
        });
        tokio::spawn(
            http1::Builder::new().serve_connection(hyper_util::rt::TokioIo::new(stream), answer),
        );
    }
}

//! Mounts an [`mcp_backend::Backend`] on actix-web.
//!
//! It only carries bytes: every rule is the backend's. TLS, and the time that a request's head may
//! take, are actix's own settings.
//!
//! ```text
//!  HttpRequest ─▶ from_actix ─▶ Backend::handle ─▶ into_actix ─▶ HttpResponse
//!                 └──────────────── routes ─────────────────┘
//! ```
//!
//! # Example
//!
//! ```
//! use actix_web::{App, HttpServer, web};
//! use mcp_backend::{Backend, Query};
//!
//! const HOUR: Query<(), u8> = Query::new("hour", "Say when lunch is.");
//!
//! # fn main() -> Result<(), mcp_backend::Error> {
//! let backend = Backend::builder("lunch", "http://127.0.0.1")
//!     .action(HOUR, async |_, ()| Ok(12))
//!     .build()?;
//! let server = HttpServer::new(move || {
//!     App::new()
//!         .route("/", web::get().to(async || "the app's own page"))
//!         .service(mcp_backend_actix::routes(backend.clone()))
//! })
//! .h1_allow_half_closed(false)
//! .tcp_nodelay(true)
//! .bind("127.0.0.1:0")?;
//!
//! // `server.run().await` would go here.
//! assert!(server.addrs()[0].ip().is_loopback());
//! # Ok(())
//! # }
//! ```
//!
//! Keep those two settings, which [`serve`] also makes. Without the first, actix notices that a
//! client has gone only when a write fails, so a cancelled call runs on. Without the second, an
//! event waits for the acknowledgement of the one before.
//!
//! # Extensions
//!
//! actix has its own map of request extensions, which cannot be copied. To hand values such as a
//! [`Peer`](mcp_backend::Peer) to the backend and its handlers, have a middleware put one
//! [`http::Extensions`] in that map.
//!
//! # Features
//!
//! It has none. It switches on none of actix-web's either.

mod message;

use std::net::ToSocketAddrs;

use actix_web::{App, HttpRequest, HttpServer, Resource, web};
pub use http;
use mcp_backend::{Backend, Route, Shareable};

use self::message::without_false_length;
pub use self::message::{RequestBody, from_actix, into_actix};

/// The backend's routes, to register with `App::service` at the app's root.
pub fn routes<S: Shareable, U: Shareable>(backend: Backend<S, U>) -> Resource {
    let pattern = |route| match route {
        Route::Exact(path) => path,
        Route::Below(prefix) => format!("{prefix}{{rest:.+}}"),
    };
    let patterns: Vec<_> = backend.routes().into_iter().map(pattern).collect();
    web::resource(patterns).to(move |head: HttpRequest, payload: web::Payload| {
        let backend = backend.clone();
        async move {
            let response = into_actix(backend.handle(from_actix(&head, payload)?).await);
            response.map(|response| without_false_length(&head, response))
        }
    })
}

/// Serves the backend alone at `address`, until the process is told to end.
///
/// # Errors
/// If `address` cannot be bound.
pub async fn serve<S: Shareable, U: Shareable>(
    backend: Backend<S, U>,
    address: impl ToSocketAddrs,
) -> Result<(), mcp_backend::Error> {
    let server = HttpServer::new(move || App::new().service(routes(backend.clone())))
        .h1_allow_half_closed(false)
        .tcp_nodelay(true)
        .bind(address)?
        .run();
    Ok(server.await?)
}

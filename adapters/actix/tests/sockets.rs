//! The scenarios that every HTTP stack must pass, on actix-web.

#[path = "../../tower/tests/sockets/scenarios.rs"]
mod scenarios;

use actix_web::{App, HttpMessage, HttpRequest, HttpServer, dev::Service, web};
use mcp_backend::Peer;

scenarios::all!(actix, crate::serve);
scenarios::all!(
    timers,
    crate::serve,
    a_half_sent_head_is_not_awaited_for_ever,
    the_stalled_rest_of_a_refused_body_is_closed
);
scenarios::all!(strict strict_app, crate::serve_app);
scenarios::all!(
    on_an_app,
    crate::serve_app,
    the_apps_own_route_sees_the_address,
    abandoned_batches_leave_other_addresses_served,
    a_disconnect_cancels_a_streaming_call,
    a_disconnect_cancels_a_silent_call,
    a_client_that_sends_all_before_it_reads_sees_the_refusal,
    a_large_reply_arrives_whole_and_as_an_event
);

async fn serve_app(backend: scenarios::App, listener: std::net::TcpListener) {
    let (served, options) = (backend.clone(), scenarios::strict(&backend));
    let app = move || {
        let echo = async |head: HttpRequest, body: String| {
            format!("{body} from {}", head.peer_addr().unwrap())
        };
        App::new()
            .route("/echo", web::post().to(echo))
            .service(mcp_backend_actix::routes(served.clone()))
    };
    mcp_backend_actix::serve_app(backend.clone(), app, listener, options)
        .await
        .unwrap();
    scenarios::report_return(&backend);
}

async fn serve(backend: scenarios::App, listener: std::net::TcpListener) {
    server(backend, listener).await.unwrap();
}

fn server(backend: scenarios::App, listener: std::net::TcpListener) -> actix_web::dev::Server {
    HttpServer::new(move || {
        App::new()
            .wrap_fn(|request, next| {
                let mut extensions = http::Extensions::new();
                extensions.insert(Peer(scenarios::PEER.to_owned()));
                request.extensions_mut().insert(extensions);
                next.call(request)
            })
            .service(mcp_backend_actix::routes(backend.clone()))
    })
    .h1_allow_half_closed(false)
    .workers(1)
    .disable_signals()
    .listen(listener)
    .unwrap()
    .run()
}

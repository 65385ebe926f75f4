//! The scenarios that every HTTP stack must pass, on axum, on plain hyper and on `serve`.

mod scenarios;

use std::net::SocketAddr;

use axum::{extract::ConnectInfo, routing::post};
use hyper::{server::conn::http1, service::Service as _};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use mcp_backend::Peer;
use scenarios::{App, PEER};
use tokio::net::TcpListener;

scenarios::all!(on_axum, crate::serve_axum);
scenarios::all!(on_hyper, crate::serve_hyper);
scenarios::all!(
    on_its_own,
    crate::serve_alone,
    progress_arrives_while_the_call_runs,
    a_disconnect_cancels_a_streaming_call,
    a_disconnect_cancels_a_silent_call,
    a_client_that_sends_all_before_it_reads_sees_the_refusal,
    half_sent_requests_leave_others_served,
    a_half_sent_head_is_not_awaited_for_ever,
    abandoned_batches_leave_other_addresses_served
);
scenarios::all!(strict strict_alone, crate::serve_strictly);
scenarios::all!(strict strict_router, crate::serve_router);
scenarios::all!(
    on_a_router,
    crate::serve_router,
    the_apps_own_route_sees_the_address,
    abandoned_batches_leave_other_addresses_served
);
scenarios::all!(
    with_connect_info,
    crate::serve_axum_with_connect_info,
    abandoned_batches_leave_other_addresses_served
);

async fn serve_strictly(backend: App, listener: std::net::TcpListener) {
    let (listener, options) = (
        TcpListener::from_std(listener).unwrap(),
        scenarios::strict(&backend),
    );
    mcp_backend_tower::serve_with(backend.clone(), listener, options).await;
    scenarios::report_return(&backend);
}

async fn serve_router(backend: App, listener: std::net::TcpListener) {
    let (listener, options) = (
        TcpListener::from_std(listener).unwrap(),
        scenarios::strict(&backend),
    );
    let echo = async |ConnectInfo(from): ConnectInfo<SocketAddr>, body: String| {
        format!("{body} from {from}")
    };
    let router = mcp_backend_tower::routes(backend.clone()).route("/echo", post(echo));
    mcp_backend_tower::serve_router(backend.clone(), router, listener, options).await;
    scenarios::report_return(&backend);
}

async fn serve_axum_with_connect_info(backend: App, listener: std::net::TcpListener) {
    let router =
        mcp_backend_tower::routes(backend).into_make_service_with_connect_info::<SocketAddr>();
    axum::serve(TcpListener::from_std(listener).unwrap(), router)
        .await
        .unwrap();
}

async fn serve_alone(backend: App, listener: std::net::TcpListener) {
    mcp_backend_tower::serve_on(backend, TcpListener::from_std(listener).unwrap()).await
}

async fn serve_axum(backend: App, listener: std::net::TcpListener) {
    let router = mcp_backend_tower::routes(backend).layer(axum::Extension(Peer(PEER.to_owned())));
    axum::serve(TcpListener::from_std(listener).unwrap(), router)
        .await
        .unwrap();
}

async fn serve_hyper(backend: App, listener: std::net::TcpListener) {
    let listener = TcpListener::from_std(listener).unwrap();
    while let Ok((stream, _)) = listener.accept().await {
        let service = TowerToHyperService::new(mcp_backend_tower::Service::new(backend.clone()));
        let service = hyper::service::service_fn(move |mut request| {
            request.extensions_mut().insert(Peer(PEER.to_owned()));
            service.call(request)
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

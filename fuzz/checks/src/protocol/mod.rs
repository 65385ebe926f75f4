//! Targets of `mcp-protocol-core`.

mod client;
mod exchange;
mod http;
mod reading;
mod sealed;
mod setting;
mod stdio;
mod template;
mod typed;

pub use self::{
    client::mcp_client, exchange::mcp_exchange, http::mcp_http, sealed::mcp_sealed,
    stdio::mcp_stdio, template::uri_template, typed::typed_arguments,
};

crate::replay!(
    mcp_http,
    mcp_stdio,
    mcp_sealed,
    uri_template,
    typed_arguments,
    mcp_exchange,
    mcp_client
);

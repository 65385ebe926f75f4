//! Any bytes under a server's real keys, to reach the code behind a MAC.

use crate::{
    model::Caller,
    server::{Invocation, Server, request_state},
};

/// An `Mcp-Session-Id` for `caller` whose signature is good, whatever `payload` holds.
pub fn session_id(server: &Server, caller: &Caller, payload: &[u8]) -> String {
    server.session_keys().sign(payload, &caller.binding())
}

/// A `requestState` that opens as `plain` when the request of `call` is sent again.
pub fn request_state(call: &Invocation, plain: &[u8], salt: [u8; 16]) -> String {
    request_state::seal_bytes(call, plain, salt).unwrap_or_default()
}

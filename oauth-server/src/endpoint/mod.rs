//! The endpoints that programs call, and the routing to all of them.

mod grants;
mod metadata;
mod revocation;
mod route;
mod token;

pub(crate) use metadata::{AUTH_METHODS, GRANT_TYPES, public_document};
pub(crate) use route::Endpoint;

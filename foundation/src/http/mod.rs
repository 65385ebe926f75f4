//! Where a request came to, and from whom.

mod peer;
mod routes;
mod tenant;
mod url;

pub use self::{
    peer::Peer,
    routes::{Route, Routes},
    tenant::Tenant,
    url::PublicUrl,
};

//! The parts of a server that do not depend on its HTTP library: the limit on connections and the
//! timeouts for a stalled client. `serve` is built from these, here and in `mcp-backend-actix`.

mod options;
mod registry;
mod socket;
mod timer;

use std::time::Duration;

pub use self::{
    options::ServeOptions,
    registry::{Connections, Registration},
    socket::Socket,
    timer::StallTimer,
};

/// How long connections have to send their last replies, once the backend has shut down.
pub const DRAIN: Duration = Duration::from_secs(5);

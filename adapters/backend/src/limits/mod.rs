//! Counting what callers hold, so that none of them can take it all.

mod gate;
mod peer;
mod transfer;

pub(crate) use mcp_foundation::Shares as Ledger;

pub use self::peer::Peer;
pub(crate) use self::{
    gate::{Gate, Slot},
    transfer::{Charge, Evict, Transfers},
};

//! Every default limit, tried just under, just over and at a hundred times.
//!
//! Scenarios run one at a time on a virtual clock, each under a cap on the heap. Where a hundred
//! times a default count is too slow for a debug build, that run is made on request:
//!
//! ```text
//! cargo test --release -p mcp-backend --test limits -- --include-ignored
//! ```

#[macro_use]
mod bounds;

mod activity;
mod app;
mod callers;
mod clients;
mod grants;
mod messages;
mod records;
mod sign_in;
mod stalls;
mod turns;
mod visitor;

//! The bindings that turn bytes into jobs, and replies into bytes.

pub mod http;
pub mod stdio;

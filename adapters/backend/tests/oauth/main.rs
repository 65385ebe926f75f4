//! A protected backend, through its HTTP front door.

mod app;
mod authority;
mod conflicts;
mod erasure;
mod grants;
mod isolation;
mod provider;

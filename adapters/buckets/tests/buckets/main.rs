//! Buckets as agents, link holders and the app meet them.

mod app;
mod faults;
mod grants;
mod images;
mod links;
mod quotas;
mod shares;
mod tools;

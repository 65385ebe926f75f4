//! The todo app, in process and as a program. Real MCP clients meet it in `interop/`.

mod accounts;
mod board;
mod browser;
mod contract;
mod page;
mod program;
mod serving;

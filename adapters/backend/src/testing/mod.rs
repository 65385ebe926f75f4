//! Tests an app in process, through the same requests that real clients send.
//!
//! A [`Client`] lists and calls, a [`Clock`] controls the time, and a [`FlakyStore`] fails on
//! demand. Methods panic, quoting the reply, when they do not get what they expect.
//!
//! ```
//! use mcp_backend::testing::{Client, Everyone, PASSWORD};
//! # use mcp_backend::{Backend, KeyRing, Query, oauth::*, store::MemoryStore};
//! # use serde_json::json;
//! # fn app(users: impl Users<User = String>) -> Backend<(), String> {
//! #     let oauth = OAuth::new(MemoryStore::new(), KeyRing::generate(), users, Rotation::Strict);
//! #     let who = Query::<(), String>::new("who", "Name the user.");
//! #     let builder = Backend::builder("app", "https://app.example").oauth(oauth);
//! #     builder.action(who, async |call, ()| Ok(call.user().clone())).build().unwrap()
//! # }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! let client = Client::new(&app(Everyone(String::from)));
//! let ada = client.sign_in("ada", PASSWORD, &["agent:read"]).await;
//! assert_eq!(ada.tools().await[0]["name"], "who");
//! assert_eq!(ada.call("who", json!({})).await["structuredContent"]["value"], "ada");
//! # }
//! ```

mod client;
mod clock;
#[cfg(feature = "oauth")]
mod oauth;
mod reply;
mod store;

pub use self::client::{Client, LEGACY, MODERN};
pub use self::clock::Clock;
#[cfg(feature = "oauth")]
pub use self::oauth::{Everyone, Form, OAuthClient, PASSWORD, Tokens, VERIFIER};
pub use self::reply::{Reply, between};
pub use self::store::{Fate, Faults, FlakyStore};

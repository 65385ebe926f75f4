//! The endpoints that people see.

pub(crate) mod authorize;
pub(crate) mod consent;
mod cookie;
pub(crate) mod csrf;
pub(crate) mod inbox;
mod memo;
pub mod page;
mod proof;
pub(crate) mod sign_in;
mod theme;
mod throttle;

pub use self::cookie::cookies;
pub(crate) use memo::Memo;
pub use theme::Theme;
pub(crate) use theme::problem;
pub(crate) use throttle::Throttle;

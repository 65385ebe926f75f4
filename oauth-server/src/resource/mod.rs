//! The resource server's side: its metadata, its challenges and the bearer check.

mod bearer;
mod protected;
mod standing;

pub use bearer::{Access, Bearer, BearerError, GrantMemo};
pub use protected::{Challenge, Resource};
pub use standing::grant_allows;

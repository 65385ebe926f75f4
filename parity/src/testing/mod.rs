//! Fuzz and property campaigns against your own templates.
//!
//! A [`Page`] comes from [`strategy::page`] under proptest, and from
//! [`Arbitrary`](arbitrary::Arbitrary) under a fuzzer. You render the attributes of each of its
//! controls, and it checks that they are read back.
//!
//! ```
//! use parity::testing::{Binding, strategy};
//! use proptest::test_runner::{Config, TestRunner};
//!
//! TestRunner::new(Config::with_cases(16)).run(&strategy::page(), |page| {
//!     // Call your template engine here.
//!     page.check(|binding: &Binding| binding.attributes())?;
//!     Ok(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod page;
pub mod strategy;
mod text;

pub use contract_revision::testing::Violation;
pub use page::{Binding, Page};
pub use text::Text;

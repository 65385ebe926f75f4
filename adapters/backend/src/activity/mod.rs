//! A bounded history of tool calls, for the app's operator.
//!
//! It keeps what [`Activity`](crate::Activity) holds and no more: never an argument, a result, an
//! error's text, a token or who called. It is not an audit log, since events are written after the
//! reply and a crash or a failing store loses some. Nothing here is offered to agents.
//!
//! ```
//! use mcp_backend::activity::{Filter, Retention};
//! use mcp_backend::{ActivityOutcome, Backend};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), mcp_backend::Error> {
//! let backend = Backend::builder("app", "https://app.example.com")
//!     .keep_activity(Retention::default())
//!     .build()?;
//!
//! let denied = Filter { outcome: Some(ActivityOutcome::Denied), ..Filter::default() };
//! assert_eq!(backend.activity(&denied).await?, []);
//! # Ok(())
//! # }
//! ```

mod event;
mod history;
#[cfg(feature = "devtools")]
mod page;

use std::time::Duration;

pub use self::event::{Event, Filter};
pub(crate) use self::history::History;
#[cfg(feature = "devtools")]
pub use self::page::render;
use crate::{Backend, Builder, Tenant, store::StoreError};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// How much history is kept, for each tenant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    /// The number of calls, up to 10,000. By default, 1,000.
    pub calls: usize,
    /// Their age, up to 30 days. By default, 7 days.
    pub age: Duration,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            calls: 1_000,
            age: 7 * DAY,
        }
    }
}

impl<S, U, Stage> Builder<S, U, Stage> {
    /// Keeps a history of tool calls in the store, for [`Backend::activity`].
    pub fn keep_activity(mut self, retention: Retention) -> Self {
        if !(1..=10_000).contains(&retention.calls)
            || retention.age.is_zero()
            || retention.age > 30 * DAY
        {
            let problem = "keeps 1 to 10,000 calls, for more than no time and at most 30 days";
            self.settings.refuse("keep_activity", problem);
        }
        self.set("keep_activity", |settings| {
            settings.history = Some(History::new(retention))
        })
    }
}

impl<S, U> Backend<S, U> {
    /// The retained calls that match `filter`, newest first. There are none without
    /// [`Builder::keep_activity`].
    ///
    /// # Errors
    /// If the store cannot be read.
    pub async fn activity(&self, filter: &Filter) -> Result<Vec<Event>, StoreError> {
        self.activity_of(&self.0.sites[0], filter).await
    }

    /// [`activity`](Self::activity), for one of many tenants.
    ///
    /// # Errors
    /// If the store cannot be read.
    pub async fn activity_of(
        &self,
        tenant: &Tenant,
        filter: &Filter,
    ) -> Result<Vec<Event>, StoreError> {
        let Some(history) = &self.0.history else {
            return Ok(Vec::new());
        };
        let mut events = history.read(self.shared(), tenant).await?;
        events.retain(|event| filter.admits(event));
        Ok(events)
    }
}

//! A server's settings.

use std::{fmt, time::Duration};

use mcp_backend::{Backend, BoxFuture, Shareable};

/// More than the backend's default `in_flight`, so that its 503 comes before a closed connection.
const MAX_CONNECTIONS: u64 = 25_000;

/// A server's limits, and when it stops.
#[non_exhaustive]
pub struct ServeOptions {
    /// The most connections that may be open. Past it, the address with the most connections loses
    /// its oldest. The default is 25,000, or seven eighths of the process's limit on open files if
    /// that is less.
    pub max_connections: usize,
    /// How long a client may take over a request's head, send nothing of a body, or read nothing of
    /// a reply. An idle connection is closed after the same time, so the default of 75 seconds is
    /// longer than the minute for which proxies keep one to use again.
    pub client_timeout: Duration,
    shutdown: Option<(BoxFuture<'static, ()>, Duration)>,
}

impl ServeOptions {
    /// Once `signal` is ready, the server awaits [`Backend::shutdown`] with `grace`, stops
    /// accepting, gives its connections five seconds to send their last replies, and returns.
    #[must_use]
    pub fn shutdown_on(
        mut self,
        signal: impl Future<Output = ()> + Send + 'static,
        grace: Duration,
    ) -> Self {
        self.shutdown = Some((Box::pin(signal), grace));
        self
    }

    /// For a server's own use: waits for the signal and then shuts `backend` down. It is `None` if
    /// no signal was given.
    pub fn into_shutdown<S: Shareable, U: Shareable>(
        self,
        backend: Backend<S, U>,
    ) -> Option<BoxFuture<'static, ()>> {
        let (signal, grace) = self.shutdown?;
        Some(Box::pin(async move {
            signal.await;
            backend.shutdown(grace).await;
        }))
    }
}

impl Default for ServeOptions {
    fn default() -> Self {
        #[cfg(unix)]
        let files = rlimit::Resource::NOFILE.get_soft().unwrap_or(u64::MAX);
        #[cfg(not(unix))]
        let files = u64::MAX;
        Self {
            // The other eighth is left for the app's database and files.
            max_connections: MAX_CONNECTIONS.min(files - files / 8) as usize,
            client_timeout: Duration::from_secs(75),
            shutdown: None,
        }
    }
}

impl fmt::Debug for ServeOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServeOptions")
            .field("max_connections", &self.max_connections)
            .field("client_timeout", &self.client_timeout)
            .finish_non_exhaustive()
    }
}

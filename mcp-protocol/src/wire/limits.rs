//! Every bound on size, count and time.

use std::time::Duration;

use crate::wire::ConfigError;

const MIB: usize = 1 << 20;
const MINUTE: Duration = Duration::from_secs(60);

/// Bounds on what one client can make a server spend. Past one comes a refusal that names it.
///
/// ```
/// let mut limits = mcp_protocol::Limits::default();
/// limits.request_bytes = 64 * 1024;
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Size of a request body or a line of stdio: 4 MiB.
    pub request_bytes: usize,
    /// Nesting of arrays and objects in a request: 64, and at most 100.
    pub json_depth: usize,
    /// Members of a 2025-03-26 batch: 64.
    pub batch_members: usize,
    /// Size of one result: 16 MiB.
    pub result_bytes: usize,
    /// Items on one page of a list: 1,000, since some clients read only the first page.
    pub page_items: usize,
    /// How long one run of a handler may take: 5 minutes.
    pub call_timeout: Duration,
    /// How long a client may take to answer input requests: 10 minutes.
    pub input_timeout: Duration,
    /// How often one call may ask for input: 16 times.
    pub input_rounds: usize,
    /// Pause between the keep-alives of a stream: 15 seconds.
    pub keep_alive: Duration,
    /// Bytes that a stream holds for a slow or absent reader: 256 KiB.
    pub stream_buffer_bytes: usize,
    /// How long a legacy stream can be resumed once nothing runs behind it: 1 minute.
    pub resume_window: Duration,
    /// Bytes that one process holds for such streams: 64 MiB. Whoever has the most loses their oldest.
    pub resume_bytes: usize,
    /// Lifetime of a legacy session id: 30 days.
    pub session_lifetime: Duration,
    /// Session records in the store: 100,000. Past it the user or peer who has the most loses
    /// their oldest. A record counts once for each KiB.
    pub session_records: usize,
    /// Resources that one session or listener follows: 100.
    pub subscriptions: usize,
    /// Length of a resource URI: 2 KiB.
    pub uri_bytes: usize,
    /// How long a task may run: 1 hour. Its record is kept for twice as long.
    pub task_timeout: Duration,
    /// Bytes of finished tasks in the store: 256 MiB. A user or peer who holds half gets
    /// no further task, and waits for the result. Whoever holds the most loses their oldest.
    pub task_bytes: usize,
    /// Bytes that one process holds of half-sent bodies and half-read replies, counting those over
    /// `stream_buffer_bytes`: 512 MiB. The caller who has the most loses their oldest.
    pub transfer_bytes: usize,
    /// Bytes that running calls hold in one process, in requests over 4 KiB and in replies that wait
    /// for the rest of a batch: 256 MiB. Past it only callers who hold little are let in.
    pub call_bytes: usize,
    /// Calls a minute, valid or not, for one user or named peer: 6,000.
    pub calls_per_minute: usize,
    /// Open streams and running calls of one user or named peer: 64.
    pub streams_per_caller: usize,
    /// Calls and streams in flight in one process: 20,000. Listeners leave the last tenth to calls.
    /// Past it only callers who hold little are let in.
    pub in_flight: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            request_bytes: 4 * MIB,
            json_depth: 64,
            batch_members: 64,
            result_bytes: 16 * MIB,
            page_items: 1_000,
            call_timeout: 5 * MINUTE,
            input_timeout: 10 * MINUTE,
            input_rounds: 16,
            keep_alive: Duration::from_secs(15),
            stream_buffer_bytes: MIB / 4,
            resume_window: MINUTE,
            resume_bytes: 64 * MIB,
            session_lifetime: 30 * 24 * 60 * MINUTE,
            session_records: 100_000,
            subscriptions: 100,
            uri_bytes: 2_048,
            task_timeout: 60 * MINUTE,
            task_bytes: 256 * MIB,
            transfer_bytes: 512 * MIB,
            call_bytes: 256 * MIB,
            calls_per_minute: 6_000,
            streams_per_caller: 64,
            in_flight: 20_000,
        }
    }
}

impl Limits {
    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        // serde_json stops at 128, and stored answers are wrapped a few levels deeper.
        if !(4..=100).contains(&self.json_depth) {
            return Err(ConfigError::new(
                "limits.json_depth",
                "must be between 4 and 100",
            ));
        }
        let vital = [
            ("request_bytes", self.request_bytes == 0),
            ("result_bytes", self.result_bytes == 0),
            ("page_items", self.page_items == 0),
            ("stream_buffer_bytes", self.stream_buffer_bytes == 0),
            ("transfer_bytes", self.transfer_bytes == 0),
            ("session_records", self.session_records == 0),
            ("calls_per_minute", self.calls_per_minute == 0),
            ("in_flight", self.in_flight == 0),
            ("call_timeout", self.call_timeout.as_millis() == 0),
            ("keep_alive", self.keep_alive.as_millis() == 0),
            ("session_lifetime", self.session_lifetime.as_millis() == 0),
        ];
        match vital.into_iter().find(|(_, zero)| *zero) {
            Some((name, _)) => Err(ConfigError::new(
                format!("limits.{name}"),
                "must be more than zero",
            )),
            None => Ok(()),
        }
    }
}

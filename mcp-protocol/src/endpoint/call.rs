//! A running handler's way to its client.

use std::{
    sync::Arc,
    task::{Poll, Waker},
};

use bytes::Bytes;
use mcp_foundation::Timestamp;
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::{Endpoint, Place, link::StreamLink, outbox::Framing, state::Stage, stream::TaskState};
use crate::{
    model::{Caller, LogLevel},
    wire::{json, rpc},
};

/// What a handler uses to report progress, to become a task, and to learn that it should stop.
///
/// It is cheap to clone, and does nothing once its call has ended.
#[derive(Clone, Debug)]
pub struct Call(pub(super) Arc<StreamLink>);

/// A report of progress or a log line, ready for [`Call::poll_send`].
#[derive(Debug)]
pub struct Notification {
    message: Bytes,
    progress: Option<f64>,
}

impl Call {
    /// A report of progress, if the client asked for them.
    pub fn progress(
        &self,
        progress: f64,
        total: Option<f64>,
        message: Option<&str>,
    ) -> Option<Notification> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Progress<'a> {
            progress_token: Box<RawValue>,
            progress: f64,
            #[serde(skip_serializing_if = "Option::is_none")]
            total: Option<f64>,
            #[serde(skip_serializing_if = "Option::is_none")]
            message: Option<&'a str>,
        }
        let params = Progress {
            progress_token: self.0.progress_token.as_ref()?.to_raw(),
            progress,
            total: total.filter(|total| total.is_finite()),
            message,
        };
        progress.is_finite().then(|| Notification {
            message: rpc::message(None, "notifications/progress", &params),
            progress: Some(progress),
        })
    }

    /// A log line, if the client wants that level. A legacy session starts at `info`; a 2026-07-28
    /// request gets none unless it names a level.
    pub fn log(&self, level: LogLevel, data: Value) -> Option<Notification> {
        (level >= self.0.log_level?).then(|| {
            let params = json::sorted(json!({ "level": level, "data": data }));
            Notification {
                message: rpc::message(None, "notifications/message", &params),
                progress: None,
            }
        })
    }

    /// Sends `notification`, or is pending while the client is slow to read. Progress that is no
    /// further than the last report is left out.
    pub fn poll_send(
        &self,
        notification: &Notification,
        endpoint: &mut Endpoint,
        now: Timestamp,
        waker: &Waker,
    ) -> Poll<()> {
        let sent = self.0.update(endpoint, now, |stream| {
            if stream.outbox.is_full() && !stream.outbox.is_finished() {
                stream.wait_as_handler(waker);
                return Poll::Pending;
            }
            match notification.progress {
                Some(progress) if progress <= stream.progress => return Poll::Ready(()),
                Some(progress) => stream.progress = progress,
                None => {}
            }
            stream.push(&notification.message);
            Poll::Ready(())
        });
        sent.unwrap_or(Poll::Ready(()))
    }

    /// Asks to answer the request with a task and go on behind it, and says whether that happened.
    /// It takes a tool that allows tasks, a client with the extension, and room in the store.
    pub fn poll_become_task(&self, endpoint: &mut Endpoint, waker: &Waker) -> Poll<bool> {
        let Some(stream) = self.0.stream(endpoint) else {
            return Poll::Ready(false);
        };
        match stream.task {
            TaskState::Granted => return Poll::Ready(true),
            TaskState::Declined => return Poll::Ready(false),
            TaskState::Asked => {}
            TaskState::NotAsked => {
                stream.task = TaskState::Asked;
                stream.wake_job();
            }
        }
        stream.wait_as_handler(waker);
        Poll::Pending
    }

    /// Closes the connection of a 2025-11-25 client, which comes back for the result. For other
    /// clients it does nothing.
    pub fn close_stream(&self, endpoint: &mut Endpoint) {
        if let Some(stream) = self.0.stream(endpoint) {
            stream.outbox.interrupt();
            stream.wake_reader();
        }
    }

    /// Whether the handler has been told to stop: its call was cancelled or has timed out, its
    /// 2026-07-28 client has gone, or the server is shutting down.
    pub fn is_stopping(&self, endpoint: &mut Endpoint) -> bool {
        (self.0.writes && endpoint.stage != Stage::Serving)
            || (self.0.stream(endpoint)).is_none_or(|stream| stream.is_stopping)
    }

    /// Is ready once the handler [has been told to stop](Self::is_stopping).
    pub fn poll_stopping(&self, endpoint: &mut Endpoint, waker: &Waker) -> Poll<()> {
        let is_stopping = self.is_stopping(endpoint);
        match self.0.stream(endpoint) {
            Some(stream) if !is_stopping => {
                stream.wait_as_handler(waker);
                Poll::Pending
            }
            _ => Poll::Ready(()),
        }
    }

    /// Tells the handler to stop. A job does this by itself; call it for an [`OwnCall`].
    pub fn stop(&self, endpoint: &mut Endpoint) {
        if let Some(stream) = self.0.stream(endpoint) {
            stream.is_stopping = true;
            stream.wake_handlers();
        }
    }
}

/// A mutation that the host runs for itself, such as from a web page. Like an agent's, it is told
/// when a shutdown begins, and the shutdown waits for it.
#[derive(Debug)]
#[must_use = "a shutdown waits until it has been ended"]
pub struct OwnCall {
    call: Call,
    place: Place,
}

impl OwnCall {
    /// Notes that such a mutation has begun. It is never refused.
    pub fn begin(endpoint: &mut Endpoint) -> Self {
        let mut link = StreamLink::new(Caller::unrestricted(""), Framing::Whole);
        link.writes = true;
        Self {
            call: Call(Arc::new(link)),
            place: endpoint.places.take_anyway(),
        }
    }

    /// The handler's handle. There is no client, so it only tells whether to stop.
    pub fn call(&self) -> &Call {
        &self.call
    }

    /// Notes that it has ended.
    pub fn end(self, endpoint: &mut Endpoint, now: Timestamp) {
        self.call.0.end(endpoint, false, now);
        endpoint.release(self.place);
    }
}

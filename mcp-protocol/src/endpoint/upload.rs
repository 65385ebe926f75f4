//! Collecting a request's body, within a size, a time and its sender's share of memory.

use std::{task::Waker, time::Duration};

use bytes::{Buf, BufMut, Bytes};
use mcp_foundation::{Timestamp, shares::Holder};

use super::{Endpoint, registry::Key};
use crate::wire::{Limits, Refusal};

/// How long a client may take over a body, so that a half-sent one is not held for ever.
const PATIENCE: Duration = Duration::from_secs(60);

/// A request's body, as its pieces arrive.
///
/// [`push`](Self::push) each piece. Around each wait for the next, call [`suspend`](Self::suspend)
/// and [`resume`](Self::resume) if the body [is large](Self::is_large), and then
/// [`release`](Self::release) it however the reading ends.
#[derive(Debug)]
pub struct RequestBody {
    /// Most bodies come in one piece, which is then never copied.
    first: Bytes,
    all: Vec<u8>,
    limit: usize,
    /// Past this size it counts as a transfer.
    uncounted: usize,
    deadline: Timestamp,
    key: Option<Key>,
    is_suspended: bool,
}

impl RequestBody {
    /// The body of a request that arrived `now`. It may have `limit` bytes, and take a minute.
    pub fn new(limit: usize, limits: &Limits, now: Timestamp) -> Self {
        Self {
            first: Bytes::new(),
            all: Vec::new(),
            limit,
            uncounted: limits.stream_buffer_bytes,
            deadline: now + PATIENCE,
            key: None,
            is_suspended: false,
        }
    }

    /// Adds the time that the largest body takes at 64 KiB a second, for a file upload.
    #[must_use]
    pub fn with_time_for_upload(mut self) -> Self {
        self.deadline = self.deadline + Duration::from_secs(self.limit as u64 >> 16);
        self
    }

    /// When to give up with [`Refusal::Incomplete`].
    pub fn deadline(&self) -> Timestamp {
        self.deadline
    }

    /// Adds a piece. `announced` is how many more bytes the client says will follow, or 0.
    ///
    /// # Errors
    /// [`Refusal::TooLarge`] past the limit.
    pub fn push(&mut self, mut piece: impl Buf, announced: u64) -> Result<(), Refusal> {
        let before = self.first.len() + self.all.len();
        let length = before + piece.remaining();
        if length > self.limit {
            return Err(Refusal::TooLarge(self.limit));
        }
        if before == 0 {
            self.first = piece.copy_to_bytes(length);
            return Ok(());
        }
        if length > self.all.capacity() {
            // What is announced is believed only so far, since it may never come.
            let wanted = (length + announced.min(1 << 17) as usize).max(2 * self.all.capacity());
            self.all
                .reserve_exact(wanted.min(self.limit) - self.all.len());
        }
        self.all.put(std::mem::take(&mut self.first).chain(piece));
        Ok(())
    }

    /// Whether it holds, or has held, enough to be counted while it waits.
    pub fn is_large(&self) -> bool {
        self.key.is_some() || self.first.len() + self.all.len() > self.uncounted
    }

    /// Hands its bytes to the endpoint, as a transfer of `holder`, while you wait for more. If
    /// they are dropped to make room, `waker` is woken.
    pub fn suspend(
        &mut self,
        holder: &Holder,
        endpoint: &mut Endpoint,
        now: Timestamp,
        waker: &Waker,
    ) {
        self.all.put(std::mem::take(&mut self.first));
        let key = *self.key.get_or_insert_with(|| endpoint.streams.new_key());
        let upload = (std::mem::take(&mut self.all), waker.clone());
        endpoint.streams.hold_upload(key, holder, upload, now);
        self.is_suspended = true;
    }

    /// Takes its bytes back, if it is suspended.
    ///
    /// # Errors
    /// [`Refusal::Congested`] if they were dropped to make room.
    pub fn resume(&mut self, endpoint: &mut Endpoint) -> Result<(), Refusal> {
        if let Some(key) = self.key.filter(|_| self.is_suspended) {
            let dropped = Refusal::Congested(endpoint.limits.transfer_bytes);
            self.all = endpoint.streams.take_upload(key).ok_or(dropped)?;
            self.is_suspended = false;
        }
        Ok(())
    }

    /// Stops counting it, now that it is whole or its client has gone.
    pub fn release(&mut self, endpoint: &mut Endpoint) {
        if let Some(key) = self.key.take() {
            endpoint.streams.end_upload(key);
        }
    }

    /// Takes out the whole body.
    pub fn take(&mut self) -> Bytes {
        match self.all.is_empty() {
            true => std::mem::take(&mut self.first),
            false => std::mem::take(&mut self.all).into(),
        }
    }
}

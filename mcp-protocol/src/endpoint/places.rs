//! Counting the calls and streams in flight, and the calls that each holder makes in a minute.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use mcp_foundation::Timestamp;

use crate::wire::{Limits, Refusal};

const WINDOW: Duration = Duration::from_secs(60);
/// Threads read the clock in no fixed order, and a slightly earlier time must not start the counts
/// anew. A time from longer ago than this means that the clock was set back.
const LATEST_ARRIVAL: Duration = Duration::from_secs(120);

/// One of the places for calls and streams in flight. Give it back with
/// [`Endpoint::release`](super::Endpoint::release).
#[derive(Debug)]
#[must_use = "a place that is never released is lost"]
pub struct Place(Option<Arc<str>>);

/// A caller without a holder has no count of its own. One shared count would let any stranger use
/// it up for all the others.
#[derive(Debug, Default)]
pub(super) struct Places {
    in_flight: usize,
    open: BTreeMap<Arc<str>, usize>,
    window: Option<Timestamp>,
    calls: BTreeMap<Arc<str>, usize>,
}

impl Places {
    pub(super) fn take_for_call(
        &mut self,
        holder: Option<&Arc<str>>,
        limits: &Limits,
        now: Timestamp,
    ) -> Result<Place, Refusal> {
        self.check_room(limits.in_flight)?;
        holder.map_or(Ok(()), |holder| self.count_call(holder, limits, now))?;
        self.take(holder, limits)
    }

    /// A listener costs its client nothing to hold, so listeners leave a tenth to calls.
    pub(super) fn take_for_listener(
        &mut self,
        holder: Option<&Arc<str>>,
        limits: &Limits,
    ) -> Result<Place, Refusal> {
        self.check_room(limits.in_flight - limits.in_flight / 10)?;
        self.take(holder, limits)
    }

    /// A place for the host's own work, which is never refused.
    pub(super) fn take_anyway(&mut self) -> Place {
        self.in_flight += 1;
        Place(None)
    }

    pub(super) fn release(&mut self, Place(holder): Place) {
        self.in_flight = self.in_flight.saturating_sub(1);
        let Some(holder) = holder else { return };
        match self.open.get_mut(&holder) {
            Some(open) if *open > 1 => *open -= 1,
            _ => drop(self.open.remove(&holder)),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.in_flight == 0
    }

    fn check_room(&self, room: usize) -> Result<(), Refusal> {
        (self.in_flight < room)
            .then_some(())
            .ok_or(Refusal::Busy(room))
    }

    fn take(&mut self, holder: Option<&Arc<str>>, limits: &Limits) -> Result<Place, Refusal> {
        let limit = limits.streams_per_caller;
        if let Some(holder) = holder {
            count(&mut self.open, holder, limit).ok_or(Refusal::TooManyStreams(limit))?;
        }
        self.in_flight += 1;
        Ok(Place(holder.cloned()))
    }

    fn count_call(
        &mut self,
        holder: &Arc<str>,
        limits: &Limits,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let start = match self.window {
            Some(start) if now < start + WINDOW && start.since(now) < LATEST_ARRIVAL => start,
            _ => {
                self.calls.clear();
                *self.window.insert(now)
            }
        };
        let limit = limits.calls_per_minute;
        count(&mut self.calls, holder, limit).ok_or(Refusal::TooManyCalls {
            limit,
            retry_after: (start + WINDOW).since(now),
        })
    }
}

/// Adds one to the count of `holder`, unless that is at `limit`.
fn count(counts: &mut BTreeMap<Arc<str>, usize>, holder: &Arc<str>, limit: usize) -> Option<()> {
    match counts.get_mut(holder) {
        Some(count) => (*count < limit).then(|| *count += 1),
        None => (limit > 0).then(|| counts.extend([(holder.clone(), 1)])),
    }
}

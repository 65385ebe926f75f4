//! Writing events to the store, off the reply's path, and pruning them.
//!
//! Each event is a record of its own under `activity/`, keyed so that the newest sorts first.
//! Replicas therefore never contend for a record.

use std::{
    collections::HashMap,
    mem::take,
    sync::{Arc, Mutex},
};

use mcp_foundation::store::Envelope;
use mcp_protocol::Activity;

use super::{Event, Retention};
use crate::{
    Tenant,
    runtime::lock,
    shared::Shared,
    store::{Commit, Scan, StoreError},
};

/// How many events may wait for a slow store. Those past it are counted and reported.
const BACKLOG: usize = 10_000;
const PAGE: usize = 1_000;

pub(crate) struct History {
    retention: Retention,
    queue: Mutex<Queue>,
    /// Held while writing. For each prefix, how many more events may be written before pruning.
    writer: futures_util::lock::Mutex<HashMap<String, usize>>,
}

#[derive(Default)]
struct Queue {
    /// Each event with its tenant's prefix and its number in this process.
    events: Vec<(String, u64, Event)>,
    count: u64,
    dropped: usize,
}

impl History {
    pub(super) fn new(retention: Retention) -> Arc<Self> {
        Arc::new(Self {
            retention,
            queue: Mutex::default(),
            writer: Default::default(),
        })
    }

    pub(crate) fn record(
        self: &Arc<Self>,
        shared: &Arc<Shared>,
        tenant: &Tenant,
        activity: &Activity,
    ) {
        let mut queue = lock(&self.queue);
        if queue.events.len() == BACKLOG {
            queue.dropped += 1;
            return;
        }
        queue.count += 1;
        let waiting = (prefix(tenant), queue.count, activity.into());
        queue.events.push(waiting);
        // Whatever else arrives before the writer's turn goes into the same commit.
        let first = queue.events.len() == 1;
        drop(queue);
        if first {
            let (history, owned) = (self.clone(), shared.clone());
            shared
                .runtime
                .spawn(Box::pin(async move { history.flush(&owned).await }));
        }
    }

    /// Returns once every event recorded so far has been written, or reported as lost.
    pub(crate) async fn flush(&self, shared: &Shared) {
        let mut allowances = self.writer.lock().await;
        let (events, dropped) = {
            let mut queue = lock(&self.queue);
            (take(&mut queue.events), take(&mut queue.dropped))
        };
        if dropped > 0 {
            tracing::error!(
                dropped,
                "activity events were lost, since the store is too slow"
            );
        }
        if let Err(error) = self.write(shared, &events).await {
            return tracing::error!(%error, events = events.len(), "activity events were not stored");
        }
        let mut due = Vec::new();
        for (prefix, ..) in events {
            let allowance = allowances.entry(prefix.clone()).or_default();
            // Pruning reads the whole history, so it is done once for each eighth of it.
            *allowance = allowance.checked_sub(1).unwrap_or_else(|| {
                due.push(prefix);
                self.retention.calls / 8
            });
        }
        due.sort();
        due.dedup();
        for prefix in due {
            if let Err(error) = self.prune(shared, &prefix).await {
                tracing::error!(%error, "old activity events were not removed");
            }
        }
    }

    pub(super) async fn read(
        &self,
        shared: &Shared,
        tenant: &Tenant,
    ) -> Result<Vec<Event>, StoreError> {
        self.flush(shared).await;
        self.prune(shared, &prefix(tenant)).await
    }

    async fn write(
        &self,
        shared: &Shared,
        events: &[(String, u64, Event)],
    ) -> Result<(), StoreError> {
        for batch in events.chunks(PAGE) {
            let mut commit = Commit::new();
            for (prefix, number, event) in batch {
                let started = event.started_at;
                let key = format!(
                    "{prefix}{:016x}{:016x}{:016x}",
                    !started.as_millis(),
                    !number,
                    shared.replica
                );
                commit = commit.put(
                    key,
                    Envelope::Object.encode(event)?,
                    Some((started + self.retention.age).as_millis()),
                );
            }
            // With no check, it cannot conflict.
            let _ = shared.store.commit(commit).await?;
        }
        Ok(())
    }

    /// Removes what is past the retention, and gives the rest.
    async fn prune(&self, shared: &Shared, prefix: &str) -> Result<Vec<Event>, StoreError> {
        let (now, mut scan, mut kept) = (shared.now(), Scan::new(prefix, PAGE), Vec::new());
        loop {
            let entries = shared.store.scan(&scan).await?;
            let mut surplus = Commit::new();
            for entry in &entries {
                let event: Event = Envelope::Object.decode(&entry.record.value)?;
                if kept.len() < self.retention.calls
                    && now.since(event.started_at) < self.retention.age
                {
                    kept.push(event);
                } else {
                    surplus = surplus.delete(&entry.key);
                }
            }
            if !surplus.writes.is_empty() {
                let _ = shared.store.commit(surplus).await?;
            }
            match entries.get(PAGE - 1) {
                Some(last) => scan = scan.after(&last.key),
                None => return Ok(kept),
            }
        }
    }
}

fn prefix(tenant: &Tenant) -> String {
    tenant.key("activity", "")
}

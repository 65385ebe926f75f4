//! A virtual clock.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::{sync::watch, time::Instant};

use crate::runtime::{lock, system_entropy};
use crate::{BoxFuture, Runtime, Timestamp};

type Task = BoxFuture<'static, ()>;

/// A virtual clock for [`Builder::runtime`](crate::Builder::runtime). Clones share their time.
#[derive(Clone)]
pub struct Clock {
    /// The time, apart from what has passed on tokio's clock since `running_since`.
    time: watch::Sender<Timestamp>,
    running_since: Option<Instant>,
    spawn: Arc<dyn Fn(Task) + Send + Sync>,
    counter: Option<Arc<Mutex<u128>>>,
}

impl Clock {
    /// A time to start from, in January 2027.
    pub const START: Timestamp = Timestamp::from_millis(1_800_000_000_000);

    /// Follows tokio's clock from [`START`](Self::START). Under
    /// `#[tokio::test(start_paused = true)]`, that jumps ahead whenever every task is waiting.
    pub fn running() -> Self {
        Self {
            running_since: Some(Instant::now()),
            ..Self::stopped(Self::START)
        }
    }

    /// Moves only by [`advance`](Self::advance). Use it with a store that does real I/O.
    pub fn stopped(at: Timestamp) -> Self {
        let (time, spawn) = (
            watch::Sender::new(at),
            Arc::new(|task| drop(tokio::spawn(task))),
        );
        Self {
            time,
            running_since: None,
            spawn,
            counter: None,
        }
    }

    /// Makes a run repeat exactly, as a fuzzer needs: tasks go to `spawn` instead of tokio, and
    /// "random" bytes count up from `seed`.
    #[must_use]
    pub fn scripted(mut self, seed: u128, spawn: impl Fn(Task) + Send + Sync + 'static) -> Self {
        (self.counter, self.spawn) = (Some(Arc::new(seed.into())), Arc::new(spawn));
        self
    }

    /// Jumps ahead, and wakes the backend's timers that are then due.
    pub fn advance(&self, by: Duration) {
        self.time.send_modify(|time| *time = *time + by);
    }
}

impl Runtime for Clock {
    fn now(&self) -> Timestamp {
        *self.time.borrow() + self.running_since.map_or(Duration::ZERO, |at| at.elapsed())
    }

    fn sleep(&self, duration: Duration) -> Task {
        let (clock, until, mut time) = (self.clone(), self.now() + duration, self.time.subscribe());
        Box::pin(async move {
            while clock.now() < until {
                let (left, jump) = (until.since(clock.now()), time.changed());
                match clock.running_since {
                    Some(_) => drop(tokio::time::timeout(left, jump).await),
                    None => drop(jump.await),
                }
            }
        })
    }

    fn spawn(&self, task: Task) {
        (self.spawn)(task);
    }

    fn fill(&self, bytes: &mut [u8]) {
        let Some(mut counter) = self.counter.as_deref().map(lock) else {
            return system_entropy(bytes);
        };
        for chunk in bytes.chunks_mut(16) {
            *counter += 1;
            chunk.copy_from_slice(&counter.to_le_bytes()[..chunk.len()]);
        }
    }
}

impl std::fmt::Debug for Clock {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Clock").field(&self.now()).finish()
    }
}

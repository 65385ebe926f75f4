//! The clock, the timers, the executor and the random source.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    task::{Context, Poll},
    time::Duration,
};

use mcp_protocol::Timestamp;

pub use mcp_foundation::{BoxFuture, MaybeSend, MaybeSync};

/// What a [`Backend`](crate::Backend) needs from its surroundings.
///
/// With the `tokio` feature, which the adapters switch on, tokio is the default. Implement this for
/// another executor, for wasm, or for a virtual clock in tests.
pub trait Runtime: MaybeSend + MaybeSync + 'static {
    /// The wall-clock time.
    fn now(&self) -> Timestamp;

    /// A future that is ready after `duration`.
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()>;

    /// Runs `future` to its end, whatever becomes of the caller.
    fn spawn(&self, future: BoxFuture<'static, ()>);

    /// Fills `bytes` unpredictably. The default asks the operating system.
    fn fill(&self, bytes: &mut [u8]) {
        system_entropy(bytes);
    }
}

/// Nothing here is safe without entropy, so there is no going on without it.
pub(crate) fn system_entropy(bytes: &mut [u8]) {
    getrandom::fill(bytes).expect("the operating system gives random bytes");
}

impl dyn Runtime {
    pub(crate) fn random<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        self.fill(&mut bytes);
        bytes
    }
}

pub(crate) fn default() -> Option<Box<dyn Runtime>> {
    #[cfg(feature = "tokio")]
    return Some(Box::new(Tokio));
    #[cfg(not(feature = "tokio"))]
    None
}

#[cfg(feature = "tokio")]
struct Tokio;

#[cfg(feature = "tokio")]
impl Runtime for Tokio {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(0) + std::time::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(duration))
    }

    fn spawn(&self, future: BoxFuture<'static, ()>) {
        tokio::spawn(future);
    }
}

/// A timer that costs nothing until it is first polled, which a quick call never does.
#[derive(Default)]
pub(crate) struct Alarm(Option<(Timestamp, BoxFuture<'static, ()>)>);

impl Alarm {
    /// Ready once the runtime's clock has reached `deadline`, if there is one.
    pub(crate) fn poll(
        &mut self,
        runtime: &dyn Runtime,
        deadline: Option<Timestamp>,
        cx: &mut Context<'_>,
    ) -> Poll<()> {
        let Some(deadline) = deadline else {
            return Poll::Pending;
        };
        loop {
            if let Some((_, sleep)) = self.0.as_mut().filter(|(set_for, _)| *set_for == deadline) {
                std::task::ready!(sleep.as_mut().poll(cx));
            }
            let left = deadline.since(runtime.now());
            self.0 = (!left.is_zero()).then(|| (deadline, runtime.sleep(left)));
            if self.0.is_none() {
                return Poll::Ready(());
            }
        }
    }
}

/// The output of `future`, unless it is still waiting `limit` after it first had to.
pub(crate) async fn within<T>(
    runtime: &dyn Runtime,
    limit: Duration,
    future: impl Future<Output = T>,
) -> Option<T> {
    let (mut future, mut sleep) = (std::pin::pin!(future), None);
    std::future::poll_fn(|cx| match future.as_mut().poll(cx) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending => sleep
            .get_or_insert_with(|| runtime.sleep(limit))
            .as_mut()
            .poll(cx)
            .map(|()| None),
    })
    .await
}

/// No lock here is held across a handler, so a poisoned one still guards whole data.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

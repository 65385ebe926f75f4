//! Handlers with their types erased, and the hook around them.

use std::{fmt, panic::AssertUnwindSafe, pin::pin, sync::Arc};

use futures_channel::oneshot;
use futures_util::{
    FutureExt,
    future::{Either, OptionFuture, select},
};
use mcp_protocol::{Arguments, Failure, Outcome, ToolResult};

use crate::{BoxFuture, Call, Error, MaybeSend, MaybeSync};

/// A state or a user: anything that can be shared between tasks.
pub trait Shareable: MaybeSend + MaybeSync + 'static {}
impl<T: MaybeSend + MaybeSync + 'static> Shareable for T {}

/// A future that a handler returns.
pub trait Handling<R>: Future<Output = Result<R, Error>> + MaybeSend + 'static {}
impl<R, F: Future<Output = Result<R, Error>> + MaybeSend + 'static> Handling<R> for F {}

pub(crate) type Running = BoxFuture<'static, Result<Output, Error>>;

/// A function of `A` that can be stored whatever its type.
pub(crate) trait Erased<A, R>: Fn(A) -> R + Shareable {}
impl<A, R, F: Fn(A) -> R + Shareable> Erased<A, R> for F {}

pub(crate) type Handler<S, U> = Arc<dyn Erased<(Call<S, U>, Arguments), Running>>;
pub(crate) type Hook<S, U> = Box<dyn Erased<(Call<S, U>, Next<S, U>), Running>>;

/// What a handler returned, on its way back through the hook.
#[derive(Debug)]
pub struct Output(pub(crate) Produced);

#[derive(Debug)]
pub(crate) enum Produced {
    /// A typed result, still without its `version`.
    Value(ToolResult),
    Outcome(Outcome),
}

/// The handler, as the hook of [`Builder::around`](crate::Builder::around) sees it.
pub struct Next<S = (), U = ()> {
    handler: Handler<S, U>,
    arguments: Arguments,
    /// Gives the reason if the handler is to be dropped.
    dropped: Option<oneshot::Receiver<Failure>>,
}

impl<S, U> Next<S, U> {
    /// The arguments, which have passed their schema.
    pub fn arguments(&self) -> &Arguments {
        &self.arguments
    }

    /// Runs the handler.
    ///
    /// # Errors
    /// The handler's. A panic is an error too, so that the hook can roll back. So is a handler that
    /// was dropped: that is a [`Failure`] with the code `CANCELLED`, `TIMED_OUT` or `INTERRUPTED`.
    pub async fn run(self, call: Call<S, U>) -> Result<Output, Error> {
        let handler = pin!(caught(async {
            (self.handler)((call, self.arguments)).await
        }));
        // This is polled first, so a handler whose call has already ended never starts.
        match select(OptionFuture::from(self.dropped), handler).await {
            Either::Left((Some(Ok(reason)), _)) => Err(reason.into()),
            Either::Left((_, handler)) => handler.await,
            Either::Right((output, _)) => output,
        }
    }
}

impl<S, U> fmt::Debug for Next<S, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next")
            .field("arguments", &self.arguments)
            .finish_non_exhaustive()
    }
}

async fn caught(future: impl Future<Output = Result<Output, Error>>) -> Result<Output, Error> {
    AssertUnwindSafe(future)
        .catch_unwind()
        .await
        .unwrap_or_else(|panic| {
            let message = panic
                .downcast_ref::<&str>()
                .copied()
                .or(panic.downcast_ref::<String>().map(String::as_str));
            Err(format!("panic: {}", message.unwrap_or("no message")).into())
        })
}

/// Makes a handler of a typed function and a way to turn its result into an [`Output`].
pub(crate) fn erase<S: Shareable, U: Shareable, A: 'static, R, F: Handling<R>>(
    function: impl Fn(Call<S, U>, A) -> F + Shareable,
    read: fn(&Call<S, U>, &Arguments) -> Result<A, Failure>,
    produce: impl Fn(R) -> Result<Produced, Error> + Copy + Shareable,
) -> Handler<S, U> {
    Arc::new(
        move |(call, arguments): (Call<S, U>, Arguments)| -> Running {
            match read(&call, &arguments) {
                Ok(arguments) => Box::pin(
                    function(call, arguments)
                        .map(move |result| result.and_then(produce).map(Output)),
                ),
                Err(failure) => Box::pin(std::future::ready(Err(failure.into()))),
            }
        },
    )
}

impl<S, U> Call<S, U> {
    /// Runs `handler` inside the hook. Faults are logged here, and go no further.
    pub(crate) async fn run(
        self,
        handler: &Handler<S, U>,
        arguments: Arguments,
        dropped: Option<oneshot::Receiver<Failure>>,
    ) -> Produced {
        let result = caught(async {
            match &self.backend().0.hook {
                Some(hook) => hook((
                    self.clone(),
                    Next {
                        handler: handler.clone(),
                        arguments,
                        dropped,
                    },
                )),
                None => handler((self, arguments)),
            }
            .await
        })
        .await;
        let error: &(dyn std::error::Error + 'static) = match result {
            Ok(Output(produced)) => return produced,
            Err(ref error) => &**error,
        };
        let outcome = Outcome::from_error(error);
        if matches!(outcome, Outcome::Fault) {
            tracing::error!(error, "a handler failed");
        }
        Produced::Outcome(outcome)
    }
}

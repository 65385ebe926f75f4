//! Errors that are meant for the client reach it, whatever wraps them.

use anyhow::Context;
use mcp_backend::*;
use serde_json::json;

use crate::harness::*;

#[derive(Debug, thiserror::Error)]
enum AppError<E> {
    #[error(transparent)]
    Transparent(E),
    #[error("a secret detail")]
    Caused(#[source] E),
}

fn wrapped<E: std::error::Error + Clone + Send + Sync + 'static>(error: E) -> [Error; 7] {
    let with_context = Err::<(), _>(error.clone()).context("a secret detail");
    [
        error.clone().into(),
        anyhow::Error::new(error.clone()).into(),
        with_context.unwrap_err().into(),
        anyhow::Error::from_boxed(error.clone().into()).into(),
        AppError::Transparent(error.clone()).into(),
        anyhow::Error::new(AppError::Caused(error.clone())).into(),
        std::io::Error::other(error).into(),
    ]
}

fn failing<E: std::error::Error + Clone + Send + Sync + 'static>(error: E, way: usize) -> Builder {
    app().action(Tool::new("fail", "Fails."), move |_, ()| {
        std::future::ready(Err(wrapped(error.clone()).into_iter().nth(way).unwrap()))
    })
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_shown_through_any_wrapper() {
    let failure = Failure::new("DUPLICATE", "that exists").details(json!({ "id": 7 }));
    for way in 0..7 {
        let client = connect(failing(failure.clone(), way), MODERN).await;
        let result = client.call("fail", json!({})).await;
        assert_eq!(code(&result), "DUPLICATE", "{way}");
        assert!(!result.to_string().contains("secret"));
        let direct = client.backend.as_user(()).call_json("fail", "").await;
        assert_eq!(direct.unwrap_err(), failure);
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_for_input_is_asked_through_any_wrapper() {
    let needed = InputRequired::new([(
        "go",
        InputRequest::form("Go?", json!({ "type": "object", "properties": {} })),
    )]);
    for way in 0..7 {
        let client = connect(failing(needed.clone(), way), MODERN).await;
        let result = client.call("fail", json!({})).await;
        assert_eq!(
            result["inputRequests"]["go"]["params"]["message"], "Go?",
            "{way}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn any_other_wrapped_error_stays_hidden() {
    for way in 0..7 {
        let client = connect(failing(std::fmt::Error, way), MODERN).await;
        assert_eq!(code(&client.call("fail", json!({})).await), "TOOL_FAILED");
    }
}

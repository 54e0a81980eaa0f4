//! What the services' APIs answer.

use axum::http::StatusCode;
use surehook_mailbox::Error;

/// The API's answer to a transaction. After a 503 the caller sends the same request again.
pub(crate) fn answer(result: Result<(), Error>) -> (StatusCode, String) {
    match result {
        Ok(()) => (StatusCode::ACCEPTED, String::new()),
        Err(error) if error.is_passing() => (StatusCode::SERVICE_UNAVAILABLE, error.to_string()),
        Err(error) => (StatusCode::BAD_REQUEST, error.to_string()),
    }
}

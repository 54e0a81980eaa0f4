//! Answers that have a body only if the caller asks for one. Where Svix answers 204, its SDKs for
//! Java, Kotlin and C# throw on any body.

use http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use super::query::Flag;
use super::response::ApiResponse;

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OptionalBody {
    /// Asks for 200 with a body, in place of 204.
    #[param(inline)]
    with_body: Option<Flag>,
}

impl OptionalBody {
    /// Says whether there is a body if the query does not.
    pub fn or(self, by_default: bool) -> Self {
        Self { with_body: self.with_body.or(Some(Flag(by_default))) }
    }

    pub fn answer(self, body: impl Serialize) -> ApiResponse {
        match self.with_body {
            Some(Flag(true)) => ApiResponse::new(StatusCode::OK, body),
            _ => ApiResponse::DONE,
        }
    }
}

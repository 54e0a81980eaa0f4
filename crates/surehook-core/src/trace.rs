//! A publisher's W3C trace context, which is passed on to the receivers.

use http::HeaderMap;
use surehook_types::message::{Context, is_traceparent};

const MAX_TRACESTATE_BYTES: usize = 512;

/// An event's context, holding the request's trace headers if they are well formed.
pub fn context(headers: &HeaderMap) -> Context {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let mut context = Context::default();
    if let Some(parent) = header("traceparent").filter(|parent| is_traceparent(parent)) {
        context.headers.insert("traceparent".into(), parent.into());
        let state = header("tracestate").filter(|state| state.len() <= MAX_TRACESTATE_BYTES);
        if let Some(state) = state {
            context.headers.insert("tracestate".into(), state.into());
        }
    }
    context
}

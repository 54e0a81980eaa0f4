//! A publisher's W3C trace context, which is passed on to the receivers.

use http::HeaderMap;
use surehook_types::message::{Context, is_traceparent};

const MAX_TRACESTATE_BYTES: usize = 512;

/// An event's context, holding the request's trace headers if they are well formed.
pub fn context(headers: &HeaderMap) -> Context {
    let parent = headers.get("traceparent").and_then(|value| value.to_str().ok());
    let mut context = Context::default();
    if let Some(parent) = parent.filter(|parent| is_traceparent(parent)) {
        context.headers.insert("traceparent".into(), parent.into());
        // The list may be split over several lines.
        let lines = headers.get_all("tracestate").into_iter().filter_map(|line| line.to_str().ok());
        let state = Vec::from_iter(lines).join(",");
        if (1..=MAX_TRACESTATE_BYTES).contains(&state.len()) {
            context.headers.insert("tracestate".into(), state);
        }
    }
    context
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tracestate_of_several_lines_is_kept_whole() {
        let mut headers = HeaderMap::new();
        let parent = format!("00-{}-{}-01", "a".repeat(32), "b".repeat(16));
        headers.append("traceparent", parent.parse().unwrap());
        headers.append("tracestate", "a=1".parse().unwrap());
        headers.append("tracestate", "b=2".parse().unwrap());

        assert_eq!(context(&headers).headers["tracestate"], "a=1,b=2");
    }
}

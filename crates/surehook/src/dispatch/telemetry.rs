//! Logs and counts what the dispatcher has done. It records ids and outcomes, never content.

use serde_json::json;
use surehook_core::dispatch::lane::{AlertKind, AttemptRequest, Recorded, Step};
use surehook_core::model::delivery::{Attempt, Next, Status};
use surehook_store::Entry;
use surehook_types::id::Id;
use tracing::field::display;

use crate::metrics::METRICS;

pub(super) fn attempted(request: &AttemptRequest, attempt: &Attempt) {
    let delivery = &request.delivery;
    let is_first = delivery.attempts == 0 && !attempt.manual;
    let delay = is_first.then(|| attempt.id.time() - delivery.started_at);
    METRICS.attempted(attempt.answer, attempt.duration, delay);
    tracing::debug!(
        message_id = %delivery.message_id,
        attempt_id = %attempt.id,
        endpoint_id = %request.endpoint.id,
        app_id = %request.endpoint.app_id,
        answer = attempt.answer.to_string(),
        duration_ms = attempt.duration.as_millis() as u64,
        "attempted"
    );
}

pub(super) fn recorded(entries: &[Entry], results: &[Recorded]) {
    for (Entry { record, attempt }, _) in
        entries.iter().zip(results).filter(|(_, result)| !result.fenced)
    {
        let endpoint_id = record.lease.endpoint_id;
        if let Some(Step { delivery, next: Next::End(reason), .. }) = &record.step {
            METRICS.ended(reason.status());
            if reason.status() == Status::Fail {
                let message_id = delivery.message_id;
                let attempt_id = attempt.as_ref().map(|attempt| display(attempt.id));
                let reason = json!(reason);
                tracing::warn!(%message_id, attempt_id, %endpoint_id, reason = reason.as_str(), "a delivery failed for good");
            }
        }
        for alert in &record.alerts {
            let trouble = match alert.kind {
                AlertKind::Failing => "is failing",
                AlertKind::Rejecting => "rejects messages",
                AlertKind::Gone => "asks for no more, and is disabled",
                AlertKind::Recovered => "has recovered",
            };
            tracing::info!(%endpoint_id, cause = alert.cause, "an endpoint {trouble}");
        }
    }
}

//! What the operator lets a portal token save or start. An admin token is not bound.

use serde::Serialize;
use surehook_types::Invalid;
use surehook_types::time::Seconds;
use utoipa::ToSchema;

use crate::model::endpoint::EndpointSettings;

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PortalLimits {
    /// Of an application. Those that a portal token cannot see are not counted.
    pub max_endpoints: u32,
    /// The least `baseSeconds`, `capSeconds`, wait of a schedule, and breaker pause.
    #[schema(value_type = f64)]
    pub min_retry_seconds: Seconds,
    pub max_concurrency: u32,
    #[schema(value_type = f64)]
    pub max_timeout_seconds: Seconds,
    /// Unfinished tasks of an application.
    pub max_tasks: u32,
}

impl PortalLimits {
    /// Holds an endpoint's new settings to the limits.
    ///
    /// A value that the endpoint has at `present` stays, since an admin may have set it. Any other
    /// that is past its limit is refused if the request `gave` that field. If it did not, the value is
    /// a default, and becomes the limit.
    pub fn bind(
        &self,
        settings: &mut EndpointSettings,
        present: Option<&EndpointSettings>,
        gave: impl Fn(&str) -> bool,
    ) -> Result<(), Invalid> {
        let least = self.min_retry_seconds;
        let too_soon = rule(&format!("at least {} s", least.0), "--portal-min-retry");
        let waits: [(&str, Wait); 4] = [
            ("retry.baseSeconds", |it| &mut it.retry.base_seconds),
            ("retry.capSeconds", |it| &mut it.retry.cap_seconds),
            ("breaker.pauseSeconds", |it| &mut it.breaker.pause_seconds),
            ("breaker.maxPauseSeconds", |it| &mut it.breaker.max_pause_seconds),
        ];
        let refuse_if_given = |field: &str, rule: &str| {
            if gave(field) { Err(Invalid::new(field, rule)) } else { Ok(()) }
        };
        let mut before = present.cloned();
        for (field, wait_of) in waits {
            let wait = wait_of(settings);
            if *wait < least && before.as_mut().is_none_or(|it| *wait_of(it) != *wait) {
                refuse_if_given(field, &too_soon)?;
                *wait = least;
            }
        }

        let schedule = &settings.retry.schedule;
        if schedule.iter().flatten().any(|wait| *wait < least)
            && present.is_none_or(|it| it.retry.schedule != *schedule)
        {
            return Err(Invalid::new("retry.schedule", format!("each wait {too_soon}")));
        }

        let (given, most) = (settings.max_concurrency, self.max_concurrency);
        if given > most && present.is_none_or(|it| it.max_concurrency != given) {
            let too_many = rule(&format!("at most {most}"), "--portal-max-concurrency");
            refuse_if_given("maxConcurrency", &too_many)?;
            settings.max_concurrency = most;
        }

        let (given, most) = (settings.timeout_seconds, self.max_timeout_seconds);
        if given > most && present.is_none_or(|it| it.timeout_seconds != given) {
            let too_long = rule(&format!("at most {} s", most.0), "--portal-max-timeout");
            refuse_if_given("timeoutSeconds", &too_long)?;
            settings.timeout_seconds = most;
        }
        Ok(())
    }
}

/// Finds one of the settings that `min_retry_seconds` binds.
type Wait = fn(&mut EndpointSettings) -> &mut Seconds;

fn rule(bound: &str, flag: &str) -> String {
    format!("must be {bound}, the limit that the operator has set for the portal ({flag})")
}

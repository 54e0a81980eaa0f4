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

/// Finds one of the settings that `min_retry_seconds` binds.
type WaitSetting = fn(&mut EndpointSettings) -> &mut Seconds;

const WAITS: [(&str, WaitSetting); 4] = [
    ("retry.baseSeconds", |settings| &mut settings.retry.base_seconds),
    ("retry.capSeconds", |settings| &mut settings.retry.cap_seconds),
    ("breaker.pauseSeconds", |settings| &mut settings.breaker.pause_seconds),
    ("breaker.maxPauseSeconds", |settings| &mut settings.breaker.max_pause_seconds),
];

impl PortalLimits {
    /// Moves each default that is past its limit to that limit, so that leaving a field out is
    /// never refused.
    pub fn fit_defaults(&self, defaults: &mut EndpointSettings) {
        for (_, wait_of) in WAITS {
            let wait = wait_of(defaults);
            wait.0 = wait.0.max(self.min_retry_seconds.0);
        }
        defaults.max_concurrency = defaults.max_concurrency.min(self.max_concurrency);
        defaults.timeout_seconds.0 = defaults.timeout_seconds.0.min(self.max_timeout_seconds.0);
    }

    /// Refuses a value that is past its limit, unless the endpoint has that value at `present`,
    /// since an admin may have set it.
    pub fn check(
        &self,
        settings: &EndpointSettings,
        present: Option<&EndpointSettings>,
    ) -> Result<(), Invalid> {
        let least = self.min_retry_seconds;
        let too_soon = rule(&format!("at least {} s", least.0), "--portal-min-retry");
        let mut after = settings.clone();
        let mut before = present.cloned();
        for (field, wait_of) in WAITS {
            let wait = *wait_of(&mut after);
            if wait < least && before.as_mut().is_none_or(|before| *wait_of(before) != wait) {
                return Err(Invalid::new(field, too_soon));
            }
        }

        let schedule = &settings.retry.schedule;
        if schedule.iter().flatten().any(|wait| *wait < least)
            && present.is_none_or(|present| present.retry.schedule != *schedule)
        {
            return Err(Invalid::new("retry.schedule", format!("each wait {too_soon}")));
        }

        let concurrency = settings.max_concurrency;
        if concurrency > self.max_concurrency
            && present.is_none_or(|present| present.max_concurrency != concurrency)
        {
            let bound = format!("at most {}", self.max_concurrency);
            return Err(Invalid::new("maxConcurrency", rule(&bound, "--portal-max-concurrency")));
        }

        let timeout = settings.timeout_seconds;
        if timeout > self.max_timeout_seconds
            && present.is_none_or(|present| present.timeout_seconds != timeout)
        {
            let bound = format!("at most {} s", self.max_timeout_seconds.0);
            return Err(Invalid::new("timeoutSeconds", rule(&bound, "--portal-max-timeout")));
        }
        Ok(())
    }
}

fn rule(bound: &str, flag: &str) -> String {
    format!("must be {bound}, the limit that the operator has set for the portal ({flag})")
}

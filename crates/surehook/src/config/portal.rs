//! The flags of `serve` that limit portal tokens.

use std::ops::RangeInclusive;

use clap::Args;
use surehook_core::access::portal_limits::PortalLimits;
use surehook_types::time::Seconds;

use super::values;

#[derive(Args)]
pub struct PortalFlags {
    /// How many endpoints a portal token may give its application
    #[arg(long, env = "SUREHOOK_PORTAL_MAX_ENDPOINTS", value_name = "NUMBER", default_value = "100",
        value_parser = |text: &str| count(text, 0..=1_000_000))]
    portal_max_endpoints: u32,

    /// The shortest retry wait and breaker pause that a portal token may set
    #[arg(long, env = "SUREHOOK_PORTAL_MIN_RETRY", value_name = "TIME", default_value = "1s",
        value_parser = |text: &str| seconds(text, 0.0..=86_400.0))]
    portal_min_retry: Seconds,

    /// The highest maxConcurrency that a portal token may set
    #[arg(long, env = "SUREHOOK_PORTAL_MAX_CONCURRENCY", value_name = "NUMBER", default_value = "100",
        value_parser = |text: &str| count(text, 1..=1_000))]
    portal_max_concurrency: u32,

    /// The longest timeout that a portal token may set
    #[arg(long, env = "SUREHOOK_PORTAL_MAX_TIMEOUT", value_name = "TIME", default_value = "30s",
        value_parser = |text: &str| seconds(text, 0.01..=300.0))]
    portal_max_timeout: Seconds,

    /// How many unfinished tasks a portal token may give its application
    #[arg(long, env = "SUREHOOK_PORTAL_MAX_TASKS", value_name = "NUMBER", default_value = "5",
        value_parser = |text: &str| count(text, 1..=1_000_000))]
    portal_max_tasks: u32,
}

impl PortalFlags {
    pub fn limits(&self) -> PortalLimits {
        PortalLimits {
            max_endpoints: self.portal_max_endpoints,
            min_retry_seconds: self.portal_min_retry,
            max_concurrency: self.portal_max_concurrency,
            max_timeout_seconds: self.portal_max_timeout,
            max_tasks: self.portal_max_tasks,
        }
    }
}

fn count(text: &str, range: RangeInclusive<u32>) -> Result<u32, String> {
    let count = text.trim().parse().ok().filter(|count| range.contains(count));
    count.ok_or_else(|| format!("must be a whole number from {} to {}", range.start(), range.end()))
}

fn seconds(text: &str, range: RangeInclusive<f64>) -> Result<Seconds, String> {
    let seconds = values::seconds(text)?;
    if !range.contains(&seconds.0) {
        return Err(format!("must be from {} to {} seconds", range.start(), range.end()));
    }
    Ok(seconds)
}

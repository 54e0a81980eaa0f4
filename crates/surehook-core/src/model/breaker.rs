//! When an endpoint's circuit breaker opens, and for how long.

use serde::{Deserialize, Serialize};
use surehook_types::Invalid;
use surehook_types::time::Seconds;
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct BreakerPolicy {
    /// Opens after this many failures in a row.
    #[schema(minimum = 1, maximum = 1000000000)]
    pub consecutive_failures: u32,
    /// Also opens after this many failures within `windowSeconds`, whatever succeeded between.
    #[schema(minimum = 1, maximum = 1000)]
    pub window_failures: Option<u32>,
    #[schema(value_type = Option<f64>, minimum = 0.01, maximum = 86400)]
    pub window_seconds: Option<Seconds>,
    /// Before the first probe. It doubles with each failed one.
    #[schema(value_type = f64, minimum = 0.01, maximum = 86400)]
    pub pause_seconds: Seconds,
    #[schema(value_type = f64, minimum = 0.01, maximum = 86400)]
    pub max_pause_seconds: Seconds,
}

impl Default for BreakerPolicy {
    fn default() -> Self {
        Self {
            consecutive_failures: 20,
            window_failures: None,
            window_seconds: None,
            pause_seconds: Seconds(10.0),
            max_pause_seconds: Seconds(600.0),
        }
    }
}

impl BreakerPolicy {
    pub fn check(&self) -> Result<(), Invalid> {
        let seconds = |field, value: Option<Seconds>| {
            Invalid::unless_within(field, value.map(|seconds| seconds.0), 0.01..=86_400.0)
        };
        let in_a_row = self.consecutive_failures;
        Invalid::unless_within("breaker.consecutiveFailures", in_a_row, 1..=1_000_000_000)?;
        Invalid::unless_within("breaker.windowFailures", self.window_failures, 1..=1_000)?;
        seconds("breaker.windowSeconds", self.window_seconds)?;
        seconds("breaker.pauseSeconds", Some(self.pause_seconds))?;
        seconds("breaker.maxPauseSeconds", Some(self.max_pause_seconds))?;
        if self.window_failures.is_some() != self.window_seconds.is_some() {
            return Err(Invalid::new("breaker", "needs windowFailures and windowSeconds together"));
        }
        if self.pause_seconds > self.max_pause_seconds {
            return Err(Invalid::new("breaker.pauseSeconds", "must not exceed maxPauseSeconds"));
        }
        Ok(())
    }
}

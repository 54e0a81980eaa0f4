use clap::Args;
use surehook_core::model::retry::{Estimate, Explanation, Outlasts, RetryPolicy};
use surehook_types::time::Seconds;

use crate::cli::support::output::{Output, say};
use crate::config::values;

/// Explain a retry policy: its waits, its last attempt, and whether it outlasts an outage.
///
/// A time is a number of seconds, or has a unit, as in 90s, 15m or 3d.
#[derive(Args)]
pub struct Schedule {
    /// The longest first wait, which doubles with each retry [default: 2s]
    #[arg(long, value_name = "TIME", value_parser = values::seconds)]
    base: Option<Seconds>,

    /// The longest wait [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = values::seconds)]
    cap: Option<Seconds>,

    /// Explicit waits in place of the formula, such as 5s,5m,1h
    #[arg(long, value_name = "TIMES", value_delimiter = ',', value_parser = values::seconds,
        conflicts_with_all = ["base", "cap"])]
    schedule: Option<Vec<Seconds>>,

    /// When a delivery gives up [default: 72h]
    #[arg(long, value_name = "TIME", value_parser = values::seconds)]
    deadline: Option<Seconds>,

    /// Attempts in all, the first included
    #[arg(long, value_name = "COUNT")]
    max_attempts: Option<u32>,

    /// An outage to compare the policy with
    #[arg(long, value_name = "TIME", value_parser = values::seconds)]
    outage: Option<Seconds>,

    #[command(flatten)]
    output: Output,
}

impl Schedule {
    pub fn run(self) -> anyhow::Result<()> {
        let usual = RetryPolicy::default();
        let policy = RetryPolicy {
            base_seconds: self.base.unwrap_or(usual.base_seconds),
            cap_seconds: self.cap.unwrap_or(usual.cap_seconds),
            deadline_seconds: self.deadline.unwrap_or(usual.deadline_seconds),
            schedule: self.schedule,
            max_attempts: self.max_attempts,
            ..usual
        };
        policy.check()?;
        let explanation = policy.explain(self.outage);
        match self.output.json {
            true => self.output.item(&explanation),
            false => say(describe(&explanation, self.outage).join("\n")),
        }
        Ok(())
    }
}

fn describe(explanation: &Explanation, outage: Option<Seconds>) -> Vec<String> {
    let mut lines = vec!["retry  wait".to_owned()];
    for wait in &explanation.waits {
        let (least, most) = (time(wait.least_seconds.0), time(wait.most_seconds.0));
        lines.push(format!("{:>5}  {least} to {most}", wait.retry));
    }
    if explanation.last_wait_repeats {
        lines.push("    …  the same, until the deadline or the attempt limit".to_owned());
    }
    let estimate = |Estimate { least, expected, most }: &Estimate, show: fn(f64) -> String| {
        let most = most.map_or("no limit".to_owned(), show);
        format!("least {}, expected {}, most {most}", show(*least), show(*expected))
    };
    lines.push(format!(
        "\nLast attempt after: {}",
        estimate(&explanation.last_attempt_seconds, time)
    ));
    let requests = estimate(&explanation.first_hour_requests, |count| count.to_string());
    lines.push(format!("Requests in the first hour: {requests}"));
    if let Some((Seconds(outage), outlasts)) = outage.zip(explanation.outlasts_outage) {
        let verdict = match outlasts {
            Outlasts::Always => "always",
            Outlasts::Likely => "more often than not",
            Outlasts::Unlikely => "less often than not",
            Outlasts::Never => "never",
        };
        lines.push(format!("Outlasts an outage of {}: {verdict}", time(outage)));
    }
    lines
}

fn time(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds} s"),
        ..7_200.0 => format!("{seconds} s ({:.1} min)", seconds / 60.0),
        _ => format!("{seconds:.0} s ({:.1} h)", seconds / 3_600.0),
    }
}

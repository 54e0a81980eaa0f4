//! The progress bar of a long command.

use indicatif::{ProgressBar, ProgressStyle};

/// Drawn only on a terminal.
pub fn progress_bar(length: u64, unit: &str) -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template(&format!(
        "{{wide_bar}} {{pos}}/{{len}} {unit}, {{eta}} left"
    ))?;
    Ok(ProgressBar::new(length).with_style(style))
}

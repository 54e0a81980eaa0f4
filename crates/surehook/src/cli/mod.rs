//! The command line: parses the arguments, starts the log and the runtime, and runs a subcommand.

mod arguments;
mod commands;
mod support;

use std::process::ExitCode;

use commands::Command;
use support::exit::Exit;
use support::output::note;

use crate::config::logs::{self, Logs};

pub fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    // Whatever reads a JSON log must be able to parse its last line too.
    match logs::started_as_json() {
        true => tracing::error!("{error:#}"),
        false => note(format_args!("error: {error:#}")),
    }
    Exit::of(&error).into()
}

fn run() -> anyhow::Result<()> {
    let command = arguments::parse()?;
    match &command {
        Command::Serve(serve) => serve.config.logs().start(),
        _ => Logs::WARNINGS.start(),
    }

    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command.run());
    // The command has finished all that it must. The remaining tasks are safe to cut off.
    runtime.shutdown_background();
    result
}

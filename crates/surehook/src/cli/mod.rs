//! The command line, one module for each subcommand.

mod app;
mod arguments;
mod backup;
mod client;
mod completions;
mod config_file;
mod connections;
mod doctor;
mod endpoint;
mod exit;
mod explain;
mod key_files;
mod listen;
mod logs;
mod mailbox;
mod message;
mod migrate;
mod output;
mod owner;
mod portal_flags;
mod resource;
mod rotate_key;
mod schedule;
mod send;
mod serve;
mod session;
mod source;
mod tail;
mod task;
mod token;
mod values;
mod variables;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use exit::Exit;
use indicatif::{ProgressBar, ProgressStyle};
use logs::Logs;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

const DEFAULT_DATABASE: &str = "surehook-data/surehook.db";
const DEFAULT_URL: &str = "http://127.0.0.1:8071";

/// A webhook server that never loses an accepted event.
#[derive(Parser)]
#[command(name = "surehook", version)]
enum Command {
    Serve(Box<serve::Serve>),
    Listen(listen::Listen),
    Send(send::Send),
    App(app::App),
    Endpoint(endpoint::Endpoint),
    Source(source::Source),
    Message(message::Message),
    Token(token::Token),
    Mailbox(mailbox::Mailbox),
    Tail(tail::Tail),
    Explain(explain::Explain),
    Doctor(doctor::Doctor),
    Schedule(schedule::Schedule),
    Verify(verify::Verify),
    Migrate(migrate::Migrate),
    Backup(backup::Backup),
    RotateKey(rotate_key::RotateKey),
    Completions(completions::Completions),
}

pub fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    logs::report(&error);
    Exit::of(&error).into()
}

fn run() -> anyhow::Result<()> {
    let matches = arguments::parse(Command::command())?;
    let command = Command::from_arg_matches(&matches)?;
    match &command {
        Command::Serve(serve) => serve.logs.start(),
        _ => Logs::WARNINGS.start(),
    }

    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(async {
        match command {
            Command::Serve(serve) => {
                for name in variables::unknown(&Command::command()) {
                    tracing::warn!("the variable {name} is unknown, and is ignored");
                }
                serve.run().await
            }
            Command::Listen(listen) => listen.run().await,
            Command::Send(send) => send.run().await,
            Command::App(app) => app.run().await,
            Command::Endpoint(endpoint) => endpoint.run().await,
            Command::Source(source) => source.run().await,
            Command::Message(message) => message.run().await,
            Command::Token(token) => token.run().await,
            Command::Mailbox(mailbox) => mailbox.run().await,
            Command::Tail(tail) => tail.run().await,
            Command::Explain(explain) => explain.run().await,
            Command::Doctor(doctor) => doctor.run(Command::command()).await,
            Command::Schedule(schedule) => schedule.run(),
            Command::Verify(verify) => verify.run(),
            Command::Migrate(migrate) => migrate.run().await,
            Command::Backup(backup) => backup.run(),
            Command::RotateKey(rotate_key) => rotate_key.run().await,
            Command::Completions(completions) => completions.run(Command::command()),
        }
    });
    // All that must finish has. What is left is safe to cut off, as a crash would.
    runtime.shutdown_background();
    result
}

/// Fires on SIGTERM or Ctrl-C. A second signal ends the process at once.
fn stop_signal() -> std::io::Result<CancellationToken> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = CancellationToken::new();
    let fired = stop.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            if fired.is_cancelled() {
                std::process::exit(1);
            }
            tracing::info!("stopping once the requests in flight have finished");
            fired.cancel();
        }
    });
    Ok(stop)
}

/// Drawn only on a terminal.
fn progress_bar(length: u64, unit: &str) -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template(&format!(
        "{{wide_bar}} {{pos}}/{{len}} {unit}, {{eta}} left"
    ))?;
    Ok(ProgressBar::new(length).with_style(style))
}

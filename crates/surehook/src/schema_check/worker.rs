//! The server's end of one child process.

use std::collections::HashSet;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use bytes::Buf;
use surehook_types::Invalid;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::child::{ARGUMENT, Report};
use super::{CheckResult, Schemas};

/// Only a child that gets no processor time can take this long.
const ANSWER_LIMIT: Duration = Duration::from_secs(60);

/// How a child ends past its budget: SIGABRT without memory, SIGBUS or SIGSEGV without stack, and
/// SIGXCPU without time. SIGBUS has the number 7 on Linux, and 10 elsewhere.
const BUDGET_SIGNALS: [i32; 4] = [6, if cfg!(target_os = "linux") { 7 } else { 10 }, 11, 24];

/// A library may panic where it cannot get memory.
const PANIC_CODE: i32 = 101;

/// Dropping it ends the child.
pub struct Worker {
    process: Option<Child>,
    socket: BufReader<UnixStream>,
    /// The digests of the schemas that the child has compiled.
    compiled: HashSet<Vec<u8>>,
}

/// Why a child gave no verdict. It is of no further use.
pub enum NoResult {
    OverBudget,
    /// It found that the payload matches no schema, and ended while it looked for the reason.
    Mismatch,
    /// Something else ended it.
    Failed(String),
}

impl Worker {
    pub async fn start() -> io::Result<Self> {
        spawn_blocking(Self::spawn).await?
    }

    fn spawn() -> io::Result<Self> {
        let (ours, theirs) = net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let socket = BufReader::new(UnixStream::from_std(ours)?);
        let process = Command::new(own_program()?)
            .arg0("surehook")
            .arg(ARGUMENT)
            .env_clear()
            // Otherwise mimalloc maps a gibibyte at the start, and no limit applies within that.
            .env("MIMALLOC_ARENA_EAGER_COMMIT", "0")
            // Ctrl-C must not end the checks of the requests that are left to finish.
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { process: Some(process), socket, compiled: HashSet::new() })
    }

    pub async fn check(
        &mut self,
        schemas: &Schemas,
        payload: Option<&str>,
    ) -> Result<CheckResult, NoResult> {
        let mut mismatched = false;
        let exchange = async {
            self.send(schemas, payload.unwrap_or_default()).await?;
            loop {
                match self.receive().await? {
                    Report::Passed => return io::Result::Ok(Ok(())),
                    Report::Mismatch => mismatched = true,
                    Report::Refused { field, problem } => {
                        return Ok(Err(Invalid { field, problem }));
                    }
                }
            }
        };
        match timeout(ANSWER_LIMIT, exchange).await {
            Ok(Ok(verdict)) => {
                if verdict.is_ok() || mismatched {
                    self.compiled.insert(schemas.digest.clone());
                }
                Ok(verdict)
            }
            _ if mismatched => Err(NoResult::Mismatch),
            Ok(Err(_)) => Err(self.ending().await),
            Err(_) => Err(NoResult::Failed(format!("no answer within {ANSWER_LIMIT:?}"))),
        }
    }

    async fn send(&mut self, schemas: &Schemas, payload: &str) -> io::Result<()> {
        let json: &[u8] = if self.compiled.contains(&schemas.digest) { &[] } else { &schemas.json };
        let (digest, payload) = (schemas.digest.as_slice(), payload.as_bytes());
        let lengths = [digest, json, payload].map(|part| (part.len() as u64).to_le_bytes());
        let mut request = lengths.as_flattened().chain(digest).chain(json).chain(payload);
        self.socket.write_all_buf(&mut request).await
    }

    async fn receive(&mut self) -> io::Result<Report> {
        let mut line = String::new();
        self.socket.read_line(&mut line).await?;
        Ok(serde_json::from_str(&line)?)
    }

    async fn ending(&mut self) -> NoResult {
        let process = self.process.take();
        match spawn_blocking(|| end(process?)).await.ok().flatten() {
            Some(status) if is_over_budget(status) => NoResult::OverBudget,
            Some(status) => NoResult::Failed(status.to_string()),
            None => NoResult::Failed("it could not be waited for".into()),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some(process) = self.process.take() {
            spawn_blocking(|| end(process));
        }
    }
}

/// A process that is already ending keeps the status that it had.
fn end(mut process: Child) -> Option<ExitStatus> {
    process.kill().ok();
    process.wait().ok()
}

fn is_over_budget(status: ExitStatus) -> bool {
    status.signal().is_some_and(|signal| BUDGET_SIGNALS.contains(&signal))
        || status.code() == Some(PANIC_CODE)
}

fn own_program() -> io::Result<PathBuf> {
    // This leads to the running version even after an upgrade has replaced its file.
    let running = PathBuf::from("/proc/self/exe");
    if running.exists() { Ok(running) } else { std::env::current_exe() }
}

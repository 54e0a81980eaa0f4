//! A node or a handler: a process that can be harmed, and started again.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use surehook_testkit::Process;

/// Longer than the server waits for requests in flight.
const STOP_LIMIT: Duration = Duration::from_secs(70);

pub struct Service {
    pub log: PathBuf,
    command: Command,
    process: Process,
}

impl Service {
    /// Each of its lives adds to one log.
    pub fn start(plain: &Command, log: &Path) -> Self {
        let mut command = Command::new("sh");
        // With XFSZ ignored, a write past the limit on files fails as on a full disk.
        command.args(["-c", r#"trap '' XFSZ; exec "$@" >>"$0" 2>&1"#]).arg(log);
        command.arg(plain.get_program()).args(plain.get_args());
        command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let process = Process::spawn(&mut command, "KILL");
        Self { log: log.into(), command, process }
    }

    /// Starts it again if it has ended, as a service manager would, and says whether it had.
    pub fn revive(&mut self) -> bool {
        let has_ended = self.process.status().is_some();
        if has_ended {
            self.restart();
        }
        has_ended
    }

    pub fn kill(&mut self, lasts: Duration) {
        self.process.signal("KILL");
        sleep(lasts);
        self.restart();
    }

    pub fn stop(&mut self, lasts: Duration) {
        self.process.signal("TERM");
        let start = Instant::now();
        while self.process.status().is_none() {
            assert!(start.elapsed() < STOP_LIMIT, "{} does not stop", self.log.display());
            sleep(Duration::from_millis(20));
        }
        sleep(lasts);
        self.restart();
    }

    pub fn freeze(&mut self, lasts: Duration) {
        self.process.signal("STOP");
        sleep(lasts);
        self.process.signal("CONT");
    }

    pub fn fill_disk(&mut self, lasts: Duration) {
        self.limit_files("65536");
        sleep(lasts);
        self.limit_files("unlimited");
    }

    fn limit_files(&self, bytes: &str) {
        let arguments = [format!("--pid={}", self.process.id()), format!("--fsize={bytes}:")];
        assert!(Command::new("prlimit").args(arguments).status().unwrap().success());
    }

    fn restart(&mut self) {
        self.process = Process::spawn(&mut self.command, "KILL");
    }
}

//! A reader's terminals, in an empty folder, with free ports in place of the manual's.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use surehook_testkit::{Postgres, Process, free_port};
use tempfile::TempDir;

use super::page::root;
use crate::support::{BINARY, run};

const SERVER_PORT: &str = "8071";
const RECEIVER_PORT: &str = "8072";
const POSTGRES: &str = "postgres://USER:PASSWORD@127.0.0.1:5432";

pub struct Terminals {
    /// The reader works in `work`. The rest is this test's own.
    folder: TempDir,
    server_port: u16,
    receiver_port: u16,
    postgres: Option<Postgres>,
}

impl Terminals {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (server_port, receiver_port) = (free_port(), free_port());
        // The pages rely on the default addresses, where a developer's own server may be listening.
        let wrapper = format!(
            r#"#!/bin/sh
            case $1 in
              serve) exec '{BINARY}' "$@" --listen 127.0.0.1:{server_port} ;;
              listen) set -- "$@" --listen 127.0.0.1:{receiver_port} ;;
            esac
            SUREHOOK_URL=http://127.0.0.1:{server_port} exec '{BINARY}' "$@"
            "#
        );
        let program = folder.path().join("surehook");
        fs::write(&program, wrapper).unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        fs::create_dir(folder.path().join("work")).unwrap();
        Self { folder, server_port, receiver_port, postgres: None }
    }

    /// A page's text, with this test's ports and PostgreSQL server.
    pub fn localise(&mut self, text: &str) -> String {
        // Two plain replacements could find the second default among the first free port's digits.
        let with_receiver =
            |part: &str| part.replace(RECEIVER_PORT, &self.receiver_port.to_string());
        let parts: Vec<_> = text.split(SERVER_PORT).map(with_receiver).collect();
        let mut text = parts.join(&self.server_port.to_string());
        if text.contains(POSTGRES) {
            let postgres = self.postgres.get_or_insert_with(|| Postgres::start(&["fsync=off"]));
            text = text.replace(POSTGRES, postgres.url().as_str().trim_end_matches("/postgres"));
        }
        text
    }

    pub fn save(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join("work").join(name), text).unwrap();
    }

    /// Runs a command to its end. Later commands in the same terminal see its variables.
    pub async fn run(&self, terminal: &str, command: &str) -> Result<String, String> {
        run(&mut self.shell(terminal, &format!("{command}\nexport -p > \"$0\""))).await
    }

    pub fn leave_running(&self, terminal: &str, command: &str) -> Process {
        Process::spawn(&mut self.shell(terminal, &format!("exec {command}")), "KILL")
    }

    /// The script gets the file of the terminal's variables as `$0`.
    fn shell(&self, terminal: &str, script: &str) -> Command {
        let folder = self.folder.path();
        let python = root().join("target/test-tools/venv/bin");
        assert!(python.exists(), "{} is missing; run scripts/install-test-tools", python.display());
        let path = std::env::var("PATH").unwrap();
        let path = format!("{}:{}:{path}", folder.display(), python.display());

        let script = format!("set -ae -o pipefail\n[[ ! -e $0 ]] || source \"$0\"\n{script}");
        let mut shell = Command::new("bash");
        shell.args(["-c", &script]).arg(folder.join(format!("variables-{terminal}")));
        shell.current_dir(folder.join("work"));
        shell.env_clear().env("PATH", path).env("HOME", folder);
        shell
    }
}

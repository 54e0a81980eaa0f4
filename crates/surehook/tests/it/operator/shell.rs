//! Runs programs as a script would: with input, the two streams apart, and the exit code.

use std::io::{Seek, Write};
use std::process::Command;

use serde_json::Value;
use surehook_testkit::{Client, Process, TOKEN, WAIT_LIMIT, eventually};

use crate::support::BINARY;

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    /// Its standard output, after a check that it succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{self:?}");
        self.out
    }

    #[track_caller]
    pub fn items(self) -> Vec<Value> {
        json_lines(&self.ok())
    }

    #[track_caller]
    pub fn item(self) -> Value {
        let [item] = self.items().try_into().unwrap();
        item
    }

    #[track_caller]
    pub fn fails(self, code: i32, cause: &str) {
        assert!(self.code == code && self.err.contains(cause) && self.out.is_empty(), "{self:?}");
    }
}

#[track_caller]
pub fn json_lines(text: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
    text.lines().map(parse).collect()
}

/// The binary, pointed at a server. The line is split at spaces.
pub fn command(api: &Client, line: &str) -> Command {
    let mut command = Command::new(BINARY);
    // The tests' own variables would be reported as unknown.
    command
        .env_clear()
        .args(line.split(' '))
        .env("SUREHOOK_URL", format!("http://{}", api.address));
    command.env("SUREHOOK_ADMIN_TOKEN", TOKEN);
    command
}

pub async fn surehook(api: &Client, line: &str) -> Ran {
    run(command(api, line), "").await
}

pub async fn run(mut command: Command, input: &str) -> Ran {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
    let output = tokio::task::spawn_blocking(move || command.stdin(file).output());
    let output = tokio::time::timeout(WAIT_LIMIT, output).await.unwrap().unwrap().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Ran { code: output.status.code().unwrap(), out, err }
}

/// Waits for a running process to print something, and gives all that it has printed.
pub async fn printed(process: &Process, part: &str) -> String {
    eventually(part, async || Some(process.output()).filter(|it| it.contains(part))).await
}

use std::process::Command;

use surehook_testkit::Process;

/// Runs a command to its end, and gives its output if it succeeded or if it failed.
pub async fn run(command: &mut Command) -> Result<String, String> {
    let mut process = Process::spawn(command, "KILL");
    if process.wait().await.success() { Ok(process.output()) } else { Err(process.output()) }
}

/// Runs a command that must fail, and gives its output.
pub async fn refusal(command: &mut Command) -> String {
    run(command).await.unwrap_err()
}

/// Runs a command that must succeed, and gives its output.
pub async fn success(command: &mut Command) -> String {
    run(command).await.unwrap()
}

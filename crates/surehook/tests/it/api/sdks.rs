//! The stock SDKs, driven by the scripts in `tests/sdk`.

use std::path::{Path, PathBuf};
use std::process::Command;

use surehook_testkit::TOKEN;

use super::rig::assert_says;
use crate::support::{Kind, Storage, run};

on_both_stores!(the_python_sdk_drives_every_route, the_npm_sdk_drives_the_same_api);

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sdk");

fn tool(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-tools").join(name);
    assert!(path.exists(), "{} is missing; run scripts/install-test-tools", path.display());
    path
}

pub fn python(script: &str) -> Command {
    let mut command = Command::new(tool("venv/bin/python"));
    command.args(["-B", script]).current_dir(SCRIPTS);
    command
}

pub fn node(script: &str) -> Command {
    // Given as text, a module finds its packages from the working folder.
    let script = std::fs::read_to_string(format!("{SCRIPTS}/{script}")).unwrap();
    let mut command = Command::new("node");
    command.args(["--input-type=module", "--eval", &script]).current_dir(tool("node_modules"));
    command
}

pub async fn against_a_server(kind: Kind, script: &mut Command) -> String {
    let storage = Storage::new(kind).await;
    let server = storage.serve(&[]).await;
    script.env("SERVER_URL", format!("http://{}", server.api.address));
    script.envs([("TOKEN", TOKEN), ("no_proxy", "127.0.0.1")]);
    run(script).await.unwrap_or_else(|output| panic!("{output}"))
}

#[tokio::test]
async fn githubs_examples_arrive_intact_and_verified_after_a_failure() {
    let examples = tool("node_modules/@octokit/webhooks-examples/api.github.com/index.json");
    let output = against_a_server(Kind::Sqlite, python("github_examples.py").arg(examples)).await;
    assert_says(&output, "329 payloads arrived");
}

async fn the_python_sdk_drives_every_route(kind: Kind) {
    assert_says(&against_a_server(kind, &mut python("tour.py")).await, "The tour is complete");
}

async fn the_npm_sdk_drives_the_same_api(kind: Kind) {
    assert_says(&against_a_server(kind, &mut node("tour.mjs")).await, "The tour is complete");
}

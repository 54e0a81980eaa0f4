//! Programs that use the Python and the TypeScript library. Each library is built as its package,
//! and installed outside the checkout.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::process::Home;

static INSTALLED: LazyLock<Home> = LazyLock::new(|| {
    let home = Home::new();
    run(Command::new(in_project("scripts/build-clients")).arg(home.path(".")));
    home
});

pub fn in_project(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path);
    assert!(path.exists(), "{} is missing; run scripts/install-test-tools", path.display());
    path
}

/// Runs a command to its end, which must be a success.
pub fn run(command: &mut Command) {
    let output = command.output().unwrap();
    let printed = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&printed));
}

/// A command for a Python script of the project.
pub fn python(script: &str) -> Command {
    let mut python = Command::new(in_project("target/test-tools/venv/bin/python"));
    python.env("PYTHONPATH", INSTALLED.path("python")).env("PYTHONDONTWRITEBYTECODE", "1");
    python.arg(in_project(script));
    python
}

/// The folder whose `node_modules` has the installed package.
pub fn node_folder() -> PathBuf {
    INSTALLED.path("node")
}

/// A command for a Node script of the project.
pub fn node(script: &str) -> Command {
    // Node looks for packages above a script, so it is run through a link beside them.
    let link = node_folder().join(script.replace('/', "-"));
    if let Err(error) = symlink(in_project(script), &link) {
        assert!(link.exists(), "{error}");
    }
    let mut node = Command::new("node");
    node.arg("--preserve-symlinks-main").arg(link);
    node
}

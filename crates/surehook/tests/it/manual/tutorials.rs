//! Follows each tutorial as a reader would. `docs/internals/testing.md` explains the code fences.

use std::collections::HashMap;

use surehook_testkit::{Process, eventually};

use super::page::Page;
use super::terminal::Terminals;
use super::transcript::{Step, steps};

#[tokio::test]
async fn the_readme() {
    follow("README.md").await;
}

#[tokio::test]
async fn sending() {
    follow("docs/start/sending.md").await;
}

#[tokio::test]
async fn receiving() {
    follow("docs/start/receiving.md").await;
}

#[tokio::test]
async fn outbox_to_inbox() {
    follow("docs/start/outbox-to-inbox.md").await;
}

#[tokio::test]
async fn verifying_ed25519() {
    follow("docs/guides/verifying.md").await;
}

async fn follow(path: &str) {
    let mut terminals = Terminals::new();
    let mut running: HashMap<String, Process> = HashMap::new();
    for block in Page::read(path).blocks {
        let text = terminals.localise(&block.text);
        if let Some(name) = block.info.strip_prefix("python file=") {
            terminals.save(name, &text);
        } else if let Some(terminal) = block.info.strip_prefix("console terminal=") {
            let mut steps = steps(&text);
            let last = steps.pop().unwrap();
            for step in &steps {
                run_once(&terminals, terminal, step).await;
            }
            if !last.command.is_empty() {
                running.insert(terminal.into(), terminals.leave_running(terminal, &last.command));
            }
            let has_printed = async || last.shows_part(&running[terminal].output()).then_some(());
            eventually(&last.shown, has_printed).await;
        } else if block.info == "console retry" {
            for step in steps(&text) {
                run_until_shown(&terminals, &step).await;
            }
        } else if block.info.starts_with("console") {
            assert_eq!(block.info, "console");
            for step in steps(&text) {
                run_once(&terminals, "main", &step).await;
            }
        }
    }

    assert!(!running.is_empty(), "{path} started no server");
    for (terminal, process) in &mut running {
        assert!(process.status().is_none(), "the command in terminal {terminal} has ended");
    }
}

async fn run_once(terminals: &Terminals, terminal: &str, step: &Step) {
    let Step { command, shown } = step;
    assert!(!command.is_empty(), "no command prints:\n{shown}");
    let result = terminals.run(terminal, command).await;
    let output = result.unwrap_or_else(|output| panic!("$ {command}\nfailed:\n{output}"));
    assert!(step.shows_all(&output), "$ {command}\nprinted:\n{output}\nthe page shows:\n{shown}");
}

async fn run_until_shown(terminals: &Terminals, step: &Step) {
    eventually(&step.shown, async || {
        let result = terminals.run("main", &step.command).await;
        // The test's output is shown only if it fails.
        println!("$ {}\n{result:?}", step.command);
        result.ok().filter(|output| step.shows_all(output))
    })
    .await;
}

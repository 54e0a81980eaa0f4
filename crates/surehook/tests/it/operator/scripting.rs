//! What scripts and terminals rely on: exit codes, JSON, paging, and text that stays text.

use std::process::Command;

use serde_json::json;

use super::shell::{command, run, surehook};
use crate::api::rig::{Rig, assert_says, column};
use crate::support::{BINARY, Kind, Receiver, Respond};

#[tokio::test]
async fn each_kind_of_failure_has_its_exit_code_and_names_its_cause() {
    let mut rig = Rig::new(Kind::Sqlite).await;
    surehook(&rig.api, "app create --name=Acme --uid=acme").await.ok();
    for (line, code, cause) in [
        ("app list --limit=0", 2, "--limit"),
        ("app delete ..", 2, "must be an id or a uid"),
        ("app create", 2, "name"),
        ("app update acme --set colour=red", 2, "colour"),
        ("app update acme --data absent.json", 2, "--data"),
        ("endpoint create --app=acme --to=ftp://example.com", 2, "url"),
        ("app get absent", 3, "no such application"),
        ("app delete acme/endpoint", 3, "no such application"),
        ("endpoint list", 3, "Using the application demo"),
        ("destination list --json", 3, "Using the application demo"),
        ("app list --admin-token=wrong", 4, "401"),
        ("app create --name=Again --uid=acme", 5, "uid"),
    ] {
        surehook(&rig.api, line).await.fails(code, cause);
    }

    let stranger = Receiver::answering(404).await;
    let line = format!("app get acme --url={}", stranger.url);
    surehook(&rig.api, &line).await.fails(1, "does not answer like Surehook");
    stranger.switch_to(|_| Respond::Status(503));
    surehook(&rig.api, &line).await.fails(6, "503");

    rig.server.process.signal("KILL");
    rig.server.process.wait().await;
    surehook(&rig.api, "app list").await.fails(6, "cannot reach a server");
}

#[tokio::test]
async fn a_list_follows_its_pages_and_says_when_it_stops_short() {
    let rig = Rig::new(Kind::Sqlite).await;
    let mut names = vec!["Test".to_owned()];
    for number in 0..260 {
        names.push(format!("app-{number}"));
        rig.api.post("/app", json!({"name": names.last()})).await.expect(201);
    }
    let mut all = column(&surehook(&rig.api, "app list --all --json").await.items(), "name");
    all.sort();
    names.sort();
    assert_eq!(all, names);

    let some = surehook(&rig.api, "app list --limit=255").await;
    assert_says(&some.err, "There are more");
    let table = some.ok();
    assert_eq!((table.lines().count(), table.matches("CREATED").count()), (256, 1));
}

#[tokio::test]
async fn users_text_cannot_drive_the_terminal_and_json_keeps_it() {
    let rig = Rig::new(Kind::Sqlite).await;
    let hostile = "red\u{1b}[31m\nid  forged\u{9b}\u{202e}";
    let app = json!({"name": "名前", "uid": "acme", "metadata": {"note": hostile}});
    rig.api.post("/app", app).await.expect(201);

    let shown = surehook(&rig.api, "app get acme").await.ok();
    assert_says(&shown, "red\\u001b[31m id  forged\\u009b\\u202e\n");
    assert_says(&shown, "名前");
    let json = surehook(&rig.api, "app get acme --json").await;
    assert!(!json.out.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    assert_eq!(json.item()["metadata"]["note"], hostile);
}

#[tokio::test]
async fn a_closed_pipe_ends_a_command_quietly() {
    let rig = Rig::new(Kind::Sqlite).await;
    let (mut list, (reader, writer)) = (command(&rig.api, "app list"), std::io::pipe().unwrap());
    drop(reader);
    list.stdout(writer);
    let ran = run(list, "").await;
    assert_eq!((ran.code, ran.err.as_str()), (141, ""));
}

#[tokio::test]
async fn bash_completes_subcommands_and_flags() {
    let complete = async |words: &str| {
        let script = format!(
            r#"source <("$0" completions BASH); COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               _surehook surehook "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}""#
        );
        let mut bash = Command::new("bash");
        bash.args(["-c", &script, BINARY]);
        run(bash, "").await.ok()
    };
    assert_eq!(complete("surehook endpoint pau").await, "pause\n");
    assert_eq!(complete("surehook message list --js").await, "--json\n");
}

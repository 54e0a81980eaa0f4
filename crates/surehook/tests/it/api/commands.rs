//! `surehook listen`, `send` and `schedule`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use surehook_testkit::{Process, Server, TOKEN, eventually};

use super::rig::{Rig, assert_says, refused};
use crate::support::{App, BINARY, Kind, run};

fn surehook(server: &Server, arguments: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.args(arguments).env("SUREHOOK_URL", format!("http://{}", server.api.address));
    command.env("SUREHOOK_ADMIN_TOKEN", TOKEN);
    command
}

async fn printed(process: &Process, part: &str) -> String {
    eventually(part, async || Some(process.output()).filter(|it| it.contains(part))).await
}

const LISTEN: [&str; 2] = ["listen", "--listen=127.0.0.1:0"];

#[tokio::test]
async fn a_newcomer_sees_a_failure_a_retry_and_a_delivery() {
    let folder = tempfile::tempdir().unwrap();
    let mut serve = Command::new(BINARY);
    serve.args(["serve", "--listen=127.0.0.1:0"]).env_clear().current_dir(&folder);
    let beside = |server: &Server, arguments: &[&str]| {
        let mut command = surehook(server, arguments);
        command.env_remove("SUREHOOK_ADMIN_TOKEN").current_dir(&folder);
        command
    };
    let guarded = Server::start(&mut serve).await;
    assert_says(&run(&mut beside(&guarded, &LISTEN)).await.unwrap_err(), "--allow-cidr");
    drop(guarded);

    let server = Server::start(serve.arg("--allow-cidr=127.0.0.1")).await;
    let listener = Process::spawn(beside(&server, &LISTEN).arg("--fail=1"), "KILL");
    printed(&listener, "Listening on").await;
    let sent = run(&mut beside(&server, &["send", r#"{"hello": "world"}"#])).await.unwrap();

    let id = sent.split(' ').find(|word| word.starts_with("msg_")).unwrap();
    let output = printed(&listener, r#"{"hello": "world"}"#).await;
    assert_says(&output, &format!("{id}  attempt 1, verified, answered 500"));
    assert_says(&output, &format!("{id}  attempt 2, verified, answered 200"));
}

#[tokio::test]
async fn listen_refuses_what_another_secret_signed() {
    let rig = Rig::new(Kind::Sqlite).await;
    let secret = "--secret=whsec_MTIzNDU2Nzg5MDEyMzQ1Njc4";
    let listener = Process::spawn(surehook(&rig.server, &LISTEN).arg(secret), "KILL");
    let output = printed(&listener, "/\n").await;
    let attempt = rig.attempt_at(output.split_whitespace().last().unwrap(), json!({})).await;
    assert_eq!(attempt["responseStatusCode"], 401);
    assert_eq!(attempt["response"], "no signature matches the secret");
    assert_says(&listener.output(), "NOT verified");
}

#[tokio::test]
async fn send_takes_lines_or_a_folder_and_keeps_bytes_and_order() {
    let (rig, folder) = (Rig::new(Kind::Sqlite).await, tempfile::tempdir().unwrap());
    let write = |name: &str, content: &str| fs::write(folder.path().join(name), content).unwrap();
    let send = async |input: &str, app: &str| {
        run(surehook(&rig.server, &["send", input, "--app", app]).current_dir(&folder)).await
    };
    let pretty = "{\r\n  \"n\": 1.0\r\n}";
    write("a.JSON", &format!("\u{feff}{pretty}\r\n"));
    write("b.jsonl", &(0..240).map(|n| format!("{{\"n\":{n}}}\r\n\r\n")).collect::<String>());
    write("._a.json", "\0");
    write("notes.txt", "not JSON");

    assert_says(&send("b.jsonl", "lines").await.unwrap(), "Published 240 messages");
    assert_says(&send(".", "all").await.unwrap(), "Published 241 messages");
    let app = App { api: rig.api.clone(), path: "/app/all".into() };
    assert_says(&app.get("/msg?order=ascending&limit=1").await.text(), pretty);
    let messages = app.list("/msg?order=ascending&limit=250").await;
    assert!(
        messages[1..].iter().map(|it| it["payload"]["n"].clone()).eq((0..240).map(Value::from))
    );

    write("c.jsonl", "{}\n{oops}\n");
    let error = send(".", "broken").await.unwrap_err();
    assert!(error.contains("c.jsonl") && error.contains("line 2"), "{error}");
    rig.api.get("/app/broken").await.expect(404);
    assert_says(&send("absent.json", "broken").await.unwrap_err(), "neither a file nor JSON");
    let stranger = run(&mut surehook(&rig.server, &["send", "{}", "--admin-token=wrong"])).await;
    assert_says(&stranger.unwrap_err(), "401");
}

#[tokio::test]
async fn the_command_and_the_route_explain_a_policy_alike() {
    let rig = Rig::new(Kind::Sqlite).await;
    let schedule =
        async |flags: &str| run(Command::new(BINARY).arg("schedule").args(flags.split(' '))).await;
    let policy = json!({"retry": {"capSeconds": 256, "maxAttempts": 9}, "outageSeconds": 600});
    let explained = rig.api.post("/retry/explain", policy).await.expect(200);
    let ceilings: Vec<_> =
        explained["waits"].as_array().unwrap().iter().map(|it| &it["mostSeconds"]).collect();
    assert_eq!(ceilings, [2, 4, 8, 16, 32, 64, 128, 256]);
    assert_eq!(
        explained["lastAttemptSeconds"],
        json!({"least": 0.0, "expected": 255.0, "most": 510.0})
    );
    assert_eq!(explained["firstHourRequests"]["most"], 9.0);
    assert_eq!(explained["outlastsOutage"], "never");

    let flags = "--cap=256 --max-attempts=9 --outage=10m";
    let printed = schedule(&format!("{flags} --json")).await.unwrap();
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), explained);
    assert_says(&schedule(flags).await.unwrap(), "most 510 s");
    assert_says(&schedule("--outage=2d").await.unwrap(), "always");
    assert_says(&schedule("--schedule=10s,1m").await.unwrap(), "54 s to 66 s");
    assert_says(&schedule("--base=0").await.unwrap_err(), "base");
    let absurd = json!({"retry": {"capSeconds": 1e99}});
    refused(&rig.api.post("/retry/explain", absurd).await, "body.retry.capSeconds");
}

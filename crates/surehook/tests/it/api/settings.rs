//! Flags, variables, the settings file, and the first start.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;
use surehook_testkit::Server;

use super::rig::assert_says;
use crate::support::wire::Wire;
use crate::support::{BINARY, Kind, Storage, run};

#[tokio::test]
async fn the_first_start_makes_its_own_files_and_says_what_to_do() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name| folder.path().join("surehook-data").join(name);
    let mut command = Command::new(BINARY);
    // The usual port may be taken on a developer's machine.
    command.arg("serve").env_clear().env("SUREHOOK_LISTEN", "127.0.0.1:0").current_dir(&folder);
    let server = Server::start(&mut command).await;

    let token = fs::read_to_string(file("admin-token")).unwrap().trim().to_owned();
    let admin = |server: &Server| server.api.with("authorization", &format!("Bearer {token}"));
    admin(&server).put("/app/kept", json!({"name": "Kept"})).await.expect(201);
    let greeting = server.process.output();
    let next = format!("{BINARY} listen --url http://{}", server.api.address);
    for part in ["surehook-data/admin-token", "--allow-cidr 127.0.0.1", &next] {
        assert_says(&greeting, part);
    }
    assert!(!greeting.contains(&token));
    for name in ["admin-token", "master-key", "surehook.db", "surehook.db-wal"] {
        assert_eq!(file(name).metadata().unwrap().permissions().mode() & 0o077, 0, "{name}");
    }

    drop(server);
    admin(&Server::start(&mut command).await).get("/app/kept").await.expect(200);
    fs::remove_file(file("master-key")).unwrap();
    assert_says(&run(&mut command).await.unwrap_err(), "master-key is missing");
}

#[tokio::test]
async fn every_flag_has_a_variable_and_the_promised_default() {
    let help = run(Command::new(BINARY).args(["serve", "--help"]).env_clear()).await.unwrap();
    let flags: Vec<_> = help
        .lines()
        .filter_map(|it| it.strip_prefix("      --")?.split([' ', '[']).next())
        .collect();
    assert!(flags.len() > 15, "{help}");
    for flag in flags {
        assert_says(&help, &format!("env: SUREHOOK_{}", flag.to_uppercase().replace('-', "_")));
    }
    for default in
        ["127.0.0.1:8071", "surehook-data/surehook.db", "80,443,1024-65535", "30d", "90d"]
    {
        assert_says(&help, &format!("[default: {default}]"));
    }
}

#[tokio::test]
async fn a_flag_wins_over_a_variable_and_that_over_the_file() {
    let (storage, file) =
        (Storage::new(Kind::Sqlite).await, tempfile::NamedTempFile::new().unwrap());
    let settings = "\u{feff}public_url = 'http://file.test'\r\nhttps-only = true\r\nallow-port = [443, '8000-8999']";
    fs::write(&file, settings).unwrap();
    let mut command = storage.command();
    command.env("SUREHOOK_CONFIG", file.path()).env("SUREHOOK_SERVICE_HOST", "x");
    let public_url = async |command: &mut Command| {
        let server = Server::start(command).await;
        assert_says(&server.process.output(), "SUREHOOK_SERVICE_HOST is unknown");
        for (url, hint) in
            [("http://a.test", "--https-only"), ("https://a.test:9000", "--allow-port")]
        {
            let reply = server.api.post("/operational-webhook/endpoint", json!({"url": url})).await;
            assert_says(&reply.text(), hint);
        }
        server.api.get("/openapi.json").await.expect(200)["servers"][0]["url"].take()
    };
    assert_eq!(public_url(&mut command).await, "http://file.test");
    assert_eq!(
        public_url(command.env("SUREHOOK_PUBLIC_URL", "http://var.test")).await,
        "http://var.test"
    );
    assert_eq!(public_url(command.arg("--public-url=http://flag.test/")).await, "http://flag.test");
}

#[tokio::test]
async fn a_bad_value_stops_the_start_and_is_named_wherever_it_is_given() {
    let (storage, file) =
        (Storage::new(Kind::Sqlite).await, tempfile::NamedTempFile::new().unwrap());
    let taken = Wire::echoing("127.0.0.1:0", "").await;
    for (name, value) in [
        ("listen", "8071"),
        ("listen", &taken.address.to_string()),
        ("database", "mysql://ann:hunter2@db.test/db"),
        ("master-key", "hunter2"),
        ("admin-token", "hunter2 hunter2"),
        ("allow-cidr", "127.0.0.0/33"),
        ("allow-port", "70000"),
        ("https-only", "maybe"),
        ("ca-file", "no-such-file"),
        ("retention", "30"),
        ("public-url", "hooks.test"),
    ] {
        let variable = format!("SUREHOOK_{}", name.to_uppercase().replace('-', "_"));
        fs::write(&file, format!("{name} = '{value}'")).unwrap();
        for command in [
            storage.command().arg(format!("--{name}={value}")),
            storage.command().env(&variable, value),
            storage.command().env_remove(&variable).arg("--config").arg(file.path()),
        ] {
            let error = run(command).await.unwrap_err();
            assert_says(&error, name);
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
    assert_says(&run(storage.command().arg("--colour")).await.unwrap_err(), "--colour");
    for (settings, cause) in [("colour = 1", "colour"), ("\nadmin-token = hunter2", "line 2")] {
        fs::write(&file, settings).unwrap();
        let error = run(storage.command().arg("--config").arg(file.path())).await.unwrap_err();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}

//! `surehook backup`, and copies of a stopped server's file.

use std::cell::RefCell;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use surehook_testkit::Server;

use super::nodes::*;
use crate::support::{App, BINARY, Kind, Receiver, Storage, refusal, success};

fn backup(database: &str, copy: &Path) -> Command {
    let mut command = Command::new(BINARY);
    command.args(["backup", "--database", database]).arg(copy);
    command
}

#[tokio::test]
async fn a_copy_made_under_load_restores_with_the_master_key() {
    let (file, folder) = (Storage::new(Kind::Sqlite).await, tempfile::tempdir().unwrap());
    let live = Server::start(file.command().env_remove("SUREHOOK_MASTER_KEY")).await;
    let (app, receiver) = (App::create(&live.api).await, Receiver::answering(200).await);
    let endpoint = app.endpoint(&receiver.url, json!({})).await;
    app.post(&format!("/endpoint/{endpoint}/pause"), json!({})).await;
    let (copy, earlier) = (folder.path().join("copy.db"), backlog(&app, 200).await);

    let ids = RefCell::new(earlier.clone());
    let load = async {
        loop {
            let batch = backlog(&app, 10).await;
            ids.borrow_mut().extend(batch);
        }
    };
    let mut command = backup(&file.location(), &copy);
    let output = tokio::select! {
        output = success(&mut command) => output,
        () = load => unreachable!(),
    };
    drop(live);

    let key_file = Path::new(&file.location()).with_file_name("master-key");
    assert!(output.contains("Keep the master key"), "{output}");
    assert!(output.contains(key_file.to_str().unwrap()), "{output}");
    assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let mut restore = serve(copy.to_str().unwrap());
    assert!(refusal(restore.env_remove("SUREHOOK_MASTER_KEY")).await.contains("master-key"));

    let key = std::fs::read_to_string(key_file).unwrap();
    let restored = Server::start(restore.env("SUREHOOK_MASTER_KEY", key)).await;
    let (app, health) = (app.through(&restored.api), format!("/endpoint/{endpoint}/health"));
    let kept = app.get(&health).await.expect(200)["backlog"].as_u64().unwrap() as usize;
    assert!(kept >= earlier.len() && kept.is_multiple_of(10), "it has {kept}: part of a commit");
    app.post(&format!("/endpoint/{endpoint}/resume"), json!({})).await;
    let requests = receiver.wait_for(kept).await;
    assert!(ids.borrow().iter().take(kept).all(|id| requests.iter().any(|it| it.id == *id)));
}

#[tokio::test]
async fn after_a_stop_a_copy_of_the_database_file_alone_is_whole() {
    let (file, folder) = (Storage::new(Kind::Sqlite).await, tempfile::tempdir().unwrap());
    let receiver = Receiver::answering(200).await;
    for stop in 0..5 {
        let mut server = file.serve(&[]).await;
        let app = App::create(&server.api).await;
        app.endpoint(&receiver.url, json!({})).await;
        let ids = backlog(&app, 200).await;

        server.process.signal("TERM");
        assert!(server.process.wait().await.success());

        let copy = folder.path().join(format!("{stop}.db"));
        std::fs::copy(file.location(), &copy).unwrap();
        let restored = Server::start(&mut serve(copy.to_str().unwrap())).await;
        let listed = app.through(&restored.api).list("/msg?limit=250&order=ascending").await;
        assert_eq!(listed.iter().map(|it| it["id"].as_str().unwrap()).collect::<Vec<_>>(), ids);
    }
}

#[tokio::test]
async fn a_backup_that_cannot_be_made_says_why_and_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let [copy, notes, missing] = ["copy", "notes", "missing"].map(|name| folder.path().join(name));
    std::fs::write(&notes, "not a database, but longer than the header of one. ".repeat(9))
        .unwrap();

    for (database, to, cause) in [
        (missing.to_str().unwrap(), &copy, "there is no database"),
        (notes.to_str().unwrap(), &copy, "not a database"),
        (notes.to_str().unwrap(), &notes, "exists already"),
        ("postgres://database.test/surehook", &copy, "its own tools"),
    ] {
        let output = refusal(&mut backup(database, to)).await;
        assert!(output.contains(cause), "{output}");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1, "{cause}");
    }
}

//! The examples in other languages, behind PgBouncer.

use std::process::Command;

use surehook_mailbox::Envelope;
use surehook_mailbox::operate::State;
use surehook_testkit::Process;
use surehook_testkit::clients::{in_project, node, python};

use crate::world::{Log, Service, noting};

/// `script` gives the command for `publish` or `worker`.
async fn check(script: impl Fn(&str) -> Command) {
    let (service, sent) = (Service::new().await, Log::default());
    service
        .database
        .query(&std::fs::read_to_string(in_project("examples/tables.sql")).unwrap())
        .await;
    let start = |name, arguments: &[&str]| {
        let url = service.database.pooled_url();
        Process::spawn(script(name).args(arguments).env("DATABASE_URL", url.as_str()), "KILL")
    };

    for (order, succeeds) in [("7", true), ("7", false), ("8", true)] {
        let mut publish = start("publish", &[order]);
        assert_eq!(publish.wait().await.success(), succeeds, "{}", publish.output());
    }
    let _relay = service.start_relay(noting(&sent, |_| Ok(())));
    service.outbox(State::Sent, 2).await;

    let bad = Envelope::new("bad", "order.created", r#"{"id":null}"#.into());
    for envelope in sent.all().into_iter().map(|row| row.envelope).chain([bad]) {
        service.receive("shop", &envelope).await.unwrap();
    }
    let _workers = [start("worker", &[]), start("worker", &[])];

    service.inbox(State::Handled, 2).await;
    let failed = service.inbox(State::Retrying, 1).await.remove(0);
    assert!(failed.error.unwrap().contains("null value"));
    assert_eq!(service.column("SELECT order_id FROM shipments ORDER BY 1").await, ["7", "8"]);
    assert_eq!(service.outbox(State::Sent, 4).await[3].event_type, "order.shipped");
}

#[tokio::test]
async fn python_publishes_and_handles() {
    check(|name| python(&format!("examples/python/{name}.py"))).await;
}

#[tokio::test]
async fn node_publishes_and_handles() {
    check(|name| node(&format!("examples/node/{name}.mjs"))).await;
}

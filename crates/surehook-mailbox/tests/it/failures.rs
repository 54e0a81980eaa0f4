//! What an operator learns of failed rows, and does to many of them.

use std::cell::RefCell;

use surehook_mailbox::Error;
use surehook_mailbox::operate::{Action, Filter, Side, State};

use crate::world::{Service, Session, event};

/// Receives and parks rows of source `s`. In `error`, `n` is each one's number.
async fn park(session: &Session, first: u32, last: u32, error: &str) {
    let sql = format!(
        "DO $$ BEGIN FOR n IN {first} .. {last} LOOP
             PERFORM surehook.receive('s', 'e' || n, 'order.paid', '{{\"card\": 1}}');
             PERFORM surehook.fail(id, token, {error}, park => true) FROM surehook.claim('s');
         END LOOP; END $$"
    );
    session.run(&sql).await;
}

async fn new_causes(service: &Service) -> Vec<(String, i32)> {
    let reported = RefCell::new(Vec::new());
    let note = |causes| {
        reported.replace(causes);
        async { Ok::<_, Error>(()) }
    };
    service.report_parked(note).await.unwrap();
    reported.into_inner().into_iter().map(|parked| (parked.cause, parked.rows)).collect()
}

async fn count(service: &Service, filter: Filter) -> usize {
    service.id_page(Side::Inbox, &filter).await.unwrap().rows.len()
}

#[tokio::test]
async fn a_cause_is_reported_once_while_it_has_parked_rows() {
    let service = Service::new().await;
    let session = service.session().await;
    let missing = r"format(E'No order %s for %s\nat line %s', n, gen_random_uuid() || '1', n)";
    park(&session, 1, 30, missing).await;
    park(&session, 31, 32, "'100% full'").await;

    // A report that fails is made again, and while one is under way another caller gets nothing.
    let failing = |_| async {
        assert_eq!(new_causes(&service).await, []);
        Err(Error::NotFound("no store".into()))
    };
    service.report_parked(failing).await.unwrap_err();
    let causes = surehook_testkit::eventually("the rollback", async || {
        Some(new_causes(&service).await).filter(|causes| !causes.is_empty())
    });
    assert_eq!(causes.await, [("No order * for *".into(), 30), ("*% full".into(), 2)]);
    for (cause, rows) in [("no ORDER * for *", 30), ("*% full", 2), ("%", 2), ("_", 0)] {
        let filter = Filter { cause: Some(cause.into()), ..Filter::default() };
        assert_eq!(count(&service, filter).await, rows, "{cause}");
    }

    park(&session, 33, 34, missing).await;
    assert_eq!(new_causes(&service).await, []);
    for id in [31, 32] {
        service.retry_inbox(id).await.unwrap();
        session.run("SELECT surehook.fail(id, token, '99% full', park => true) FROM surehook.claim('s')").await;
    }
    assert_eq!(new_causes(&service).await, [("*% full".into(), 2)]);

    park(&session, 35, 64, "'no user ' || repeat('x', n)").await;
    let causes = new_causes(&service).await;
    assert_eq!((causes.len(), &*causes[18].0), (19, "*"));
}

#[tokio::test]
async fn errors_that_differ_only_by_an_id_are_one_cause() {
    let service = Service::new().await;
    let session = service.session().await;
    let letters = "translate(n::text, '0123456789', 'abcdefghij')";
    let errors = [
        format!("'no customer cus_Z' || {letters}"),
        format!("'cannot mail ' || {letters} || '@example.com.'"),
        format!("'no sku ' || CASE WHEN n % 4 = 0 THEN {letters} ELSE n::text END"),
        "'too long: ' || repeat('7', n * 20) || ' is'".to_owned(),
    ];
    for (first, error) in (1..).step_by(8).zip(&errors) {
        park(&session, first, first + 7, error).await;
    }
    let users = r#"
        SELECT surehook.receive('s', name, 'a', json_build_object('user', name || 'by'))
        FROM unnest(ARRAY['bob', 'deb']) name;
        SELECT surehook.fail(id, token, format('user %s: not in %s', payload->>'user', event_id),
                             park => true)
        FROM surehook.claim_many('s', 2)"#;
    session.run(users).await;
    park(&session, 33, 33, "'no stock 7'").await;

    let causes: Vec<_> = new_causes(&service).await.into_iter().map(|(cause, _)| cause).collect();
    let expected = [
        "no customer *",
        "cannot mail *.",
        "too long: * is",
        "no sku *",
        "user *: not in *",
        "no stock *",
    ];
    assert_eq!(causes, expected);
}

#[tokio::test]
async fn a_row_keeps_its_latest_failures_until_it_is_erased() {
    let service = Service::new().await;
    let session = service.session().await;
    session.run("SELECT surehook.configure('s', max_attempts => 22)").await;
    session.run("SELECT surehook.receive('s', 'e', 'a', 'secret')").await;
    let fail =
        "SELECT surehook.fail(id, token, 'secret ' || attempt, '0') FROM surehook.claim('s')";
    for _ in 0..21 {
        session.run(fail).await;
    }
    session.claim("1 microsecond").await.unwrap();
    assert_eq!(session.claim("1 minute").await, None);

    let row = service.inbox_row(1).await.unwrap();
    let failures: Vec<_> =
        row.failures.iter().map(|it| (it.attempt, it.error.as_deref())).collect();
    assert_eq!(
        (row.state, failures.len(), failures[0]),
        (State::Parked, 20, (3, Some("secret 3")))
    );
    assert_eq!(failures[19], (22, Some("its worker died, or let the lease run out")));

    let act = async |action, state| service.act(action, Side::Inbox, 1, state).await;
    let refusal = async |action, state| act(action, state).await.unwrap_err().to_string();
    assert!(refusal(Action::Erase, None).await.contains("skip it first"));
    assert!(refusal(Action::Skip, Some(State::Retrying)).await.contains("is now parked"));
    act(Action::Skip, Some(State::Parked)).await.unwrap();
    act(Action::Erase, None).await.unwrap();

    let traces = "SELECT id FROM surehook.inbox i WHERE i::text LIKE '%secret%' OR body <> ''";
    assert_eq!(session.run(traces).await, [""; 0]);
    assert!(matches!(service.inbox_payload(1).await, Err(Error::NotFound(_))));
    assert!(refusal(Action::Reprocess, None).await.contains("has been erased"));
    assert_eq!(session.run("SELECT surehook.receive('s', 'e', 'a', 'secret')").await, ["f"]);
}

#[tokio::test]
async fn a_restored_server_is_not_sent_an_erased_row() {
    let service = Service::new().await;
    let session = service.session().await;
    service.publish(event("erased")).await;
    service.publish(event("kept")).await;
    session
        .run(
            "UPDATE surehook.outbox SET state = 'sent', due_at = NULL, finished_at = now();
             INSERT INTO surehook.binding (server, location, mark) VALUES ('a', 'b', 2);
             INSERT INTO surehook.outbox_receipts VALUES (2, now(), '{1,2}', '{m1,m2}')",
        )
        .await;
    service.act(Action::Erase, Side::Outbox, 1, None).await.unwrap();

    assert_eq!(session.run("SELECT * FROM surehook._rewind('a', 'b', 2, 1)").await, ["1 1"]);
    assert_eq!(service.outbox(State::Pending, 1).await[0].event_id, "kept");
}

#[tokio::test]
async fn a_search_for_an_unsent_row_says_when_it_has_stopped_short() {
    let service = Service::new().await;
    service.publish(event("skipped")).await;
    service.skip_outbox(1).await.unwrap();
    let found = service.find_unsent("skipped").await.unwrap();
    assert_eq!((found.items[0].state, found.partial), (State::Skipped, false));

    let sources = "SELECT count(surehook._first_sight('s' || n, 'e')) FROM generate_series";
    service.database.query(&format!("{sources}(1, 1000) n")).await;
    assert!(!service.find_received("other", None).await.unwrap().partial);
    service.database.query(&format!("{sources}(1001, 1001) n")).await;
    assert!(service.find_received("other", None).await.unwrap().partial);
    assert_eq!(service.find_received("e", None).await.unwrap().items.len(), 50);
}

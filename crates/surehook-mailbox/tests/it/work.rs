//! What the mailbox reads does not grow with its history, or with another transaction's age.

use std::time::Duration;

use surehook_mailbox::Ordering;
use surehook_mailbox::operate::{Filter, State};
use surehook_testkit::eventually;

use crate::world::{Service, Session};

/// Rows that finish while a transaction is open.
const DEAD: usize = 10_000;

/// Runs a statement, and gives its first row and the entries that it read in the mailbox's tables
/// and indexes.
async fn measure(session: &Session, sql: &str) -> (Option<String>, usize) {
    let read = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
                WHERE relnamespace = 'surehook'::regnamespace";
    let mut rows = session.run(&format!("BEGIN; {read}; {sql}; {read}; COMMIT")).await;
    let [before, after] =
        [rows.remove(0), rows.pop().unwrap()].map(|it| it.parse::<usize>().unwrap());
    (rows.pop(), after - before)
}

/// One scan must have passed the dead rows, and most must not.
#[track_caller]
fn assert_seldom_passed(mut entries: Vec<usize>) {
    entries.sort_unstable();
    assert!(entries[entries.len() - 1] >= DEAD, "{entries:?}");
    assert!(entries[entries.len() * 3 / 4] < DEAD / 10, "{entries:?}");
}

/// Inserts inbox rows for source `s`, the nth of which is an hour old but for n milliseconds.
fn arrivals(first: usize, last: usize, key: &str) -> String {
    format!(
        "INSERT INTO surehook.inbox (id, created_at, due_at, turn, state, kind, source, key,
                                     event_id, event_type, body)
         SELECT n, at, at, -1, 'pending', 'event', 's', {key}, n, 'a', ''
         FROM generate_series({first}, {last}) n,
              LATERAL (SELECT now() - interval '1 hour' + n * interval '1 ms' AS at) due"
    )
}

/// The same for the outbox.
fn departures(first: usize, last: usize) -> String {
    format!(
        "INSERT INTO surehook.outbox (created_at, due_at, state, attempts, app, event_id, event_type, payload)
         SELECT at, at, 'pending', 0, 'shop', n, 'a', '{{}}'
         FROM generate_series({first}, {last}) n,
              LATERAL (SELECT now() - interval '1 hour' + n * interval '1 ms' AS at) due"
    )
}

#[tokio::test]
async fn claims_beside_an_open_transaction_seldom_pass_dead_rows_and_skip_no_late_one() {
    for ordering in [Ordering::None, Ordering::Fifo] {
        let service = Service::ordered(ordering).await;
        let (session, open) = (service.session().await, service.session().await);
        open.run(&format!("BEGIN; {}", arrivals(0, 0, "NULL"))).await;
        session.run(&arrivals(1, DEAD + 120, "n / 3")).await;
        let finish =
            "UPDATE surehook.inbox SET state = 'handled', finished_at = now(), due_at = NULL";
        session.run(&format!("{finish} WHERE id <= {DEAD}")).await;
        // Requests that were answered leave dead entries in the index that `claim` reads for timeouts.
        let requests = format!(
            "INSERT INTO surehook.outbox_requests (id, created_at, deadline, state, app, event_type, reply_to)
             SELECT n, now(), now() - interval '1 hour', 'waiting', 'shop', 'a', 's'
             FROM generate_series(1, {DEAD}) n;
             UPDATE surehook.outbox_requests SET state = 'replied', finished_at = now()"
        );
        session.run(&requests).await;

        let mut entries = Vec::new();
        for _ in 0..100 {
            let claim = "SELECT format('%s, %L', id, token) FROM surehook.claim('s')";
            let (claim, read) = measure(&session, claim).await;
            session.run(&format!("SELECT surehook.complete({})", claim.unwrap())).await;
            entries.push(read);
        }
        assert_seldom_passed(entries);

        open.run("COMMIT").await;
        let handled = session.drain().await;
        assert!(handled.len() == 21 && handled.contains(&"0".into()), "{handled:?}");
    }
}

#[tokio::test]
async fn a_busy_key_beside_an_open_transaction_seldom_passes_its_past_and_skips_no_late_row() {
    const EVENTS: usize = 1_000;
    let receive = |number: &str| {
        format!("surehook.receive('s', 'e' || {number}, 'a', '{{}}', 'k', {number})")
    };
    for ordering in [Ordering::Fifo, Ordering::Strict, Ordering::Latest] {
        let service = Service::ordered(ordering).await;
        let (session, open) = (service.session().await, service.session().await);
        open.run("BEGIN; SELECT pg_current_xact_id()").await;
        session.run("SET synchronous_commit = off").await;
        let past = format!(
            "DO $$ BEGIN FOR n IN 1 .. {EVENTS} LOOP
                 PERFORM {}; COMMIT;
                 PERFORM surehook.complete(id, token) FROM surehook.claim('s'); COMMIT;
             END LOOP; END $$",
            receive("n")
        );
        session.run(&past).await;

        let read = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname
                    IN ('inbox_by_object', 'inbox_objects_pkey', 'inbox_locks_pkey')";
        let handle = "SELECT surehook.complete(id, token) FROM surehook.claim('s')";
        let mut entries = Vec::new();
        for number in EVENTS + 1..=EVENTS + 40 {
            let arrive = receive(&number.to_string());
            let rows = session
                .run(&format!("BEGIN; {read}; SELECT {arrive}; {handle}; {read}; COMMIT"))
                .await;
            let [before, after] = [&rows[0], &rows[3]].map(|it| it.parse::<usize>().unwrap());
            entries.push(after - before);
        }
        entries.sort_unstable();
        assert!(entries[30] < 100, "{ordering:?}: {entries:?}");

        // The handler has the key's lock, so these arrive without it, and 7 lies before the start.
        session.run(&format!("SELECT {}", receive("1041"))).await;
        session.run(&format!("BEGIN; {handle}")).await;
        service.arrive("k", 7).await;
        service.arrive("k", 1_042).await;
        session.run("COMMIT").await;
        session.drain().await;
        let late = "SELECT state FROM surehook.inbox WHERE sequence = 7 AND event_id <> 'e7'";
        let state = match ordering {
            Ordering::Strict => "parked",
            Ordering::Latest => "skipped",
            _ => "handled",
        };
        assert_eq!(service.column(late).await, [state]);
    }
}

#[tokio::test]
async fn a_relay_beside_an_open_transaction_seldom_passes_dead_rows_and_skips_no_late_one() {
    let service = Service::new().await;
    let (session, open) = (service.session().await, service.session().await);
    open.run(&format!("BEGIN; {}", departures(0, 0))).await;
    session.run(&departures(1, 2 * DEAD)).await;
    let finish = "UPDATE surehook.outbox SET state = 'sent', finished_at = now(), due_at = NULL";
    session.run(&format!("{finish} WHERE id <= {DEAD} + 1")).await;

    let take = "SELECT ids[1] FROM surehook._take(5, 1000, '1 hour', false, 2)";
    let mut entries = Vec::new();
    for _ in 0..100 {
        entries.push(measure(&session, take).await.1);
    }
    assert_seldom_passed(entries);

    // It is taken while later rows are still due.
    open.run("COMMIT").await;
    eventually("the late row", async || {
        tokio::time::sleep(Duration::from_millis(20)).await;
        (session.run(take).await == ["1"]).then_some(())
    })
    .await;
    assert_ne!(session.run(take).await, ["null"]);
}

#[tokio::test]
async fn a_deep_outbox_key_beside_an_open_transaction_seldom_passes_its_past_and_keeps_its_order() {
    let service = Service::new().await;
    let (session, open) = (service.session().await, service.session().await);
    open.run("BEGIN; SELECT pg_current_xact_id()").await;
    session.run(&departures(1, DEAD + 100)).await;
    let past = format!(
        "UPDATE surehook.outbox SET key = 'k', sequence = id;
         UPDATE surehook.outbox SET state = 'blocked', due_at = NULL WHERE id > {DEAD} + 1;
         UPDATE surehook.outbox SET state = 'sent', finished_at = now() WHERE id <= {DEAD}"
    );
    session.run(&past).await;

    let send =
        "SELECT ids[1], (SELECT count(*) FROM surehook._record(token, ids, '{sent}', '{NULL}'))
                FROM surehook._take(1, 1000, '1 hour', false, 2)";
    let mut entries = Vec::new();
    for number in DEAD + 1..=DEAD + 99 {
        let (sent, read) = measure(&session, send).await;
        assert_eq!(sent, Some(format!("{number} 0")));
        entries.push(read);
    }
    assert_seldom_passed(entries);

    // The last row becomes number 1, which lies before the key's start.
    session
        .run("UPDATE surehook.outbox SET state = 'parked', due_at = NULL WHERE state = 'pending'")
        .await;
    service.new_origin().await.unwrap();
    assert_eq!(
        session.run("SELECT surehook._outbox_head('shop', 'k')").await,
        [(DEAD + 100).to_string()]
    );
}

#[tokio::test]
async fn a_page_looks_at_a_bounded_number_of_rows_and_a_list_reads_on() {
    let service = Service::new().await;
    let session = service.session().await;
    session.run(&format!("{}; {}", departures(1, 12_000), arrivals(1, 12_000, "NULL"))).await;
    for table in ["outbox", "inbox"] {
        let park = "SET state = 'parked', due_at = NULL WHERE id IN (7, 11999)";
        session.run(&format!("UPDATE surehook.{table} {park}")).await;
    }

    for state in [None, Some(State::Pending)] {
        let rare = Filter { state, event_id: Some("11000".into()), ..Filter::default() };
        let page = service.outbox_page(&rare).await.unwrap();
        assert_eq!((page.rows.len(), page.next), (0, Some(5_000)));
        let page = service.inbox_page(&rare).await.unwrap();
        assert!(page.rows.is_empty() && page.next.is_some_and(|next| next <= 5_001));
        assert_eq!(service.list_outbox(&rare).await.unwrap()[0].id, 11_000);
        assert_eq!(service.list_inbox(&rare).await.unwrap()[0].id, 11_000);
    }
    // An index has these, so one page finds them all.
    let parked = Filter { state: Some(State::Parked), ..Filter::default() };
    let page = service.outbox_page(&parked).await.unwrap();
    assert_eq!((page.rows.len(), page.next), (2, None));
    let page = service.inbox_page(&Filter { limit: 1, ..parked }).await.unwrap();
    assert_eq!((page.rows.len(), page.next), (1, Some(7)));
}

#[tokio::test]
async fn the_status_stops_counting_a_huge_backlog_and_says_so() {
    let service = Service::new().await;
    let session = service.session().await;
    session.run(&departures(1, 99_999)).await;
    let status = service.status().await.unwrap();
    assert_eq!((status.outbox.pending, status.capped), (99_999, false));

    session.run(&departures(1, 10)).await;
    session
        .run("UPDATE surehook.outbox SET state = 'parked', due_at = NULL WHERE id = 100009")
        .await;
    let status = service.status().await.unwrap();
    assert_eq!((status.outbox.pending, status.outbox.parked, status.capped), (100_000, 1, true));
    assert!(status.outbox.lag_seconds > 3_500.0);
    assert!(service.find_unsent("none").await.unwrap().partial);
}

use std::future::pending;
use std::time::Duration;

use surehook_mailbox::operate::{GapName, State};
use surehook_mailbox::{Error, Failure, Isolation, Ordering, SourceSettings};
use surehook_testkit::eventually;

use crate::world::{Service, Task, envelope};

const MODES: [Ordering; 3] = [Ordering::Fifo, Ordering::Strict, Ordering::Latest];

/// Lets each group of numbers arrive, and checks which are then handled.
async fn check(service: &Service, steps: &[(&[i64], &[i64])]) {
    let session = service.session().await;
    for (arriving, handled) in steps {
        for &number in *arriving {
            service.arrive("k", number).await;
        }
        let handled: Vec<_> = handled.iter().map(|number| format!("k{number}")).collect();
        assert_eq!(session.drain().await, handled, "after {arriving:?}");
    }
}

#[tokio::test]
async fn fifo_takes_the_lowest_number_and_waits_for_no_gap() {
    let service = Service::ordered(Ordering::Fifo).await;
    check(&service, &[(&[7, 2, 4], &[2, 4, 7]), (&[3], &[3])]).await;
}

#[tokio::test]
async fn latest_takes_the_newest_and_skips_the_rest() {
    let service = Service::ordered(Ordering::Latest).await;
    check(&service, &[(&[1, 4, 2], &[4]), (&[3], &[]), (&[i64::MAX], &[i64::MAX]), (&[9], &[])])
        .await;
    service.inbox(State::Skipped, 4).await;
}

#[tokio::test]
async fn strict_waits_for_a_gap_which_is_shown_and_can_be_skipped() {
    let service = Service::ordered(Ordering::Strict).await;
    check(&service, &[(&[3, 2], &[]), (&[1], &[1, 2, 3]), (&[7, 6], &[])]).await;

    let gap = service.list_gaps(Some("s"), 10).await.unwrap().remove(0);
    assert_eq!((&*gap.key, gap.awaited, gap.next), ("k", 4, 6));
    let source = service.status().await.unwrap().sources.remove(0);
    assert_eq!((source.gaps, source.backlog.blocked), (1, 2));

    service.skip_gap("s", "k").await.unwrap();
    check(&service, &[(&[], &[6, 7]), (&[4], &[])]).await;
    assert_eq!(service.inbox(State::Skipped, 1).await[0].event_id, "k4");
    assert!(matches!(service.skip_gap("s", "k").await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn a_skip_that_names_its_numbers_is_refused_once_the_gap_has_changed() {
    let service = Service::ordered(Ordering::Strict).await;
    let skip = async |from, to| {
        let name = GapName { origin: None, from: Some(from), to: Some(to) };
        service.skip_named_gap("s", "k", &name).await.map_err(|error| error.to_string())
    };
    check(&service, &[(&[1, 3, 6], &[1]), (&[2], &[2, 3])]).await;

    assert!(skip(2, 2).await.unwrap_err().contains("now lacks the numbers from 4 to 5"));
    assert!(skip(4, 4).await.is_err());
    check(&service, &[(&[], &[])]).await;
    skip(4, 5).await.unwrap();
    check(&service, &[(&[], &[6])]).await;
    assert!(skip(4, 5).await.unwrap_err().contains("has no gap now"));
}

#[tokio::test]
async fn strict_starts_at_the_first_number_and_needs_numbers() {
    let service = Service::new().await;
    service.session().await.run("SELECT surehook.configure('s', ' Strict', first => 0)").await;
    service.configure("s", SourceSettings::default().max_attempts(3)).await.unwrap();
    check(&service, &[(&[1], &[]), (&[0], &[0, 1])]).await;

    let mut unnumbered = envelope("a");
    unnumbered.key = Some("k".into());
    let refusal = service.receive("s", &unnumbered).await.unwrap_err().to_string();
    assert!(refusal.starts_with("sequence is needed"), "{refusal}");
}

#[tokio::test]
async fn a_new_ordering_applies_to_rows_that_are_already_there() {
    let service = Service::new().await;
    let order = async |ordering| {
        service.configure("s", SourceSettings::default().ordering(ordering)).await.unwrap();
    };
    for number in [4, 2, 1] {
        service.arrive("k", number).await;
    }
    order(Ordering::Strict).await;
    check(&service, &[(&[], &[1, 2])]).await;
    order(Ordering::None).await;
    check(&service, &[(&[], &[4])]).await;
    assert!(service.list_gaps(None, 10).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_failing_head_holds_only_its_own_object_and_followers_use_no_attempts() {
    let service = Service::ordered(Ordering::Strict).await;
    let session = service.session().await;
    for (key, number) in [("k", 1), ("k", 2), ("k", 3), ("other", 1)] {
        service.arrive(key, number).await;
    }
    let (_, claim) = session.claim("1 minute").await.unwrap();
    session.run(&format!("SELECT surehook.fail({claim}, 'e', '1 hour')")).await;
    assert_eq!(session.drain().await, ["other1"]);

    assert!(service.skip_inbox(2).await.unwrap_err().to_string().contains("is not next"));
    service.skip_inbox(1).await.unwrap();

    assert_eq!(session.drain().await, ["k2", "k3"]);
    assert!(service.inbox(State::Handled, 3).await.iter().all(|row| row.attempts == 1));
}

#[tokio::test]
async fn a_newer_snapshot_replaces_one_that_is_parked() {
    let service = Service::ordered(Ordering::Latest).await;
    let session = service.session().await;
    service.arrive("k", 1).await;
    let (_, claim) = session.claim("1 minute").await.unwrap();
    session.run(&format!("SELECT surehook.fail({claim}, 'e', park => true)")).await;

    check(&service, &[(&[2], &[2])]).await;
    service.inbox(State::Skipped, 1).await;
    assert!(service.reprocess(1).await.unwrap_err().to_string().contains("newer snapshot"));
}

#[tokio::test]
async fn a_new_object_is_with_one_worker_and_arrivals_do_not_wait_for_it() {
    for ordering in MODES {
        let service = Service::ordered(ordering).await;
        let (one, other) = (service.session().await, service.session().await);
        service.arrive("k", 1).await;
        let (_, claim) = one.claim("1 minute").await.unwrap();
        service.arrive("k", 2).await;
        assert_eq!(other.claim("1 minute").await, None);

        one.run(&format!("BEGIN; SELECT surehook.complete({claim})")).await;
        service.arrive("k", 3).await;
        service.arrive("free", 1).await;
        service.configure("s", SourceSettings::default().ordering(ordering)).await.unwrap();
        assert_eq!(other.drain().await, ["free1"]);
        one.run("COMMIT").await;

        let rest = if ordering == Ordering::Latest { &["k3"][..] } else { &["k2", "k3"] };
        assert_eq!(other.drain().await, rest);
    }
}

#[tokio::test]
async fn complete_checks_the_order_again() {
    let service = Service::ordered(Ordering::Fifo).await;
    let session = service.session().await;
    service.arrive("k", 2).await;
    let (_, stale) = session.claim("1 microsecond").await.unwrap();
    service.arrive("k", 1).await;

    session.refuses(&format!("SELECT surehook.complete({stale})"), "overtaken").await;
    assert_eq!(session.drain().await, ["k1", "k2"]);
}

#[tokio::test]
async fn an_outdated_number_that_arrives_during_a_claim_is_not_handled() {
    for ordering in [Ordering::Strict, Ordering::Latest] {
        let service = Service::new().await;
        let settings = SourceSettings::default().ordering(ordering).first(10);
        service.configure("s", settings).await.unwrap();
        let (one, other) = (service.session().await, service.session().await);
        service.arrive("k", 10).await;
        let (_, claim) = one.claim("1 minute").await.unwrap();
        one.run(&format!("BEGIN; SELECT surehook.complete({claim})")).await;
        service.arrive("k", 3).await;
        one.run("COMMIT").await;

        // This stops the next claim while it skips number 3, before it chooses a row.
        other.run("BEGIN; SELECT FROM surehook.inbox WHERE sequence = 3 FOR UPDATE").await;
        let (claimed, ()) = tokio::join!(one.claim("1 minute"), async {
            service.until_waiting(1).await;
            service.arrive("k", 6).await;
            other.run("COMMIT").await;
        });

        assert_eq!(claimed, None, "{ordering:?}");
        check(&service, &[(&[], &[]), (&[11], &[11])]).await;
        service.inbox(State::Skipped, 2).await;
    }
}

/// Three instances handle shuffled and repeated events, and some first attempts fail. Each handler
/// reads its object's list and writes it back, which loses a number if two ever overlap.
async fn storm(ordering: Ordering, isolation: Isolation, seed: u64) -> Vec<Vec<i64>> {
    const KEYS: i64 = 6;
    let service = Service::ordered(ordering).await;
    service.database.query("CREATE TABLE seen (key text PRIMARY KEY, numbers bigint[])").await;
    let instance = |_| {
        let worker = service.instance().worker("s").otherwise(async |tx, row| {
            let read = tx.query_opt("SELECT numbers FROM seen WHERE key = $1", &[&row.key]).await?;
            let mut numbers: Vec<i64> = read.map(|seen| seen.get(0)).unwrap_or_default();
            numbers.extend(row.sequence);
            let write =
                "INSERT INTO seen VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET numbers = $2";
            tx.execute(write, &[&row.key, &numbers]).await?;
            if row.id % 5 == 0 && row.attempt == 1 {
                return Err(Failure::retry_in(Duration::from_millis(5), "unlucky"));
            }
            Ok(())
        });
        Task::spawn(worker.isolation(isolation).concurrency(2).run(pending()))
    };
    let _instances = [0, 1, 2].map(instance);

    let deliver = async |seed| {
        let mut events: Vec<_> = (0..KEYS * 10).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut events);
        for event in events {
            service.arrive(&format!("key{}-", event % KEYS), 1 + event / KEYS).await;
        }
    };
    tokio::join!(deliver(seed), deliver(seed), deliver(seed + 100));

    // This database's default level may be one at which even a read can fail.
    let unfinished = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
                      SELECT id FROM surehook.inbox WHERE finished_at IS NULL";
    eventually("every row to finish", async || {
        service.column(unfinished).await.is_empty().then_some(())
    })
    .await;
    let lists = service.column("SELECT to_json(numbers) FROM seen").await;
    assert_eq!(lists.len(), KEYS as usize);
    lists.iter().map(|list| serde_json::from_str(list).unwrap()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn every_ordering_holds_under_a_storm_at_every_isolation_level() {
    let all: Vec<i64> = (1..=10).collect();
    let levels = [Isolation::ReadCommitted, Isolation::RepeatableRead, Isolation::Serializable];
    for (isolation, seed) in levels.into_iter().zip(1..) {
        for numbers in storm(Ordering::Strict, isolation, seed).await {
            assert_eq!(numbers, all);
        }
        for numbers in storm(Ordering::Latest, isolation, seed).await {
            assert!(numbers.is_sorted_by(|a, b| a < b) && numbers.ends_with(&[10]), "{numbers:?}");
        }
        for ordering in [Ordering::Fifo, Ordering::None] {
            for mut numbers in storm(ordering, isolation, seed).await {
                numbers.sort();
                assert_eq!(numbers, all);
            }
        }
    }
}

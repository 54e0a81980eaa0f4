//! Several events in one commit.

use std::future::pending;
use std::time::Duration;

use surehook_mailbox::operate::State;
use surehook_mailbox::rabbitmq::{Broker, Delivery, Refusal};
use surehook_mailbox::{Error, Ordering};
use surehook_testkit::{RabbitMq, RawQueue};

use crate::world::{Log, Service, Task, envelope};

#[tokio::test]
async fn a_batch_is_stored_in_order_or_not_at_all_and_waits_for_no_lock() {
    let service = Service::ordered(Ordering::Fifo).await;
    let session = service.session().await;
    let keyed = |id| {
        let mut envelope = envelope(id);
        envelope.key = Some("k".into());
        envelope
    };

    let are_new = service.receive_all("s", &["c", "a", "c", "b"].map(keyed)).await.unwrap();
    assert_eq!(are_new, [true, true, false, true]);

    let refused = service.receive_all("s", &["d", "\n"].map(keyed)).await;
    assert!(matches!(refused, Err(Error::Invalid(_))), "{refused:?}");

    session.run("BEGIN; SELECT surehook.receive('s', 'e', 'a', '{}')").await;
    let locked = service.receive_all("s", &["d", "e"].map(keyed)).await.unwrap_err();
    assert!(locked.to_string().contains("lock timeout"), "{locked}");
    session.run("ROLLBACK").await;
    assert_eq!(session.drain().await, ["c", "a", "b"]);
}

#[tokio::test]
async fn a_batch_with_no_keys_gives_the_rows_that_receive_would() {
    let service = Service::ordered(Ordering::Fifo).await;
    let session = service.session().await;
    let receive = async |ids: &[&str]| {
        service.receive_all("s", &Vec::from_iter(ids.iter().map(|id| envelope(id)))).await
    };

    assert_eq!(receive(&["c", "a"]).await.unwrap(), [true, true]);
    assert_eq!(receive(&["b", "a", "f"]).await.unwrap(), [true, false, true]);
    assert_eq!(receive(&["g", "g"]).await.unwrap(), [true, false]);
    assert!(matches!(receive(&["d", "\n"]).await, Err(Error::Invalid(_))));
    session.run("BEGIN; SELECT surehook.receive('s', 'e', 'a', '{}')").await;
    assert!(receive(&["d", "e"]).await.unwrap_err().to_string().contains("lock timeout"));
    session.run("ROLLBACK").await;

    // The batch with a repeat in it went row by row.
    let forms =
        "SELECT count(DISTINCT to_jsonb(i) - '{id,event_id,created_at,due_at}'::text[])::text
                 FROM surehook.inbox i WHERE due_at = created_at HAVING count(*) = 5";
    assert_eq!(session.run(forms).await, ["1"]);
    assert_eq!(session.drain().await, ["c", "a", "b", "f", "g"]);
}

#[tokio::test]
async fn a_queues_batches_keep_their_order_and_acknowledge_no_refused_message() {
    let (node, stored) = (RabbitMq::shared(), Log::default());
    let mut queue = RawQueue::new(node, "classic");
    queue.publish_ids(0..43);
    let noted = stored.clone();
    let picky = move |batch: Vec<Delivery>| {
        let noted = noted.clone();
        async move {
            // The next messages arrive meanwhile, as they do during a commit.
            tokio::time::sleep(Duration::from_millis(20)).await;
            let ids =
                batch.iter().map(|it| it.message_id.as_ref()?.parse().ok().filter(|&id| id != 2));
            let ids: Vec<u32> =
                ids.collect::<Option<_>>().ok_or(Refusal::Unreadable("no".into()))?;
            ids.iter().for_each(|&id| noted.push((id, ids.len())));
            Ok(())
        }
    };
    let broker = Broker::new(&node.reader_url()).unwrap();

    let picky = Task::spawn(broker.consumer(&queue.name).prefetch(8).run_batches(picky, pending()));
    let (ids, sizes): (Vec<u32>, Vec<usize>) = stored.wait(42).await.into_iter().unzip();
    assert_eq!(ids, Vec::from_iter((0..43).filter(|&id| id != 2)));
    assert!(sizes[2..].iter().any(|&size| size > 1), "{sizes:?}");
    drop(picky);

    // The last batch's acknowledgement may have been cut off, so others may come again too.
    let service = Service::new().await;
    let _consumer = Task::spawn(broker.consumer(&queue.name).fill(&service, "s", pending()));
    let first = "SELECT event_id, state FROM surehook.inbox ORDER BY id LIMIT 1";
    let row =
        surehook_testkit::eventually(first, async || service.database.query(first).await.pop());
    assert_eq!(row.await, ["2".to_owned(), State::Pending.to_string()]);
}

//! Payloads are stored compressed, and come back byte for byte.

use bytes::Bytes;
use serde_json::json;
use surehook_core::dispatch::lane::Wanted;
use surehook_types::message::Event;

use crate::lane::DELIVERED;
use crate::world::{World, event};

on_every_store!(
    only_what_gains_is_compressed_and_all_comes_back_as_it_was,
    a_backlog_knows_a_payloads_own_size,
    an_erased_payload_has_no_size,
);

fn with_payload(payload: impl Into<Bytes>) -> Event {
    Event { payload: Some(payload.into()), ..event() }
}

fn noise(bytes: usize) -> Vec<u8> {
    std::iter::repeat_with(rand::random).take(bytes).collect()
}

async fn only_what_gains_is_compressed_and_all_comes_back_as_it_was(world: World) {
    let own_frame = zstd::bulk::compress(&noise(1_000), 1).unwrap();
    let cases = [
        (vec![b'a'; 255], false),
        (vec![b'a'; 256], true),
        (b"\xff\0\r\n".repeat(10_000), true),
        (vec![b'a'; 1 << 20], true),
        (vec![b'a'; (1 << 20) + 1], false),
        (noise(5_000), false),
        (own_frame, false),
    ];
    for (payload, is_compressed) in cases {
        let [id] = world.publish([with_payload(payload.clone())]).await;

        let sql =
            "SELECT CAST(octet_length(payload) AS text) FROM messages ORDER BY id DESC LIMIT 1";
        let stored: usize = world.sql(sql).await[0].parse().unwrap();
        assert_eq!(stored < payload.len(), is_compressed, "{stored} of {} bytes", payload.len());
        let read = world.store.messages(vec![(world.app, id)]).await.unwrap().remove(0);
        assert!(read.event.payload.unwrap() == payload);
    }
}

/// A lane reserves memory by that size.
async fn a_backlog_knows_a_payloads_own_size(world: World) {
    let (lane, [id]) = world.lane(json!({}), [with_payload(vec![b'a'; 9_000])]).await;
    lane.attempt(id, 200, DELIVERED).await;

    let endpoint = lane.endpoint.clone();
    run!(world.store.write, |tx| tx.deliveries().resend(&endpoint, id)).unwrap();

    assert_eq!(lane.fetch_due(Wanted::Due, 1).await.deliveries[0].delivery.payload_bytes, 9_000);
}

async fn an_erased_payload_has_no_size(world: World) {
    let (app, [id]) = (world.app, world.publish([with_payload(vec![b'a'; 9_000])]).await);

    run!(world.store.write, |tx| tx.erasure().expunge(app, &[id])).unwrap();

    assert_eq!(world.store.messages(vec![(app, id)]).await.unwrap()[0].event.payload, None);
    assert_eq!(world.count("messages WHERE uncompressed_bytes IS NOT NULL").await, 0);
}

//! Publishing that would take the one writer for itself.

use std::time::Instant;

use serde_json::json;
use tokio::task::JoinSet;

use super::chores::answer;
use super::scene::{NOISY, Outcome, Scene, WATCH, until};
use crate::load::{self, Load};
use crate::receiver::Receiver;
use crate::subject::Setup;

/// A batch of 1,000 to 1,000 endpoints.
pub async fn wide_batch(scene: Scene, times: usize) -> Outcome {
    let receiver = Receiver::verifying();
    scene.add_endpoints(NOISY, &receiver, 1_000 * times, json!({})).await;
    let batch = json!({"messages": vec![json!({"eventType": "a", "payload": {}}); 1_000]});
    let publish = async { scene.api.post(&format!("{NOISY}/msg/batch"), batch).await.status };
    scene.watch(answer(publish)).await
}

/// 500 outbox rows to 2,000 endpoints.
pub async fn wide_outbox(setup: Setup, times: usize) -> Outcome {
    let ((scene, shop), receiver) = (Scene::with_mailbox(setup).await, Receiver::verifying());
    scene.add_endpoints(NOISY, &receiver, 2_000 * times, json!({})).await;
    let input = async {
        let publish = "SELECT surehook.publish('noisy', 'a', '{}') FROM generate_series(1, 500)";
        shop.database.query(publish).await;
        let unsent = "SELECT FROM surehook.outbox WHERE state <> 'sent'";
        format!(
            "relaying is {}",
            until(async || shop.database.query(unsent).await.is_empty()).await
        )
    };
    scene.watch(input).await
}

/// 128 connections send batches of 100, and do not heed `Retry-After`.
pub async fn batches(scene: Scene, times: usize) -> Outcome {
    let receiver = Receiver::verifying();
    scene.add_endpoints(NOISY, &receiver, 1, json!({})).await;
    let input = async {
        let (end, mut publishers) = (Instant::now() + WATCH, JoinSet::new());
        for _ in 0..128 * times {
            let mut sender = load::connect(scene.api.address).await;
            publishers.spawn(async move {
                let mut taken = 0;
                while Instant::now() < end && sender.ready().await.is_ok() {
                    let request = Load::Batches.request("/api/v1/app/noisy/msg/batch");
                    let reply = load::try_exchange(&mut sender, request).await;
                    taken += usize::from(reply.is_ok_and(|reply| reply.status.is_success()));
                }
                taken
            });
        }
        format!("{} batches taken", publishers.join_all().await.iter().sum::<usize>())
    };
    scene.watch(input).await
}

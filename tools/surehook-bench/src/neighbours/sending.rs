//! Deliveries that would take every slot, lane or byte.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;

use super::chores::answer;
use super::scene::{NOISY, Outcome, Scene, WATCH};
use crate::receiver::Receiver;
use crate::subject::add_unsigned_source;

/// As docs/reference/limits.md has it.
const MAX_IN_FLIGHT: usize = 4_096;

/// One webhook of 24 MiB goes to 3 endpoints that hang.
pub async fn large_payload(scene: Scene, times: usize) -> Outcome {
    let (path, hanging) = (add_unsigned_source(&scene.api, "noisy").await, Receiver::hanging());
    scene.add_endpoints("/source/noisy", &hanging, 3 * times, json!({})).await;
    let post = async { scene.api.under("").send("POST", &path, vec![b'a'; 24 << 20]).await.status };
    scene.watch(answer(post)).await
}

/// One message goes to 6,000 endpoints that hang.
pub async fn hanging_endpoints(scene: Scene, times: usize) -> Outcome {
    let hanging = Receiver::hanging();
    scene.add_endpoints(NOISY, &hanging, 6_000 * times, json!({})).await;
    let input = async {
        scene.publish(1, json!({})).await;
        // Past the moment when all their requests time out.
        sleep(Duration::from_secs(18)).await;
        format!("{} requests", hanging.requests())
    };
    scene.watch(input).await
}

/// A portal token asks for retries after 1 ms on 50 endpoints, and then for the least that it may.
pub async fn quick_retries(scene: Scene, times: usize) -> Outcome {
    let failing = Receiver::failing();
    let portal = scene.api.with("authorization", &scene.portal_token(json!({})).await);
    let mut created = [0, 0];
    for _ in 0..50 * times {
        for (seconds, created) in [0.001, 1.0].into_iter().zip(&mut created) {
            let settings = json!({"url": failing.url(),
                "retry": {"baseSeconds": seconds, "capSeconds": seconds},
                "breaker": {"consecutiveFailures": 1_000_000_000}});
            if portal.post(&format!("{NOISY}/endpoint"), settings).await.status == 201 {
                *created += 1;
                break;
            }
        }
    }
    let input = async {
        scene.publish(100, json!({})).await;
        sleep(WATCH).await;
        format!("{} endpoints at 1 ms, {} at 1 s", created[0], created[1])
    };
    scene.watch(input).await
}

/// 100 endpoints each take 2 seconds, with 32 requests in flight.
pub async fn slow_receivers(scene: Scene, times: usize) -> Outcome {
    const ANSWER: Duration = Duration::from_secs(2);
    let (slow, endpoints) = (Receiver::slow(ANSWER), 100 * times);
    scene.add_endpoints(NOISY, &slow, endpoints, json!({})).await;
    let allowed = (32 * endpoints).min(MAX_IN_FLIGHT);
    let input = async {
        scene.publish(14 * allowed / endpoints, json!({})).await;
        // Lanes start gently.
        sleep(7 * ANSWER).await;
        let before = slow.requests();
        sleep(3 * ANSWER).await;
        let in_flight = (slow.requests() - before) / 3;
        format!("{}% of {allowed} in flight", 100 * in_flight / allowed)
    };
    scene.watch(input).await
}

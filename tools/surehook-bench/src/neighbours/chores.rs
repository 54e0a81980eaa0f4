//! Work that grows with an application's history, backlog or endpoints.

use std::time::Instant;

use serde_json::json;

use super::scene::{LONG_AGO, NOISY, Outcome, Scene, until};
use crate::receiver::Receiver;
use crate::subject::{Setup, add_application};

const ENDPOINT: &str = "/app/noisy/endpoint/ep0";

/// Gives the endpoint `ep0` this many delivered messages.
async fn deliver(scene: &Scene, count: usize) -> Receiver {
    let receiver = Receiver::verifying();
    scene.add_endpoints(NOISY, &receiver, 1, json!({})).await;
    scene.publish(count, json!({})).await;
    receiver.expect_requests(count).await;
    receiver
}

/// An endpoint with 40,000 delivered has 2,000 reach their deadline.
pub async fn deadline(scene: Scene, times: usize) -> Outcome {
    let (_history, failing) = (deliver(&scene, 40_000 * times).await, Receiver::failing());
    let change = json!({"url": failing.url(), "retry": {"deadlineSeconds": 2}});
    scene.api.patch(ENDPOINT, change).await.expect(200);
    let input = async {
        scene.publish(2_000 * times, json!({})).await;
        scene.until(&format!("{ENDPOINT}/stats"), |stats| stats["fail"] == 2_000 * times).await
    };
    scene.watch(input).await
}

/// All 40,000 messages of an endpoint are sent again.
pub async fn bulk_replay(scene: Scene, times: usize) -> Outcome {
    let receiver = deliver(&scene, 40_000 * times).await;
    let input = async {
        let path = format!("{ENDPOINT}/bulk-replay");
        scene.api.post(&path, json!({"since": LONG_AGO})).await.expect(202);
        until(async || receiver.requests() >= 80_000 * times).await
    };
    scene.watch(input).await
}

/// A portal token starts 1,365 replays of 10,000 messages, and then another application starts one.
pub async fn replays(scene: Scene, times: usize) -> Outcome {
    let (_noisy, other) = (deliver(&scene, 10_000).await, Receiver::verifying());
    add_application(&scene.api, "other", other.address, 1).await;
    scene.api.post("/app/other/msg", json!({"eventType": "a", "payload": {}})).await.expect(202);
    other.expect_requests(1).await;
    let portal = scene.api.with("authorization", &scene.portal_token(json!({})).await);
    let input = async {
        let (replay, mut started) = (json!({"since": LONG_AGO}), 0);
        for _ in 0..1_365 * times {
            let reply = portal.post(&format!("{ENDPOINT}/bulk-replay"), replay.clone()).await;
            started += usize::from(reply.status == 202);
        }
        scene.api.post("/app/other/endpoint/ep0/bulk-replay", replay).await.expect(202);
        format!("{started} started; another's is {}", until(async || other.requests() > 1).await)
    };
    scene.watch(input).await
}

/// An application with 20,000 endpoints is deleted.
pub async fn deletion(scene: Scene, times: usize) -> Outcome {
    scene.add_endpoints(NOISY, &Receiver::verifying(), 20_000 * times, json!({})).await;
    scene.watch(answer(async { scene.api.delete(NOISY).await.status })).await
}

/// An endpoint stops keeping order, with a million deliveries blocked behind one.
pub async fn ordering(scene: Scene, times: usize) -> Outcome {
    let hanging = Receiver::hanging();
    let settings = json!({"ordering": "fifo", "timeoutSeconds": 300});
    scene.add_endpoints(NOISY, &hanging, 1, settings).await;
    scene.publish(1_000_000 * times, json!({"key": "k"})).await;
    // The lane blocks them in order, so all are blocked when a message with no key has been sent.
    scene.publish(1, json!({})).await;
    while hanging.requests() < 2 {
        until(async || hanging.requests() >= 2).await;
    }
    let change = async { scene.api.patch(ENDPOINT, json!({"ordering": "none"})).await.status };
    scene.watch(answer(change)).await
}

/// 250 messages that went to 1,000 endpoints reach the end of their retention.
pub async fn retention(setup: Setup, times: usize) -> Outcome {
    let (mut scene, receiver) = (Scene::start(setup, &[]).await, Receiver::verifying());
    scene.add_endpoints(NOISY, &receiver, 1_000, json!({})).await;
    scene.publish(250 * times, json!({})).await;
    receiver.expect_requests(250_000 * times).await;
    scene.subject.restart(&["--retention=3s".into()]).await;
    scene.api = scene.subject.api().clone();
    let path = format!("{NOISY}/msg?limit=1");
    scene.watch(scene.until(&path, |page| page["data"] == json!([]))).await
}

pub async fn answer(request: impl Future<Output = u16>) -> String {
    let start = Instant::now();
    let status = request.await;
    format!("{status} in {:.2} s", start.elapsed().as_secs_f64())
}

use serde_json::{Value, json};
use surehook_testkit::eventually;

use super::counterpart::{Arrival, Counterpart};
use super::gate::{Gate, State};
use crate::api::rig::{Rig, assert_has, text};
use crate::support::Kind;

/// Parsing and writing this again would change its order, its numbers or its escape.
const PAYLOAD: &str = r#"{"y":1,"x":18014398509481985,"f":3.0,"s":"\u00E9"}"#;

/// A server with one endpoint, which leads through a gate to the counterpart.
struct Setup<C> {
    rig: Rig,
    endpoint: String,
    gate: Gate,
    counterpart: C,
}

impl<C: Counterpart> Setup<C> {
    async fn rejecting(mut settings: Value) -> Self {
        let counterpart = C::start().await;
        let gate = Gate::before(counterpart.address()).await;
        let flags = counterpart.flags(gate.address);
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();
        let rig = Rig::with(Kind::Sqlite, &flags).await;
        settings["breaker"] = json!({"pauseSeconds": 0.1, "maxPauseSeconds": 0.1});
        let endpoint = rig.app.endpoint(&counterpart.url(gate.address), settings).await;
        Self { rig, endpoint, gate, counterpart }
    }

    async fn accepting(settings: Value) -> Self {
        let mut setup = Self::rejecting(settings).await;
        setup.counterpart.accept().await;
        setup
    }

    async fn publish(&self) -> String {
        let path = format!("{}/msg", self.rig.app.path);
        let body = format!(r#"{{"eventType": "order.paid", "payload": {PAYLOAD}}}"#);
        text(&self.rig.api.send("POST", &path, body).await.expect(202)["id"])
    }

    async fn first_attempt(&self, message: &str) -> Value {
        self.rig.app.attempts(message, 1).await.remove(0)
    }

    /// Waits until the message is delivered. The counterpart then has it unaltered, and nothing else.
    async fn assert_delivered(&self, message: &str) {
        assert_eq!(self.rig.app.ended(message).await["reason"], "delivered");
        let arrived =
            async || Some(self.counterpart.arrivals().await).filter(|all| !all.is_empty());
        for arrival in eventually("an arrival", arrived).await {
            assert_eq!(arrival, Arrival { id: message.into(), payload: PAYLOAD.into() });
        }
        self.assert_password_is_hidden(message).await;
    }

    async fn assert_password_is_hidden(&self, message: &str) {
        let attempts = json!(self.rig.app.attempts(message, 1).await).to_string();
        for shown in [attempts, self.rig.server.process.output()] {
            assert!(!shown.contains(&self.counterpart.password()), "{shown}");
        }
    }
}

pub async fn a_message_arrives_unaltered_and_a_resend_keeps_its_id<C: Counterpart>() {
    let setup = Setup::<C>::accepting(json!({})).await;
    let message = setup.publish().await;
    setup.assert_delivered(&message).await;

    let resend = format!("/msg/{message}/endpoint/{}/resend", setup.endpoint);
    setup.rig.app.post(&resend, json!({})).await.expect(202);

    for attempt in setup.rig.app.attempts(&message, 2).await {
        let success =
            json!({"statusText": "success", "responseStatusCode": 200, "errorKind": null});
        assert_has(&attempt, success);
    }
    setup.assert_delivered(&message).await;
}

pub async fn a_rejection_is_shown_and_is_retried_until_it_is_accepted<C: Counterpart>() {
    let mut setup = Setup::<C>::rejecting(json!({})).await;
    let message = setup.publish().await;
    let attempt = setup.first_attempt(&message).await;
    assert_has(
        &attempt,
        json!({"statusText": "fail", "responseStatusCode": 422, "errorKind": null}),
    );
    assert_ne!(attempt["response"], "");

    setup.counterpart.accept().await;

    setup.assert_delivered(&message).await;
}

pub async fn a_rejection_ends_the_delivery_when_its_grace_period_is_over<C: Counterpart>() {
    let setup = Setup::<C>::rejecting(json!({"retry": {"rejectionGraceSeconds": 0}})).await;
    let message = setup.publish().await;

    assert_eq!(setup.rig.app.ended(&message).await["reason"], "rejected");
    setup.assert_password_is_hidden(&message).await;
}

pub async fn an_outage_is_a_fault_and_loses_nothing<C: Counterpart>() {
    // If the outage were taken for a rejection, this would end the delivery at once.
    let retry = json!({"baseSeconds": 0.02, "capSeconds": 0.1, "rejectionGraceSeconds": 0});
    let setup = Setup::<C>::accepting(json!({"retry": retry})).await;
    setup.gate.set(State::Closed);
    let message = setup.publish().await;
    let attempt = setup.first_attempt(&message).await;
    assert_has(&attempt, json!({"statusText": "fail", "responseStatusCode": 0}));
    assert!(["connect", "network"].contains(&&*text(&attempt["errorKind"])), "{attempt}");

    setup.gate.set(State::Open);

    setup.assert_delivered(&message).await;
}

pub async fn silence_ends_at_the_endpoints_timeout_and_loses_nothing<C: Counterpart>() {
    let setup = Setup::<C>::accepting(json!({"timeoutSeconds": 1})).await;
    setup.gate.set(State::Silent);
    let message = setup.publish().await;
    let timeout =
        json!({"responseStatusCode": 0, "errorKind": "timeout", "response": "no answer within 1s"});
    assert_has(&setup.first_attempt(&message).await, timeout);

    setup.gate.set(State::Open);

    setup.assert_delivered(&message).await;
}

//! What people type, and whether the advice that they get works.

use serde_json::{Value, json};

use super::shell::{Ran, command, run, surehook};
use crate::api::rig::{Rig, assert_says, column};
use crate::support::{Kind, Receiver, Respond};

on_both_stores!(a_list_in_json_has_each_payload_however_large_they_are);

/// Runs a line with one more argument, which may have spaces, in a zone nine hours east of UTC.
async fn typed(rig: &Rig, line: &str, last: &str) -> Ran {
    let mut command = command(&rig.api, line);
    command.arg(last).env("TZ", "JST-9");
    run(command, "").await
}

/// Runs the command that a message gives in backticks.
async fn follow(rig: &Rig, advice: &str) -> String {
    let line = advice.split_once("`surehook ").and_then(|(_, rest)| rest.split_once('`'));
    surehook(&rig.api, line.expect(advice).0).await.ok()
}

#[tokio::test]
async fn every_flag_for_a_time_takes_dates_days_and_lengths() {
    let rig = Rig::new(Kind::Sqlite).await;
    rig.endpoint(json!({"uid": "shop"})).await;
    let id = rig.app.publish(json!({})).await;
    for when in ["2020-12-29", "yesterday", "2 hours ago"] {
        assert_eq!(typed(&rig, "message list --json --since", when).await.item()["id"], *id);
        assert!(typed(&rig, "message list --json --until", when).await.items().is_empty());
    }
    for action in
        ["recover shop --since", "replay-missing shop --since", "deliver-all shop --missed-since"]
    {
        let line = format!("endpoint --app={} {action}", rig.app.id());
        typed(&rig, &line, "yesterday").await.ok();
    }
    let token = typed(&rig, "token create --name=ci --json --expires", "2999-01-31").await.item();
    assert_eq!(token["expiresAt"], "2999-01-30T15:00:00Z");
    typed(&rig, "message list --since", "01/02/2026").await.fails(2, "ambiguous");
}

#[tokio::test]
async fn a_servers_url_may_end_in_the_apis_path() {
    let rig = Rig::new(Kind::Sqlite).await;
    let url = |end| format!("http://{}{end}", rig.api.address);
    for end in ["/api/v1", "/api/v1/", "/ingest/api/v1"] {
        assert_eq!(typed(&rig, "app list --json --url", &url(end)).await.item()["name"], "Test");
    }
    typed(&rig, "app list --url", &url("/#/apps")).await.fails(2, "must end before its ? or #");
}

#[tokio::test]
async fn an_endpoints_url_in_place_of_the_servers_gets_no_token() {
    let (rig, receiver) = (Rig::new(Kind::Sqlite).await, Receiver::answering(404).await);
    for line in ["endpoint create --uid=shop --url", "endpoint update shop --url"] {
        typed(&rig, line, &receiver.url).await.fails(2, "--url is the server's");
    }
    assert!(receiver.wait_for(0).await.is_empty());

    let line = "endpoint update shop --description=new --url";
    typed(&rig, line, &receiver.url).await.fails(2, "--url is the server's");
    let [asked] = receiver.wait_for(1).await.try_into().ok().unwrap();
    assert_eq!(asked.headers["authorization"], "Bearer none");
}

async fn a_list_in_json_has_each_payload_however_large_they_are(kind: Kind) {
    let rig = Rig::with(kind, &["--max-publish-size=4MiB"]).await;
    // Together they pass what one page may hold.
    let mut payloads = vec![json!({"customer": 12345})];
    payloads.extend(["a", "b", "c"].map(|letter| json!({"text": letter.repeat(3 << 20)})));
    for payload in &payloads {
        rig.app.publish(json!({"payload": payload})).await;
    }

    let listed = surehook(&rig.api, "message list --json").await.items();

    assert!(listed.iter().rev().map(|message| &message["payload"]).eq(&payloads));
    let page = rig.api.get("/search/msg?with_content=true").await.expect(200);
    assert_eq!((page["data"].as_array().unwrap().len(), &page["done"]), (2, &Value::Bool(false)));
    assert_eq!(rig.api.get("/search/msg").await.expect(200)["data"][3]["payload"], json!({}));
}

#[tokio::test]
async fn a_command_in_an_error_works_as_it_stands() {
    let rig = Rig::new(Kind::Sqlite).await;
    let endpoint = async |line: &str| {
        surehook(&rig.api, &format!("endpoint {line} --app={}", rig.app.id())).await
    };
    rig.receiver.switch_to(|_| Respond::Status(500));
    rig.endpoint(json!({"uid": "shop", "retry": {"maxAttempts": 1}})).await;
    let id = rig.app.publish(json!({})).await;
    rig.app.ended(&id).await;

    assert_says(&follow(&rig, &endpoint("deliver-all shop").await.err).await, &id);

    endpoint("update shop --disabled=true").await.ok();
    follow(&rig, &endpoint("resume shop").await.err).await;
    assert_eq!(endpoint("get shop --json").await.item()["disabled"], false);
}

#[tokio::test]
async fn a_flag_that_a_remark_advises_can_be_added() {
    let rig = Rig::new(Kind::Sqlite).await;
    let ids = rig.app.publish_all(vec![json!({}); 2]).await;

    assert_says(&surehook(&rig.api, "message list --limit=1").await.err, "Give --all");
    let all = surehook(&rig.api, "message list --limit=1 --all --json").await.items();
    assert_eq!(column(&all, "id").len(), 2);

    surehook(&rig.api, &format!("message cancel {}", ids[0]))
        .await
        .fails(2, "no delivery to cancel");
    surehook(&rig.api, &format!("message resend {}", ids[0])).await.fails(2, "give --endpoint");
    rig.endpoint(json!({"uid": "shop"})).await;
    surehook(&rig.api, &format!("message resend {} --endpoint=shop", ids[0])).await.ok();
    assert_eq!(rig.receiver.wait_for(1).await[0].id, ids[0]);
}

#[tokio::test]
async fn text_that_looks_like_a_number_is_kept_or_the_error_says_how_to_give_it() {
    let rig = Rig::new(Kind::Sqlite).await;
    let line = format!("app update {} --json --set", rig.app.id());
    let changed = typed(&rig, &line, "metadata.customer=012345").await.item();
    assert_eq!(changed["metadata"]["customer"], "012345");

    typed(&rig, &line, "name=2024").await.fails(2, r#"--set 'name="TEXT"'"#);
    assert_eq!(typed(&rig, &line, r#"name="2024""#).await.item()["name"], "2024");
}

#[tokio::test]
async fn sending_an_array_says_that_it_is_one_message() {
    let rig = Rig::new(Kind::Sqlite).await;
    let sent = typed(&rig, "send", r#"[{"id": 1}, {"id": 2}]"#).await;
    assert_says(&sent.err, "An array is one message");
    assert_says(&sent.ok(), "Published msg_");
}

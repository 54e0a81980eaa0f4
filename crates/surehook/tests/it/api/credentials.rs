//! Custom headers, secrets, and the signatures that they give.

use serde_json::{Value, json};
use surehook_testkit::eventually;

use super::rig::{Rig, refused, signature, text};
use crate::support::{Kind, Received, Receiver};

on_both_stores!(
    custom_headers_are_sent_and_sensitive_ones_are_never_read_back,
    a_sensitive_header_goes_to_another_origin_only_if_it_is_given_again,
    a_rotated_secret_signs_beside_the_new_one_until_its_grace_ends,
);

async fn next_request(rig: &Rig) -> Received {
    let id = rig.app.publish(json!({})).await;
    rig.receiver.wait_until(|log| log.iter().any(|it| it.id == id)).await.pop().unwrap()
}

async fn custom_headers_are_sent_and_sensitive_ones_are_never_read_back(kind: Kind) {
    let rig = Rig::new(kind).await;
    let headers = json!({"X-API-kEy": "k1", "X-Team": "blue", "X-Old": "1", "User-Agent": "Mine"});
    let path = rig.endpoint(json!({"headers": headers})).await + "/headers";
    let request = next_request(&rig).await;
    assert_eq!([request.header("x-api-key"), request.header("x-team")], ["k1", "blue"]);
    assert_eq!(request.headers.get_all("user-agent").iter().collect::<Vec<_>>(), ["Mine"]);

    let patch =
        json!({"headers": {"x-team": "red", "user-agent": null}, "deleteHeaders": ["x-old"]});
    rig.app.send("PATCH", &path, patch).await.expect(204);
    let expected = json!({"headers": {"x-team": "red"}, "sensitive": ["X-API-kEy"]});
    assert_eq!(rig.app.get(&path).await.expect(200), expected);
    let request = next_request(&rig).await;
    assert_eq!(["x-api-key", "x-team", "x-old"].map(|it| request.header(it)), ["k1", "red", ""]);

    for (name, value) in [
        ("Host", "a"),
        ("Content-Length", "0"),
        ("Webhook-Signature", "a"),
        ("X-A", "a\r\nX-B: b"),
        ("X-A", "a\0"),
        ("X A", "a"),
    ] {
        let reply = rig.app.send("PUT", &path, json!({"headers": {name: value}})).await;
        refused(&reply, &format!("body.headers.{name}"));
    }
    assert_eq!(rig.app.get(&path).await.expect(200), expected);
    rig.app.send("PUT", &path, json!({"headers": {}})).await.expect(204);
    assert_eq!(next_request(&rig).await.header("x-api-key"), "");
}

async fn a_sensitive_header_goes_to_another_origin_only_if_it_is_given_again(kind: Kind) {
    let (rig, elsewhere) = (Rig::new(kind).await, Receiver::answering(200).await);
    let headers = json!({"Authorization": "Bearer abc", "X-Api-Key": "k1", "X-Team": "blue"});
    let (path, portal) =
        (rig.endpoint(json!({"headers": headers})).await, rig.portal(json!({})).await);
    let sent_to = async |receiver: &Receiver| {
        let id = rig.app.publish(json!({})).await;
        rig.app.ended(&id).await;
        let request = receiver.received().into_iter().find(|it| it.id == id).unwrap();
        ["authorization", "x-api-key", "x-team"].map(|name| request.header(name).to_owned())
    };

    for (caller, method) in [(&portal, "PATCH"), (&portal, "PUT"), (&rig.app, "PATCH")] {
        let moved = caller.send(method, &path, json!({"url": elsewhere.url})).await.expect(200);
        assert_eq!(moved["withheldHeaders"], json!(["Authorization", "X-Api-Key"]));
        assert_eq!(sent_to(&elsewhere).await, ["", "", "blue"]);
        caller.send("PUT", &path, moved).await.expect(200);
        assert_eq!(sent_to(&elsewhere).await, ["", "", "blue"]);

        let back = json!({"url": format!("{}/another-path", rig.receiver.url)});
        assert_eq!(caller.send(method, &path, back).await.expect(200).get("withheldHeaders"), None);
        assert_eq!(sent_to(&rig.receiver).await, ["Bearer abc", "k1", "blue"]);
    }

    portal.send("PATCH", &path, json!({"url": elsewhere.url})).await.expect(200);
    let listed = portal.get(&format!("{path}/headers")).await.expect(200);
    assert_eq!(listed["withheld"], json!(["Authorization", "X-Api-Key"]));
    let again = json!({"headers": {"authorization": "Bearer new", "x-api-key": null}});
    portal.send("PATCH", &format!("{path}/headers"), again).await.expect(204);
    assert_eq!(portal.get(&path).await.expect(200).get("withheldHeaders"), None);
    assert_eq!(sent_to(&elsewhere).await, ["Bearer new", "", "blue"]);

    // The URL's own login cannot be taken along either.
    let login = rig.receiver.url.replace("//", "//ann:password@");
    rig.app.send("PATCH", &path, json!({"url": login})).await.expect(200);
    let masked = elsewhere.url.replace("//", "//***@");
    refused(&portal.send("PATCH", &path, json!({"url": masked})).await, "body.url");
}

async fn a_rotated_secret_signs_beside_the_new_one_until_its_grace_ends(kind: Kind) {
    let rig = Rig::new(kind).await;
    let path = rig.endpoint(json!({})).await + "/secret";
    let rotate = async |body: Value| {
        text(&rig.app.post(&format!("{path}/rotate?with_body=true"), body).await.expect(200)["key"])
    };
    let first = text(&rig.app.get(&path).await.expect(200)["key"]);
    let second = rotate(json!({})).await;
    assert_eq!(rig.app.get(&path).await.expect(200)["key"], second);
    let request = next_request(&rig).await;
    let both = [signature(&second, &request), signature(&first, &request)];
    assert_eq!(request.header("webhook-signature"), both.join(" "));

    let third = rotate(json!({"gracePeriodSeconds": 0.3})).await;
    eventually("the grace to end", async || {
        let request = next_request(&rig).await;
        (request.header("webhook-signature") == signature(&third, &request)).then_some(())
    })
    .await;
}

#[tokio::test]
async fn an_imported_secret_may_be_unpadded_or_short_but_not_empty() {
    let rig = Rig::new(Kind::Sqlite).await;
    let (short, padded) = ("whsec_MTIzNDU2Nzg5MDEyMzQ1Njc4", "whsec_MTIzNDU2Nzg5MDEyMzQ1Njc4OQ==");
    let path = rig.endpoint(json!({"secret": short})).await + "/secret/rotate";
    rig.app.post(&path, json!({"key": padded.trim_end_matches('=')})).await.expect(204);
    for key in ["whsec_", "", "whsec_not base64!", "whsk_MTIz"] {
        refused(&rig.app.post(&path, json!({"key": key})).await, "body.key");
    }
    let request = next_request(&rig).await;
    let both = [signature(padded, &request), signature(short, &request)];
    assert_eq!(request.header("webhook-signature"), both.join(" "));
}

#[tokio::test]
async fn the_svix_spellings_are_sent_only_when_asked_for() {
    for (flags, sent) in [(&["--svix-headers"][..], true), (&[], false)] {
        let rig = Rig::with(Kind::Sqlite, flags).await;
        rig.endpoint(json!({})).await;
        let request = next_request(&rig).await;
        for name in ["id", "timestamp", "signature"] {
            let header = |prefix| request.header(&format!("{prefix}-{name}"));
            assert_eq!(header("svix"), if sent { header("webhook") } else { "" });
        }
    }
}

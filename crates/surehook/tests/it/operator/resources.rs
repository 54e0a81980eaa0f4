//! The subcommands that manage applications, endpoints, sources and tokens.

use serde_json::json;

use super::shell::{command, run, surehook};
use crate::api::rig::{Rig, assert_has, assert_says, from_now, signature, text, time};
use crate::support::{App, Kind, Respond};

on_both_stores!(setting_a_nested_value_keeps_its_neighbours);

async fn setting_a_nested_value_keeps_its_neighbours(kind: Kind) {
    let rig = Rig::new(kind).await;
    let run = async |line: String| surehook(&rig.api, &format!("{line} --json")).await.item();
    for (resource, needed) in [
        ("app", "--name=Acme"),
        ("endpoint --app=acme", "--to=http://127.0.0.1:2000/ --set retry.maxAttempts=5"),
        ("source", "--name=Hub --type=generic-webhook --set ordering.mode=strict"),
    ] {
        let metadata = r#"--set metadata={"tier":"gold","old":"1"}"#;
        run(format!("{resource} create --uid=acme {needed} {metadata}")).await;
        let changes =
            "--set metadata.team=billing --set metadata.old=null --set metadata.crm.id=0.10";
        let expected = json!({"tier": "gold", "team": "billing", "crm.id": "0.10"});
        assert_eq!(run(format!("{resource} update acme {changes}")).await["metadata"], expected);
        let whole = run(format!(r#"{resource} update acme --set metadata={{"a":"b"}}"#)).await;
        assert_eq!(whole["metadata"], json!({"a": "b"}));
    }
    let endpoint = run("endpoint update acme --app=acme --set retry.capSeconds=60".into()).await;
    assert_eq!(endpoint["retry"]["maxAttempts"], 5);
    let source = run("source update acme --set ordering.first=0".into()).await;
    assert_has(&source["ordering"], json!({"mode": "strict", "first": 0}));
}

#[tokio::test]
async fn an_application_is_made_from_flags_and_a_file_then_changed_and_deleted() {
    let rig = Rig::new(Kind::Sqlite).await;
    let create =
        command(&rig.api, "app create --uid=acme --data=- --set metadata.tier=gold --json");
    let file = "\u{feff}{\r\n\"name\": \"Acme Ltd\", \"uid\": \"loses\", \"throttleRate\": 5}\r\n";
    let made = run(create, file).await.item();
    assert_has(&made, json!({"name": "Acme Ltd", "uid": "acme", "metadata": {"tier": "gold"}}));
    assert_eq!(made, rig.api.get("/app/acme").await.expect(200));

    let line = "app update acme --name=Renamed --set throttleRate=null --json";
    let changed = surehook(&rig.api, line).await.item();
    assert_has(&changed, json!({"name": "Renamed", "throttleRate": null, "uid": "acme"}));

    let table = surehook(&rig.api, "app list").await.ok();
    let [headings, row] =
        ["NAME", "Renamed"].map(|word| table.lines().find_map(|it| it.find(word)));
    assert!(row.is_some() && headings == row, "{table}");

    surehook(&rig.api, "app delete acme").await.ok();
    rig.api.get("/app/acme").await.expect(404);
}

#[tokio::test]
async fn an_endpoint_is_set_up_paused_repaired_and_recovered() {
    let rig = Rig::new(Kind::Sqlite).await;
    surehook(&rig.api, "app create --name=Acme --uid=acme").await.ok();
    let app = App { api: rig.api.clone(), path: "/app/acme".into() };
    let endpoint =
        async |line: &str| surehook(&rig.api, &format!("endpoint {line} --app=acme")).await;
    let flags = "--uid=shop --ordering=FIFO --set retry.maxAttempts=1 --json";
    let made = endpoint(&format!("create --to={} {flags}", rig.receiver.url)).await.item();
    assert_has(&made, json!({"ordering": "fifo", "url": rig.receiver.url}));

    endpoint("pause shop").await.ok();
    let message = app.publish(json!({"key": "order-1"})).await;
    assert_has(
        &endpoint("health shop --json").await.item(),
        json!({"state": "paused", "backlog": 1}),
    );

    rig.receiver.switch_to(|_| Respond::Status(500));
    endpoint("resume shop").await.ok();
    app.ended(&message).await;
    let attempts = endpoint("attempts shop").await.ok();
    assert!(attempts.contains(&message) && attempts.contains("  500  "), "{attempts}");
    let blocked = endpoint("blocked shop").await.ok();
    assert!(blocked.contains(&message) && blocked.contains("order-1"), "{blocked}");

    rig.receiver.heal();
    assert_says(&endpoint("headers shop X-Team:billing").await.ok(), "billing");
    let secret = endpoint("rotate-secret shop --grace=0 --json").await.item();
    assert_eq!(endpoint("secret shop --json").await.item()["key"], secret["key"]);
    assert_says(&endpoint("recover shop --since=1h").await.ok(), "Queued to be sent: 1.");
    let request = rig.receiver.wait_for(2).await.remove(1);
    assert_eq!((&request.id, request.header("x-team")), (&message, "billing"));
    assert_eq!(request.header("webhook-signature"), signature(&text(&secret["key"]), &request));

    endpoint("update shop --disabled=yes").await.ok();
    let missed = app.publish(json!({})).await;
    endpoint("update shop --disabled=no").await.ok();
    let task = endpoint("replay-missing shop --since=1h --json").await.item();
    assert_eq!(task["status"], "finished");
    rig.receiver.wait_until(|log| log.iter().any(|it| it.id == missed)).await;

    let ping = text(&endpoint("test shop --json").await.item()["id"]);
    rig.receiver.wait_until(|log| log.iter().any(|it| it.id == ping)).await;
    assert_says(&endpoint("list").await.ok(), &format!("{}  shop  ", text(&made["id"])));
    assert!(endpoint("list --json").await.item()["health"]["state"].is_string());

    endpoint("delete shop").await.ok();
    assert!(endpoint("list --json").await.items().is_empty());
}

#[tokio::test]
async fn a_token_is_shown_once_and_works_until_it_is_deleted() {
    let rig = Rig::new(Kind::Sqlite).await;
    let made = surehook(&rig.api, "token create --name=ci --expires=90d --json").await.item();
    let (id, token) = (text(&made["id"]), text(&made["token"]));
    assert!(time(&made["expiresAt"]) > from_now(89.0 * 86_400.0));
    let with_it =
        async |line: &str| surehook(&rig.api, &format!("{line} --admin-token={token}")).await;

    with_it(&format!("token update {id} --name=deploys")).await.ok();
    let table = with_it("token list").await.ok();
    assert!(table.contains("  admin  ") && table.contains("deploys") && !table.contains(&token));
    with_it(&format!("token delete {id}")).await.ok();
    with_it("token list").await.fails(4, "revoked");
}

#[tokio::test]
async fn a_portal_link_works_until_it_is_expired() {
    let rig = Rig::new(Kind::Sqlite).await;
    surehook(&rig.api, "app create --name=Acme --uid=acme").await.ok();
    let link = surehook(&rig.api, "app portal acme --read-only --expiry=1h --json").await.item();
    let token = text(&link["token"]);
    assert!(text(&link["url"]).ends_with(&token));
    let as_owner =
        async |line: &str| surehook(&rig.api, &format!("{line} --admin-token={token}")).await;

    as_owner("app get acme").await.ok();
    as_owner("endpoint create --app=acme --to=https://shop.example").await.fails(4, "403");
    surehook(&rig.api, "app expire-portal acme").await.ok();
    as_owner("app get acme").await.fails(4, "401");
}

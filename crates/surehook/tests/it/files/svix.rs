use std::sync::atomic::{AtomicBool, Ordering};

use http::Response;
use http_body_util::Full;
use serde_json::{Value, json};
use surehook_testkit::{Client, TOKEN};

use super::apply::{EVERYTHING, SIGNING_SECRET, Shell, assert_no_secret, host};
use crate::api::rig::{assert_has, assert_says, signature, text};
use crate::operator::shell::{Ran, surehook};
use crate::support::{App, Kind, Received, Receiver, Respond, Storage};

on_both_stores!(
    one_surehook_is_copied_to_another_again_and_again,
    svixs_ids_go_on_working_beside_uids
);

const APP: &str = "app_2fGh5mKq8TzLw1XbVc7NpRs0YdA";
const ENDPOINT: &str = "ep_2fGh7Bn4JxQe9UaMk3WvCt6HyZo";

async fn import(api: &Client, from: &str, token: &str) -> Ran {
    surehook(api, &format!("import svix --from {from} --from-token {token}")).await
}

fn take_former_id(entry: &mut Value) -> Value {
    entry.as_object_mut().unwrap().remove("formerId").unwrap()
}

async fn one_surehook_is_copied_to_another_again_and_again(kind: Kind) {
    let storages = [Storage::new(Kind::Sqlite).await, Storage::new(kind).await];
    let (old, new) = (storages[0].serve(&[]).await, storages[1].serve(&[]).await);
    let receiver = Receiver::answering(200).await;
    Shell::new(&receiver).apply(&old.api, "", EVERYTHING).await.ok();
    let plain = App::create(&old.api).await;
    let settings = json!({"secret": SIGNING_SECRET, "headers": {"X-Team": "red"}});
    let endpoint = format!("/endpoint/{}", plain.endpoint(&receiver.url, settings).await);
    let from = format!("http://{}", old.api.address);
    import(&new.api, &from, "wrong").await.fails(4, "check --from-token");

    let first = import(&new.api, &from, TOKEN).await;
    assert_no_secret(&format!("{first:?}"));
    assert_says(&first.err, "applications: 3 created, 0 updated, 0 unchanged, 0 refused");
    let gaps = first.ok();
    for gap in [
        "endpoint shop of application 1001: its header X-Api-Key cannot be read",
        "endpoint shop of application 1001: its extraSignature cannot be read",
        "its URL's login cannot",
        "its OAuth client cannot",
        "its client certificate cannot",
        "notice endpoint ops: its Ed25519 key cannot",
        "source code: ",
        "source own: ",
    ] {
        assert_says(&gaps, gap);
    }
    assert_eq!(gaps.lines().count(), 8, "{gaps}");

    let [was, is] = [&old.api, &new.api].map(|api| surehook(api, "export --json"));
    let (mut was, mut is) = (was.await.item(), is.await.item());
    let ops = old.api.get("/operational-webhook/endpoint/ops").await.expect(200);
    assert_eq!(take_former_id(&mut is["noticeEndpoints"][0]), ops["id"]);
    assert_eq!(is["eventTypes"], was["eventTypes"]);
    assert_eq!(is["noticeEndpoints"], was["noticeEndpoints"]);
    let mut shop = was["applications"][0]["endpoints"][0].take();
    shop.as_object_mut().unwrap().remove("extraSignature");
    shop["headers"] = json!({"X-Version": "2"});
    let mut applications = is["applications"].as_array_mut().unwrap().iter_mut();
    let acme = applications.find(|it| it["uid"] == "1001").unwrap();
    let (app_id, shop_id) = (take_former_id(acme), take_former_id(&mut acme["endpoints"][0]));
    let by_former_ids = format!("/app/{}/endpoint/{}", text(&app_id), text(&shop_id));
    assert_eq!(new.api.get(&by_former_ids).await.expect(200)["uid"], "shop");
    let audit = new.api.get(&format!("/audit?app={}", text(&app_id))).await.expect(200);
    assert_eq!(audit["data"][0]["action"], "endpoint.create");
    assert_eq!(acme["endpoints"][0], shop);
    assert!(acme["endpoints"][1]["ca"]["cert"].is_string());

    // The former ids go on working, and the receiver changes nothing.
    let copy = plain.through(&new.api);
    assert_eq!(copy.get("").await.expect(200)["formerId"], plain.id());
    copy.publish(json!({})).await;
    let request = receiver.wait_for(1).await.remove(0);
    assert_eq!(request.header("webhook-signature"), signature(SIGNING_SECRET, &request));
    assert_eq!(request.header("x-team"), "red");
    let by_hand = json!({"url": receiver.url, "description": "By hand"});
    copy.send("PUT", &endpoint, by_hand).await.expect(200);

    // A second run brings what has changed, and keeps what was given by hand.
    let header = json!({"headers": {"x-api-key": "again"}});
    new.api.patch("/app/1001/endpoint/shop/headers", header).await.expect(204);
    plain.send("PATCH", &endpoint, json!({"channels": ["eu"]})).await.expect(200);
    let second = import(&new.api, &from, TOKEN).await;
    assert_says(&second.err, "\nendpoints: 0 created, 1 updated, 2 unchanged, 0 refused");
    assert!(!second.ok().contains("X-Api-Key"));
    assert_has(
        &copy.get(&endpoint).await.expect(200),
        json!({"channels": ["eu"], "description": ""}),
    );
    let headers = new.api.get("/app/1001/endpoint/shop/headers").await.expect(200);
    assert_eq!(headers["sensitive"], json!(["x-api-key"]));
    let exported = surehook(&new.api, "export").await.ok();
    Shell::new(&receiver).apply(&new.api, "--dry-run --prune", &exported).await.ok();

    // A slip of the URLs makes no second copy of anything.
    let itself = import(&old.api, &from, TOKEN).await;
    assert_says(&itself.out, "formerId: is an id on this server");
    assert_eq!(old.api.get("/app").await.expect(200)["data"].as_array().unwrap().len(), 3);
}

/// Answers for an account with these applications, of which [`APP`] has an endpoint.
fn account(applications: Value, url: String) -> impl Fn(&Received) -> Respond {
    move |request| {
        let path = request.target.split('?').next().unwrap().trim_start_matches("/api/v1/");
        let page = |data: &Value| json!({"data": data, "done": true});
        let answer = match path.split('/').collect::<Vec<_>>()[..] {
            ["app"] => page(&applications),
            ["app", APP, "endpoint"] => page(&json!([{"id": ENDPOINT, "uid": "shop", "url": url}])),
            ["event-type"] | ["app", _, "endpoint"] => page(&json!([])),
            [.., "secret"] => json!({"key": SIGNING_SECRET}),
            _ => return Respond::Status(404),
        };
        Respond::With(Response::new(Full::from(answer.to_string())))
    }
}

async fn svixs_ids_go_on_working_beside_uids(kind: Kind) {
    let storage = Storage::new(kind).await;
    let (server, receiver) = (storage.serve(&[]).await, Receiver::answering(200).await);
    let (api, url) = (&server.api, &receiver.url);
    let acme = json!([{"id": APP, "uid": "acme", "name": "Acme"}]);
    let svix = Receiver::start(account(acme, url.clone())).await;
    import(api, &svix.url, "sk_1").await.ok();

    // Both names lead to the same application and endpoint, for a confined publisher too.
    let app = App { api: api.clone(), path: format!("/app/{APP}") };
    let acme = api.get("/app/acme").await.expect(200);
    assert_eq!(app.get("").await.expect(200), acme);
    let shop = api.get("/app/acme/endpoint/shop").await.expect(200);
    let endpoint = format!("/endpoint/{ENDPOINT}");
    assert_eq!(app.get(&endpoint).await.expect(200), shop);
    assert_eq!(api.get(&format!("/app?q={APP}")).await.expect(200)["data"][0], acme);
    let token = json!({"name": "Billing", "scope": "publish", "apps": [APP]});
    let token = api.post("/token", token).await.expect(201);
    let publisher = api.with("authorization", &format!("Bearer {}", text(&token["token"])));
    app.through(&publisher).publish(json!({})).await;
    let message = app.publish(json!({"application": {"name": "Another"}})).await;
    app.attempts(&message, 1).await;
    let attempts = app.list(&format!("/attempt/msg/{message}?endpoint_id={ENDPOINT}")).await;
    assert_eq!(attempts[0]["endpointId"], shop["id"]);
    assert_eq!(receiver.wait_for(2).await.len(), 2);

    // A PUT keeps a former id, and nothing else can take it.
    let put = app.send("PUT", "", json!({"name": "Acme", "uid": "acme"})).await.expect(200);
    assert_has(&put, json!({"id": acme["id"], "formerId": APP}));
    let put = app.send("PUT", &endpoint, json!({"url": url, "uid": "shop"})).await.expect(200);
    assert_has(&put, json!({"id": shop["id"], "formerId": ENDPOINT}));
    let again = api.post("/app?get_if_exists=true", json!({"name": "B", "uid": APP})).await;
    assert_eq!(again.expect(200)["id"], acme["id"]);
    let other = App::create(api).await;
    for names in [json!({"uid": APP}), json!({"formerId": APP}), json!({"formerId": "acme"})] {
        other.send("PATCH", "", names).await.expect(409);
    }
    app.post("/endpoint", json!({"url": url, "uid": ENDPOINT})).await.expect(409);

    // An export has them. A file that lacks them keeps them, and one that would move them is refused.
    let shell = Shell::new(&receiver);
    let exported = surehook(api, "export").await.ok();
    assert_says(&exported, &format!("formerId: {ENDPOINT}"));
    shell.apply(api, "--dry-run --prune", &exported).await.ok();
    let without: Vec<_> = exported.lines().filter(|line| !line.contains("formerId")).collect();
    shell.apply(api, "--dry-run --prune", &without.join("\n")).await.ok();
    let renamed = shell.apply(api, "--prune", &exported.replace("uid: acme", "uid: new")).await;
    renamed.fails(2, &format!("formerId: belongs to {}", text(&acme["id"])));

    // In Svix, the uid passes to a new application. Each id still leads to its own.
    let moved = json!({"id": APP, "uid": "old", "name": "Acme"});
    let both = json!([{"id": "app_2", "uid": "acme", "name": "New"}, moved]);
    svix.switch_to(account(both, url.clone()));
    // The first run refuses the new one if it comes to that before the old one has given up the uid.
    import(api, &svix.url, "sk_1").await;
    import(api, &svix.url, "sk_1").await.ok();
    assert_has(&app.get("").await.expect(200), json!({"id": acme["id"], "uid": "old"}));
    assert_has(&api.get("/app/app_2").await.expect(200), json!({"name": "New", "uid": "acme"}));

    let removal = "applications: [{uid: old, name: Acme, formerId: null}]";
    shell.apply(api, "", removal).await.ok();
    app.get("").await.expect(404);
}

/// The shapes are those of Svix's 1.x server, which has no transformations, sources or destinations.
#[tokio::test]
async fn svixs_own_ids_names_pages_and_rate_limit_are_understood() {
    let receiver = Receiver::answering(200).await;
    let url = format!("http://a:b@{}/", host(&receiver));
    let shown = url.replace("a:b@", "***@");
    let is_limited = AtomicBool::new(true);
    let svix = Receiver::start(move |request| {
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let page = |data| json!({"data": data, "iterator": "next", "done": true});
        let answer = match path.trim_start_matches("/api/v1/").split('/').collect::<Vec<_>>()[..] {
            ["app"] if is_limited.swap(false, Ordering::Relaxed) => {
                return Respond::retry_after(429, "0");
            }
            ["event-type"] => page(json!([
                {"name": "a", "description": "", "featureFlag": "beta", "schemas": {"1": {"type": 7}}},
            ])),
            ["app"] if !query.contains("iterator=next") => {
                json!({"data": [], "iterator": "next", "done": false})
            }
            ["app"] => page(json!([{"id": APP, "name": "Acme", "rateLimit": 5, "novelty": 1}])),
            ["app", APP, "endpoint"] => page(json!([
                {"id": ENDPOINT, "url": url, "filterTypes": ["a"], "version": 1},
                {"id": "ep_2", "uid": "ftp", "url": "no URL"},
            ])),
            [.., "secret"] => json!({"key": SIGNING_SECRET}),
            [.., "headers"] => json!({"headers": {}, "sensitive": []}),
            _ => return Respond::Status(404),
        };
        Respond::With(Response::new(Full::from(answer.to_string())))
    })
    .await;
    let storage = Storage::new(Kind::Sqlite).await;
    let server = storage.serve(&[]).await;

    let ran = import(&server.api, &svix.url, "sk_1").await;
    assert_eq!((ran.code, ran.out.lines().count()), (1, 2), "{ran:?}");
    assert_says(&ran.out, &format!("endpoint ftp of application {APP}: it is not copied: url: "));
    assert_says(&ran.out, "event type a: its schemas are left out");
    assert!(svix.received().iter().all(|request| request.method == "GET"));
    let app = App { api: server.api.clone(), path: format!("/app/{APP}") };
    assert_has(&app.get("").await.expect(200), json!({"uid": APP, "throttleRate": 5}));
    let endpoint = app.get(&format!("/endpoint/{ENDPOINT}")).await.expect(200);
    assert_has(&endpoint, json!({"url": shown, "eventTypes": ["a"]}));
    let secret = app.get(&format!("/endpoint/{ENDPOINT}/secret")).await.expect(200);
    assert_eq!(text(&secret["key"]), SIGNING_SECRET);
    assert_eq!(server.api.get("/event-type/a").await.expect(200)["featureFlags"], json!(["beta"]));
}

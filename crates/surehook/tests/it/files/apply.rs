use std::collections::BTreeMap;

use serde_json::{Value, json};
use surehook_testkit::Client;

use crate::api::rig::{Rig, assert_has, assert_says, signature, text};
use crate::operator::shell::{Ran, command, json_lines, run, surehook};
use crate::support::{App, Authority, Kind, Receiver, Respond, Storage};

on_both_stores!(a_file_makes_every_setting_and_its_export_changes_nothing);

pub const EVERYTHING: &str = include_str!("everything.yaml");
pub const SIGNING_SECRET: &str = "whsec_aGlkZGVuLXNpZ25pbmctc2VjcmV0LTAx";

/// The variables that [`EVERYTHING`] needs. Each secret has `hidden` in it.
pub struct Shell(pub BTreeMap<&'static str, String>);

impl Shell {
    pub fn new(receiver: &Receiver) -> Self {
        let authority = Authority::new("Bank");
        let (certificate, key) = authority.certify("client");
        let mut variables = BTreeMap::from([
            ("RATE", "500".to_owned()),
            ("RECEIVER", receiver.url.clone()),
            ("HOST", host(receiver).to_owned()),
            ("SIGNING_SECRET", SIGNING_SECRET.to_owned()),
            ("IDENTITY", key.serialize_pem() + &certificate.pem()),
            ("AUTHORITY", std::fs::read_to_string(authority.file()).unwrap()),
        ]);
        for name in
            ["URL_TOKEN", "API_KEY", "EXTRA_SECRET", "PASSWORD", "CLIENT_SECRET", "SOURCE_SECRET"]
        {
            variables.insert(name, format!("hidden0{}", name.replace('_', "")));
        }
        Self(variables)
    }

    pub async fn apply(&self, api: &Client, flags: &str, file: &str) -> Ran {
        let mut command = command(api, format!("apply - {flags}").trim_end());
        command.envs(&self.0);
        let ran = run(command, file).await;
        assert_no_secret(&format!("{ran:?}"));
        ran
    }

    /// The fields that a file would change, after the name of each one's subject.
    async fn differences(&self, api: &Client, file: &str) -> Vec<String> {
        let ran = self.apply(api, "--dry-run --prune --json", file).await;
        assert_eq!(ran.code, if ran.out.is_empty() { 0 } else { 7 }, "{ran:?}");
        let line = |step: Value| {
            let fields = step["changes"].as_array().unwrap().iter().map(|it| text(&it["field"]));
            let words = [text(&step["action"]), text(&step["name"])].into_iter().chain(fields);
            words.collect::<Vec<_>>().join(" ")
        };
        json_lines(&ran.out).into_iter().map(line).collect()
    }
}

pub fn host(receiver: &Receiver) -> &str {
    receiver.url.trim_start_matches("http://")
}

#[track_caller]
pub fn assert_no_secret(output: &str) {
    for part in ["hidden", &SIGNING_SECRET[6..], "PRIVATE KEY"] {
        assert!(!output.contains(part), "{part} is in {output}");
    }
}

#[track_caller]
fn without(file: &str, part: &str) -> String {
    assert_says(file, part);
    file.replacen(part, "", 1)
}

const NONE: [&str; 0] = [];

async fn a_file_makes_every_setting_and_its_export_changes_nothing(kind: Kind) {
    let storage = Storage::new(kind).await;
    let (server, receiver) = (storage.serve(&[]).await, Receiver::answering(200).await);
    let (api, mut shell) = (&server.api, Shell::new(&receiver));
    let app = App { api: api.clone(), path: "/app/1001".into() };
    let elsewhere = Receiver::answering(200).await;
    let (here, there) = (host(&receiver), host(&elsewhere));

    let planned = shell.apply(api, "--dry-run", EVERYTHING).await;
    assert_eq!((planned.code, app.get("").await.status), (7, 404), "{planned:?}");
    assert_says(&planned.out, "create endpoint shop of application 1001\n");
    assert_eq!(shell.apply(api, "", EVERYTHING).await.ok(), planned.out);
    let metadata = json!({"plan": "1.10", "country": "NO", "zip": "01234"});
    assert_has(&app.get("").await.expect(200), json!({"throttleRate": 500, "metadata": metadata}));
    let event_type = api.get("/event-type/order.paid").await.expect(200);
    assert_has(&event_type, json!({"description": "Costs ${price}", "enforceSchema": true}));
    assert_eq!(event_type["schemas"]["1"]["properties"]["id"]["title"], "${x}");

    let payload = json!({"id": 9_007_199_254_740_994_u64, "country": "DE", "gone": 1});
    api.patch("/event-type/order.paid", json!({"enforceSchema": false})).await.expect(200);
    assert_eq!(shell.differences(api, EVERYTHING).await, ["update order.paid enforceSchema"]);
    app.publish(json!({"eventType": "order.paid", "payload": payload})).await;
    let request = receiver.wait_for(1).await.remove(0);
    assert_eq!(request.target, "/shop?token=hidden0URLTOKEN&tenant=7");
    assert_eq!(request.body, r#"{"text":"billing order.paid"}"#);
    assert_eq!([request.header("x-api-key"), request.header("x-version")], ["hidden0APIKEY", "2"]);
    assert_eq!(request.header("webhook-signature"), signature(SIGNING_SECRET, &request));
    assert_says(request.header("x-hub-signature-256"), "sha256=");
    shell.apply(api, "", EVERYTHING).await.ok();
    assert_eq!(shell.differences(api, EVERYTHING).await, NONE);

    // What was made elsewhere is exported too: text that YAML could misread, and withheld secrets.
    let odd = json!({"a": "0012", "b": "no", "c": " x\r\n\ty \n\n", "d": "${A}: #", "e": "1e3", "~": "null"});
    let moved = json!({"metadata": odd, "headers": {"Authorization": "hidden"}, "disabled": true});
    for _ in 0..2 {
        let id = app.endpoint(&format!("http://{here}/twin"), moved.clone()).await;
        let url = json!({"url": format!("http://{there}/twin")});
        app.send("PATCH", &format!("/endpoint/{id}"), url).await.expect(200);
    }
    let exported = surehook(api, "export").await.ok();
    assert_no_secret(&exported);
    assert!(!exported.contains("maxConcurrency"), "{exported}");
    assert_eq!(shell.differences(api, &exported).await, NONE);
    assert_eq!(shell.differences(api, &surehook(api, "export --json").await.ok()).await, NONE);

    // Only --prune deletes, and only in the sections that the file has.
    let kept = shell.apply(api, "", EVERYTHING).await;
    assert_says(&kept.err, "not in the file: 2.");
    assert_eq!(app.list("/endpoint").await.len(), 4);
    shell.apply(api, "--prune", EVERYTHING).await.ok();
    assert_eq!(app.list("/endpoint").await.len(), 2);
    let only_types = "eventTypes: [{name: order/old, archived: true}]";
    assert_eq!(shell.differences(api, only_types).await, ["delete order.paid"]);

    // Each secret is compared, although none can be read.
    let bank = format!("update https://***@{here}/bank");
    let (certificate, key) = Authority::new("Other").certify("client");
    shell.0.insert("IDENTITY", certificate.pem() + &key.serialize_pem());
    shell.0.insert("SIGNING_SECRET", format!("{}y", SIGNING_SECRET.trim_end_matches('x')));
    for name in
        ["URL_TOKEN", "API_KEY", "EXTRA_SECRET", "PASSWORD", "CLIENT_SECRET", "SOURCE_SECRET"]
    {
        shell.0.insert(name, "hidden1ANOTHER".into());
    }
    assert_eq!(
        shell.differences(api, EVERYTHING).await,
        [
            "update shop extraSignature.secret headers.X-Api-Key secret transformation.variables.HOOK url",
            &format!("{bank} mtls.identity oauth.clientSecret url"),
            "update code config.secret",
            "update own config.secret",
        ]
    );
    shell.apply(api, "", EVERYTHING).await.ok();
    assert_eq!(shell.differences(api, EVERYTHING).await, NONE);
    let shop = app.get("/endpoint/shop").await.expect(200);
    assert_eq!(shop["previousSecretsExpireAt"].as_array().unwrap().len(), 1);

    // A kept secret goes to no other origin.
    let exported = surehook(api, "export").await.ok();
    let moved = exported.replace(&format!("{here}/token"), &format!("{there}/token"));
    shell.apply(api, "", &moved).await.fails(2, "oauth.clientSecret: must be given again");
    let moved = exported.replace(&format!("***@{here}/bank"), &format!("{there}/bank"));
    shell.apply(api, "", &moved).await.fails(2, "because the URL has another origin");
    let moved = EVERYTHING.replace("${API_KEY}", "***").replace("${RECEIVER}/shop", &elsewhere.url);
    shell
        .apply(api, "", &moved)
        .await
        .fails(2, "line 27: applications[0].endpoints[0].headers.X-Api-Key");

    // What is taken out of the file returns to its default, but a signing secret stays.
    let secret = app.get("/endpoint/shop/secret").await.expect(200);
    let bare = format!(
        "applications: [{{uid: 1001, name: Acme, endpoints: [{{uid: shop, url: '{}'}},
          {{uid: bank, url: 'https://a:b@{here}/bank'}}]}}]",
        receiver.url
    );
    shell.apply(api, "", &bare).await.ok();
    let exported = surehook(api, "export --json").await.item();
    let endpoints = json!([{"uid": "shop", "url": receiver.url}, {"uid": "bank", "url": format!("https://***@{here}/bank")}]);
    assert_eq!(
        exported["applications"][0],
        json!({"uid": "1001", "name": "Acme", "endpoints": endpoints})
    );
    assert_eq!(app.get("/endpoint/shop/secret").await.expect(200), secret);

    // A receiver's 410 is no setting.
    receiver.switch_to(|_| Respond::Status(410));
    app.send("PATCH", "/endpoint/bank", json!({"eventTypes": ["none"]})).await.expect(200);
    app.publish(json!({})).await;
    app.until("/endpoint/shop", |endpoint| endpoint["disabled"] == true).await;
    receiver.heal();
    let changes = shell.differences(api, &bare).await;
    assert_eq!(changes, ["update bank eventTypes", "delete No uid"]);
    let enabled = bare.replace("uid: shop,", "uid: shop, disabled: false,");
    assert_eq!(shell.differences(api, &enabled).await[0], "update shop disabled");

    let unordered = without(EVERYTHING, "    ordering: {mode: latest, key: /id, sequence: /n}\n");
    let unordered =
        unordered.replace("- url: https://user", "- uid: bank\n        url: https://user");
    shell.apply(api, "--prune", &unordered).await.ok();
    assert_eq!(shell.differences(api, &unordered).await, NONE);
    shell
        .apply(api, "--prune", "eventTypes:\napplications:\nsources:\nnoticeEndpoints:")
        .await
        .ok();
    let nothing =
        json!({"eventTypes": [], "applications": [], "sources": [], "noticeEndpoints": []});
    assert_eq!(surehook(api, "export --json").await.item(), nothing);
}

#[tokio::test]
async fn every_fault_is_named_with_its_line_and_nothing_is_changed() {
    let rig = Rig::new(Kind::Sqlite).await;
    let shell = Shell::new(&rig.receiver);
    rig.app.send("PATCH", "", json!({"uid": "test"})).await.expect(200);
    let before = surehook(&rig.api, "export").await.ok();

    let file = "\
applications:
  - uid: new
    name: New
    endpoints:
      - url: ${RECEIVER}/a
        retry:
          maxAtempts: 3
      - url: ${RECEIVER}/b
        eventTypes:
          - fine
          - not fine
      - url: mailbox://none/orders
      - url: ${RECEIVER}/c
        transformation:
          code: function handler(
      - url: ${RECEIVER}/d
        headers: {Authorization: '***'}
      - url: ${RECEIVER}/e
      - url: ${RECEIVER}/e
  - {uid: new, name: Again}
  - name: Test
eventTypes:
  - name: a
    schemas: {1: {type: 7}}
sources:
  - {uid: pay, name: Pay, provider: stripe}
  - {uid: code, name: Code, provider: github, config: {secret: '***'}}
";
    let ran = shell.apply(&rig.api, "", file).await;
    let faults = [
        "line 7: applications[0].endpoints[0].retry.maxAtempts: is not a field",
        "line 11: applications[0].endpoints[1].eventTypes[1]: may contain only",
        "line 12: applications[0].endpoints[2].url: this node has no --mailbox",
        "line 15: applications[0].endpoints[3].transformation.code: ",
        "line 17: applications[0].endpoints[4].headers.Authorization: has ***",
        "line 19: applications[0].endpoints[6]: is declared on line 18 too",
        "line 20: applications[1]: is declared on line 2 too",
        "line 21: applications[2]: is like the one with the uid test",
        "line 24: eventTypes[0].schemas[1]: is not a usable JSON Schema",
        "line 26: sources[0].config.secret: ",
        "line 27: sources[1].config.secret: has ***",
    ];
    faults.iter().for_each(|fault| assert_says(&ran.err, fault));
    ran.fails(2, "has 11 faults, so nothing was changed");

    for (file, fault) in [
        ("", "at least one of"),
        ("# Nothing yet\n", "at least one of"),
        ("applications: []\napps: []", "line 2: apps: is none of"),
        ("applications:\n  name: A", "line 1: applications: must be a list"),
        (
            "applications:\n  - name: ${UNSET}",
            "line 2: applications[0].name: needs the variable UNSET",
        ),
        ("applications:\n  - name: A\n    name: hidden", "line 3"),
        ("applications:\n  - name: A\n   uid: hidden", "line 3"),
        ("applications: []\n---\nsources: []", "document"),
        ("sources:\n  - config: {secret: $GITHUB_SECRET}", "looks like a placeholder"),
        ("noticeEndpoints:\n  - headers: {Authorization: Bearer $TOKEN}", "like a placeholder"),
        (
            "noticeEndpoints:\n  - retry: {maxAttempts:3}",
            "line 2: noticeEndpoints[0].retry.maxAttempts: needs a space after its colon",
        ),
        ("noticeEndpoints:\n  - filter: {payload: {'a:b': null, c:hidden}}", "has a fault,"),
        (
            "applications:\n  - {uid: a, name: A, formerId: 7}\n  - {uid: b, name: B, formerId: 7}",
            "line 3: applications[1].formerId: is declared on line 2 too",
        ),
        ("{\r\n\t\"applications\": [\r\n\t\t{\"name\": \"A\",\r\n\"uid\": \"a b\"}]}", "line 4: "),
    ] {
        shell.apply(&rig.api, "--prune", file).await.fails(2, fault);
    }
    assert_eq!(surehook(&rig.api, "export").await.ok(), before);
}

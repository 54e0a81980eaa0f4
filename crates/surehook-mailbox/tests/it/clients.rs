//! The Python and the TypeScript library, as installed from their packages, behind PgBouncer.

use std::process::Command;

use surehook_mailbox::Envelope;
use surehook_testkit::Process;
use surehook_testkit::clients::{in_project, node_folder, python, run};
use tokio::task::block_in_place;

use crate::http::{OTHER_SECRET, WEBHOOK, Webhook, receiver};
use crate::world::{DELICATE, SECRET, Service, envelope};

/// Runs one of a library's own suites, on a mailbox of its own.
async fn passes(suite: &mut Command) {
    let service = Service::new().await;
    block_in_place(|| run(suite.env("DATABASE_URL", service.database.pooled_url().as_str())));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_python_library_passes_its_tests_and_receives_as_the_crate_does() {
    let mut pytest = python("target/test-tools/venv/bin/pytest");
    pytest.args(["-p", "no:cacheprovider"]).env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
    passes(pytest.arg(in_project("clients/python/tests"))).await;

    let mut receivers = python("clients/python/tests/receivers.py");
    compare_receivers(&mut receivers, 3).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_typescript_library_passes_its_tests_and_receives_as_the_crate_does() {
    // Compiled beside the package, the tests are checked against the types that it ships.
    let mut tsc = Command::new(in_project("target/test-tools/node_modules/.bin/tsc"));
    tsc.args(["--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"]);
    for entry in std::fs::read_dir(in_project("clients/typescript/test")).unwrap().flatten() {
        std::fs::copy(entry.path(), node_folder().join(entry.file_name())).unwrap();
        tsc.arg(entry.file_name());
    }
    run(tsc.current_dir(node_folder()));
    let node = |script: &str| {
        let mut node = Command::new("node");
        node.arg(node_folder().join(script));
        node
    };
    passes(&mut node("publish.test.js")).await;
    passes(&mut node("worker.test.js")).await;

    let process = compare_receivers(&mut node("receivers.js"), 4).await;
    let output = process.output();
    let misplaced = output.lines().find_map(|line| line.strip_prefix("misplaced ")).unwrap();
    let answer = WEBHOOK.post(misplaced).await;
    assert!(answer.starts_with("500") && answer.contains("before express.json()"), "{answer}");
}

/// Sends the same webhooks to the crate's receiver, and to each that a program serves. They must
/// give the same answers, and store the same rows.
async fn compare_receivers(program: &mut Command, count: usize) -> Process {
    let service = Service::new().await;
    program.env("DATABASE_URL", service.database.pooled_url().as_str());
    let unused = "whsec_BwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcH";
    let process = Process::spawn(program.env("SECRETS", format!("{unused} {SECRET}")), "KILL");
    process.logged("all listen").await;
    let output = process.output();
    let served = output.lines().filter_map(|line| line.strip_prefix("receiver ")?.split_once(' '));
    let served: Vec<_> = served.collect();
    assert_eq!(served.len(), count, "{output}");

    let (rust_url, _server) = receiver(&service).await;
    service.database.query("ALTER SCHEMA surehook RENAME TO away").await;
    for (source, url) in &served {
        assert!(WEBHOOK.post(url).await.starts_with("503"), "{source}");
    }
    service.database.query("ALTER SCHEMA away RENAME TO surehook").await;

    let rows = async |source: &str| {
        let sql = format!(
            "SELECT (to_jsonb(i) - '{{id,source,created_at,due_at}}'::text[])::text
             FROM surehook.inbox i WHERE source = '{source}' ORDER BY id"
        );
        service.column(&sql).await
    };
    let expected = (answers(&rust_url).await, rows("s").await);
    assert_eq!(expected.1.len(), 16, "{expected:#?}");
    for (source, url) in served {
        assert_eq!((answers(url).await, rows(source).await), expected, "{source}");
    }
    process
}

/// Each answer's status, and for a success whether it was a duplicate.
async fn answers(url: &str) -> Vec<String> {
    const CLOUD_EVENT: &str = "Application/CloudEvents+JSON; charset=utf-8";
    let trace = format!("00-{:032x}-{:016x}-01", 7, 8);
    let mut full = Envelope::new("заказ 1", "order.paid", DELICATE.into());
    (full.key, full.sequence) = (Some("a \"key\", {}".into()), Some(i64::MAX));
    (full.source, full.sequence_source) = ("/".repeat(300), Some("/earlier".into()));
    (full.correlation_id, full.reply_to) = (Some("request-1".into()), Some("shop".into()));
    full.deadline = "2030-01-31T09:00:00.123Z".parse().ok();
    full.traceparent = Some(trace.replace('8', "9"));
    let binary = Envelope::new("binary", "t", b"\0\xff"[..].into());
    let foreign = |id: &str, rest: &str| {
        format!("{{ \"type\" : \"t\", \"specversion\": \"1.0\", \"id\": \"{id}\", {rest}\n}} ")
            .into_bytes()
    };
    let envelopes = [
        full.write(),
        full.write(),
        binary.write(),
        foreign("nested", r#""data": {"data": ["}\\", {"id": "a:\"b"}]} , "source": "/""#),
        foreign("text", r#""datacontenttype": "text/xml", "data": "<é\n/>""#),
        foreign("number", r#""partitionkey": "k", "sequence": 9007199254740993, "data": null"#),
        foreign("odd", r#""partitionkey": "k", "sequence": "0/16B3", "traceparent": 7"#),
        foreign("keyless", r#""sequence": "1", "source": "/orders", "replyto": null"#),
        foreign("keyless", r#""source": "/refunds", "data": 1.0"#),
        foreign("bad", r#""deadline": "2030-01-31T09:00:00""#),
        foreign("bad", r#""partitionkey": "a\u0000""#),
        foreign("bad", r#""data_base64": "?""#),
        foreign("bad", r#""data": [1,]"#),
        foreign("bad", r#""data": NaN"#),
        b"[]".to_vec(),
    ];
    let (disguised, long_id) = (envelope("disguised").write(), "a".repeat(300));
    let mut webhooks = vec![
        WEBHOOK,
        Webhook { prefix: "svix", ..WEBHOOK },
        Webhook { id: "traced", traceparent: &trace, ..WEBHOOK },
        Webhook { id: "image", body: b"\0\xff", content_type: "image/png", ..WEBHOOK },
        Webhook {
            id: "form",
            body: b"a=1",
            content_type: "application/x-www-form-urlencoded",
            ..WEBHOOK
        },
        Webhook { id: "untyped", body: br#"{"type": 7}"#, ..WEBHOOK },
        Webhook { id: "empty", body: b"", ..WEBHOOK },
        Webhook { id: "largest", body: &[b' '; 10_000], ..WEBHOOK },
        Webhook { body: &disguised, content_type: "text/plain", ..WEBHOOK },
        Webhook { body: &[b' '; 10_001], ..WEBHOOK },
        Webhook { id: &long_id, ..WEBHOOK },
        Webhook { id: "forged", secret: OTHER_SECRET, ..WEBHOOK },
        Webhook { id: "early", skew_seconds: 400, ..WEBHOOK },
        Webhook { id: "late", skew_seconds: -400, ..WEBHOOK },
        Webhook { id: "unsigned", prefix: "x", ..WEBHOOK },
    ];
    webhooks.extend(envelopes.iter().map(|body| Webhook {
        body,
        content_type: CLOUD_EVENT,
        traceparent: &trace,
        ..WEBHOOK
    }));

    let mut answers = Vec::new();
    for webhook in webhooks {
        let answer = webhook.post(url).await.replace(' ', "");
        answers.push(if answer.starts_with("200") { answer } else { answer[..3].into() });
    }
    answers
}

//! The list of what needs attention, in the API, `doctor` and the metrics.

mod console;
mod endpoints;
mod mailboxes;
mod sources;

use serde_json::Value;
use surehook_testkit::{Client, eventually};

use crate::api::rig::{assert_says, column, text};
use crate::operator::metrics::scrape;
use crate::operator::shell::{json_lines, surehook};
use crate::support::App;

fn root(api: &Client) -> App {
    App { api: api.clone(), path: String::new() }
}

/// Waits until the list has groups of exactly these kinds, and gives them.
async fn until_kinds(api: &Client, kinds: &[&str]) -> Vec<Value> {
    eventually(format!("{kinds:?}"), async || {
        Some(root(api).list("/attention").await).filter(|groups| column(groups, "kind") == kinds)
    })
    .await
}

/// Waits until the first item's detail has some words, and gives that item.
async fn until_says(api: &Client, words: &str) -> Value {
    let says =
        |list: &Value| list["data"][0]["detail"].as_str().is_some_and(|it| it.contains(words));
    root(api).until("/attention/item", says).await["data"][0].take()
}

/// Checks that the metrics and `doctor` have the items that the API has, and no others.
async fn assert_all_agree(api: &Client) {
    let (items, _) = root(api).follow("/attention/item?", "").await;
    let mut counted = 0;
    for (series, value) in scrape(api).await {
        let Some(labels) = series.strip_prefix("attention_items{kind=\"") else { continue };
        let kind = labels.split('"').next().unwrap();
        assert_eq!(value as usize, items.iter().filter(|it| it["kind"] == kind).count(), "{kind}");
        counted += value as usize;
    }
    assert_eq!(counted, items.len());

    let ran = surehook(api, "doctor --all --json").await;
    let findings = json_lines(&ran.out);
    // The tests' PostgreSQL runs without fsync, which is a problem of its own.
    assert_eq!(
        ran.code,
        i32::from(findings.iter().any(|it| it["verdict"] == "problem")),
        "{ran:?}"
    );
    let listed: Vec<_> =
        findings.iter().filter(|it| text(&it["detail"]).contains("; since ")).collect();
    assert_eq!(listed.len(), items.len(), "{ran:?}");
    for (finding, item) in listed.iter().zip(&items) {
        assert_says(&text(&finding["detail"]), &text(&item["detail"]));
        assert_eq!(finding["verdict"] == "problem", item["severity"] == "problem", "{finding}");
    }
    let is_clear = findings.iter().any(|it| it["detail"] == "nothing needs attention");
    assert_eq!(is_clear, items.is_empty());
}

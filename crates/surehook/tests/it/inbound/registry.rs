//! The API and the manual list the providers of the registry.

use serde_json::json;
use surehook_core::source::PROVIDERS;

use super::rig::ingest_api;
use crate::api::rig::text;
use crate::support::{Kind, Storage};

#[tokio::test]
async fn a_source_of_each_provider_can_be_made_from_what_the_list_says() {
    let storage = Storage::new(Kind::Sqlite).await;
    let server = storage.serve(&[]).await;
    let api = ingest_api(&server.api);

    let listed = api.get("/provider").await.expect(200);
    let listed = listed["data"].as_array().unwrap();
    let names: Vec<_> = listed.iter().map(|entry| text(&entry["name"])).collect();
    assert_eq!(names, Vec::from_iter(PROVIDERS.iter().map(|provider| provider.name)));

    for (entry, provider) in listed.iter().zip(PROVIDERS) {
        assert!(entry["steps"][0].is_string() && entry["signs"].is_string(), "{entry}");
        let mut body = json!({"name": entry["label"], "type": entry["type"]});
        if entry["name"] != entry["type"] {
            body["verify"] = json!({"provider": entry["name"]});
        }
        let fields = entry["fields"].as_array().unwrap();
        let has_secret = fields.iter().any(|field| field["name"] == "config.secret");
        if has_secret {
            body["config"] = json!({"secret": provider.sample.secret});
        }

        let source = api.post("/source", body).await.expect(201);
        assert_eq!(source["verified"], has_secret, "{source}");
    }
}

#[test]
fn the_manuals_table_has_a_row_for_each_provider() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/guides/receiving.md");
    let page = std::fs::read_to_string(path).unwrap();
    for provider in PROVIDERS {
        let name = format!("`{}`", provider.name);
        let cells = [name.as_str(), provider.signs, provider.repeat_known_by, provider.caveat];
        let row = format!("| {} |", cells.join(" | ")).replace("|  |", "| |");
        assert!(page.lines().any(|line| line == row), "receiving.md needs this row:\n{row}");
    }
}

//! The console and the portal in headless Chromium, driven by the scripts in `tests/browser`.

use std::fs;
use std::process::Command;
use std::time::Instant;

use surehook_testkit::{Process, Server, TOKEN, WAIT_LIMIT, free_port};

use crate::bridge::rig::{Rig, rows};
use crate::support::{Kind, Storage, success};

on_both_stores!(an_operator_watches_an_endpoint_fail_reads_why_and_recovers);

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

async fn browse(script: &str, kind: Kind) {
    let storage = Storage::new(kind).await;
    browse_at(script, &storage.serve(&[]).await, &[]).await;
}

async fn browse_with_a_framing_site(script: &str) {
    let storage = Storage::new(Kind::Sqlite).await;
    let origin = format!("http://localhost:{}", free_port());
    let server = storage.serve(&["--portal-origin", &origin]).await;
    browse_at(script, &server, &[("PORTAL_ORIGIN", &origin)]).await;
}

pub async fn browse_at(script: &str, server: &Server, variables: &[(&str, &str)]) {
    let url = format!("http://{}", server.api.address);
    assert!(server.process.output().contains(&format!("console:     {url}/\n")));
    let mut node = Command::new("node");
    node.arg(format!("{CRATE}/tests/browser/{script}.mjs"))
        .env("NODE_PATH", format!("{CRATE}/../../target/test-tools/node_modules"))
        .envs([("SERVER_URL", &*url), ("TOKEN", TOKEN)])
        .envs(variables.iter().copied());

    // A script has many steps, and gives up by itself on any that takes too long.
    let (mut process, start) = (Process::spawn(&mut node, "KILL"), Instant::now());
    while process.status().is_none() && start.elapsed() < 10 * WAIT_LIMIT {
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    assert!(process.wait().await.success(), "{script}.mjs failed");
}

/// Generates the API's types from the server's own document, and checks the console against them.
/// They stay in `target/console-types`, where an editor finds them.
#[tokio::test]
async fn the_console_fits_the_types_of_the_openapi_document() {
    let storage = Storage::new(Kind::Sqlite).await;
    let document = storage.serve(&[]).await.api.get("/openapi.json").await.expect(200);
    let tools = format!("{CRATE}/../../target/test-tools");
    let folder = format!("{CRATE}/../../target/console-types");
    fs::create_dir_all(&folder).unwrap();
    fs::write(format!("{folder}/openapi.json"), document.to_string()).unwrap();

    let mut generate =
        Command::new(format!("{tools}/openapi/node_modules/.bin/openapi-typescript"));
    generate.current_dir(&folder).args(["openapi.json", "--output", "api.d.ts"]);
    success(generate.args([
        "--root-types",
        "--root-types-no-schema-prefix",
        "--root-types-keep-casing",
    ]))
    .await;
    let types = fs::read_to_string(format!("{folder}/api.d.ts")).unwrap();
    fs::write(format!("{folder}/api.d.ts"), types + "export as namespace Api;\n").unwrap();

    let mut check = Command::new(format!("{tools}/node_modules/.bin/tsc"));
    success(check.args(["--project", &format!("{CRATE}/src/console")])).await;
}

async fn an_operator_watches_an_endpoint_fail_reads_why_and_recovers(kind: Kind) {
    browse("operator", kind).await;
}

#[tokio::test]
async fn a_customer_does_the_same_in_the_portal_within_the_links_limits() {
    // The script's retries come sooner than a portal token may usually set.
    let storage = Storage::new(Kind::Sqlite).await;
    browse_at("portal", &storage.serve(&["--portal-min-retry", "50ms"]).await, &[]).await;
}

#[tokio::test]
async fn things_are_created_edited_and_deleted() {
    browse("editing", Kind::Sqlite).await;
}

#[tokio::test]
async fn a_form_undoes_no_other_change_and_keeps_what_was_typed() {
    browse("forms", Kind::Sqlite).await;
}

#[tokio::test]
async fn neither_a_double_click_nor_a_lost_answer_does_anything_twice() {
    browse("twice", Kind::Sqlite).await;
}

#[tokio::test]
async fn a_page_of_the_portal_belongs_to_the_link_that_opened_it() {
    browse_with_a_framing_site("links").await;
}

#[tokio::test]
async fn a_filter_is_set_and_explained_and_a_broadcast_is_sent() {
    browse("filters", Kind::Sqlite).await;
}

#[tokio::test]
async fn messages_are_found_and_then_resent_canceled_or_skipped() {
    browse("messages", Kind::Sqlite).await;
}

#[tokio::test]
async fn markup_stays_text_on_pages_that_are_accessible_light_dark_and_narrow() {
    browse("pages", Kind::Sqlite).await;
}

#[tokio::test]
async fn long_lists_and_pickers_page_or_search_and_fit_a_phone() {
    browse("lists", Kind::Sqlite).await;
}

#[tokio::test]
async fn a_slip_gets_a_word_in_the_forms_own_terms() {
    browse("slips", Kind::Sqlite).await;
}

#[tokio::test]
async fn one_button_delivers_everything_and_each_action_says_what_happened() {
    browse("recovery", Kind::Sqlite).await;
}

#[tokio::test]
async fn a_customer_sets_up_oauth_mutual_tls_and_a_second_signature() {
    browse("authentication", Kind::Sqlite).await;
}

#[tokio::test]
async fn a_narrow_token_is_offered_only_what_it_may_do_and_the_audit_log_shows_what_it_did() {
    browse("scopes", Kind::Sqlite).await;
}

#[tokio::test]
async fn the_keyboard_alone_is_enough() {
    browse("keyboard", Kind::Sqlite).await;
}

#[tokio::test]
async fn only_a_listed_origin_frames_the_portal_and_none_uses_the_session() {
    browse_with_a_framing_site("origins").await;
}

#[tokio::test]
async fn a_source_is_set_up_and_its_refusals_and_gaps_are_explained() {
    browse("sources", Kind::Sqlite).await;
}

#[tokio::test]
async fn a_mailboxs_parked_rows_and_gaps_are_retried_or_skipped() {
    let rig = Rig::new(Kind::Sqlite, &[]).await;
    let parcels = serde_json::json!({"eventTypes": ["parcel.sent"]});
    rig.app.endpoint("mailbox://shop/parcels", parcels).await;
    rig.shop.query("SELECT surehook.publish('shop', 'parcel.sent', '{}', 'shipped')").await;
    rows(&rig.shop, "SELECT id FROM surehook.inbox", 1).await;
    let unhandled = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        SELECT surehook.receive('parcels', 'p' || n, 'parcel.sent', '{}') FROM generate_series(1, 120) n;
        SELECT surehook.fail(id, token, 'no van for ' || event_id, park => true)
        FROM surehook.claim_many('parcels', 121)";
    rig.shop.query(unhandled).await;
    let trouble = "
        SELECT surehook.publish('late', 'order.paid', '{}', 'mended'),
               surehook.publish('nobody', 'order.paid', '{}', '<marquee>'),
               surehook.request('shop', 'pay', '{}', 'answers', clock_timestamp() + '0.2s'),
               surehook.configure('orders', 'strict'),
               surehook.receive('orders', 'second', 'order.paid', '{}', 'order-1', 2)";
    rig.shop.query(trouble).await;
    browse_at("mailbox", &rig.server, &[]).await;
}

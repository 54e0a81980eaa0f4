//! The OpenAPI document has the routes that the server serves, and no other.

use std::collections::BTreeSet;

use surehook_testkit::eventually;

use super::openapi::operations;
use super::rig::Rig;
use crate::support::Kind;

/// These are for a browser, and no part of the API.
const CONSOLES_FILES: [&str; 4] = ["/", "/portal", "/portal/", "/assets/{version}/{*path}"];

/// axum lists a router's paths only in its `Debug` output, which the server logs at `trace`.
async fn routers_paths(rig: &Rig) -> BTreeSet<String> {
    let router = eventually("the routes in the log", async || {
        let log = rig.server.process.output();
        Some(log.split_once("path_router:")?.1.split_once("fallback_router:")?.0.to_owned())
    })
    .await;
    router.split('"').filter(|text| text.starts_with('/')).map(String::from).collect()
}

#[tokio::test]
async fn the_document_and_the_router_have_the_same_paths_and_methods() {
    let rig = Rig::with(Kind::Sqlite, &["--log-level=trace"]).await;
    let mut paths = routers_paths(&rig).await;
    for path in CONSOLES_FILES {
        assert!(paths.remove(path), "{path} is not among {paths:#?}");
    }

    let mut served = BTreeSet::new();
    for path in paths {
        let target = path.replace(['{', '*', '}'], "");
        let refusal = rig.api.try_at_root("OPTIONS", &target, "").await.unwrap();
        assert_eq!(refusal.status, 405, "{path}");
        let methods = refusal.headers["allow"].to_str().unwrap().split(',');
        // Every GET is also a HEAD.
        for method in methods.filter(|&method| method != "HEAD") {
            served.insert(format!("{} {}", method.to_lowercase(), path.replace("{*", "{")));
        }
    }

    let document = rig.api.get("/openapi.json").await.expect(200);
    let documented: BTreeSet<_> =
        operations(&document).map(|(path, method, _)| format!("{method} {path}")).collect();
    assert!(served.contains("post /api/v1/app/{app_id}/msg"));
    let undocumented: Vec<_> = served.difference(&documented).collect();
    assert!(undocumented.is_empty(), "not in the document: {undocumented:#?}");
    let unserved: Vec<_> = documented.difference(&served).collect();
    assert!(unserved.is_empty(), "not served: {unserved:#?}");
}

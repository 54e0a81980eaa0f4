//! Whatever a page points at exists: other pages, headings, files and routes.

use super::page::{Page, root};
use crate::api::rig::Rig;
use crate::support::Kind;

const TOP_FOLDERS: [&str; 7] =
    ["clients/", "crates/", "deploy/", "docs/", "examples/", "scripts/", "tools/"];
const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in page.links() {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let resolves =
                target.exists() && (anchor.is_empty() || Page::read(&target).has_anchor(anchor));
            if !resolves {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read("README.md");
    let listed: Vec<_> = readme.links().map(|link| root().join(link)).collect();
    for page in Page::all().iter().filter(|page| page.path.starts_with(root().join("docs"))) {
        assert!(listed.contains(&page.path), "{}", page.path.display());
    }
}

#[test]
fn every_file_that_a_page_names_exists() {
    let mut missing = Vec::new();
    for page in Page::all() {
        for path in page.code_spans().flat_map(str::split_whitespace) {
            let is_path = TOP_FOLDERS.iter().any(|folder| path.starts_with(folder));
            if is_path && !root().join(path).exists() {
                missing.push(format!("{}: {path}", page.path.display()));
            }
        }
    }
    assert!(missing.is_empty(), "{missing:#?}");
}

#[tokio::test]
async fn every_route_that_a_page_names_exists() {
    let rig = Rig::new(Kind::Sqlite).await;
    let document = rig.api.get("/openapi.json").await.expect(200);
    let routes = document["paths"].as_object().unwrap();
    let exists = |method: &str, path: &str| {
        routes.iter().any(|(route, operations)| {
            steps(route) == steps(path) && operations.get(method.to_lowercase()).is_some()
        })
    };

    let mut checked = 0;
    for page in Page::all() {
        for (method, path) in page.code_spans().filter_map(|span| span.split_once(' ')) {
            if METHODS.contains(&method) {
                assert!(exists(method, path), "{}: {method} {path}", page.path.display());
                checked += 1;
            }
        }
    }
    assert!(checked > 30, "only {checked} routes were found");
}

/// The manual gives a path's parameters shorter names than the OpenAPI document does.
pub fn steps(path: &str) -> Vec<&str> {
    path.split('/').map(|step| if step.starts_with('{') { "{}" } else { step }).collect()
}

//! Serves the operator's console and the customers' portal.
//!
//! Both are clients of the public API that run in the browser, so nothing here knows of tokens or
//! data. The files in `assets/` are served as they are written: there is no build step.

mod origin;

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::Router;
use axum::extract::{Path, RawQuery};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};
use http::StatusCode;
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use include_dir::{Dir, include_dir};
pub use origin::Origin;

static ASSETS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/console/assets");

/// With no Trusted Types policy allowed, the browser refuses to turn any string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const NOBODY: &str = "'none'";

/// Only `portal_origins` may show the portal in a frame. No site may frame the console.
pub fn router(portal_origins: &[Origin]) -> Router {
    let mut hasher = DefaultHasher::new();
    hash_files(&ASSETS, &mut hasher);
    let version = format!("{:016x}", hasher.finish());
    let framers = match portal_origins {
        [] => NOBODY.to_owned(),
        origins => origins.iter().map(Origin::as_str).collect::<Vec<_>>().join(" "),
    };
    Router::new()
        .route("/", page("Surehook", "console.js", &version, NOBODY))
        .route("/portal", page("Webhooks", "portal.js", &version, &framers))
        .route("/portal/", get(to_portal))
        .route(
            "/assets/{version}/{*path}",
            get(async move |Path((wanted, path)): Path<(String, String)>| {
                asset(&path, wanted == version)
            }),
        )
}

/// The page's own addresses are relative, so it works only without the last slash. The redirect is
/// relative too, for a proxy that adds a prefix. The browser keeps the fragment, which has the key.
async fn to_portal(RawQuery(query): RawQuery) -> Redirect {
    let query = query.map(|query| format!("?{query}")).unwrap_or_default();
    Redirect::temporary(&format!("../portal{query}"))
}

fn hash_files(folder: &Dir<'_>, hasher: &mut impl Hasher) {
    folder.files().for_each(|file| (file.path(), file.contents()).hash(hasher));
    folder.dirs().for_each(|folder| hash_files(folder, hasher));
}

fn page(title: &str, script: &str, version: &str, framers: &str) -> MethodRouter {
    let html = include_str!("page.html")
        .replace("{title}", title)
        .replace("{script}", script)
        .replace("{assets}", &format!("assets/{version}"));
    let headers = [
        (CONTENT_TYPE, "text/html; charset=utf-8".to_owned()),
        (CONTENT_SECURITY_POLICY, format!("{POLICY}; frame-ancestors {framers}")),
        (CACHE_CONTROL, "no-cache".to_owned()),
        (REFERRER_POLICY, "no-referrer".to_owned()),
    ];
    get(async move || (headers, html))
}

fn asset(path: &str, is_this_version: bool) -> Response {
    let Some(file) = ASSETS.get_file(path) else { return StatusCode::NOT_FOUND.into_response() };
    let content_type = match path.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    // During a rolling upgrade, the page may have come from a node of another version.
    let caching = if is_this_version { "max-age=31536000, immutable" } else { "no-store" };
    let headers = [
        (CONTENT_TYPE, content_type),
        (CACHE_CONTROL, caching),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, file.contents()).into_response()
}

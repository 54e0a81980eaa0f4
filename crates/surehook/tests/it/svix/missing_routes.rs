//! The manual lists exactly the routes that the SDKs call and Surehook lacks.

use std::collections::BTreeSet;
use std::fs;

use crate::api::openapi::operations;
use crate::api::rig::Rig;
use crate::api::sdks::{MAJORS, Major};
use crate::manual::links::steps;
use crate::manual::page::Page;
use crate::support::Kind;

/// Each method, in lower case, with its path.
fn called_by(major: Major) -> BTreeSet<(String, String)> {
    let (python, npm) = (major.python_package(), major.node_modules().join("svix"));
    let mut routes = BTreeSet::new();
    for (folder, before_method) in [
        (python.join("api"), "method=\""),
        (python.join("api_internal"), "method=\""),
        (npm.join("src/api"), "HttpMethod."),
    ] {
        let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let sources: Vec<_> =
            files.filter(|it| it.is_file()).map(|it| fs::read_to_string(it).unwrap()).collect();
        let calls: Vec<_> = sources.iter().flat_map(|it| it.split(before_method).skip(1)).collect();
        assert!(!calls.is_empty(), "no call was found in {}", folder.display());
        for call in calls {
            let method = call.split(|letter: char| !letter.is_alphabetic()).next().unwrap();
            let path = call.split('"').find(|text| text.starts_with('/')).unwrap();
            routes.insert((method.to_lowercase(), path.to_owned()));
        }
    }
    routes
}

#[tokio::test]
async fn each_route_of_the_sdks_is_served_or_is_listed_as_missing() {
    let rig = Rig::new(Kind::Sqlite).await;
    let document = rig.api.get("/openapi.json").await.expect(200);
    let served: Vec<_> =
        operations(&document).map(|(path, method, _)| (method, steps(path))).collect();

    let page = Page::read("docs/guides/svix.md");
    let (_, section) = page.prose.split_once("## Missing routes").unwrap();
    let rows = section.lines().take_while(|line| !line.starts_with("## "));
    let paths = rows.filter_map(|row| row.split('|').nth(2));
    let listed: Vec<_> = paths.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    for path in &listed {
        assert!(!served.iter().any(|(_, it)| it.starts_with(&steps(path))), "{path} is served");
    }

    for major in MAJORS {
        let called = called_by(major);
        assert!(called.len() > 100, "only {} routes were found", called.len());
        for (method, path) in &called {
            let is_listed = listed.iter().any(|it| steps(path).starts_with(&steps(it)));
            assert!(is_listed || served.contains(&(method, steps(path))), "{method} {path}");
        }
    }
}

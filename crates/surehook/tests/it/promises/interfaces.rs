//! A program that was written against a release keeps working.

use std::collections::HashSet;
use std::process::Command;

use serde_json::Value;
use surehook_testkit::Database;

use super::{Release, terms};
use crate::support::{BINARY, Kind, Storage};

/// One line for each thing that a caller may rely on, so that an addition removes none.
const SQL_FUNCTIONS: &str = r"
    -- Whether a type is shown with its schema would otherwise depend on the role's name.
    SET search_path = surehook;
    WITH public AS (
        SELECT * FROM pg_proc
        WHERE pronamespace = 'surehook'::regnamespace AND proname NOT LIKE '\_%')
    SELECT format('%s returns %s', proname, pg_get_function_result(oid)) FROM public
    UNION
    SELECT format('%s can be called with %s arguments', proname, count)
    FROM public, generate_series(pronargs - pronargdefaults, pronargs::integer) count
    UNION
    SELECT concat(proname, ' argument ', n, ': ', proargnames[n], ' ', proargtypes[n - 1]::regtype,
                  ' default ' || pg_get_function_arg_default(oid, n))
    FROM public, generate_series(1, pronargs) n
    UNION
    SELECT format('%s column %s: %s %s', proname, attnum, attname, atttypid::regtype)
    FROM public JOIN pg_type t ON t.oid = prorettype JOIN pg_attribute ON attrelid = t.typrelid";

#[tokio::test]
async fn the_api_still_offers_all_that_it_did() {
    let storage = Storage::new(Kind::Sqlite).await;
    let server = storage.serve(&["--public-url=http://surehook.test"]).await;
    let document = server.api.get("/openapi.json").await.expect(200);
    if let Some(release) = Release::to_record() {
        // A line for each path keeps the file small and its changes readable.
        release.write("openapi.json", &document.to_string().replace("},\"/", "},\n\"/"));
    }
    for release in Release::all() {
        let old: Value = serde_json::from_str(&release.read("openapi.json")).unwrap();
        // The document of 0.1.0 called an endpoint's `ordering` an object in a PATCH. It never was.
        let is_correction = |breach: &String| {
            breach.ends_with(r#"/endpoint/{endpoint_id} body.ordering no longer may be "object""#)
        };
        let mut breaches = terms::breaches(&old, &document);
        breaches.retain(|breach| !is_correction(breach));
        release.assert_none("The API has changed", breaches);
    }
}

fn assert_keeps(name: &str, mut lines: Vec<String>) {
    lines.sort();
    let present = lines.join("\n");
    if let Some(release) = Release::to_record() {
        release.write(name, &present);
    }
    let present: HashSet<_> = present.lines().collect();
    for release in Release::all() {
        let old = release.read(name);
        release.assert_none("These are gone", old.lines().filter(|line| !present.contains(line)));
    }
}

#[tokio::test]
async fn the_sql_functions_can_still_be_called_as_they_were() {
    let database = Database::new().await;
    database.query(&surehook_mailbox::install_sql()).await;
    let lines = database.query(SQL_FUNCTIONS).await.concat();
    assert!(lines.contains(&"publish argument 1: app text".into()));
    assert_keeps("functions.txt", lines);
}

/// A line for a command, for each of its flags and variables, and the same for its subcommands.
fn describe(command: &str) -> Vec<String> {
    let output =
        Command::new(BINARY).args(command.split(' ').skip(1)).arg("-h").env_clear().output();
    let help = String::from_utf8(output.unwrap().stdout).unwrap();
    let mut lines = vec![command.to_owned()];

    let entries = help.lines().filter_map(|line| line.get(6..).filter(|it| it.starts_with("--")));
    for entry in entries {
        let (flag, rest) = entry.split_once(' ').unwrap_or((entry, ""));
        lines
            .push(format!("{command} {flag}{}", if rest.starts_with('<') { " VALUE" } else { "" }));
    }
    for rest in help.split("[env:").skip(1) {
        lines.push(format!("{command} ${}", rest.trim().split(['=', ']']).next().unwrap()));
    }

    let listed = help.split_once("Commands:\n").map_or("", |(_, rest)| rest);
    let listed = listed.lines().take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line[2..].split(' ').next());
    for name in names.filter(|name| !["", "help"].contains(name)) {
        lines.extend(describe(&format!("{command} {name}")));
    }
    lines
}

#[test]
fn the_command_line_still_has_every_command_flag_and_variable() {
    let lines = describe("surehook");
    assert!(lines.contains(&"surehook endpoint create --to VALUE".into()));
    assert!(lines.contains(&"surehook serve $SUREHOOK_MASTER_KEY".into()));
    assert_keeps("commands.txt", lines);
}

//! A database's schema as its own catalogue describes it, so that two can be compared.

use std::collections::{BTreeMap, BTreeSet};

use surehook_testkit::Database;

use super::past::{OPENED_AT, Past};
use crate::support::Kind;

/// Each object's name, and all that defines it.
pub struct Catalogue(BTreeMap<String, String>);

impl Catalogue {
    pub async fn of_postgres(database: &Database) -> Self {
        Self::from_rows(database.query(include_str!("catalogue.sql")).await)
    }

    /// Each row has a name and a definition.
    pub fn from_rows(rows: Vec<Vec<String>>) -> Self {
        let mut objects = BTreeMap::new();
        for row in rows {
            let [name, definition] = row.try_into().unwrap();
            assert_eq!(objects.insert(name.clone(), definition), None, "{name} is there twice");
        }
        assert!(!objects.is_empty(), "the database has no schema");
        Self(objects)
    }

    /// What this upgraded schema has or lacks, against that of a new database.
    pub fn differences(&self, new: &Self) -> Vec<String> {
        let describe = |name: &String| match (self.0.get(name), new.0.get(name)) {
            (Some(upgraded), Some(new)) if upgraded == new => None,
            (Some(upgraded), Some(new)) => {
                let pairs = upgraded.lines().chain(["its end"]).zip(new.lines().chain(["its end"]));
                let (upgraded, new) = pairs.into_iter().find(|(one, other)| one != other)?;
                Some(format!(
                    "{name} has `{}`, where a new one has `{}`",
                    upgraded.trim(),
                    new.trim()
                ))
            }
            (Some(_), None) => Some(format!("{name} is left over")),
            (None, _) => Some(format!("{name} is missing")),
        };
        let names: BTreeSet<_> = self.0.keys().chain(new.0.keys()).collect();
        names.into_iter().filter_map(describe).collect()
    }
}

/// Makes each change in turn, and requires the comparison to name its object.
async fn assert_noticed(past: &Past, changes: &[(&str, &str)]) {
    let mut before = past.catalogue().await;
    for (change, object) in changes {
        past.run(change).await;
        let after = past.catalogue().await;
        let differences = before.differences(&after);
        assert!(differences.iter().any(|it| it.starts_with(object)), "{change}: {differences:?}");
        before = after;
    }
}

#[tokio::test]
async fn every_kind_of_change_to_a_postgres_schema_is_noticed() {
    let past = Past::at(OPENED_AT, Kind::Postgres).await;
    let function = |lines: &str| {
        format!(
            "CREATE OR REPLACE FUNCTION s.f() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN\n{lines}\nRETURN NULL; END $$"
        )
    };
    past.run("CREATE SCHEMA s; CREATE TABLE s.a (x int, y text); CREATE TABLE s.b (x int)").await;
    past.run(&function("PERFORM 1;\nPERFORM 2;")).await;

    let changes = [
        // These two add no line that the schema did not have.
        ("ALTER TABLE s.b ADD y text", "column s.b.y"),
        (&function("PERFORM 2;\nPERFORM 1;"), "function s.f()"),
        ("ALTER FUNCTION s.f SET jit = off", "function s.f()"),
        ("CREATE FUNCTION s.f(int) RETURNS int RETURN 1", "function s.f(integer)"),
        ("ALTER TABLE s.a ALTER x SET DEFAULT 1", "column s.a.x"),
        ("ALTER TABLE s.a ALTER x SET NOT NULL", "column s.a.x"),
        ("ALTER TABLE s.a ALTER x TYPE bigint", "column s.a.x"),
        ("ALTER TABLE s.a ALTER y TYPE text COLLATE \"C\"", "column s.a.y"),
        ("ALTER TABLE s.a ALTER y SET STATISTICS 0", "column s.a.y"),
        ("ALTER TABLE s.b DROP x, ADD x int", "column s.b.x"),
        ("ALTER TABLE s.a SET (fillfactor = 50)", "relation s.a"),
        ("ALTER TABLE s.a ADD CONSTRAINT c CHECK (x > 0)", "constraint c of s.a"),
        ("CREATE INDEX i ON s.a (x)", "index s.i"),
        ("DROP INDEX s.i; CREATE INDEX i ON s.a (x) WHERE y IS NULL", "index s.i"),
        ("CREATE TRIGGER t AFTER INSERT ON s.a EXECUTE FUNCTION s.f()", "trigger t of s.a"),
        ("CREATE VIEW s.v AS SELECT 1 AS x", "relation s.v"),
        ("CREATE OR REPLACE VIEW s.v AS SELECT 2 AS x", "relation s.v"),
        ("CREATE SEQUENCE s.q", "sequence s.q"),
        ("ALTER SEQUENCE s.q CACHE 9", "sequence s.q"),
        ("CREATE TYPE s.e AS ENUM ('a')", "type s.e"),
        ("ALTER TYPE s.e ADD VALUE 'b'", "type s.e"),
    ];
    assert_noticed(&past, &changes).await;
}

#[tokio::test]
async fn every_kind_of_change_to_a_sqlite_schema_is_noticed() {
    let past = Past::at(OPENED_AT, Kind::Sqlite).await;
    past.run("CREATE TABLE a (x INTEGER PRIMARY KEY, y TEXT); CREATE TABLE b (x INTEGER)").await;

    let changes = [
        ("ALTER TABLE b ADD y TEXT", "column b.y"),
        ("DROP TABLE b; CREATE TABLE b (x INTEGER DEFAULT 1, y TEXT)", "column b.x"),
        ("DROP TABLE b; CREATE TABLE b (x INTEGER DEFAULT 1, y TEXT CHECK (y <> ''))", "table b"),
        ("DROP TABLE b; CREATE TABLE b (x INTEGER DEFAULT 1, y TEXT UNIQUE)", "table b"),
        ("DROP TABLE a; CREATE TABLE a (x INTEGER PRIMARY KEY, y TEXT) STRICT", "table a"),
        ("CREATE INDEX i ON a (y)", "index i"),
        ("DROP INDEX i; CREATE INDEX i ON a (y) WHERE x > 0", "index i"),
        ("CREATE TRIGGER t AFTER INSERT ON a BEGIN DELETE FROM b; END", "trigger t"),
        ("CREATE VIEW v AS SELECT 1", "view v"),
    ];
    assert_noticed(&past, &changes).await;
}

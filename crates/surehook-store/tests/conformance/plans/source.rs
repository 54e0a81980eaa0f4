//! The SQL in the store's source: every string that is a statement, or a part of one.

use std::fs;
use std::path::Path;

/// The drivers hold no statement on a table. A migration and a transfer read whole tables on purpose.
const LEFT_OUT: [&str; 5] = ["sql", "sqlite", "postgres", "schema.rs", "transfer.rs"];

/// A string with any of these is SQL. The last two are a condition's value.
const SIGNS: [&str; 9] =
    ["SELECT ", "UPDATE ", "DELETE ", "INSERT ", "WHERE ", "ON CONFLICT", "ORDER BY", " ?", "(?"];

pub struct Literal {
    /// Its file and line.
    pub location: String,
    pub text: String,
}

impl Literal {
    /// Whether a statement has this text, with anything in place of each `{…}` and `?`.
    pub fn is_part_of(&self, statement: &str) -> bool {
        let outside_braces =
            self.text.split('{').map(|it| it.split_once('}').map_or(it, |it| it.1));
        let mut pieces = outside_braces.flat_map(|piece| piece.split('?')).map(str::trim);
        pieces.try_fold(statement, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    }
}

pub fn on_one_line(sql: &str) -> String {
    sql.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn literals() -> Vec<Literal> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut paths, mut literals) = (vec![root.clone()], Vec::new());
    while let Some(path) = paths.pop() {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
        if LEFT_OUT.contains(&name) {
            continue;
        }
        if path.is_dir() {
            paths.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if name.ends_with(".rs") {
            let code = fs::read_to_string(&path).unwrap();
            for (offset, text) in strings(code.split("#[cfg(test)]").next().unwrap()) {
                if SIGNS.iter().any(|sign| text.contains(sign)) {
                    let location = format!("src/{name}:{}", code[..offset].lines().count());
                    literals.push(Literal { location, text });
                }
            }
        }
    }
    assert!(literals.len() > 200, "only {} pieces of SQL were found", literals.len());
    literals
}

/// Each string literal of some Rust code, with its offset.
fn strings(code: &str) -> Vec<(usize, String)> {
    let (mut rest, mut strings) = (code, Vec::new());
    while let Some(first) = rest.chars().next() {
        let offset = code.len() - rest.len();
        rest = if rest.starts_with("//") {
            rest.split_once('\n').map_or("", |(_, after)| after)
        } else if let Some(after) = rest.strip_prefix("'\"'") {
            after
        } else if let Some(raw) = rest.strip_prefix("r#\"") {
            let (text, after) = raw.split_once("\"#").unwrap();
            strings.push((offset, on_one_line(text)));
            after
        } else if first == '"' {
            let (mut chars, mut text) = (rest[1..].chars(), String::new());
            loop {
                match chars.next().unwrap() {
                    '"' => break,
                    '\\' => text.extend(chars.next()),
                    other => text.push(other),
                }
            }
            strings.push((offset, on_one_line(&text)));
            chars.as_str()
        } else {
            &rest[first.len_utf8()..]
        };
    }
    strings
}

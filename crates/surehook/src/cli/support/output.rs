//! What subcommands print: tables for people and JSON Lines for scripts. Users' text passes through
//! here, so nothing that is printed can drive the terminal.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use clap::Args;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use surehook_types::time::Timestamp;
use unicode_width::UnicodeWidthStr;

use super::exit::Exit;
use crate::api::svix::OLDER_FIELDS;

/// A table's cell is cut after this many characters.
const CELL_CHARACTERS: usize = 80;

/// Each column's heading, and its field, such as `retry.maxAttempts`. Of `one|other`, the first
/// that has a value is shown.
pub type Columns = &'static [(&'static str, &'static str)];

#[derive(Args, Clone, Copy)]
pub struct Output {
    /// Print JSON, one object a line
    #[arg(long, global = true)]
    pub json: bool,
}

impl Output {
    /// Prints each field that has a value on a line of its own.
    pub fn item(self, item: &impl Serialize) {
        if self.json {
            return say(json_line(item));
        }
        let mut fields = fields(item);
        fields.retain(|name, _| !OLDER_FIELDS.contains(&name.as_str()));
        let width = fields.keys().map(|name| name.width()).max().unwrap_or(0);
        for (name, value) in &fields {
            say(format_args!("{}{value}", padded(name, width)));
        }
    }

    pub fn table(self, columns: Columns) -> Table {
        Table { json: self.json, columns, widths: Vec::new() }
    }

    /// Says what happened, on standard error. With `--json` the exit code alone says it.
    pub fn status(self, text: impl Display) {
        if !self.json {
            note(text);
        }
    }
}

/// Printed a page at a time, so that a list of any length needs no memory and starts at once.
pub struct Table {
    json: bool,
    columns: Columns,
    /// Each column's width, which only grows. Empty until the headings are printed.
    widths: Vec<usize>,
}

impl Table {
    pub fn print(&mut self, items: &[impl Serialize]) {
        if self.json || items.is_empty() {
            return items.iter().for_each(|item| say(json_line(item)));
        }
        let mut rows = Vec::new();
        if self.widths.is_empty() {
            self.widths = vec![0; self.columns.len()];
            rows.push(self.columns.iter().map(|(heading, _)| heading.to_uppercase()).collect());
        }
        rows.extend(items.iter().map(|item| self.cells(item)));
        for row in &rows {
            for (width, cell) in self.widths.iter_mut().zip(row) {
                *width = cell.width().max(*width);
            }
        }
        for row in rows {
            let cells = row.iter().zip(&self.widths).map(|(cell, width)| padded(cell, *width));
            say(cells.collect::<String>().trim_end());
        }
    }

    fn cells(&self, item: &impl Serialize) -> Vec<String> {
        let fields = fields(item);
        let cell = |text: &String| match text.parse::<Timestamp>() {
            Ok(at) => Timestamp::from_micros(at.seconds() * 1_000_000).to_string(),
            Err(_) if text.chars().count() > CELL_CHARACTERS => {
                format!("{text:.CELL_CHARACTERS$}…")
            }
            Err(_) => text.clone(),
        };
        let value = |names: &str| names.split('|').find_map(|name| fields.get(name));
        self.columns.iter().map(|(_, names)| value(names).map_or("-".into(), cell)).collect()
    }
}

fn padded(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width - text.width() + 2))
}

/// An item's values in their order, each on one line, under names such as `retry.maxAttempts`.
fn fields(item: &impl Serialize) -> IndexMap<String, String> {
    fn add(fields: &mut IndexMap<String, String>, name: &str, value: &RawValue) {
        let json = value.get();
        if let Ok(object) = serde_json::from_str::<IndexMap<String, &RawValue>>(json) {
            for (inner, value) in object {
                add(fields, format!("{name}.{inner}").trim_start_matches('.'), value);
            }
        } else if !["null", "\"\"", "[]"].contains(&json) {
            let listed =
                |_| serde_json::from_str::<Vec<String>>(json).map(|items| items.join(", "));
            let text = serde_json::from_str(json).or_else(listed).unwrap_or_else(|_| json.into());
            fields.insert(one_line(name), one_line(&text));
        }
    }
    let mut fields = IndexMap::new();
    add(&mut fields, "", &to_raw_value(item).expect("items are plain data"));
    fields
}

/// JSON on one line, with its value unchanged, down to how a payload spells its numbers. A raw line
/// end is only ever white space in JSON, and the escapes that `say` adds are valid JSON.
fn json_line(item: &impl Serialize) -> String {
    serde_json::to_string(item).expect("items are plain data").replace(['\n', '\r'], "")
}

/// An enum's variant, as the API spells it.
pub fn word(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

/// Puts a user's text on one line, so that it cannot pose as further lines of output.
pub fn one_line(text: &str) -> String {
    harmless(&text.replace(['\n', '\r', '\t'], " "))
}

/// Spells out control characters, and those that reverse the direction of text.
fn harmless(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        let reverses = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reverses || (character.is_control() && !matches!(character, '\n' | '\t')) {
            safe.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Prints a line.
pub fn say(text: impl Display) {
    write(harmless(&format!("{text}\n")).as_bytes());
}

/// Prints a line on standard error.
pub fn note(text: impl Display) {
    io::stderr().write_all(harmless(&format!("{text}\n")).as_bytes()).ok();
}

/// Prints a payload: as text on a terminal, and anywhere else byte for byte.
pub fn payload(bytes: &[u8]) {
    match io::stdout().is_terminal() {
        true => say(String::from_utf8_lossy(bytes).replace("\r\n", "\n")),
        false => write(bytes),
    }
}

/// Prints bytes as they are, and ends the process if the write fails.
pub fn write(bytes: &[u8]) {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Ok(()) => {}
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Exit::PipeClosed.now(),
        Err(error) => {
            note(format_args!("error: cannot write the output: {error}"));
            Exit::Failed.now()
        }
    }
}

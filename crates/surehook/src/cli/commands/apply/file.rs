//! A file's entries, and its faults by line.

use std::path::Path;

use anyhow::Context;
use serde_json::{Value, json};
use surehook_core::model::endpoint::{Destination, without_secrets};
use surehook_core::source::SourceOrdering;
use surehook_types::Invalid;

use super::reader::{self, Notes};
use crate::api::declared::{Kind, Settings};
use crate::api::http::within;
use crate::cli::support::declared::{SECTIONS, endpoints_of};
use crate::cli::support::exit::Exit;
use crate::cli::support::input;
use crate::cli::support::output::{note, one_line};

/// One thing that a file declares.
pub struct Entry {
    pub kind: Kind,
    /// Where it is, such as `applications.0.endpoints.2`.
    pub path: String,
    /// For an event type, its name.
    pub id: Option<String>,
    pub settings: Settings,
    pub endpoints: Vec<Entry>,
}

impl Entry {
    fn text(&self, field: &str) -> Option<&str> {
        self.settings.get(field)?.as_str()
    }

    pub fn uid(&self) -> Option<&str> {
        self.text("uid")
    }

    pub fn former_id(&self) -> Option<&str> {
        self.text("formerId")
    }

    /// Its name, or an endpoint's URL without a login, as the server gives those.
    pub fn name(&self) -> Option<String> {
        match self.kind.owner() {
            Some(_) => Some(self.text("url")?.parse::<Destination>().ok()?.shown().to_owned()),
            None => self.text("name").map(String::from),
        }
    }

    /// What a plan calls it.
    pub fn label(&self) -> String {
        label(self.kind, self.uid(), &self.name().unwrap_or_default())
    }

    pub fn fault(&self, invalid: Invalid) -> Invalid {
        within(&self.path, invalid)
    }
}

pub fn label(kind: Kind, uid: Option<&str>, name: &str) -> String {
    match uid {
        Some(uid) => uid.to_owned(),
        None if kind.owner().is_some() => without_secrets(name),
        None => name.to_owned(),
    }
}

/// The sections that a file has. One that it leaves out is not its business.
pub type Sections = Vec<(Kind, Vec<Entry>)>;

/// Gathers a file's faults, so that they are all reported together.
pub struct Faults {
    file: String,
    notes: Notes,
}

impl Faults {
    /// The fault's field is a path in the file.
    pub fn add(&mut self, fault: Invalid) {
        self.notes.faults.push(fault);
    }

    /// The line of a path, or of the nearest thing around it that the file has.
    pub fn line(&self, mut path: &str) -> u64 {
        loop {
            match (self.notes.lines.get(path), path.rsplit_once('.')) {
                (Some(&line), _) => return line,
                (None, Some((parent, _))) => path = parent,
                (None, None) => return 1,
            }
        }
    }

    /// Prints the faults and fails, if there are any.
    pub fn stop_if_any(&self) -> anyhow::Result<()> {
        let located = self.notes.faults.iter().map(|it| (self.line(&it.field), it));
        let mut located: Vec<_> = located.collect();
        located.sort_by_key(|&(line, _)| line);
        // The server finds some of the faults that pairing does.
        located.dedup();
        for (line, Invalid { field, problem }) in &located {
            let fault = Invalid::new(with_brackets(field), problem);
            note(format_args!("{}, line {line}: {}", self.file, one_line(&fault.to_string())));
        }
        let faults = match located.len() {
            0 => return Ok(()),
            1 => "a fault".to_owned(),
            count => format!("{count} faults"),
        };
        let cause = format_args!("{} has {faults}, so nothing was changed", self.file);
        Err(Exit::BadInput.because(cause).into())
    }
}

/// `applications.0.name` becomes `applications[0].name`.
fn with_brackets(path: &str) -> String {
    let step = |step: &str| match step.parse::<usize>() {
        Ok(_) => format!("[{step}]"),
        Err(_) => format!(".{step}"),
    };
    path.split('.').map(step).collect::<String>().trim_start_matches('.').to_owned()
}

pub fn read(path: &Path) -> anyhow::Result<(Sections, Faults)> {
    let file =
        if path.as_os_str() == "-" { "the input".into() } else { path.display().to_string() };
    let input = input::open(path).context(Exit::BadInput.because(&file))?;
    let (document, notes) = reader::read(input)
        .map_err(|fault| Exit::BadInput.because(format_args!("{file}: {fault}")))?;
    let mut faults = Faults { file, notes };
    let sections = sections(document, &mut faults);
    faults.stop_if_any()?;
    Ok((sections, faults))
}

fn sections(document: Value, faults: &mut Faults) -> Sections {
    let names = SECTIONS.map(|(name, _)| name).join(", ");
    let mut top = if let Value::Object(top) = document { top } else { Settings::new() };
    top.retain(|name, _| !name.starts_with("x-"));
    if top.is_empty() {
        faults.add(Invalid::new("", format!("the file must have at least one of {names}")));
    }
    let mut sections = Vec::new();
    for (name, kind) in SECTIONS {
        sections.extend(top.remove(name).map(|list| (kind, entries(kind, name, list, faults))));
    }
    for name in top.keys() {
        faults.add(Invalid::new(name, format!("is none of {names}")));
    }
    sections
}

fn entries(kind: Kind, path: &str, list: Value, faults: &mut Faults) -> Vec<Entry> {
    let items = match list {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        _ => {
            faults.add(Invalid::new(path, "must be a list, with a - before each entry"));
            Vec::new()
        }
    };
    let read = |(index, item)| entry(kind, format!("{path}.{index}"), item, faults);
    items.into_iter().enumerate().filter_map(read).collect()
}

fn entry(kind: Kind, path: String, item: Value, faults: &mut Faults) -> Option<Entry> {
    let Value::Object(mut settings) = item else {
        let example = if kind.owner().is_some() { "url" } else { "name" };
        faults.add(Invalid::new(path, format!("must have fields, such as {example}")));
        return None;
    };
    let id =
        if kind == Kind::EventType { settings.get("name").cloned() } else { settings.remove("id") };
    let id = id.as_ref().and_then(Value::as_str).map(String::from);
    let mut endpoints = Vec::new();
    if let Some(kind) = endpoints_of(kind) {
        let list = settings.remove("endpoints").unwrap_or_default();
        endpoints = entries(kind, &format!("{path}.endpoints"), list, faults);
    }
    let mut entry = Entry { kind, path, id, settings, endpoints };
    if kind == Kind::Source {
        bind_ordering(&mut entry, faults);
    }
    Some(entry)
}

/// An ordered source decides its endpoints' ordering, so that is their default.
fn bind_ordering(source: &mut Entry, faults: &mut Faults) {
    let given = source.settings.get("ordering").cloned().unwrap_or_default();
    let Ok(ordering) = serde_json::from_value::<SourceOrdering>(given) else { return };
    let bound = json!(ordering.of_endpoints());
    for endpoint in &mut source.endpoints {
        let own = endpoint.settings.insert("ordering".into(), bound.clone());
        if own.is_some_and(|own| !own.is_null() && own != bound) {
            let problem =
                format!("must be {bound} or be left out, because of the source's ordering");
            faults.add(endpoint.fault(Invalid::new("ordering", problem)));
        }
    }
}

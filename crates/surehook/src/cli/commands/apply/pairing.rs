//! Which of the server's records each entry of a list is about.

use std::collections::HashMap;

use surehook_types::Invalid;

use super::file::{Entry, Faults};
use crate::api::declared::ExportedOut;

pub struct Pairing {
    /// For each entry, the id of its record, unless it is new.
    pub ids: Vec<Option<String>>,
    /// The records that no entry is about.
    pub others: Vec<ExportedOut>,
}

/// An entry is paired by its `id`, or else its `uid`. One with neither, or with another server's id,
/// is paired by its name or URL with a record that has no uid.
pub fn pair(entries: &[Entry], records: Vec<ExportedOut>, faults: &mut Faults) -> Pairing {
    refuse_repeats(entries, faults);
    let mut pairs = Pairs::new(entries, &records);
    pairs.by_id_or_uid(faults);
    pairs.by_name(faults);
    pairs.adopt_endpoints();

    let Pairs { of_entry, is_taken, .. } = pairs;
    let ids = of_entry.iter().map(|index| index.map(|index| records[index].id.clone())).collect();
    let others = records.into_iter().zip(is_taken).filter(|(_, is_taken)| !is_taken);
    Pairing { ids, others: others.map(|(record, _)| record).collect() }
}

fn refuse_repeats(entries: &[Entry], faults: &mut Faults) {
    let mut first_with = HashMap::new();
    for entry in entries {
        let mut keys = vec![("id", entry.id.clone()), ("uid", entry.uid().map(String::from))];
        if keys.iter().all(|(_, key)| key.is_none()) {
            keys.push(("name", entry.name()));
        }
        keys.push(("formerId", entry.former_id().map(String::from)));
        for key in keys.into_iter().filter(|(_, key)| key.is_some()) {
            let advice = if key.0 == "name" { "; give each a uid" } else { "" };
            let field = if key.0 == "formerId" { key.0 } else { "" };
            if let Some(first) = first_with.insert(key, &entry.path) {
                let problem = format!("is declared on line {} too{advice}", faults.line(first));
                faults.add(entry.fault(Invalid::new(field, problem)));
            }
        }
    }
}

/// Entries and records are named by their indexes.
struct Pairs<'a> {
    entries: &'a [Entry],
    records: &'a [ExportedOut],
    by_name: HashMap<&'a str, Vec<usize>>,
    of_entry: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    fn new(entries: &'a [Entry], records: &'a [ExportedOut]) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for (index, record) in records.iter().enumerate() {
            let exported_url = record.settings.get("url").and_then(|url| url.as_str());
            let exported_url = exported_url.filter(|url| *url != record.name);
            for name in exported_url.into_iter().chain([record.name.as_str()]) {
                by_name.entry(name).or_default().push(index);
            }
        }
        let of_entry = vec![None; entries.len()];
        Self { entries, records, by_name, of_entry, is_taken: vec![false; records.len()] }
    }

    fn join(&mut self, entry: usize, record: usize) {
        self.of_entry[entry] = Some(record);
        self.is_taken[record] = true;
    }

    fn by_id_or_uid(&mut self, faults: &mut Faults) {
        let records = self.records.iter().enumerate();
        let by_id: HashMap<_, _> = records.clone().map(|(at, it)| (it.id.as_str(), at)).collect();
        let by_uid: HashMap<&str, _> =
            records.filter_map(|(at, it)| Some((it.uid.as_deref()?, at))).collect();
        let mut taken_by = HashMap::new();
        for (index, entry) in self.entries.iter().enumerate() {
            let with_id = entry.id.as_deref().and_then(|id| by_id.get(id));
            let with_uid = entry.uid().and_then(|uid| by_uid.get(uid));
            let Some(&record) = with_id.or(with_uid) else { continue };
            if let Some(&other) = with_uid.filter(|&&other| other != record) {
                let problem = format!("belongs to {}", self.records[other].id);
                faults.add(entry.fault(Invalid::new("uid", problem)));
            }
            // Entries with the same id or uid have been refused already.
            if let Some(first) = taken_by.insert(record, entry)
                && first.id != entry.id
                && first.uid() != entry.uid()
            {
                let problem = format!("is declared on line {} too", faults.line(&first.path));
                faults.add(entry.fault(Invalid::new("", problem)));
            }
            self.join(index, record);
        }
    }

    /// The records with an entry's name that are still free: those with no uid, and the others.
    fn namesakes(&self, entry: &Entry) -> (Vec<usize>, Vec<usize>) {
        let named = entry.name().and_then(|name| self.by_name.get(name.as_str()));
        let free = named.into_iter().flatten().copied().filter(|&at| !self.is_taken[at]);
        free.partition(|&at| self.records[at].uid.is_none())
    }

    fn by_name(&mut self, faults: &mut Faults) {
        for (index, entry) in self.entries.iter().enumerate() {
            if self.of_entry[index].is_some() || entry.uid().is_some() {
                continue;
            }
            let (without_uid, with_uid) = self.namesakes(entry);
            let problem = match (&without_uid[..], &with_uid[..]) {
                (&[first, second, ..], _) if entry.id.is_none() => {
                    let [first, second] = [first, second].map(|at| &self.records[at].id);
                    format!("could be {first} or {second}; give its id")
                }
                (&[first, ..], _) => {
                    self.join(index, first);
                    continue;
                }
                // To pair them would take the uid away, and not to would make a second one.
                ([], &[first, ..]) if entry.id.is_none() => {
                    let uid = self.records[first].uid.as_deref().unwrap_or_default();
                    format!("is like the one with the uid {uid}; give that uid, or a new one")
                }
                _ => continue,
            };
            faults.add(entry.fault(Invalid::new("", problem)));
        }
    }

    /// An endpoint that gets its first uid is the one with its URL. A second would get every
    /// message again.
    fn adopt_endpoints(&mut self) {
        for (index, entry) in self.entries.iter().enumerate() {
            if self.of_entry[index].is_none()
                && entry.kind.owner().is_some()
                && let [only] = self.namesakes(entry).0[..]
            {
                self.join(index, only);
            }
        }
    }
}

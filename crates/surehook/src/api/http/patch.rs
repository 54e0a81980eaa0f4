//! Bodies that change settings.
//!
//! Each resource has a `…Patch` type whose fields are [`Field`]s. An absent field keeps its value,
//! and a null one returns to its default. Its `…In` type, for POST and PUT, is that patch with the
//! fields that Svix's SDKs can send reset if they are absent. So a PUT keeps Surehook's own fields,
//! a new setting among them.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_ignored::Path;
use serde_json::{Map, Value};
use surehook_store::{Ref, check_uid};
use surehook_types::Invalid;
use surehook_types::id::Id;
use surehook_types::name::Uid;

use super::{error, wording};
use crate::api::svix;

/// A body that is read in parts, or that takes Svix's older spellings.
pub trait FromFields: Sized {
    fn from_fields(fields: Fields) -> Result<Self, Invalid>;
}

/// The fields of a JSON object that have not been read yet.
///
/// It does what `#[serde(flatten)]` would, but still knows where an error is and which fields are
/// unknown.
#[derive(Clone, Debug, Deserialize)]
pub struct Fields(Map<String, Value>);

/// What answers show and nobody can set. A client may send back what it has read.
const READ_ONLY: &[&str] = &["id", "createdAt", "updatedAt", "version", "unknownSettings"];

impl From<Map<String, Value>> for Fields {
    fn from(fields: Map<String, Value>) -> Self {
        Self(fields)
    }
}

impl Fields {
    /// Reads a whole body.
    pub fn read<T: FromFields>(mut self) -> Result<T, Invalid> {
        svix::respell(&mut self.0);
        self.discard(READ_ONLY);
        T::from_fields(self)
    }

    /// Drops these fields, whatever they hold.
    pub fn discard(&mut self, names: &[&str]) {
        self.0.retain(|name, _| !names.contains(&name.as_str()));
    }

    /// Reads the fields that `T` has, and leaves the others.
    pub fn take<T: DeserializeOwned>(&mut self) -> Result<T, Invalid> {
        let mut others = BTreeSet::new();
        let mut unknown_within = None;
        let mut note = |path: Path<'_>| match path {
            Path::Map { parent: Path::Root, key } => drop(others.insert(key)),
            // It has a question mark for each optional field that it goes through.
            deeper => unknown_within = Some(deeper.to_string().replace(".?", "")),
        };
        // A closure's type differs with `T`. Each field's reader would be compiled again for each.
        let mut note: &mut dyn FnMut(Path<'_>) = &mut note;
        let reader = serde_ignored::Deserializer::new(&self.0, &mut note);
        let part = serde_path_to_error::deserialize(reader).map_err(|e| error::invalid(&e))?;
        if let Some(field) = unknown_within {
            return Err(Invalid::unknown_field(field));
        }
        self.0.retain(|name, _| others.contains(name));
        Ok(part)
    }

    /// Reads the fields that `T` has, and refuses any other. SDKs send null for what they were not
    /// given, so an unknown field may be null.
    pub fn finish<T: DeserializeOwned>(mut self) -> Result<T, Invalid> {
        let last = self.take()?;
        self.refuse_rest().map(|()| last)
    }

    fn refuse_rest(self) -> Result<(), Invalid> {
        match self.0.into_iter().find(|(_, value)| !value.is_null()) {
            Some((name, _)) => Err(Invalid::unknown_field(name)),
            None => Ok(()),
        }
    }

    /// Reads `metadata`, and each `metadata.NAME`.
    pub fn take_metadata(&mut self) -> Result<MetadataPatch, Invalid> {
        let mut patch: MetadataPatch = self.take()?;
        for (field, value) in std::mem::take(&mut self.0) {
            if let Some(name) = field.strip_prefix("metadata.") {
                let value = serde_json::from_value(value)
                    .map_err(|error| Invalid::new(&field, wording::plain(&error.to_string())))?;
                patch.entries.insert(name.to_owned(), value);
            } else {
                self.0.insert(field, value);
            }
        }
        Ok(patch)
    }
}

/// Says that an error is inside the object that `field` holds.
pub fn within(field: &str, invalid: Invalid) -> Invalid {
    Invalid::new(format!("{field}.{}", invalid.field).trim_end_matches('.'), invalid.problem)
}

/// What a body says of one setting. Its struct needs `#[serde(default)]`.
#[derive(Clone, Debug, Default)]
pub enum Field<T> {
    #[default]
    Absent,
    Null,
    Given(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Field<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(deserializer)?.map_or(Self::Null, Self::Given))
    }
}

impl<T> Field<T> {
    pub fn given(&self) -> Option<&T> {
        if let Self::Given(value) = self { Some(value) } else { None }
    }

    /// The value of a field that a POST must give.
    pub fn demand(&self, field: &str) -> Result<T, Invalid>
    where
        T: Clone,
    {
        self.given().cloned().ok_or_else(|| Invalid::new(field, "is required"))
    }

    /// Checks or converts the value, if one is given.
    pub fn try_map<U>(
        self,
        convert: impl FnOnce(T) -> Result<U, Invalid>,
    ) -> Result<Field<U>, Invalid> {
        match self {
            Self::Absent => Ok(Field::Absent),
            Self::Null => Ok(Field::Null),
            Self::Given(value) => convert(value).map(Field::Given),
        }
    }

    /// For a field that a PUT resets if it is left out.
    pub fn reset_if_absent(self) -> Self {
        if let Self::Absent = self { Self::Null } else { self }
    }

    /// The new value of a setting that may be unset.
    pub fn optional(self, present: Option<T>) -> Option<T> {
        match self {
            Self::Absent => present,
            Self::Null => None,
            Self::Given(value) => Some(value),
        }
    }

    /// The new value of a setting that has a default.
    pub fn defaulted(self, present: T, default: T) -> T {
        self.optional(Some(present)).unwrap_or(default)
    }

    /// The new value of a setting that has no default.
    pub fn required(self, field: &str, present: T) -> Result<T, Invalid> {
        self.optional(Some(present)).ok_or_else(|| Invalid::new(field, "is required"))
    }

    /// Takes the value that the path gives. The body may only agree with it.
    pub fn set_by_path(&mut self, field: &str, value: T) -> Result<(), Invalid>
    where
        T: PartialEq,
    {
        if self.given().is_some_and(|given| *given != value) {
            return Err(Invalid::new(field, "differs from the one in the path"));
        }
        *self = Self::Given(value);
        Ok(())
    }
}

impl Field<Uid> {
    /// The new uid, which may not have the form of an id.
    pub fn checked<I: Id>(self, present: Option<Uid>) -> Result<Option<Uid>, Invalid> {
        check_uid::<I>(self.given())?;
        Ok(self.optional(present))
    }

    /// A PUT that addresses something by its uid, and gives none, does not take that uid away.
    pub fn keep_from_path<I>(&mut self, name: &Ref<I>) {
        if let (Self::Absent, Ref::Uid(uid)) = (&*self, name) {
            *self = Self::Given(uid.clone());
        }
    }
}

/// Changes to a setting that is an object, such as `retry`. Each of its fields follows the rules of
/// [`Field`].
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Nested<T> {
    pub fields: Fields,
    /// Whether absent fields return to their defaults.
    #[serde(skip)]
    replaces: bool,
    #[serde(skip)]
    setting: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Field<Nested<T>> {
    /// For a PUT, where an object that is given replaces the present one whole.
    pub fn replacing(self) -> Self {
        match self {
            Self::Given(nested) => Self::Given(Nested { replaces: true, ..nested }),
            other => other,
        }
    }

    /// The new value of a setting that has a default.
    pub fn merged(self, field: &str, present: T, default: T) -> Result<T, Invalid> {
        match self {
            Self::Absent => Ok(present),
            Self::Null => Ok(default),
            Self::Given(nested) => nested.merge(field, Some(present), Some(default)),
        }
    }

    /// The new value of a setting that may be unset.
    pub fn merged_optional(self, field: &str, present: Option<T>) -> Result<Option<T>, Invalid> {
        match self {
            Self::Absent => Ok(present),
            Self::Null => Ok(None),
            Self::Given(nested) => nested.merge(field, present, None).map(Some),
        }
    }
}

impl<T: Serialize + DeserializeOwned> Nested<T> {
    fn merge(self, field: &str, present: Option<T>, default: Option<T>) -> Result<T, Invalid> {
        let default = fields_of(default);
        let mut merged = if self.replaces { default.clone() } else { fields_of(present) };
        for (name, given) in self.fields.0 {
            let value = match given {
                Value::Null => default.get(&name).cloned().unwrap_or_default(),
                given => given,
            };
            merged.insert(name, value);
        }
        merged.retain(|_, value| !value.is_null());
        Fields(merged).finish().map_err(|invalid| within(field, invalid))
    }
}

fn fields_of(setting: Option<impl Serialize>) -> Map<String, Value> {
    match serde_json::to_value(setting).expect("settings are plain data") {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}

type Metadata = BTreeMap<String, String>;

/// The field `metadata` replaces every entry, as in Svix. `metadata.NAME` then changes only that one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct MetadataPatch {
    metadata: Field<Metadata>,
    /// A null value removes its entry.
    #[serde(skip)]
    entries: BTreeMap<String, Option<String>>,
}

impl MetadataPatch {
    pub fn reset_if_absent(self) -> Self {
        Self { metadata: self.metadata.reset_if_absent(), ..self }
    }

    pub fn apply(self, present: Metadata) -> Metadata {
        let mut metadata = self.metadata.defaulted(present, Metadata::new());
        for (name, value) in self.entries {
            match value {
                Some(value) => metadata.insert(name, value),
                None => metadata.remove(&name),
            };
        }
        metadata
    }
}

use std::fmt::Display;
use std::ops::RangeInclusive;

/// A value that breaks a rule, named as the user wrote it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}{}{problem}", if field.is_empty() { "" } else { ": " })]
pub struct Invalid {
    /// A dotted path, such as `retry.baseSeconds`.
    pub field: String,
    /// The rule that it breaks, worded to follow the field's name: `must be at least 1`.
    pub problem: String,
}

impl Invalid {
    /// A problem with one field. An empty `field` stands for the whole input.
    pub fn new(field: impl Into<String>, problem: impl Display) -> Self {
        Self { field: field.into(), problem: problem.to_string() }
    }

    /// A field that does not exist.
    pub fn unknown_field(field: impl Into<String>) -> Self {
        Self::new(field, "is not a field that Surehook knows")
    }

    /// Fails if the value is present and outside the range.
    pub fn unless_within<T: PartialOrd + Display>(
        field: &str,
        value: impl Into<Option<T>>,
        range: RangeInclusive<T>,
    ) -> Result<(), Self> {
        match value.into() {
            Some(value) if !range.contains(&value) => {
                Err(Self::new(field, format!("must be from {} to {}", range.start(), range.end())))
            }
            _ => Ok(()),
        }
    }

    /// Fails if `count` is over `most`. `of` names the unit, such as `bytes`.
    pub fn unless_at_most(field: &str, count: usize, most: usize, of: &str) -> Result<(), Self> {
        if count > most {
            return Err(Self::new(field, format!("may have at most {most} {of}, not {count}")));
        }
        Ok(())
    }
}

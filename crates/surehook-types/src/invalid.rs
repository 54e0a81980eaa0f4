use std::fmt::Display;
use std::ops::RangeInclusive;

/// A value that breaks a rule, named as the user wrote it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}{}{problem}", if field.is_empty() { "" } else { ": " })]
pub struct Invalid {
    /// A dotted path, such as `retry.baseSeconds`.
    pub field: String,
    pub problem: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, problem: impl Display) -> Self {
        Self { field: field.into(), problem: problem.to_string() }
    }

    pub fn unknown_field(field: impl Into<String>) -> Self {
        Self::new(field, "is not a field that Surehook knows")
    }

    /// Passes a value that is absent or within the range.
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

    pub fn unless_at_most(field: &str, count: usize, most: usize, of: &str) -> Result<(), Self> {
        if count > most {
            return Err(Self::new(field, format!("may have at most {most} {of}, not {count}")));
        }
        Ok(())
    }
}

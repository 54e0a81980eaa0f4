//! Many rows for one statement, held by column.

use super::value::{Param, Row, Value};

#[derive(Default)]
pub(crate) struct Batch {
    pub columns: Vec<(String, Vec<Value>)>,
}

/// Builds a [`Batch`] with a row for each item.
pub(crate) struct BatchOf<'a, T> {
    items: Vec<&'a T>,
    pub batch: Batch,
}

impl Batch {
    pub fn of<'a, T>(items: impl IntoIterator<Item = &'a T>) -> BatchOf<'a, T> {
        BatchOf { items: items.into_iter().collect(), batch: Self::default() }
    }

    /// Rows that were read, to be written back or elsewhere.
    pub fn from_rows(names: &[&str], rows: Vec<Row>) -> Self {
        let mut columns: Vec<_> = names.iter().map(|&name| (name.to_owned(), Vec::new())).collect();
        for Row(row) in rows {
            columns.iter_mut().zip(row).for_each(|((_, values), value)| values.push(value));
        }
        Self { columns }
    }

    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, |(_, values)| values.len())
    }

    /// The columns' names, separated by commas.
    pub fn names(&self) -> String {
        self.columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
    }
}

impl<'a, T> BatchOf<'a, T> {
    pub fn with<P: Param>(mut self, name: &str, value: impl Fn(&'a T) -> P) -> Self {
        let values = self.items.iter().map(|item| value(item).value()).collect();
        self.batch.columns.push((name.to_owned(), values));
        self
    }
}

impl<T> From<BatchOf<'_, T>> for Batch {
    fn from(builder: BatchOf<'_, T>) -> Self {
        builder.batch
    }
}

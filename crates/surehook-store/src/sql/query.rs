//! A query whose conditions depend on the request.

use super::syntax::{Fragment, fragments};
use super::value::{Param, Value};

#[derive(Clone)]
pub(crate) struct Query {
    pub sql: String,
    pub params: Vec<Value>,
}

impl Query {
    /// `select` is the query up to its `WHERE`.
    pub fn new(select: impl std::fmt::Display) -> Self {
        Self { sql: format!("{select} WHERE TRUE"), params: Vec::new() }
    }

    pub fn and_sql(mut self, condition: &str) -> Self {
        self.sql += &format!(" AND {condition}");
        self
    }

    /// Adds a condition in which `?` stands for the value.
    pub fn and(mut self, condition: &str, value: impl Param) -> Self {
        self.params.push(value.value());
        let parameter = format!("${}", self.params.len());
        self.sql += " AND ";
        for (fragment, text) in fragments(condition) {
            self.sql += if fragment == Fragment::Placeholder { &parameter } else { text };
        }
        self
    }

    pub fn and_some(self, condition: &str, value: Option<impl Param>) -> Self {
        match value {
            Some(value) => self.and(condition, value),
            None => self,
        }
    }
}

/// Names, which have no commas, as `,a,b,`.
pub(crate) fn listed(names: &[impl std::fmt::Display]) -> Option<String> {
    (!names.is_empty())
        .then(|| names.iter().fold(",".into(), |list, name| format!("{list}{name},")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_mark_in_a_literal_is_no_placeholder() {
        let query = Query::new("SELECT 1").and("a = ?", 1_i64).and("b IN (?, '?', ?)", 2_i64);
        assert_eq!(query.sql, "SELECT 1 WHERE TRUE AND a = $1 AND b IN ($2, '?', $2)");
    }
}

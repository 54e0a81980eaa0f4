//! Writes the shared SQL as SQLite spells it.

use crate::sql::{Batch, ForEach, Fragment, fragments};

/// A statement for one row of a batch. Its parameters are the batch's columns, in order.
pub(super) struct RowStatement {
    pub sql: String,
    /// The numbers, from 0, of the batch's columns to return for a row that changes something.
    /// Counting changes costs less than SQLite's own `RETURNING`.
    pub returned: Vec<usize>,
}

pub(super) fn statement(sql: &str) -> String {
    translate(String::new(), sql, &Batch::default()).sql
}

pub(super) fn each(step: ForEach<'_>, batch: &Batch) -> RowStatement {
    match step {
        ForEach::Run(sql) => translate(String::new(), sql, batch),
        ForEach::Insert { table, clauses } => {
            let values = vec!["?"; batch.columns.len()].join(", ");
            let insert = format!("INSERT INTO {table} ({}) VALUES ({values}) ", batch.names());
            translate(insert, clauses, batch)
        }
    }
}

/// Appends the translation of `shared` to `sql`.
fn translate(mut sql: String, shared: &str, batch: &Batch) -> RowStatement {
    let column = |name: &str| batch.columns.iter().position(|(known, _)| known == name);
    sql.reserve(shared.len());
    let mut fragments = fragments(shared);
    for (fragment, text) in fragments.by_ref() {
        match fragment {
            Fragment::Common | Fragment::Placeholder => sql += text,
            Fragment::Parameter(digits) => sql.extend(["?", digits]),
            Fragment::Greatest => sql += "max(",
            Fragment::Least => sql += "min(",
            Fragment::Strpos => sql += "instr(",
            // There is one writer, so nothing needs a lock.
            Fragment::Lock => {}
            Fragment::BatchRelation { keyword, joined: true } => sql += keyword,
            Fragment::BatchRelation { joined: false, .. } => {}
            Fragment::BatchColumn(name) | Fragment::BatchJoin(name) => {
                let operator = if let Fragment::BatchJoin(_) = fragment { "== ?" } else { "?" };
                match column(name) {
                    Some(index) => sql.extend([operator, &(index + 1).to_string()]),
                    // SQLite then refuses the statement, and names the column.
                    None => sql += text,
                }
            }
            Fragment::ReturningBatch => break,
        }
    }
    let returned = fragments.filter_map(|(fragment, _)| match fragment {
        Fragment::BatchColumn(name) => column(name),
        _ => None,
    });
    RowStatement { sql, returned: returned.collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_changes_only_outside_its_literals() {
        assert_eq!(
            statement("SELECT least($1, greatest(a, 0)), strpos(b, '$1 FOR SHARE') FOR SHARE"),
            "SELECT min(?1, max(a, 0)), instr(b, '$1 FOR SHARE') "
        );
    }

    #[test]
    fn a_batch_becomes_parameters() {
        let batch = Batch::from_rows(&["a", "b"], Vec::new());
        let sql =
            "DELETE FROM t USING batch WHERE b == batch.b AND a <> 'batch.a' RETURNING batch.b";
        let RowStatement { sql, returned } = each(ForEach::Run(sql), &batch);
        assert_eq!(sql, "DELETE FROM t  WHERE b == ?2 AND a <> 'batch.a' ");
        assert_eq!(returned, [1]);
    }
}

//! Writes a statement for each row of a batch as one statement on arrays. All other shared SQL is
//! PostgreSQL's own.

use crate::sql::{Batch, ForEach, Fragment, fragments};

pub(super) fn each(step: ForEach<'_>, batch: &Batch) -> String {
    let names = batch.names();
    let arrays: Vec<_> = (1..=batch.columns.len()).map(|number| format!("${number}")).collect();
    let relation = format!("unnest({}) AS batch ({names})", arrays.join(", "));
    let (mut sql, shared) = match step {
        ForEach::Run(shared) => (String::new(), shared),
        ForEach::Insert { table, clauses } => {
            (format!("INSERT INTO {table} ({names}) SELECT * FROM {relation} "), clauses)
        }
    };
    sql.reserve(2 * shared.len());
    for (fragment, text) in fragments(shared) {
        match fragment {
            Fragment::BatchRelation { keyword, joined } => {
                sql.extend([keyword, " ", &relation, if joined { "," } else { "" }]);
            }
            // Given a plain `=` and a table that it takes for empty, the planner reads the whole
            // table and searches the batch for each row. This form only lets it look up the table.
            Fragment::BatchJoin(name) => sql.extend(["= ANY (ARRAY[batch.", name, "])"]),
            // An insert's clauses see only the new row, whose columns have the same names.
            Fragment::BatchColumn(name) if matches!(step, ForEach::Insert { .. }) => sql += name,
            Fragment::Common
            | Fragment::Parameter(_)
            | Fragment::Placeholder
            | Fragment::Greatest
            | Fragment::Least
            | Fragment::Strpos
            | Fragment::Lock
            | Fragment::BatchColumn(_)
            | Fragment::ReturningBatch => sql += text,
        }
    }
    sql
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_becomes_arrays() {
        let batch = Batch::from_rows(&["a"], Vec::new());
        let sql = "SELECT 'FROM batch' FROM batch, t WHERE t.a == batch.a";
        assert_eq!(
            each(ForEach::Run(sql), &batch),
            "SELECT 'FROM batch' FROM unnest($1) AS batch (a), t WHERE t.a = ANY (ARRAY[batch.a])"
        );
        assert_eq!(
            each(ForEach::Insert { table: "t", clauses: "RETURNING batch.a" }, &batch),
            "INSERT INTO t (a) SELECT * FROM unnest($1) AS batch (a) RETURNING a"
        );
    }
}

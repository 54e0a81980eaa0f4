//! Finds the parts of a statement that the two databases spell differently.
//!
//! It reads whole tokens, so it never matches inside a literal, a quoted name or a longer word.
//! Keywords must be in upper case and functions in lower case. A statement may have no comment and
//! no dollar-quoted string. Only scripts have those, and a script is written for one database.

/// A part of a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fragment<'a> {
    /// Text that both databases take as it is.
    Common,
    /// `$1`, with its digits.
    Parameter(&'a str),
    /// `?`, which stands for the value in a condition of a [`Query`](super::Query).
    Placeholder,
    /// `greatest(`. Give it no NULL: PostgreSQL ignores one, and SQLite returns it.
    Greatest,
    /// `least(`. Give it no NULL either.
    Least,
    /// `strpos(`.
    Strpos,
    /// A locking clause, such as `FOR UPDATE OF m SKIP LOCKED`. It comes last in its query.
    Lock,
    /// `FROM batch` or `USING batch`. It is `joined` if a comma and another table follow, and then
    /// the comma is part of it.
    BatchRelation { keyword: &'a str, joined: bool },
    /// `batch.name`.
    BatchColumn(&'a str),
    /// `== batch.name`: a join that looks up the table's row for each row of the batch.
    BatchJoin(&'a str),
    /// `RETURNING`, when only columns of the batch follow it. The statement then returns those of
    /// the batch's rows that changed something.
    ReturningBatch,
}

/// Splits a statement into fragments, each with its text. Joined, the texts are the statement.
pub(crate) fn fragments(sql: &str) -> impl Iterator<Item = (Fragment<'_>, &str)> {
    let mut rest = sql;
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let (fragment, after) =
            special(rest).unwrap_or_else(|| (Fragment::Common, skip_common(rest)));
        let text = &rest[..rest.len() - after.len()];
        rest = after;
        Some((fragment, text))
    })
}

/// The fragment that `text` begins with, unless that is a common one, and the text after it.
fn special(text: &str) -> Option<(Fragment<'_>, &str)> {
    match text.as_bytes().first()? {
        b'?' => Some((Fragment::Placeholder, &text[1..])),
        b'$' => {
            let (digits, after) = split_word(&text[1..]);
            Some((Fragment::Parameter(digits), after))
        }
        b'g' => Some((Fragment::Greatest, text.strip_prefix("greatest(")?)),
        b'l' => Some((Fragment::Least, text.strip_prefix("least(")?)),
        b's' => Some((Fragment::Strpos, text.strip_prefix("strpos(")?)),
        b'b' => {
            let (name, after) = batch_column(text)?;
            Some((Fragment::BatchColumn(name), after))
        }
        b'=' => {
            let (name, after) = batch_column(text.strip_prefix("==")?.trim_ascii_start())?;
            Some((Fragment::BatchJoin(name), after))
        }
        b'F' | b'R' | b'U' => clause(text),
        _ => None,
    }
}

/// The same for the fragments that begin with a keyword.
fn clause(text: &str) -> Option<(Fragment<'_>, &str)> {
    let (keyword, after_keyword) = split_word(text);
    let (next, after_next) = split_word(after_keyword.trim_ascii_start());
    let is_column = after_next.starts_with('.');
    match (keyword, next) {
        ("FOR", "UPDATE" | "NO" | "SHARE" | "KEY") => {
            let end_of_query = after_next.find(')').unwrap_or(after_next.len());
            Some((Fragment::Lock, &after_next[end_of_query..]))
        }
        ("FROM" | "USING", "batch") if !is_column => {
            let after_comma = after_next.strip_prefix(',');
            let relation = Fragment::BatchRelation { keyword, joined: after_comma.is_some() };
            Some((relation, after_comma.unwrap_or(after_next)))
        }
        ("RETURNING", "batch") if is_column => Some((Fragment::ReturningBatch, after_keyword)),
        _ => None,
    }
}

fn batch_column(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix("batch.").map(split_word)
}

/// Skips one token, and then all up to the next special fragment.
fn skip_common(text: &str) -> &str {
    let mut rest = skip_token(text);
    while !rest.is_empty() && special(rest).is_none() {
        rest = skip_token(rest);
    }
    rest
}

/// Skips a literal, a quoted name, a word or a sign, and the white space after it.
fn skip_token(text: &str) -> &str {
    let after = match text.as_bytes()[0] {
        // A doubled quote reads as two literals side by side, which comes to the same.
        quote @ (b'\'' | b'"') => {
            text[1..].split_once(char::from(quote)).map_or("", |(_, after)| after)
        }
        byte if is_in_word(byte) => split_word(text).1,
        _ => &text[1..],
    };
    after.trim_ascii_start()
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().position(|byte| !is_in_word(byte)).unwrap_or(text.len()))
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn special_texts(sql: &str) -> Vec<&str> {
        assert_eq!(fragments(sql).map(|(_, text)| text).collect::<String>(), sql);
        let special = fragments(sql).filter(|(fragment, _)| *fragment != Fragment::Common);
        special.map(|(_, text)| text).collect()
    }

    #[test]
    fn nothing_is_found_in_a_literal_or_a_quoted_name() {
        let inside = "$1 ? least(a) FROM batch, == batch.id RETURNING batch.id FOR UPDATE é";
        let sql = format!(r#"SELECT '{inside}', 'it''s " {inside}', "'{inside}", $2"#);
        assert_eq!(special_texts(&sql), ["$2"]);
    }

    #[test]
    fn nothing_is_found_in_a_longer_word() {
        let sql = "SELECT at_least(a), my_batch.id FROM batches WHERE BEFOR UPDATE";
        assert_eq!(special_texts(sql), [""; 0]);
    }

    #[test]
    fn a_fragment_may_span_lines_and_a_lock_ends_with_its_query() {
        let sql = "SELECT (SELECT 1 FROM\n batch, t WHERE a ==\n batch.a FOR\n SHARE OF t), $10";
        let expected = ["FROM\n batch,", "==\n batch.a", "FOR\n SHARE OF t", "$10"];
        assert_eq!(special_texts(sql), expected);
    }
}

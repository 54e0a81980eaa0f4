//! What is kept of a receiver's reply.

use crate::model::endpoint::MAX_HEADER_BYTES;

pub const KEPT_BYTES: usize = 4_096;

/// More is read than is kept, so that a secret which straddles the cut is still recognised.
pub const READ_BYTES: usize = KEPT_BYTES + MAX_HEADER_BYTES;

const REDACTED: &str = "[redacted]";

/// Shorter text than this turns up in any reply by chance.
const SHORTEST_SECRET: usize = 4;

/// The start of a reply as text that any database stores, without the given secrets.
pub fn excerpt(body: &[u8], secrets: &[String]) -> String {
    let text = String::from_utf8_lossy(body);
    let mut hidden = vec![false; text.len()];
    for secret in secrets.iter().filter(|secret| secret.len() >= SHORTEST_SECRET) {
        let quoted = serde_json::Value::from(secret.as_str()).to_string();
        let in_json = &quoted[1..quoted.len() - 1];
        for form in [secret, in_json, &in_json.replace('/', "\\/")] {
            text.match_indices(form).for_each(|(at, _)| hidden[at..at + form.len()].fill(true));
        }
    }

    let mut kept = String::new();
    for (at, character) in text.char_indices().take_while(|(at, _)| *at < KEPT_BYTES) {
        match (hidden[at], character) {
            (true, _) if at > 0 && hidden[at - 1] => {}
            (true, _) => kept.push_str(REDACTED),
            (false, '\0') => kept.push(char::REPLACEMENT_CHARACTER),
            (false, _) => kept.push(character),
        }
    }
    kept.truncate(kept.floor_char_boundary(KEPT_BYTES));
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_removed_plain_escaped_or_cut() {
        let secrets = ["s3/cr3t".to_owned()];
        assert_eq!(excerpt(br#"a s3/cr3t "s3\/cr3t""#, &secrets), r#"a [redacted] "[redacted]""#);

        let straddling = format!("{}s3/cr3t", "x".repeat(KEPT_BYTES - 4));
        assert!(excerpt(straddling.as_bytes(), &secrets).ends_with("x[red"));
    }

    #[test]
    fn any_bytes_become_storable_text_within_the_cap() {
        let kept = excerpt(&b"\0\xff".repeat(READ_BYTES / 2), &[]);
        assert!(!kept.is_empty() && kept.len() <= KEPT_BYTES && !kept.contains('\0'));
    }
}

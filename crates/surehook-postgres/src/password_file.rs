//! `.pgpass`, whose lines are `host:port:database:user:password`.

use std::fs;
use std::path::Path;

use crate::environment::owner_and_mode;

/// The password for a host, port, database and user. As in libpq, a file that is missing, or that
/// others may read, has none.
pub(crate) fn find(path: &Path, wanted: [&str; 4]) -> Option<String> {
    let (_, mode) = owner_and_mode(&fs::metadata(path).ok()?);
    if mode & 0o077 != 0 {
        return None;
    }
    first_match(&String::from_utf8_lossy(&fs::read(path).ok()?), wanted)
}

fn first_match(text: &str, wanted: [&str; 4]) -> Option<String> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    lines.filter(|line| !line.starts_with('#')).find_map(|mut line| {
        for wanted in wanted {
            let (field, rest) = split_field(line);
            if field != wanted && !line.starts_with("*:") {
                return None;
            }
            line = rest?;
        }
        Some(split_field(line).0)
    })
}

/// The first field, and what follows its colon. A backslash escapes any character.
fn split_field(line: &str) -> (String, Option<&str>) {
    let (mut rest, mut field) = (line.chars(), String::new());
    while let Some(next) = rest.next() {
        match next {
            ':' => return (field, Some(rest.as_str())),
            '\\' => field.push(rest.next().unwrap_or('\\')),
            other => field.push(other),
        }
    }
    (field, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_matches_gives_the_password() {
        let text =
            "#db:*:*:*:no\r\ndb:1:shop:me\r\n\\:\\:1:*:*:me:a\\:b\\\\ \r\n*:1:*:*:any:more\n";
        assert_eq!(first_match(text, ["::1", "1", "shop", "me"]).unwrap(), r"a:b\ ");
        assert_eq!(first_match(text, ["db", "1", "shop", "me"]).unwrap(), "any");
        assert_eq!(first_match(text, ["db", "2", "shop", "me"]), None);
    }
}

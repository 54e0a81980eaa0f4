//! Says what a deserializer found wrong, without the names of Rust's types.

use surehook_types::Invalid;

/// The command line knows a value that needs quotes by this problem.
pub const MUST_BE_TEXT: &str = "must be text";

/// Words a deserializer's message to follow a field's name, as in "must be a whole number". A
/// message of Surehook's own is kept.
pub fn plain(message: &str) -> String {
    let message = without_position(message);
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| message.starts_with(prefix));
    // The value that was given comes first, and may contain anything.
    let expected = message.rsplit_once(", expected ").map_or("", |(_, expected)| expected);

    if starts(&["invalid type: ", "invalid value: ", "invalid length "]) {
        wrong_kind(expected)
    } else if starts(&["unknown variant `"]) {
        format!("must be {}", expected.replace('`', ""))
    } else if let Some(rest) = message.strip_prefix("unknown field `") {
        let problem = Invalid::unknown_field("").problem;
        match rest.rsplit_once("`, expected ") {
            Some((name, known)) => {
                format!("{problem}; in place of {name}, give {}", known.replace('`', ""))
            }
            None => problem,
        }
    } else if let Some(name) = message.strip_prefix("duplicate field `") {
        format!("has {} twice", name.trim_end_matches('`'))
    } else if message == "expected value" {
        // What the parser says of a number, say, in the place of a choice.
        MUST_BE_TEXT.into()
    } else if starts(&["invalid digit found", "cannot parse integer"]) {
        "must be a whole number".into()
    } else if starts(&["invalid float literal", "cannot parse float"]) {
        "must be a number".into()
    } else if starts(&["number too large", "number too small", "number out of range"]) {
        "is out of range".into()
    } else {
        message.into()
    }
}

/// The field's path says where the error is, so a line and a column add nothing.
fn without_position(message: &str) -> &str {
    let is_position = |rest: &str| {
        let numbers = rest.split_once(" column ");
        numbers
            .is_some_and(|(line, column)| [line, column].iter().all(|it| it.parse::<u64>().is_ok()))
    };
    match message.rsplit_once(" at line ") {
        Some((before, rest)) if is_position(rest) => before,
        _ => message,
    }
}

fn wrong_kind(expected: &str) -> String {
    let kind = match expected {
        "u8" | "u16" | "u32" | "u64" | "usize" => {
            "a whole number that is neither negative nor huge"
        }
        "i8" | "i16" | "i32" | "i64" => "a whole number that is not huge",
        "f32" | "f64" => "a number",
        "a boolean" => "true or false",
        "a string" | "a borrowed string" | "string or map" => return MUST_BE_TEXT.into(),
        "a sequence" => "a list",
        "a map" => "an object",
        _ if expected.starts_with("a nonzero ") => "a whole number above 0",
        _ if expected.starts_with("struct ") => "an object",
        _ if expected.starts_with("enum ") => return MUST_BE_TEXT.into(),
        _ => expected,
    };
    format!("must be {kind}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_given_value_cannot_pass_for_a_part_of_the_message() {
        let error =
            serde_json::from_str::<bool>(r#"", expected u32 at line 1 column 2""#).unwrap_err();
        assert_eq!(plain(&error.to_string()), "must be true or false");
    }

    #[test]
    fn a_message_of_our_own_loses_only_its_position() {
        assert_eq!(plain("must be short at line 1 column 68"), "must be short");
        assert_eq!(plain("stops at line 3 of the text"), "stops at line 3 of the text");
    }
}

//! Whether a payload has a value that a person is looking for.

use std::str::FromStr;

use percent_encoding::percent_decode_str;
use surehook_types::message::Event;
use surehook_types::name::Label;

const FORM: &str = "application/x-www-form-urlencoded";

/// A text to find anywhere in a payload, in any letter case, and however JSON or a form escapes it.
///
/// A number is found only whole, so `4711` is in `INV-004711` and not in `147110`.
#[derive(Clone, Debug)]
pub struct PayloadSearch {
    lower_case: String,
}

impl FromStr for PayloadSearch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(Self { lower_case: lower_case(&text.parse::<Label>()?) })
    }
}

impl PayloadSearch {
    /// Takes time in proportion to the payload's size. An erased payload has nothing.
    pub fn matches(&self, event: &Event) -> bool {
        let text = String::from_utf8_lossy(event.payload.as_deref().unwrap_or_default());
        if event.content_type().to_ascii_lowercase().starts_with(FORM) {
            let spaced = text.replace('+', " ");
            return self.is_in_json(&percent_decode_str(&spaced).decode_utf8_lossy());
        }
        self.is_in_json(&text)
    }

    /// Any text may be JSON, whatever its content type. So may a form's field, as Slack's are.
    fn is_in_json(&self, text: &str) -> bool {
        self.is_in(text) || (text.contains('\\') && strings(text).any(|value| self.is_in(&value)))
    }

    /// Tries every start, since a match that is part of a longer number may overlap one that is not.
    /// A label is short, so each start costs little.
    fn is_in(&self, text: &str) -> bool {
        let text = lower_case(text);
        let wanted = self.lower_case.as_str();
        let Some(first) = text.find(wanted) else { return false };
        (first..text.len())
            .filter(|&start| text.as_bytes()[start..].starts_with(wanted.as_bytes()))
            .any(|start| self.is_whole_between(&text[..start], &text[start + wanted.len()..]))
    }

    /// Whether a match with this text around it cuts no number short, apart from leading zeros.
    fn is_whole_between(&self, before: &str, after: &str) -> bool {
        let digit = |character: char| character.is_ascii_digit();
        // Check the end first, so that a run of zeros is walked back once, and not from each zero.
        if self.lower_case.ends_with(digit) && after.starts_with(digit) {
            return false;
        }
        !(self.lower_case.starts_with(digit) && before.trim_end_matches('0').ends_with(digit))
    }
}

/// Greek has another small sigma for the end of a word, and a search may be for a part of one.
fn lower_case(text: &str) -> String {
    text.to_lowercase().replace('ς', "σ")
}

/// The JSON strings in a text, unescaped, up to the first that is not valid.
fn strings(mut text: &str) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        let quoted = &text[text.find('"')?..];
        let mut values = serde_json::Deserializer::from_str(quoted).into_iter::<String>();
        let value = values.next()?.ok()?;
        text = &quoted[values.byte_offset()..];
        Some(value)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has(content_type: &str, payload: &[u8], wanted: &str) -> bool {
        let mut event = Event::new("a".parse().unwrap(), payload.to_vec().into());
        event.content_type = Some(content_type.into());
        wanted.parse::<PayloadSearch>().unwrap().matches(&event)
    }

    #[test]
    fn a_number_is_found_only_whole() {
        let found = |payload| has("application/json", payload, "4711");
        for payload in ["4711", r#"{"n":4711}"#, r#""INV-004711""#, r#""a4711b""#, "[47110,4711]"] {
            assert!(found(payload.as_bytes()), "{payload}");
        }
        for payload in ["47110", "14711", "104711", "[47,11]", ""] {
            assert!(!found(payload.as_bytes()), "{payload}");
        }
    }

    #[test]
    fn a_match_is_found_where_it_overlaps_one_that_is_not_whole() {
        assert!(has("text/plain", b"0-000", "00"));
        assert!(has("text/plain", b"21-1-1", "1-1"));
        assert!(has("text/plain", "21é1é1".as_bytes(), "1é1"));
        assert!(!has("text/plain", b"21-1-12", "1-1"));

        let zeros = "0".repeat(100_001);
        assert!(has("text/plain", zeros.as_bytes(), "00"));
        assert!(!has("text/plain", format!("1{zeros}").as_bytes(), "00"));
    }

    #[test]
    fn text_is_found_in_any_case_and_however_it_is_escaped() {
        let json = br#"{"a":"\"","name":"Anna M\u00dcller","url":"https:\/\/a.example\/b"}"#;
        for wanted in ["anna müller", "MÜLL", "a.example/b", r#""name":"anna"#] {
            assert!(has("application/json", json, wanted), "{wanted}");
        }
        assert!(!has("application/json", json, "miller"));
        assert!(has("text/plain", "ΟΔΟΣΑ".as_bytes(), "ΟΔΟΣ"));

        let form = b"From=%2B4930123&Body=Gr%C3%BC%C3%9Fe+dich&payload=%7B%22a%22%3A%22%5Cu00e9t%5Cu00e9%22%7D";
        for wanted in ["+4930123", "grüße dich", "Été"] {
            assert!(has("Application/X-WWW-Form-Urlencoded; charset=utf-8", form, wanted));
        }
        assert!(has("application/octet-stream", b"\xff\0<id>Ab-7</id>\\\"", "aB-7"));
    }
}

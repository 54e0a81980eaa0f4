//! Makes any message readable for the client library.
//!
//! RabbitMQ passes on whatever bytes a publisher put in a routing key, a property or a header's
//! name. The library demands UTF-8 there, and otherwise drops the whole connection before it shows
//! the message, which then can be neither stored nor acknowledged. So frames are rewritten first.

use lapin::types::parsing::parse_field_table;

/// A frame's type, channel and payload size. One more byte follows the payload.
const HEAD_BYTES: usize = 7;

/// The library refuses larger frames too.
const MAX_PAYLOAD_BYTES: usize = 16 * 1024 * 1024;

const METHOD_FRAME: u8 = 1;
const HEADER_FRAME: u8 = 2;
const BASIC_DELIVER: [u8; 4] = [0, 60, 0, 60];

/// Holds the bytes of a table of headers that the library cannot read.
const RAW_HEADERS: &str = "x-surehook-headers";

#[derive(Clone, Copy)]
enum Field {
    Fixed(usize),
    Text,
    Table,
}

use Field::{Fixed, Table, Text};

/// The method's id, consumer tag, delivery tag with `redelivered`, exchange and routing key.
const DELIVER: [Field; 5] = [Fixed(4), Text, Fixed(9), Text, Text];

/// A content header has these before its properties: class, weight, body size and flags.
const BEFORE_PROPERTIES: usize = 14;

/// From `content-type` to `cluster-id`. Each is present if its flag is set, from the highest bit.
const PROPERTIES: [Field; 14] = [
    Text,
    Text,
    Table,
    Fixed(1),
    Fixed(1),
    Text,
    Text,
    Text,
    Text,
    Fixed(8),
    Text,
    Text,
    Text,
    Text,
];

/// Appends the first frame of `input` to `output`, repaired, and gives its length in `input`.
/// Gives nothing while that frame is incomplete.
pub(super) fn repair_frame(input: &[u8], output: &mut Vec<u8>) -> Option<usize> {
    let [kind, channel @ .., _, _, _, _] = *input.first_chunk::<HEAD_BYTES>()?;
    let size = u32::from_be_bytes(*input[3..].first_chunk()?) as usize;
    if size > MAX_PAYLOAD_BYTES {
        // This is no AMQP 0-9-1, and the library will say so.
        output.extend(input);
        return Some(input.len());
    }
    let frame = input.get(..HEAD_BYTES + size + 1)?;
    let (payload, end) = frame[HEAD_BYTES..].split_at(size);
    let repaired = match kind {
        METHOD_FRAME if payload.starts_with(&BASIC_DELIVER) => repair_fields(payload, DELIVER),
        HEADER_FRAME => repair_header(payload),
        _ => None,
    };
    let payload = repaired.as_deref().unwrap_or(payload);
    output.push(kind);
    output.extend(channel);
    push_sized(output, payload);
    output.extend(end);
    Some(frame.len())
}

fn repair_header(payload: &[u8]) -> Option<Vec<u8>> {
    let flags = u16::from_be_bytes(*payload.get(..BEFORE_PROPERTIES)?.last_chunk()?);
    let present = (PROPERTIES.into_iter().enumerate())
        .filter_map(|(index, field)| (flags & (0x8000 >> index) != 0).then_some(field));
    repair_fields(payload, std::iter::once(Fixed(BEFORE_PROPERTIES)).chain(present))
}

/// Gives nothing if the payload ends before its fields do.
fn repair_fields(mut payload: &[u8], fields: impl IntoIterator<Item = Field>) -> Option<Vec<u8>> {
    let mut output = Vec::with_capacity(payload.len());
    for field in fields {
        match field {
            Fixed(size) => output.extend(payload.split_off(..size)?),
            Text => {
                let size = usize::from(*payload.split_off_first()?);
                push_text(&mut output, payload.split_off(..size)?);
            }
            Table => {
                let size = u32::from_be_bytes(*payload.first_chunk()?) as usize;
                push_table(&mut output, payload.split_off(..size.checked_add(4)?)?);
            }
        }
    }
    Some(output)
}

/// Bytes that are not text become `0x` and their hex digits, so that distinct ids stay distinct.
/// If that is too long for the field, it is left empty: a shortened id could match another.
fn push_text(output: &mut Vec<u8>, bytes: &[u8]) {
    let text = match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => text.to_owned(),
        _ => format!("0x{}", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>()),
    };
    match u8::try_from(text.len()) {
        Ok(size) => output.extend([&[size], text.as_bytes()].concat()),
        Err(_) => output.push(0),
    }
}

fn push_table(output: &mut Vec<u8>, table: &[u8]) {
    if parse_field_table(table).is_ok() {
        return output.extend(table);
    }
    let mut entry = Vec::new();
    push_text(&mut entry, RAW_HEADERS.as_bytes());
    // The type of a byte array.
    entry.push(b'x');
    push_sized(&mut entry, table);
    push_sized(output, &entry);
}

fn push_sized(output: &mut Vec<u8>, bytes: &[u8]) {
    output.extend((bytes.len() as u32).to_be_bytes());
    output.extend(bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A content header with only a `message-id`.
    fn header_frame(id: &[u8]) -> Vec<u8> {
        let payload = [&[0, 60][..], &[0; 10], &[0, 0x80, id.len() as u8], id].concat();
        let mut frame = vec![HEADER_FRAME, 0, 1];
        push_sized(&mut frame, &payload);
        frame.push(0xCE);
        frame
    }

    #[test]
    fn only_what_is_not_text_is_rewritten() {
        let cases: [(&[u8], &[u8]); 4] = [
            ("é 1".as_bytes(), "é 1".as_bytes()),
            (b"\xff\x01", b"0xff01"),
            (b"\0\x07", b"0x0007"),
            (&[0xff; 127], b""),
        ];
        for (sent, read) in cases {
            let (frame, mut output) = (header_frame(sent), Vec::new());
            assert_eq!(repair_frame(&frame.repeat(2), &mut output), Some(frame.len()));
            assert_eq!(output, header_frame(read));
        }
    }

    #[test]
    fn a_frame_waits_until_it_is_whole() {
        let (frame, mut output) = (header_frame(b"\xff"), Vec::new());
        assert!((0..frame.len()).all(|end| repair_frame(&frame[..end], &mut output).is_none()));
        assert!(output.is_empty());
    }
}

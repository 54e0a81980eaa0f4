//! A publisher that writes AMQP 0-9-1 by hand, since Rust's clients refuse to send the bytes that
//! those of other languages do.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::{RabbitMq, WAIT_LIMIT};

/// A durable queue with a name of its own.
pub struct RawQueue {
    pub name: String,
    socket: TcpStream,
}

/// Properties that are empty are left out.
#[derive(Default)]
pub struct RawMessage<'a> {
    pub content_type: &'a [u8],
    pub content_encoding: &'a [u8],
    /// The name of a header, whose value is `true`.
    pub header: &'a [u8],
    pub correlation_id: &'a [u8],
    pub message_id: &'a [u8],
    /// The queue's exchange takes any.
    pub routing_key: &'a [u8],
    pub body: &'a [u8],
}

impl RawQueue {
    /// `kind` is `classic`, `stream` or `quorum`. A quorum queue deletes a message that is given
    /// back twice.
    pub fn new(node: &RabbitMq, kind: &str) -> Self {
        let mut socket = TcpStream::connect(("127.0.0.1", node.port)).unwrap();
        socket.set_read_timeout(Some(WAIT_LIMIT)).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.write_all(b"AMQP\0\0\x09\x01").unwrap();
        let mut queue = Self { name: format!("{kind}-{}", fastrand::u64(..)), socket };
        queue.expect([10, 10]);
        let login = [long(b""), short(b"PLAIN"), long(b"\0guest\0guest"), short(b"en_US")];
        queue.call(0, [10, 11], &login.concat(), [10, 30]);
        // One channel, frames of 128 KiB, and no heartbeat.
        queue.send_method(0, [10, 31], &[0, 1, 0, 2, 0, 0, 0, 0]);
        queue.call(0, [10, 40], b"\x01/\0\0", [10, 41]);
        queue.call(1, [20, 10], &[0], [20, 11]);
        // Confirm mode.
        queue.call(1, [85, 10], &[0], [85, 11]);

        let mut arguments = [short(b"x-queue-type"), vec![b'S'], long(kind.as_bytes())].concat();
        if kind == "quorum" {
            arguments.extend([&short(b"x-delivery-limit"), &b"I\0\0\0\x01"[..]].concat());
        }
        // Declares the queue and a fanout exchange, and binds them. The flag 2 means durable.
        let name = short(queue.name.as_bytes());
        queue.call(1, [50, 10], &[&[0, 0], &name[..], &[2], &long(&arguments)].concat(), [50, 11]);
        let exchange = [&[0, 0], &name[..], &short(b"fanout"), &[2], &long(b"")].concat();
        queue.call(1, [40, 10], &exchange, [40, 11]);
        queue.call(1, [50, 20], &[&[0, 0], &name[..], &name, &[0; 6]].concat(), [50, 21]);
        queue
    }

    /// Publishes `{}` under each id.
    pub fn publish_ids(&mut self, ids: impl IntoIterator<Item = u32>) {
        for id in ids.into_iter().map(|id| id.to_string()) {
            let (message_id, routing_key) = (id.as_bytes(), b"test.event");
            self.publish(RawMessage { message_id, routing_key, body: b"{}", ..Default::default() });
        }
    }

    /// Returns once the broker has confirmed it. The body must fit one frame.
    pub fn publish(&mut self, message: RawMessage<'_>) {
        let address = [short(self.name.as_bytes()), short(message.routing_key)].concat();
        self.send_method(1, [60, 40], &[&[0, 0], &address[..], &[0]].concat());
        let (mut flags, mut properties) = (0_u16, Vec::new());
        for (bit, value, encoded) in [
            (15, message.content_type, short(message.content_type)),
            (14, message.content_encoding, short(message.content_encoding)),
            (13, message.header, long(&[&short(message.header), &b"t\x01"[..]].concat())),
            (10, message.correlation_id, short(message.correlation_id)),
            (7, message.message_id, short(message.message_id)),
        ] {
            if !value.is_empty() {
                flags |= 1 << bit;
                properties.extend(encoded);
            }
        }
        let size = (message.body.len() as u64).to_be_bytes();
        self.send(2, 1, &[&[0, 60, 0, 0], &size[..], &flags.to_be_bytes(), &properties].concat());
        self.send(3, 1, message.body);
        self.expect([60, 80]);
    }

    /// A method is named by its class's number and its own.
    fn call(&mut self, channel: u8, method: [u8; 2], arguments: &[u8], answer: [u8; 2]) {
        self.send_method(channel, method, arguments);
        self.expect(answer);
    }

    fn send_method(&mut self, channel: u8, [class, method]: [u8; 2], arguments: &[u8]) {
        self.send(1, channel, &[&[0, class, 0, method], arguments].concat());
    }

    fn send(&mut self, kind: u8, channel: u8, payload: &[u8]) {
        self.socket
            .write_all(&[&[kind, 0, channel], &long(payload)[..], &[0xCE]].concat())
            .unwrap();
    }

    fn expect(&mut self, [class, method]: [u8; 2]) {
        let mut head = [0; 7];
        self.socket.read_exact(&mut head).unwrap();
        let mut rest = vec![0; u32::from_be_bytes(*head.last_chunk().unwrap()) as usize + 1];
        self.socket.read_exact(&mut rest).unwrap();
        assert!(rest.starts_with(&[0, class, 0, method]), "{}", rest.escape_ascii());
    }
}

fn short(bytes: &[u8]) -> Vec<u8> {
    [&[u8::try_from(bytes.len()).unwrap()], bytes].concat()
}

fn long(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

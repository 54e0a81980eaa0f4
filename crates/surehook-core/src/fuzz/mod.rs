//! What must hold for anything that a parser takes.
//!
//! The tests try each property on seeded mutations of its samples. The crate in `fuzz/` compiles
//! these same files for libFuzzer, so they may use only what this crate makes public.

/// Lists a module's properties for libFuzzer, and makes a seeded test of each.
macro_rules! properties {
    ($($property:ident),+ $(,)?) => {
        #[cfg(not(test))]
        pub const PROPERTIES: &[fn() -> Property] = &[$($property),+];

        #[cfg(test)]
        mod seeded {$(
            #[test]
            fn $property() {
                let property = super::$property();
                surehook_testkit::fuzz(&property.samples, property.check);
            }
        )+}
    };
}

pub mod bodies;
pub mod filters;
pub mod providers;
mod request;
pub mod settings;
pub mod signatures;
pub mod values;

use surehook_types::id::{AppId, Id, MessageId};
use surehook_types::message::{Event, Message};

/// Panics if the property is broken, and gives `None` for an input that the parser refused.
type Check = Box<dyn Fn(&[u8]) -> Option<()>>;

pub struct Property {
    /// Inputs that the parser takes.
    pub samples: Vec<Vec<u8>>,
    pub check: Check,
}

impl Property {
    fn new(samples: &[impl AsRef<[u8]>], check: impl Fn(&[u8]) -> Option<()> + 'static) -> Self {
        let samples = samples.iter().map(|sample| sample.as_ref().to_vec()).collect();
        Self { samples, check: Box::new(check) }
    }
}

fn text(input: &[u8]) -> Option<&str> {
    str::from_utf8(input).ok()
}

fn parse<T: std::str::FromStr>(input: &[u8]) -> Option<T> {
    text(input)?.parse().ok()
}

fn split_once(input: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = input.iter().position(|&byte| byte == separator)?;
    Some((&input[..at], &input[at + 1..]))
}

fn event(payload: &[u8]) -> Event {
    Event::new("order.paid".parse().unwrap(), payload.to_vec().into())
}

fn message(event: Event) -> Message {
    Message { id: MessageId::from_bits(7), app_id: AppId::from_bits(7), event }
}

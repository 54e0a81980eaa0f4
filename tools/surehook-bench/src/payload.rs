//! What is sent: an order of 1 KiB that says when it was published, or GitHub's examples.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};

const BYTES: usize = 1_024;
const OPENING: &str = r#"{"at":""#;
const STAMP_DIGITS: usize = 16;

const EXAMPLES: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../target/test-tools/node_modules/@octokit/webhooks-examples/api.github.com/index.json"
);

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Made beforehand, so that publishing takes little of the machine.
static ORDERS: LazyLock<Vec<String>> = LazyLock::new(|| (0..4_096).map(order).collect());

const WORDS: &str = "oak pine steel linen wool clay glass amber north harbour mill garden river \
    table lamp chair shelf kettle basket mirror blanket small large folding painted round";

static GITHUB: LazyLock<Vec<String>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Event {
        examples: Vec<Value>,
    }
    let file = std::fs::read(EXAMPLES).expect("run scripts/install-test-tools");
    let events: Vec<Event> = serde_json::from_slice(&file).unwrap();
    events.iter().flat_map(|event| &event.examples).map(Value::to_string).collect()
});

/// What follows the stamp in an order of ids, amounts, words and repeated names. It compresses about
/// as well as a real payload of its size.
fn order(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let words: Vec<_> = WORDS.split_whitespace().collect();
    let text = |random: &mut fastrand::Rng, count| {
        Vec::from_iter((0..count).map(|_| words[random.usize(..words.len())])).join(" ")
    };
    let id = |random: &mut fastrand::Rng| String::from_iter((0..24).map(|_| random.alphanumeric()));
    let line = |random: &mut fastrand::Rng| {
        json!({
            "id": format!("line_{}", id(random)), "description": text(random, 3),
            "quantity": random.u8(1..9), "unitPrice": random.u32(100..90_000), "taxRate": 0.19,
        })
    };
    let mut order = json!({
        "id": format!("order_{}", id(&mut random)), "status": "paid", "currency": "EUR",
        "customer": {"id": format!("customer_{}", id(&mut random)), "locale": "en-GB"},
        "shipping": {"street": text(&mut random, 2), "postalCode": random.u32(10_000..99_999)},
        "lines": Vec::from_iter((0..5).map(|_| line(&mut random))), "note": "",
    });
    let length = OPENING.len() + STAMP_DIGITS + r#"","order":}"#.len() + order.to_string().len();
    order["note"] = text(&mut random, 100)[..BYTES - length].into();
    format!(r#"","order":{order}}}"#)
}

pub fn stamped() -> String {
    let (micros, order) = (EPOCH.elapsed().as_micros(), &ORDERS[fastrand::usize(..ORDERS.len())]);
    format!("{OPENING}{micros:0STAMP_DIGITS$}{order}")
}

pub fn github() -> String {
    GITHUB[fastrand::usize(..GITHUB.len())].clone()
}

/// How long ago a stamped payload was made.
pub fn age(payload: &[u8]) -> Option<Duration> {
    let micros =
        str::from_utf8(payload.strip_prefix(OPENING.as_bytes())?.get(..STAMP_DIGITS)?).ok()?;
    Some(EPOCH.elapsed() - Duration::from_micros(micros.parse().ok()?))
}

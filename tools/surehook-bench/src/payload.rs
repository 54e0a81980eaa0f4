//! What is sent: 1 KiB that says when it was published, or GitHub's examples.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

const BYTES: usize = 1_024;
const OPENING: &str = r#"{"at":""#;

const EXAMPLES: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../target/test-tools/node_modules/@octokit/webhooks-examples/api.github.com/index.json"
);

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Random, so that no database can compress it away.
static FILLER: LazyLock<String> = LazyLock::new(|| {
    let frame = r#"{"at":"0000000000000000","filler":""}"#;
    std::iter::repeat_with(fastrand::alphanumeric).take(BYTES - frame.len()).collect()
});

static GITHUB: LazyLock<Vec<String>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Event {
        examples: Vec<Value>,
    }
    let file = std::fs::read(EXAMPLES).expect("run scripts/install-test-tools");
    let events: Vec<Event> = serde_json::from_slice(&file).unwrap();
    events.iter().flat_map(|event| &event.examples).map(Value::to_string).collect()
});

pub fn stamped() -> String {
    let (micros, filler) = (EPOCH.elapsed().as_micros(), &*FILLER);
    format!(r#"{OPENING}{micros:016}","filler":"{filler}"}}"#)
}

pub fn github() -> String {
    GITHUB[fastrand::usize(..GITHUB.len())].clone()
}

/// How long ago a stamped payload was made.
pub fn age(payload: &[u8]) -> Option<Duration> {
    let micros = str::from_utf8(payload.strip_prefix(OPENING.as_bytes())?.get(..16)?).ok()?;
    Some(EPOCH.elapsed() - Duration::from_micros(micros.parse().ok()?))
}

//! What a server's facts mean, and what to do about them.

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde::{Deserialize, Serialize, Serializer};
use surehook_core::model::endpoint::Target;
use surehook_types::signing::TOLERANCE;

/// Publishing and recording each take a few round trips.
const SLOW_ROUND_TRIP_MS: f64 = 50.0;

/// Far more than a synchronised clock is ever off.
const NOTABLE_SKEW_SECONDS: f64 = 5.0;

#[derive(Clone, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub verdict: Verdict,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Ok,
    Warning,
    /// Events are at risk, or are not moving.
    Problem,
}

impl Verdict {
    pub fn on(self, check: &'static str, detail: impl Into<String>) -> Finding {
        Finding { check, verdict: self, detail: detail.into() }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Problem => "problem",
        }
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.word())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    public_url: String,
    database: Database,
    clock_skew_seconds: f64,
    stuck: Stuck,
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Database {
    kind: String,
    version: String,
    round_trip_ms: f64,
    durable: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stuck {
    overdue_lanes: u64,
    stalled_tasks: u64,
    overdue_emails: u64,
}

#[derive(Deserialize)]
struct Node {
    version: String,
    state: String,
}

impl Diagnosis {
    pub fn findings(&self) -> Vec<Finding> {
        vec![
            public_url(&self.public_url),
            self.database.finding(),
            clock(self.clock_skew_seconds),
            nodes(&self.nodes),
            self.stuck.finding(),
        ]
    }
}

fn public_url(url: &str) -> Finding {
    let origin = url.parse::<Target>().map(|target| target.origin).ok();
    let address = origin.as_ref().and_then(|origin| origin.address());
    let (verdict, remark) = if address.as_ref().is_some_and(IpAddr::is_unspecified) {
        (Verdict::Problem, ", which nobody can reach; give --public-url")
    } else if address.as_ref().is_some_and(IpAddr::is_loopback) {
        (Verdict::Ok, ", so they work only on the server's machine")
    } else if origin.is_some_and(|origin| origin.tls) {
        (Verdict::Ok, "")
    } else {
        (Verdict::Warning, ", so tokens travel unencrypted; put TLS in front")
    };
    verdict.on("configuration", format!("links begin with {url}{remark}"))
}

impl Database {
    fn finding(&self) -> Finding {
        let Self { kind, version, round_trip_ms, durable } = self;
        let (verdict, remark) = if !durable {
            (Verdict::Problem, "; fsync is off, so a power cut loses accepted events")
        } else if *round_trip_ms > SLOW_ROUND_TRIP_MS {
            (Verdict::Warning, "; it is busy or far away, and every publish waits for it")
        } else {
            (Verdict::Ok, "")
        };
        verdict.on("database", format!("{kind} {version} answers in {round_trip_ms:.1} ms{remark}"))
    }
}

fn clock(skew_seconds: f64) -> Finding {
    let (off, side) = (skew_seconds.abs(), if skew_seconds < 0.0 { "behind" } else { "ahead of" });
    let (verdict, remark) = if off >= TOLERANCE.as_secs_f64() {
        (Verdict::Problem, "; if the node's is the wrong one, receivers refuse its signatures")
    } else if off >= NOTABLE_SKEW_SECONDS {
        (Verdict::Warning, "; synchronise both")
    } else {
        return Verdict::Ok.on("clock", "the node and its database agree");
    };
    verdict.on("clock", format!("the node is {off:.0} s {side} its database{remark}"))
}

fn nodes(nodes: &[Node]) -> Finding {
    let count = |state| nodes.iter().filter(|node| node.state == state).count();
    let versions: BTreeSet<_> = nodes.iter().map(|node| node.version.as_str()).collect();
    let (verdict, remark) = match (count("live"), count("late"), versions.len()) {
        (0, ..) => (Verdict::Problem, "; nothing is being sent, and the log says why".into()),
        (_, late @ 1.., _) => (Verdict::Warning, format!("; {late} late, whose lanes will move")),
        (.., 2..) => (Verdict::Warning, "; finish the upgrade".into()),
        _ => (Verdict::Ok, String::new()),
    };
    let versions = Vec::from_iter(versions).join(" and ");
    verdict.on("nodes", format!("{} live, on version {versions}{remark}", count("live")))
}

impl Stuck {
    fn finding(&self) -> Finding {
        let Self { overdue_lanes, stalled_tasks, overdue_emails } = self;
        let verdict = match (overdue_lanes + stalled_tasks, overdue_emails) {
            (0, 0) => return Verdict::Ok.on("stuck work", "none"),
            (0, _) => Verdict::Warning,
            _ => Verdict::Problem,
        };
        let hint = if *overdue_emails > 0 { ", and --smtp-url" } else { "" };
        let detail = format!(
            "due and untouched for over a minute: {overdue_lanes} endpoints, {stalled_tasks} tasks, \
             {overdue_emails} emails; check the nodes' logs{hint}"
        );
        verdict.on("stuck work", detail)
    }
}

#[derive(Deserialize)]
pub struct Overview {
    endpoints: u64,
    backlog: u64,
    attention: Vec<Troubled>,
}

#[derive(Deserialize)]
struct Troubled {
    owner: Named,
    endpoint: Endpoint,
    health: Health,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Endpoint {
    id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Health {
    state: String,
    reason: Option<String>,
    backlog: u64,
    blocked_keys: u64,
}

impl Overview {
    /// A receiver in trouble is only a warning, since Surehook is doing what it should.
    pub fn findings(&self) -> Vec<Finding> {
        let Self { endpoints, backlog, attention } = self;
        let total = format!("{endpoints} in all, with a backlog of {backlog}");
        let each = attention.iter().map(|Troubled { owner, endpoint, health }| {
            let Health { state, reason, backlog, blocked_keys } = health;
            let mut detail = format!("{} of {} is {state}", endpoint.id, owner.name);
            detail.extend(reason.iter().map(|reason| format!(" ({reason})")));
            detail += &format!("; backlog {backlog}, blocked keys {blocked_keys}");
            Verdict::Warning.on("endpoints", detail)
        });
        [Verdict::Ok.on("endpoints", total)].into_iter().chain(each).collect()
    }
}

#[cfg(test)]
mod tests {
    use Verdict::{Ok, Problem, Warning};

    use super::*;

    #[test]
    fn a_public_url_must_be_reachable_and_should_be_encrypted() {
        let urls =
            ["http://[::]:8071", "http://127.0.0.1:8071", "https://a.example", "http://a.example"];
        assert_eq!(urls.map(|url| public_url(url).verdict), [Problem, Ok, Ok, Warning]);
    }

    #[test]
    fn skew_is_a_problem_once_receivers_would_refuse_it() {
        let verdicts = [0.2, -6.0, 299.0, -300.0].map(|skew| clock(skew).verdict);
        assert_eq!(verdicts, [Ok, Warning, Warning, Problem]);
    }

    #[test]
    fn nodes_should_be_live_and_alike() {
        let judge = |all: [(&str, &str); 2]| {
            nodes(
                &all.map(|(state, version)| Node { state: state.into(), version: version.into() }),
            )
            .verdict
        };
        assert_eq!(judge([("live", "1"), ("leaving", "1")]), Ok);
        assert_eq!(judge([("live", "1"), ("late", "1")]), Warning);
        assert_eq!(judge([("live", "1"), ("live", "2")]), Warning);
        assert_eq!(judge([("late", "1"), ("leaving", "1")]), Problem);
    }
}

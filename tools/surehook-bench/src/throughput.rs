//! Deliveries a second, as a share of a baseline in the same round.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::load::{self, Load};
use crate::plot::{self, Bar};
use crate::receiver::Receiver;
use crate::subject::{Setup, Subject, this_build};
use crate::{Pace, features, percentile};

const WARM_UP: Duration = Duration::from_secs(1);

/// A subject and its receiver, which can be measured again and again.
pub struct Trial {
    pub subject: Subject,
    pub receiver: Receiver,
    /// Messages that the receiver has had.
    pub sent: usize,
}

impl Trial {
    pub async fn start(setup: Setup, load: Load) -> Self {
        let mut trial = Self::cold(&this_build(), setup, load).await;
        trial.warm_up().await;
        trial
    }

    pub async fn cold(build: &Path, setup: Setup, load: Load) -> Self {
        let receiver = match load {
            Load::Https => Receiver::verifying_behind_tls(),
            Load::SlowReceivers => Receiver::verifying_slowly(Duration::from_millis(200)),
            Load::Oauth => Receiver::demanding(crate::oauth::has_access_token),
            Load::Transformation => Receiver::demanding(features::is_transformed),
            _ => Receiver::verifying(),
        };
        let subject = Subject::for_load(build, setup, receiver.address, load).await;
        Self { subject, receiver, sent: 0 }
    }

    pub async fn warm_up(&mut self) {
        self.rate(WARM_UP).await;
    }

    /// The time runs until the last delivery, so work that is put off counts too.
    pub async fn rate(&mut self, length: Duration) -> f64 {
        let (start, endpoints) = (Instant::now(), self.subject.load.endpoints());
        let subject = &self.subject;
        let messages =
            load::flood(&subject.addresses(), subject.load, &subject.paths, &subject.token, length)
                .await;
        self.sent += messages;
        let end = self.receiver.expect_copies(self.sent, endpoints).await;
        if let Some(collector) = &subject.collector {
            collector.expect_spans_of(self.sent).await;
        }
        (messages * endpoints) as f64 / (end - start).as_secs_f64()
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Case(Load, Setup);

impl Case {
    /// A load that the relay cannot take stands beside single publishes.
    fn baseline(self) -> Self {
        match self.0 {
            Load::Single | Load::FanOut | Load::Github | Load::Https | Load::SlowReceivers => {
                Self(self.0, Setup::Relay)
            }
            _ => Self(Load::Single, self.1),
        }
    }
}

pub async fn run(loads: &[Load], setups: &[Setup], pace: Pace, plot: Option<&Path>) {
    let is_wanted = |&Case(load, setup): &Case| {
        load == Load::Single || matches!(setup, Setup::Sqlite | Setup::Postgres)
    };
    let wanted = loads.iter().flat_map(|&load| setups.iter().map(move |&it| Case(load, it)));
    let mut cases: Vec<(Case, Vec<f64>, f64)> = Vec::new();
    for case in wanted.filter(is_wanted).flat_map(|case| [case.baseline(), case]) {
        if cases.iter().all(|(known, ..)| *known != case) {
            cases.push((case, Vec::new(), 0.0));
        }
    }
    for round in 1..=pace.rounds {
        for (Case(load, setup), rates, memory) in &mut cases {
            let mut trial = Trial::start(*setup, *load).await;
            let rate = trial.rate(pace.length()).await;
            eprintln!("round {round}, {}, {}: {rate:.0} a second", load.name(), setup.name());
            rates.push(rate);
            *memory = trial.subject.peak_memory().max(*memory);
        }
    }

    println!(
        "\n| load | setup | deliveries a second | share of the baseline | range | peak memory |"
    );
    println!("|---|---|--:|--:|--:|--:|");
    let mut bars = Vec::new();
    for (case @ Case(load, setup), rates, memory) in &cases {
        let baseline = cases.iter().find(|(other, ..)| *other == case.baseline());
        let baseline = baseline.map_or(rates, |(_, rates, _)| rates);
        let shares: Vec<_> =
            rates.iter().zip(baseline).map(|(it, base)| 100.0 * it / base).collect();
        let [least, share, most] = [0.0, 0.5, 1.0].map(|at| percentile(&shares, at));
        let (group, name, rate) = (load.name(), setup.name(), percentile(rates, 0.5));
        let shares = match setup {
            Setup::Relay => "|".into(),
            _ => format!("{share:.0}% | {least:.0}–{most:.0}%"),
        };
        println!("| {group} | {name} | {rate:.0} | {shares} | {memory:.0} MiB |");
        bars.push(Bar { group, name, value: rate, is_baseline: *setup == Setup::Relay });
    }
    if let Some(path) = plot {
        std::fs::write(path, plot::svg("Deliveries a second", &bars)).unwrap();
    }
}

//! One campaign, from starting the processes to the verdict.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::check::Evidence;
use crate::plan::{self, Kind, RESTORED_SENDER, Trick};
use crate::polling::Polling;
use crate::publisher::Publishers;
use crate::route::{ROUTES, Route, TIMEOUT_SECONDS};
use crate::world::World;
use crate::{Campaign, Report, handler, inspect};

/// Several times any lease, timeout or retry in a campaign.
const STALL_LIMIT: Duration = Duration::from_secs(120);

const VIOLATIONS_TRACED: usize = 5;

/// A restored sender forgets at least this many events that it had published and sent.
const FORGOTTEN: usize = 50;

/// An earlier release carries this share of the events, on top of the rest.
const BEFORE_UPGRADE_ONE_IN: usize = 20;

struct Run<'a> {
    world: &'a World,
    timeline: File,
    faults: BTreeMap<Kind, usize>,
    problems: Vec<String>,
}

impl Campaign {
    /// It needs a runtime with several threads.
    pub async fn run(self) -> Report {
        let start = Instant::now();
        // It is removed only after a pass, so a panic leaves the logs too.
        let folder =
            tempfile::Builder::new().prefix("surehook-campaign-").tempdir().unwrap().keep();
        eprintln!("Seed {} on {}: see {}/timeline.log", self.seed, self.store, folder.display());
        let world = World::start(&self, &folder).await;
        let timeline = File::create(folder.join("timeline.log")).unwrap();
        let mut run =
            Run { world: &world, timeline, faults: BTreeMap::new(), problems: Vec::new() };

        let publishers = Publishers::start(&self, &world);
        run.create_routes(Route::is_plain).await;
        if self.upgrade_from.is_some() {
            run.upgrade(&self, &publishers).await;
        }
        run.create_routes(|route| !route.is_plain()).await;
        let polling = Polling::start(&world.apis, self.seed).await;
        publishers.open_all();
        run.harm(&self, &publishers).await;
        let sent = publishers.stop().await;
        let mut orders = HashSet::new();
        for sender in &world.senders {
            orders.extend(sender.texts("SELECT id FROM orders").await);
        }
        let mut evidence = Evidence { sent, orders, effects: Vec::new() };
        run.drain(evidence.committed().count()).await;
        evidence.effects = handler::effects(&world.receiver.direct).await;
        run.judge(&evidence, &folder).await;
        let polled = polling.finish(&evidence).await;
        run.problems.extend(polled.problems);

        let Run { faults, problems, .. } = run;
        let report = Report {
            campaign: self,
            took: start.elapsed(),
            spoiled_requests: world.gateway.played(),
            duplicates: inspect::duplicates(&world).await,
            reclaims: inspect::reclaims(&world).await,
            folder: (!problems.is_empty()).then(|| folder.clone()),
            faults,
            evidence,
            polled: polled.evidence,
            problems,
        };
        drop(world);
        if report.passed() {
            fs::remove_dir_all(folder).unwrap();
        }
        report
    }
}

impl Run<'_> {
    async fn create_routes(&self, is_wanted: fn(Route) -> bool) {
        let World { apis, receiver, broker_url, gateway, .. } = self.world;
        for route in ROUTES.into_iter().filter(|&route| is_wanted(route)) {
            route.create(&apis[0], &receiver.direct, broker_url, gateway.address).await;
        }
    }

    /// The earlier release gets events into every stage, some with retries due. The sender goes on
    /// publishing while it is replaced.
    async fn upgrade(&mut self, campaign: &Campaign, publishers: &Publishers) {
        let (world, events) = (self.world, campaign.events / BEFORE_UPGRADE_ONE_IN);
        publishers.allow(events / 2);
        let missing = async || {
            let count = world.receiver.texts("SELECT count(*)::text FROM surehook.inbox").await;
            (events / 2).saturating_sub(count[0].parse().unwrap())
        };
        self.count_down("rows from the earlier release", missing).await;

        world.gateway.play(Trick::Lie);
        publishers.allow(events);
        let missing = async || (events * 3 / 4).saturating_sub(publishers.committed());
        self.count_down("events before the upgrade", missing).await;
        world.upgrade_to(&campaign.server_binary()).await;
        self.note(format!("{} events: upgraded", publishers.committed()));
    }

    /// Faults are spaced by events, not by time, so each meets load on a machine of any speed.
    async fn harm(&mut self, campaign: &Campaign, publishers: &Publishers) {
        let mark = |step: usize| campaign.events * step / (campaign.faults + 1);
        let mut plan = plan::faults(campaign.seed, campaign.store, campaign.faults).into_iter();
        let mut lasting = JoinSet::new();
        // An upgrade and a restore publish events of their own, which must not leave the next faults
        // without load.
        let mut ahead = publishers.committed();
        for step in 1..=campaign.faults + 1 {
            publishers.allow(mark(step + 1).min(campaign.events) + ahead);
            let missing = async || (mark(step) + ahead).saturating_sub(publishers.committed());
            if !self.count_down("events to publish", missing).await {
                break;
            }
            let Some(fault) = plan.next() else { break };
            match fault.kind {
                Kind::RestoreSender => {
                    self.restore_sender(publishers).await;
                    ahead = publishers.committed() - mark(step);
                }
                _ => self.world.strike(fault, &mut lasting).await,
            }
            *self.faults.entry(fault.kind).or_default() += 1;
            let (kind, events) = (fault.kind, publishers.committed());
            self.note(format!("{events} events: {kind} (#{}, {:?})", fault.victim, fault.lasts));
        }
        lasting.join_all().await;
        self.note("the faults are over");
    }

    /// The backup is made under load, so it has unsent rows, which are then sent a second time.
    /// What the sender publishes after it is sent before the restore, as a restore would lose it.
    async fn restore_sender(&mut self, publishers: &Publishers) {
        let sender = &self.world.senders[RESTORED_SENDER];
        let backup = sender.back_up_mailbox().await;
        let goal = publishers.committed_by(RESTORED_SENDER) + FORGOTTEN;
        let missing = async || {
            publishers.allow(publishers.committed() + FORGOTTEN);
            goal.saturating_sub(publishers.committed_by(RESTORED_SENDER))
        };
        self.count_down("events after the backup", missing).await;

        let _paused = publishers.pause(RESTORED_SENDER).await;
        let unsent = async || inspect::total(&inspect::unsent(sender).await);
        self.count_down("rows to be sent", unsent).await;
        sender.restore(&backup).await;
    }

    /// Waits for the effects, and then for every stage to be empty, since a repeat comes late.
    async fn drain(&mut self, events: usize) {
        let world = self.world;
        let missing = async || {
            sleep(Duration::from_millis(250)).await;
            let count = world.receiver.texts("SELECT count(*)::text FROM shipments").await;
            events.saturating_sub(count[0].parse().unwrap())
        };
        if self.count_down("effects", missing).await {
            // A receiver that hangs may still hold a request.
            sleep(Duration::from_secs(TIMEOUT_SECONDS + 1)).await;
            let unfinished = async || inspect::total(&inspect::unfinished(world).await);
            self.count_down("rows and deliveries to end", unfinished).await;
        }
        let backlogs = inspect::unfinished(world).await;
        self.problems.extend(backlogs.into_iter().map(|backlog| backlog.description));
        self.note("the end");
    }

    /// Waits for a count to reach zero. It is a problem if it stops falling.
    async fn count_down(&mut self, what: &str, count: impl AsyncFn() -> usize) -> bool {
        let (mut lowest, mut since) = (usize::MAX, Instant::now());
        loop {
            for name in self.world.revive() {
                self.note(format!("{name} had ended, and is started again"));
            }
            match count().await {
                0 => return true,
                left if left < lowest => (lowest, since) = (left, Instant::now()),
                left if since.elapsed() > STALL_LIMIT => {
                    self.problems.push(format!("stalled, waiting for {left} {what}"));
                    return false;
                }
                _ => sleep(Duration::from_millis(50)).await,
            }
        }
    }

    async fn judge(&mut self, evidence: &Evidence, folder: &Path) {
        for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let is_log = file.extension().is_some_and(|it| it == "log");
            if is_log && String::from_utf8_lossy(&fs::read(&file).unwrap()).contains("panicked") {
                self.problems.push(format!("there is a panic in {}", file.display()));
            }
        }
        // The others would cover for a handler that does nothing.
        let languages = self.world.receiver.texts("SELECT DISTINCT language FROM shipments").await;
        if languages.len() < plan::HANDLERS {
            self.problems.push(format!("only the handlers in {languages:?} shipped any order"));
        }
        let violations = evidence.violations();
        for violation in violations.iter().take(VIOLATIONS_TRACED) {
            let trace = inspect::trace(self.world, &violation.id).await.join("\n    ");
            self.problems.push(format!("{violation}\n    {trace}"));
        }
        if !violations.is_empty() {
            self.problems.push(format!("{} violations, all in timeline.log", violations.len()));
            violations.iter().for_each(|violation| self.note(violation));
        }
    }

    /// Its times are like those of the nodes' logs.
    fn note(&mut self, line: impl Display) {
        writeln!(self.timeline, "{:.3} {line}", jiff::Timestamp::now()).unwrap();
    }
}

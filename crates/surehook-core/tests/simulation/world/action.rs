//! What publishers, owners and bad luck do to a world.

use std::time::Duration;

use surehook_core::model::delivery::Pending;
use surehook_types::id::{Id, MessageId};

use super::World;
use super::node::Input;
use crate::log::Event;
use crate::receiver::Mood;
use crate::store::Store;

/// The first number is an endpoint's or a node's.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    Publish(usize, Publish),
    Mood(usize, Mood),
    Pause(usize),
    /// Also enables an endpoint that a 410 disabled.
    Resume(usize),
    /// Raises the endpoint's version.
    Edit(usize),
    Resend(usize, usize),
    Cancel(usize, usize),
    SkipBlockers(usize),
    Shed(usize, usize),
    /// The node starts again at once, knowing nothing.
    Crash(usize),
    Trouble(usize, Trouble, Duration),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Publish {
    pub key: Option<u8>,
    pub poison: bool,
    pub payload_bytes: u32,
    pub delay: Duration,
    pub lifetime: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    Frozen,
    /// It reaches receivers, but not the store.
    CutOff,
    SlowReads,
    FailingReads,
    SlowWrites,
    LostWakeups,
    LateWakeups,
}

impl World {
    pub fn act(&mut self, action: Action) {
        let now = self.now;
        match action {
            Action::Publish(lane, publish) => self.publish(lane, publish),
            Action::Mood(lane, mood) => self.lanes[lane].mood = mood,
            Action::Pause(lane) => self.change(lane, |store| {
                store.change(now, |endpoint| endpoint.paused_at = endpoint.paused_at.or(Some(now)));
            }),
            Action::Resume(lane) => self.change(lane, |store| {
                store.change(now, |endpoint| {
                    (endpoint.paused_at, endpoint.disabled_at) = (None, None);
                    (endpoint.settings.disabled, endpoint.gone) = (false, false);
                });
            }),
            Action::Edit(lane) => self.change(lane, |store| store.change(now, |_| {})),
            Action::Resend(lane, message) => self.change(lane, |store| store.resend(message, now)),
            Action::Cancel(lane, message) => self.change(lane, |store| store.cancel(message, now)),
            Action::SkipBlockers(lane) => self.change(lane, |store| store.skip_blockers(now)),
            Action::Shed(node, count) => self.send(node, now, Input::Shed(count)),
            Action::Crash(node) => {
                self.note_fault(Duration::ZERO);
                self.nodes[node].crash();
            }
            Action::Trouble(node, trouble, time) => {
                self.note_fault(time);
                let until = self.nodes[node].troubles.entry(trouble).or_default();
                *until = (now + time).max(*until);
            }
        }
    }

    pub fn publish_many(&mut self, lane: usize, count: usize, publish: Publish) {
        (0..count).for_each(|_| self.publish(lane, publish));
    }

    fn note_fault(&mut self, time: Duration) {
        for lane in &mut self.lanes {
            lane.store.log.push((self.now, Event::Fault { until: self.now + time }));
        }
    }

    fn publish(&mut self, index: usize, publish: Publish) {
        let lane = &mut self.lanes[index];
        if lane.store.endpoint.disabled_at.is_some() {
            return;
        }
        let Publish { key, poison, payload_bytes, delay, lifetime } = publish;
        let (message, start) = (lane.poison.len(), self.now + delay);
        let expiry = lifetime.map(|lifetime| start + lifetime);
        let delivery = Pending {
            message_id: MessageId::from_bits(message as u128),
            payload_bytes,
            key_and_sequence: key.map(|key| (key.to_string().parse().unwrap(), message as i64)),
            started_at: start,
            expires_at: expiry,
            attempts: 0,
            first_attempt_at: None,
            rejected_at: None,
            resends: 0,
        };
        lane.poison.push(poison);
        lane.store.log.push((self.now, Event::Published { message, key, start, expiry }));
        lane.store.insert(delivery.clone());

        let (lease, version) = (lane.store.lease(), lane.store.endpoint.version);
        let accepting = self.rng.usize(..self.nodes.len());
        match self.holder(index) {
            Some(node) if node == accepting => {
                self.send_wakeup(node, Duration::ZERO, Input::Fresh(lease, version, delivery));
            }
            Some(node) => {
                self.send_wakeup(node, Duration::from_millis(25), Input::Grew(lease.endpoint_id))
            }
            None => self.wake(index, Some(start)),
        }
    }

    fn change(&mut self, lane: usize, change: impl FnOnce(&mut Store)) {
        change(&mut self.lanes[lane].store);
        let id = self.lanes[lane].store.endpoint.id;
        match self.holder(lane) {
            Some(node) => self.send_wakeup(node, Duration::from_millis(5), Input::Changed(id)),
            None => self.wake(lane, Some(self.now)),
        }
    }

    /// The running node that holds a lane.
    pub fn holder(&self, lane: usize) -> Option<usize> {
        let session = self.lanes[lane].store.holder?;
        self.nodes.iter().position(|node| node.session == Some(session))
    }

    fn send_wakeup(&mut self, node: usize, delay: Duration, wakeup: Input) {
        if !self.suffers(node, Trouble::LostWakeups) && !self.suffers(node, Trouble::CutOff) {
            let at = self.after_latency(node, Trouble::LateWakeups) + delay;
            self.send(node, at, wakeup);
        }
    }
}

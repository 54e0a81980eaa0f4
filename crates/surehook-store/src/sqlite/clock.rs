//! The time of each write, on a machine whose clock may be set back.
//!
//! The writer follows the system's clock, since `deliverAt` and `expiresAt` are in its terms. But
//! most stored times mean "after a wait", and setting the clock back would make those waits longer.
//! So when the clock has been set back, the stored times are moved back with it before anything
//! else is written. Ids go on rising, so that lists and their cursors miss nothing.

use std::time::{Duration, Instant, SystemTime};

use rusqlite::{Connection, OptionalExtension, named_params, params};
use serde_json::Value;
use surehook_types::time::{DAY, Timestamp};

use super::connection::SqliteConnection;
use crate::error::{Error, Result};

/// The setting that keeps, across a restart, the time of a recent write and the time in its ids.
const SETTING: &str = "last_write";
const SAVE_EVERY: Duration = Duration::from_secs(1);

/// A smaller step of the clock is simply waited out.
const LEAST_STEP: Duration = Duration::from_secs(2);

/// How far ids may run ahead of the clock. Beyond that they go back with it, since a message's time
/// is read from its id.
const MAX_ID_LEAD: Duration = DAY;

const TICK: Duration = Duration::from_micros(1);

pub(super) struct WriterClock {
    /// The time of the latest write, and when that was read.
    now: Timestamp,
    read_at: Instant,
    id_time: Timestamp,
    saved_at: Timestamp,
    /// How far this process has moved the stored times back. If the clock is then put forward
    /// again, they are moved forward too. Otherwise deadlines would pass before their time had run.
    set_back: Duration,
}

impl WriterClock {
    /// Goes on from the last process that wrote to this file.
    pub fn resume(connection: &SqliteConnection) -> Result<Self> {
        let system = Timestamp::from(SystemTime::now());
        // Writes may have gone on for a moment after the time was saved.
        let if_ahead = |time: Timestamp| if time > system { time + SAVE_EVERY } else { time };
        let [now, id_time] = saved_times(&connection.lock())?.unwrap_or([system; 2]).map(if_ahead);
        let (saved_at, set_back) = Default::default();
        Ok(Self { now, read_at: Instant::now(), id_time, saved_at, set_back })
    }

    /// Returns the time for the next write, and sets the time that the connection's new ids begin
    /// with.
    pub fn tick(&mut self, connection: &SqliteConnection) -> Result<Timestamp> {
        let read_at = Instant::now();
        let system = Timestamp::from(SystemTime::now());
        let expected = self.now + (read_at - self.read_at);
        let put_forward = (system - expected).min(self.set_back);
        if self.now - system > LEAST_STEP {
            self.shift(connection, expected, system, system)?;
            self.set_back += expected - system;
            tracing::warn!(
                seconds = (expected - system).as_secs(),
                "the clock has been set back; waiting deliveries keep their waits"
            );
        } else if put_forward > LEAST_STEP {
            self.shift(connection, expected, expected + put_forward, system)?;
            self.set_back -= put_forward;
        }
        (self.now, self.read_at) = (system.max(self.now + TICK), read_at);
        self.id_time = match self.id_time - self.now {
            lead if lead > MAX_ID_LEAD => self.now,
            _ => self.now.max(self.id_time + TICK),
        };
        connection.set_id_time(self.id_time);
        Ok(self.now)
    }

    /// Saves the time in the open transaction, unless that was done a moment ago.
    pub fn save_now_and_then(&mut self, connection: &SqliteConnection) -> Result<()> {
        if self.now - self.saved_at >= SAVE_EVERY {
            save_times(&connection.lock(), [self.now, self.id_time])?;
            self.saved_at = self.now;
        }
        Ok(())
    }

    /// Moves the stored waits so that the moment `from` becomes `to`, in a transaction of its own.
    fn shift(
        &mut self,
        connection: &SqliteConnection,
        from: Timestamp,
        to: Timestamp,
        now: Timestamp,
    ) -> Result<()> {
        let mut connection = connection.lock();
        let transaction = connection.transaction()?;
        let by = to.micros() - from.micros();
        // A delivery that has yet to start waits for its `deliverAt`, which stays as it was given.
        transaction.execute(
            "UPDATE pending
             SET due_at = due_at + :by, started_at = started_at + :by,
                 first_attempt_at = first_attempt_at + :by, rejected_at = rejected_at + :by
             WHERE started_at <= :from",
            named_params! {":by": by, ":from": from.micros()},
        )?;
        for sql in [
            "UPDATE endpoints SET retry_at = retry_at + ?1 WHERE retry_at IS NOT NULL",
            "UPDATE lanes SET failures_dismissed_until = failures_dismissed_until + ?1
             WHERE failures_dismissed_until > 0",
            "UPDATE emails SET due_at = due_at + ?1, quiet_until = quiet_until + ?1",
            "UPDATE source_keys SET gap_since = gap_since + ?1, review_at = review_at + ?1
             WHERE gap_since IS NOT NULL OR review_at IS NOT NULL",
        ] {
            transaction.execute(sql, [by])?;
        }
        shift_lanes(&transaction, by, now)?;
        save_times(&transaction, [now, self.id_time])?;
        transaction.commit()?;
        (self.now, self.saved_at) = (now, now);
        Ok(())
    }
}

/// Moves the times in the lanes' states. It also ends their leases, since their holder remembers
/// the old times. The holder then takes them again.
fn shift_lanes(connection: &Connection, by: i64, now: Timestamp) -> Result<()> {
    connection.execute(
        "UPDATE lanes SET node_id = NULL, epoch = epoch + 1, due_at = ?1
         WHERE node_id IS NOT NULL OR due_at IS NOT NULL",
        [now.micros()],
    )?;
    let states: Vec<(i64, String)> = connection
        .prepare("SELECT rowid, state FROM lanes WHERE state <> '{}'")?
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect::<Result<_, _>>()?;
    let mut save = connection.prepare("UPDATE lanes SET state = ?2 WHERE rowid = ?1")?;
    for (row, state) in states {
        let mut state = serde_json::from_str(&state).map_err(Error::internal)?;
        shift_times(&mut state, by);
        save.execute(params![row, state.to_string()])?;
    }
    Ok(())
}

/// Moves every time in a lane's state, except the two that stand for "never" and "for ever".
fn shift_times(state: &mut Value, by: i64) {
    match state {
        Value::Array(items) => items.iter_mut().for_each(|item| shift_times(item, by)),
        Value::Object(fields) => fields.values_mut().for_each(|field| shift_times(field, by)),
        Value::String(text) => {
            if let Ok(time) = text.parse::<Timestamp>()
                && ![Timestamp::MIN, Timestamp::MAX].contains(&time)
            {
                *state = serde_json::json!(Timestamp::from_micros(time.micros() + by));
            }
        }
        _ => {}
    }
}

fn saved_times(connection: &Connection) -> Result<Option<[Timestamp; 2]>> {
    if !connection.table_exists(None::<&str>, "settings")? {
        return Ok(None);
    }
    let sql = "SELECT value FROM settings WHERE name = ?1";
    let text: Option<String> = connection.query_row(sql, [SETTING], |row| row.get(0)).optional()?;
    text.map(|text| serde_json::from_str(&text).map_err(Error::internal)).transpose()
}

fn save_times(connection: &Connection, times: [Timestamp; 2]) -> Result<()> {
    let sql = "INSERT INTO settings (name, value) VALUES (?1, ?2)
               ON CONFLICT (name) DO UPDATE SET value = excluded.value";
    connection.prepare_cached(sql)?.execute([SETTING, &serde_json::json!(times).to_string()])?;
    Ok(())
}

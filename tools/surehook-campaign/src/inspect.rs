//! What Surehook says of itself. It tells when a campaign is over and helps to debug one, and the
//! checker sees none of it.

use serde_json::Value;

use crate::orders::published_as;
use crate::route::ROUTES;
use crate::world::{Database, World};

/// What a stage has yet to do.
pub struct Backlog {
    pub size: usize,
    pub description: String,
}

pub fn total(backlogs: &[Backlog]) -> usize {
    backlogs.iter().map(|backlog| backlog.size).sum()
}

/// Each stage that still has work.
pub async fn unfinished(world: &World) -> Vec<Backlog> {
    let mut stages = Vec::new();
    for sender in &world.senders {
        stages.extend(unsent(sender).await);
    }
    for path in ROUTES.into_iter().flat_map(|route| route.paths()) {
        let health = get(world, &format!("{path}/endpoint/out/health")).await;
        // A node that does not answer may have work.
        let size = health["backlog"].as_u64().unwrap_or(1) as usize;
        if size > 0 {
            stages.push(Backlog { size, description: format!("{path}: {health}") });
        }
    }
    stages.extend(rows(&world.receiver, "inbox", "source").await);
    stages
}

pub async fn unsent(sender: &Database) -> Vec<Backlog> {
    rows(sender, "outbox", "app").await
}

async fn rows(database: &Database, table: &str, route: &str) -> Vec<Backlog> {
    let sql = format!(
        "SELECT concat_ws(' ', count(*), 'in the {table}:', {route}, state, max(error))
         FROM surehook.{table} WHERE finished_at IS NULL GROUP BY {route}, state"
    );
    let backlog = |description: String| {
        let size = description.split_once(' ').unwrap().0.parse().unwrap();
        Backlog { size, description }
    };
    database.texts(&sql).await.into_iter().map(backlog).collect()
}

/// Repeats that the inbound sources knew for what they were.
pub async fn duplicates(world: &World) -> u64 {
    let mut sum = 0;
    for [_, source] in ROUTES.map(|route| route.paths()) {
        sum += get(world, &source).await["duplicates"].as_u64().unwrap_or_default();
    }
    sum
}

/// Claims of inbox rows beyond each row's first.
pub async fn reclaims(world: &World) -> u64 {
    let sql = "SELECT coalesce(sum(attempts - 1), 0)::text FROM surehook.inbox WHERE attempts > 1";
    world.receiver.texts(sql).await[0].parse().unwrap()
}

/// What each stage knows of an event, and of the other sender's with the same event id.
pub async fn trace(world: &World, id: &str) -> Vec<String> {
    let id = published_as(id);
    let row = |table| {
        format!(
            "SELECT '{table}: ' || (to_jsonb(r) - 'payload' - 'body')::text
             FROM surehook.{table} r WHERE event_id = '{id}'"
        )
    };
    let mut lines = Vec::new();
    for sender in &world.senders {
        lines.extend(sender.texts(&row("outbox")).await);
    }
    let route = ROUTES.into_iter().filter(|route| id.starts_with(route.name));
    for path in route.flat_map(|route| route.paths()) {
        let found = get(world, &format!("{path}/msg/{id}")).await;
        // An id that both senders have used gets an error, which names their messages.
        let text = format!("{} {}", found["id"], found["detail"]);
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        for message in words.filter(|word| word.starts_with("msg_")) {
            lines.push(format!("{path}: {message} {}", attempts(world, &path, message).await));
        }
    }
    lines.extend(world.receiver.texts(&row("inbox")).await);
    lines
}

async fn attempts(world: &World, path: &str, message: &str) -> String {
    let attempts = get(world, &format!("{path}/attempt/msg/{message}")).await;
    let describe =
        |it: &Value| format!("{} {} {}", it["timestamp"], it["responseStatusCode"], it["response"]);
    match attempts["data"].as_array() {
        Some(all) => format!("[{}]", Vec::from_iter(all.iter().map(describe)).join(", ")),
        None => attempts.to_string(),
    }
}

/// Null if the node does not answer.
async fn get(world: &World, path: &str) -> Value {
    let reply = world.apis[0].try_at_root("GET", path, "").await;
    reply.ok().and_then(|reply| serde_json::from_slice(&reply.body).ok()).unwrap_or_default()
}

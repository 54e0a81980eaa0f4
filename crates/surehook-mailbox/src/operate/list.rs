//! Lists of the rows that match a filter.

use tokio_postgres::Row;

use super::unfinished::{self, INBOX_SOURCES};
use super::{InboxRow, OutboxRow, Side, State};
use crate::inbox::name_of;
use crate::param::system_time;
use crate::{Error, Mailbox, Param, Timestamp};

/// The most rows that one page examines. It ends there, even if it has found fewer than its limit.
const PAGE_WINDOW: usize = 5_000;

/// Which rows to list. They come in the order of their ids.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    /// Only rows in this state.
    pub state: Option<State>,
    /// Only outbox rows for this app, or inbox rows of this source.
    pub name: Option<String>,
    /// Only rows with this key.
    pub key: Option<String>,
    /// Only rows with this event id.
    pub event_id: Option<String>,
    /// Only rows of this event type, where `*` is any run of characters.
    pub event_type: Option<String>,
    /// Only rows whose error contains this, in any letter case, where `*` is any run of characters.
    pub cause: Option<String>,
    /// Only rows that were written from this time on.
    pub since: Option<Timestamp>,
    /// Only rows that were written before this time.
    pub until: Option<Timestamp>,
    /// The last id of the page before.
    pub after: Option<i64>,
    /// The most rows to give: 100 by default.
    pub limit: u32,
}

impl Default for Filter {
    fn default() -> Self {
        Self {
            state: None,
            name: None,
            key: None,
            event_id: None,
            event_type: None,
            cause: None,
            since: None,
            until: None,
            after: None,
            limit: 100,
        }
    }
}

/// The rows that one statement found. There may be few, or none, and yet more to come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page<T> {
    /// The rows, in the order of their ids.
    pub rows: Vec<T>,
    /// The next page's [`Filter::after`]. The last page has none.
    pub next: Option<i64>,
}

/// A query for the ids after `$5` that a page looks at, through the best index for a state.
fn candidates(side: Side, state: Option<State>) -> String {
    let every =
        format!("SELECT id FROM surehook.{side} WHERE id > $5 ORDER BY id LIMIT {PAGE_WINDOW}");
    match (side, state) {
        (_, None | Some(State::Sent | State::Handled)) | (Side::Inbox, Some(State::Skipped)) => every,
        // No index has these by id, so they are sorted if they are few. If they are many, every
        // row is looked at in turn.
        (Side::Outbox, Some(State::Pending)) => format!(
            "WITH due AS MATERIALIZED ({})
             SELECT id FROM due WHERE id > $5 AND (SELECT count(*) FROM due) < {PAGE_WINDOW}
             UNION ALL SELECT id FROM ({every}) every WHERE (SELECT count(*) FROM due) = {PAGE_WINDOW}",
            unfinished::due_outbox_rows(PAGE_WINDOW)
        ),
        (Side::Outbox, Some(_)) => unfinished::held_outbox_rows("$1", "$5", PAGE_WINDOW),
        (Side::Inbox, Some(_)) => format!(
            "WITH RECURSIVE {INBOX_SOURCES}
             SELECT id FROM sources, LATERAL ({}) of_source WHERE $2 IS NULL OR sources.name = $2",
            unfinished::inbox_rows("sources.name", "$1", "$5", PAGE_WINDOW)
        ),
    }
}

/// A pattern for `LIKE`, from one in which only `*` is special.
fn like_pattern(text: &str) -> String {
    text.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_").replace('*', "%")
}

impl Mailbox {
    /// The outbox rows that match, up to the filter's limit. It reads as many pages as that takes.
    pub async fn list_outbox(&self, filter: &Filter) -> Result<Vec<OutboxRow>, Error> {
        self.list(Side::Outbox, filter).await?.iter().map(OutboxRow::read).collect()
    }

    /// The inbox rows that match, up to the filter's limit. It reads as many pages as that takes.
    pub async fn list_inbox(&self, filter: &Filter) -> Result<Vec<InboxRow>, Error> {
        self.list(Side::Inbox, filter).await?.iter().map(InboxRow::read).collect()
    }

    /// One page, which looks at no more than 5,000 rows.
    pub async fn outbox_page(&self, filter: &Filter) -> Result<Page<OutboxRow>, Error> {
        let Page { rows, next } =
            self.page(Side::Outbox, &Side::Outbox.columns(false), filter).await?;
        Ok(Page { rows: rows.iter().map(OutboxRow::read).collect::<Result<_, _>>()?, next })
    }

    /// One page, which looks at no more than 5,000 rows.
    pub async fn inbox_page(&self, filter: &Filter) -> Result<Page<InboxRow>, Error> {
        let Page { rows, next } =
            self.page(Side::Inbox, &Side::Inbox.columns(false), filter).await?;
        Ok(Page { rows: rows.iter().map(InboxRow::read).collect::<Result<_, _>>()?, next })
    }

    /// The ids of all that match among the next 5,000 rows, whatever the filter's limit. Read these
    /// pages to count the rows, and then [`act`](Mailbox::act) on exactly those.
    pub async fn id_page(&self, side: Side, filter: &Filter) -> Result<Page<i64>, Error> {
        let filter = Filter { limit: PAGE_WINDOW as u32, ..filter.clone() };
        let Page { rows, next } = self.page(side, "id", &filter).await?;
        Ok(Page { rows: rows.iter().map(|row| row.get("id")).collect(), next })
    }

    async fn list(&self, side: Side, filter: &Filter) -> Result<Vec<Row>, Error> {
        let (mut rows, mut rest) = (Vec::new(), filter.clone());
        while rest.limit > 0 {
            let page = self.page(side, &side.columns(false), &rest).await?;
            rest.limit -= page.rows.len() as u32;
            rows.extend(page.rows);
            let Some(next) = page.next else { break };
            rest.after = Some(next);
        }
        Ok(rows)
    }

    async fn page(&self, side: Side, columns: &str, filter: &Filter) -> Result<Page<Row>, Error> {
        let name_column = match side {
            Side::Outbox => "app",
            Side::Inbox => "source",
        };
        // An unnamed statement is planned with its values, so absent conditions fall away.
        let sql = format!(
            "WITH candidates AS MATERIALIZED (
                 SELECT id FROM ({}) walk ORDER BY id LIMIT {PAGE_WINDOW})
             SELECT found.*, last_candidate
             FROM (SELECT CASE WHEN count(*) = {PAGE_WINDOW} THEN max(id) END AS last_candidate
                   FROM candidates) edge
             LEFT JOIN (
                 SELECT {columns} FROM surehook.{side}
                 WHERE id = ANY (ARRAY(SELECT id FROM candidates))
                   AND (($1 IS NULL OR state = $1) AND ($2 IS NULL OR {name_column} = $2)
                        AND ($3 IS NULL OR key = $3) AND ($4 IS NULL OR event_id = $4)
                        AND ($7 IS NULL OR event_type LIKE $7)
                        AND ($8 IS NULL OR coalesce(error, '') ILIKE '%' || $8 || '%')
                        AND ($9 IS NULL OR created_at >= $9) AND ($10 IS NULL OR created_at < $10)) IS TRUE
                 ORDER BY id LIMIT $6 + 1) found ON true
             ORDER BY id",
            candidates(side, filter.state)
        );
        let Filter { state, name, key, event_id, event_type, cause, since, until, after, limit } =
            filter;
        let params: [&dyn Param; 10] = [
            &name_of(state),
            name,
            key,
            event_id,
            &after.unwrap_or(0),
            &i64::from(*limit),
            &event_type.as_deref().map(like_pattern),
            &cause.as_deref().map(like_pattern),
            &since.map(system_time),
            &until.map(system_time),
        ];
        let mut rows = self.pool.call(&sql, &params).await?;

        let mut next = rows.first().and_then(|row| row.get("last_candidate"));
        rows.retain(|row| row.get::<_, Option<i64>>("id").is_some());
        if rows.len() > *limit as usize {
            rows.truncate(*limit as usize);
            next = rows.last().map(|row| row.get("id")).or(*after);
        }
        Ok(Page { rows, next })
    }
}

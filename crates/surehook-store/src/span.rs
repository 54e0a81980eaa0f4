//! Walks through ids that stop after a bounded number of rows.

use surehook_core::id::{AppId, Id};
use surehook_core::name::Key;
use surehook_core::time::Timestamp;

use crate::sql::{Query, params};
use crate::{PageRequest, Result, Tx};

/// The rows that a page looks at, in turn, until it is full. After the last it ends short, so that
/// a filter which little matches costs no more in a long history than in a short one.
pub(crate) const WINDOWS: [usize; 2] = [500, 4_500];

/// The ids that a walk has yet to pass. It keeps one bound a side, because SQLite seeks by only
/// one, and tests any other on every row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    from: u128,
    /// Not included.
    to: u128,
    descending: bool,
}

impl Span {
    /// What is left after an id.
    pub fn past(self, id: u128) -> Self {
        match self.descending {
            true => Self { to: self.to.min(id), ..self },
            false => Self { from: self.from.max(id.saturating_add(1)), ..self },
        }
    }

    /// The part that ends with an id.
    pub fn through(self, id: u128) -> Self {
        match self.descending {
            true => Self { from: self.from.max(id), ..self },
            false => Self { to: self.to.min(id.saturating_add(1)), ..self },
        }
    }

    pub fn contains(self, id: u128) -> bool {
        (self.from..self.to).contains(&id)
    }

    /// Rises along the walk.
    pub fn rank(self, id: u128) -> u128 {
        if self.descending { !id } else { id }
    }

    pub fn confine(self, query: Query, column: &str) -> Query {
        query.and(&format!("{column} >= ?"), self.from).and(&format!("{column} < ?"), self.to)
    }

    pub fn order(self, column: &str) -> String {
        format!("ORDER BY {column} {}", if self.descending { "DESC" } else { "ASC" })
    }
}

/// An index that has its rows in order within each endpoint, or within each application.
#[derive(Clone, Copy)]
pub(crate) enum Index<'a> {
    Pending,
    Failed,
    Canceled,
    Attempts,
    Key(&'a Key),
}

/// A row that a walk has come to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lead {
    pub id: u128,
    pub app: AppId,
    /// The id of the endpoint or application that it was found under.
    pub parent: u128,
}

/// The next rows of a walk, in order.
#[derive(Default)]
pub(crate) struct Leads {
    pub rows: Vec<Lead>,
    /// There may be more after these.
    pub more: bool,
}

impl Index<'_> {
    /// The parents' table, and its column for the application.
    fn parents(self) -> (&'static str, &'static str) {
        if let Self::Key(_) = self { ("applications", "id") } else { ("endpoints", "app_id") }
    }

    /// A query for one parent's ids from `$1` up to `$2`. The key is `$4`.
    fn ids(self, parent: &str, span: Span) -> String {
        let (table, column, condition) = match self {
            Self::Pending => ("pending", "c.message_id", "c.endpoint_id"),
            Self::Failed => ("deliveries", "c.message_id", "c.failed AND c.endpoint_id"),
            Self::Canceled => ("deliveries", "c.message_id", "c.canceled AND c.endpoint_id"),
            Self::Attempts => ("attempts", "c.place", "c.endpoint_id"),
            Self::Key(_) => ("messages", "c.id", "c.key = $4 AND c.app_id"),
        };
        format!(
            "SELECT {column} FROM {table} c
             WHERE {condition} = {parent} AND {column} >= $1 AND {column} < $2 {}",
            span.order(column)
        )
    }
}

impl Tx {
    /// What a page has to walk, short of any id that a row still uncommitted could precede.
    pub(crate) async fn span<I: Id>(
        &self,
        since: Option<Timestamp>,
        until: Option<Timestamp>,
        request: &PageRequest<I>,
    ) -> Result<Span> {
        let until = Timestamp::earliest(until, self.connection().settled(self.now()).await?);
        let span = Span {
            from: since.map_or(0, |at| I::first_at(at).bits()),
            to: until.map_or(u128::MAX, |at| I::first_at(at).bits()),
            descending: request.walks_down(),
        };
        Ok(request.origin().map_or(span, |origin| span.past(origin.bits())))
    }

    /// Merges an index's rows under all parents, or under one application's. That costs a step for
    /// each parent, where an index across them would cost a write for each row.
    ///
    /// It gives at least `least` rows if there are that many, and up to `most` if parents are few.
    pub(crate) async fn merge(
        &self,
        index: Index<'_>,
        app: Option<AppId>,
        mut span: Span,
        (least, most): (usize, usize),
    ) -> Result<Leads> {
        let (table, app_column) = index.parents();
        let key = if let Index::Key(key) = index { Some(key) } else { None };
        let visible = if key.is_some() { "TRUE".into() } else { self.sees_endpoint("p.id") };
        let sql = format!(
            "SELECT * FROM (SELECT ({} LIMIT 1) AS first, p.{app_column}, p.id AS parent
                            FROM {table} p WHERE {} AND {visible}) heads
             WHERE first IS NOT NULL",
            index.ids("p.id", span),
            app.map_or("TRUE".into(), |_| format!("p.{app_column} = $3")),
        );
        let mut heads: Vec<(u128, AppId, u128)> =
            self.all(&sql, params![span.from, span.to, app, key]).await?;
        heads.sort_unstable_by_key(|&(first, _, _)| span.rank(first));

        let (wanted, mut leads) = ((most / heads.len().max(1)).max(least), Leads::default());
        let sql = format!("{} LIMIT $5", index.ids("$3", span));
        for (first, app, parent) in heads {
            if !span.contains(first) {
                break;
            }
            let ids = self.all(&sql, params![span.from, span.to, parent, key, wanted]).await?;
            leads.rows.extend(ids.into_iter().map(|id| Lead { id, app, parent }));
            leads.rows.sort_by_key(|lead| span.rank(lead.id));
            leads.rows.dedup_by_key(|lead| lead.id);
            if let Some(last) = leads.rows.get(wanted - 1) {
                (span, leads.more) = (span.through(last.id), true);
                leads.rows.truncate(wanted);
            }
        }
        Ok(leads)
    }
}

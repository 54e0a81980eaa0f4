//! Walks through ids that stop after a bounded number of rows.

use surehook_types::id::{AppId, Id};
use surehook_types::name::Key;
use surehook_types::time::Timestamp;

use crate::error::Result;
use crate::handles::Pages;
use crate::page::{Page, PageRequest};
use crate::sql::{FromRow, Query, params};

/// The rows that a page looks at, in turn, until it is full. After the last it ends short, so that
/// a filter which little matches costs no more in a long history than in a short one.
pub(crate) const WINDOWS: [usize; 2] = [500, 4_500];

/// A merge reads the rows of this many parents, those whose first rows come first.
const MERGED_PARENTS: usize = 250;

/// The rows that a list walks, whether its filter keeps them or not.
pub(crate) struct Walk<'a> {
    /// A query for their ids. Its conditions are only those that lead an index, so that every
    /// entry which it reads is one that it gives.
    pub ids: Query,
    /// The column of those ids, which that index has next.
    pub column: &'a str,
    pub span: Span,
}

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
    /// All that is past a request's cursor.
    pub fn of<I: Id>(request: &PageRequest<I>) -> Self {
        let span = Self { from: 0, to: u128::MAX, descending: request.walks_down() };
        request.origin().map_or(span, |origin| span.past(origin.bits()))
    }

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

impl Pages<'_> {
    /// What a page has to walk, short of any id that a row still uncommitted could precede.
    pub(crate) async fn span<I: Id>(
        self,
        since: Option<Timestamp>,
        until: Option<Timestamp>,
        request: &PageRequest<I>,
    ) -> Result<Span> {
        let until = Timestamp::earliest(until, self.tx.connection().settled(self.tx.now()).await?);
        let mut span = Span::of(request);
        span.from = span.from.max(since.map_or(0, |at| I::first_at(at).bits()));
        span.to = span.to.min(until.map_or(u128::MAX, |at| I::first_at(at).bits()));
        Ok(span)
    }

    /// Pages the rows of a walk that `query` keeps. The page may end short, or empty, and yet not be
    /// the last. `query` repeats the walk's conditions, and `place` gives an item's id.
    pub(crate) async fn of_walk<T: FromRow, I: Id>(
        self,
        Walk { ids, column, mut span }: Walk<'_>,
        query: Query,
        request: &PageRequest<I>,
        place: fn(&T) -> I,
    ) -> Result<Page<T, I>> {
        let (mut rows, mut edge) = (Vec::new(), None);
        for window in WINDOWS {
            let clauses = format!("{} LIMIT 1 OFFSET {}", span.order(column), window - 1);
            edge = self.tx.select::<u128>(span.confine(ids.clone(), column), &clauses).await?.pop();
            let part = edge.map_or(span, |edge| span.through(edge));
            let room = request.limit + 1 - rows.len();
            let clauses = format!("{} LIMIT {room}", span.order(column));
            rows.extend(self.tx.select(part.confine(query.clone(), column), &clauses).await?);
            match edge {
                Some(edge) if rows.len() <= request.limit => span = span.past(edge),
                _ => break,
            }
        }
        Ok(request.page(rows, edge.map(I::from_bits), place))
    }

    /// Merges an index's rows under all parents, or under one application's. That costs a step for
    /// each parent, where an index across them would cost a write for each row.
    ///
    /// It aims at `least` rows, and gives up to `most` if parents are few. It gives fewer if the
    /// same ids are under very many parents.
    pub(crate) async fn merge(
        self,
        index: Index<'_>,
        app: Option<AppId>,
        mut span: Span,
        (least, most): (usize, usize),
    ) -> Result<Leads> {
        let (table, app_column) = index.parents();
        let key = if let Index::Key(key) = index { Some(key) } else { None };
        let visible =
            if key.is_some() { "TRUE".into() } else { self.tx.visibility().of_endpoint("p.id") };
        let sql = format!(
            "SELECT * FROM (SELECT ({} LIMIT 1) AS first, p.{app_column}, p.id AS parent
                            FROM {table} p WHERE {} AND {visible}) heads
             WHERE first IS NOT NULL",
            index.ids("p.id", span),
            app.map_or("TRUE".into(), |_| format!("p.{app_column} = $3")),
        );
        let mut heads: Vec<(u128, AppId, u128)> =
            self.tx.all(&sql, params![span.from, span.to, app, key]).await?;
        heads.sort_unstable_by_key(|&(first, _, _)| span.rank(first));

        let (wanted, mut leads) = ((most / heads.len().max(1)).max(least), Leads::default());
        if let Some(&(id, app, parent)) = heads.get(MERGED_PARENTS) {
            // The parents that are left out have nothing before this row.
            heads.truncate(MERGED_PARENTS);
            span = span.through(id);
            leads = Leads { rows: vec![Lead { id, app, parent }], more: true };
        }
        let sql = format!("{} LIMIT $5", index.ids("$3", span));
        for (first, app, parent) in heads {
            if !span.contains(first) {
                break;
            }
            let ids = self.tx.all(&sql, params![span.from, span.to, parent, key, wanted]).await?;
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

use std::collections::BTreeMap;

use surehook_core::report::attention::{MAX_COUNT, SourceFacts, Waiting};
use surehook_types::id::{AppId, Id, MessageId};
use surehook_types::time::Timestamp;

use super::{Index, STEP, Search};
use crate::error::Result;

const REFUSING: Index =
    Index { table: "sources", id: "app_id", then: "", condition: "refusing_since IS NOT NULL" };
const GAPS: Index = Index {
    table: "source_keys",
    id: "app_id",
    then: "gap_since",
    condition: "gap_since IS NOT NULL",
};
const UNDECIDED: Index =
    Index { table: "withheld", id: "app_id", then: "message_id", condition: "key IS NULL" };
const WITHOUT_ENDPOINT: Index =
    Index { table: "sources", id: "app_id", then: "", condition: "unforwarded_from IS NOT NULL" };

/// Two columns: how many rows the source `walk.id` has in an index, and the next column of the
/// first. A deleted source's rows stay until a task deletes them, and count for nothing.
fn count_and_first(Index { table, then, condition, .. }: Index) -> String {
    let rows = format!("{table} WHERE app_id = walk.id AND {condition} ORDER BY {then}");
    format!(
        "(SELECT count(*) FROM (SELECT 1 FROM {rows} LIMIT {MAX_COUNT}) counted),
         (SELECT (SELECT {then} FROM {rows} LIMIT 1) FROM sources s WHERE s.app_id = walk.id)"
    )
}

/// The same two columns, for the messages that the source `walk.id` has had no endpoint for. A node
/// of an older version may have added one without noting that.
fn unforwarded() -> String {
    let rows = "messages m
                WHERE m.app_id = walk.id
                  AND m.id >= (SELECT s.unforwarded_from FROM sources s
                               WHERE s.app_id = walk.id
                                 AND (SELECT e.id FROM endpoints e WHERE e.app_id = walk.id
                                      ORDER BY e.id LIMIT 1) IS NULL)
                ORDER BY m.id";
    format!(
        "(SELECT count(*) FROM (SELECT 1 FROM {rows} LIMIT {MAX_COUNT}) counted),
         (SELECT m.id FROM {rows} LIMIT 1)"
    )
}

impl Search<'_> {
    pub(super) async fn sources(&mut self) -> Result<Vec<SourceFacts>> {
        fn facts_of(all: &mut BTreeMap<AppId, SourceFacts>, id: AppId) -> &mut SourceFacts {
            all.entry(id).or_insert_with(|| SourceFacts::new(id))
        }
        let mut all = BTreeMap::new();

        for ids in self.ids(REFUSING).await?.chunks(STEP) {
            for (id, refusing) in self.tx.incidents().refusing(ids).await? {
                facts_of(&mut all, id).refusing = Some(refusing);
            }
        }
        let gaps: Vec<(_, (_, Option<Timestamp>))> =
            self.walk(GAPS, &count_and_first(GAPS)).await?;
        for (id, (count, since)) in gaps {
            facts_of(&mut all, id).gaps = since.map(|since| Waiting { count, since });
        }
        let undecided: Vec<(_, (_, Option<MessageId>))> =
            self.walk(UNDECIDED, &count_and_first(UNDECIDED)).await?;
        for (id, (count, oldest)) in undecided {
            facts_of(&mut all, id).undecided = oldest.map(|id| Waiting { count, since: id.time() });
        }
        let unforwarded: Vec<(_, (_, Option<MessageId>))> =
            self.walk(WITHOUT_ENDPOINT, &unforwarded()).await?;
        for (id, (count, oldest)) in unforwarded {
            let Some(oldest) = oldest else { continue };
            facts_of(&mut all, id).unforwarded = Some(Waiting { count, since: oldest.time() });
        }
        Ok(all.into_values().collect())
    }
}

//! Counting messages' deliveries by status, within a budget. One message may have thousands.

use std::collections::{HashMap, HashSet};

use surehook_core::report::explain::StatusCounts;
use surehook_types::id::{AppId, MessageId};
use surehook_types::message::Message;

use crate::error::Result;
use crate::handles::Deliveries;
use crate::sql::Batch;

/// Messages with no more deliveries than this are counted together, outside the budget.
const FEW_DELIVERIES: usize = 10;

/// How many deliveries of wider messages one page counts. The page ends with the message that goes
/// over this.
const BUDGET: usize = 10_000;

/// The least that a wide message takes from the budget, since it needs a statement of its own. A
/// page of 250 such messages still fits.
const STATEMENT_COST: usize = 39;

/// What a page may still count.
pub(super) struct CountAllowance(usize);

impl CountAllowance {
    pub fn new() -> Self {
        Self(BUDGET)
    }

    pub fn is_spent(&self) -> bool {
        self.0 == 0
    }
}

impl Deliveries<'_> {
    /// The counts of each message in turn, until the budget is spent.
    pub(super) async fn count_by_status(
        self,
        messages: &[Message],
        budget: &mut CountAllowance,
    ) -> Result<Vec<StatusCounts>> {
        let ids: Vec<_> = messages.iter().map(|message| (message.app_id, message.id)).collect();
        let wide = self.with_many_deliveries(&ids).await?;
        let narrow: Vec<_> = ids.iter().copied().filter(|(_, id)| !wide.contains(id)).collect();
        let mut known: HashMap<_, StatusCounts> = HashMap::new();
        for (id, _, delivery) in self.of_messages(&narrow).await? {
            *known.entry(id).or_default().of(delivery.status()) += 1;
        }

        let mut all_counts = Vec::new();
        for (app, id) in ids {
            if budget.is_spent() {
                break;
            }
            let mut counts = known.remove(&id).unwrap_or_default();
            if wide.contains(&id) {
                let deliveries = self.of_messages(&[(app, id)]).await?;
                deliveries.iter().for_each(|(.., delivery)| *counts.of(delivery.status()) += 1);
                budget.0 = budget.0.saturating_sub(deliveries.len().max(STATEMENT_COST));
            }
            all_counts.push(counts);
        }
        Ok(all_counts)
    }

    async fn with_many_deliveries(self, ids: &[(AppId, MessageId)]) -> Result<HashSet<MessageId>> {
        let sql = format!(
            "SELECT batch.id FROM batch
             WHERE (SELECT d.endpoint_id FROM deliveries d
                    WHERE d.app_id = batch.app_id AND d.message_id = batch.id
                    ORDER BY d.endpoint_id LIMIT 1 OFFSET {FEW_DELIVERIES}) IS NOT NULL"
        );
        let batch = Batch::of(ids).with("app_id", |(app, _)| app).with("id", |(_, id)| id);
        Ok(self.tx.each(&sql, batch).await?.into_iter().collect())
    }
}

//! What an operator can do to a row, as a value, so that one loop can do it to many.

use serde::{Deserialize, Serialize};

use super::{Side, State};
use crate::inbox::name_of;
use crate::{Error, Mailbox};

/// Something that an operator does to a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = MailboxAction))]
pub enum Action {
    /// Make a parked or retrying row due now.
    Retry,
    /// Give up on an unfinished row, so that its key moves on.
    Skip,
    /// Run the handler of a finished inbox row again.
    Reprocess,
    /// Erase a finished row's payload and errors.
    Erase,
}

impl Action {
    /// Whether it does anything to a row in this state.
    pub fn applies_to(self, side: Side, state: State) -> bool {
        let is_finished = matches!(state, State::Sent | State::Handled | State::Skipped);
        match self {
            Self::Retry => matches!(state, State::Parked | State::Retrying),
            Self::Skip => !is_finished,
            Self::Reprocess => is_finished && side == Side::Inbox,
            Self::Erase => is_finished,
        }
    }
}

impl Mailbox {
    /// Acts on one row of many that were chosen earlier. With a `state`, it is refused if the row
    /// has left that state or is being tried.
    ///
    /// [`Error::Invalid`] and [`Error::NotFound`] are about this row alone, so go on with the others.
    /// Under [`Mailbox::once`], one key serves all the rows.
    pub async fn act(
        &self,
        action: Action,
        side: Side,
        id: i64,
        state: Option<State>,
    ) -> Result<(), Error> {
        let function = match (action, side) {
            (Action::Retry, _) => format!("_retry_{side}"),
            (Action::Skip, _) => format!("_skip_{side}"),
            (Action::Erase, _) => format!("_erase_{side}"),
            (Action::Reprocess, Side::Inbox) => "_reprocess".into(),
            (Action::Reprocess, Side::Outbox) => {
                return Err(Error::Invalid("an outbox row has no handler".into()));
            }
        };
        let mailbox = match &self.command_key {
            Some(key) => self.once(format!("{key} {id}")),
            None => self.clone(),
        };
        let sql = format!("SELECT surehook.{function}(surehook._still_in('{side}', $1, $2))");
        mailbox.intervene(&sql, &[&id, &name_of(state)]).await
    }
}

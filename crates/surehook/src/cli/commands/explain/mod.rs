//! `surehook explain` follows one event: from its outbox, through its deliveries, to its handlers.

mod mailboxes;

use anyhow::bail;
use clap::Args;
use mailboxes::{inbox_lines, outbox_lines};
use surehook_core::report::explain::Remedy;
use surehook_types::id::EndpointId;

use crate::api::applications::names::OwnerKindOut;
use crate::api::messages::MessageOut;
use crate::api::messages::explain::{DeliveryExplanationOut, ExplanationOut};
use crate::api::messages::mailboxes::EventRowsOut;
use crate::api::messages::unwanted::{UnwantedByDestinationOut, UnwantedOut};
use crate::cli::support::client::API;
use crate::cli::support::exit::Exit;
use crate::cli::support::output::{one_line, say, word};
use crate::cli::support::owner::Owner;
use crate::cli::support::session::{Name, Remote, Session, with_query};

/// Say where a message is, who will try it next and when, and why it stopped.
///
/// It also looks in the server's mailboxes, for the event's outbox row and for what its handlers did.
#[derive(Args)]
pub struct Explain {
    /// An id or an event id. It is looked for everywhere, unless an owner is given
    message: Name,

    #[command(flatten)]
    owner: Owner,

    #[command(flatten)]
    remote: Remote,
}

impl Explain {
    pub async fn run(self) -> anyhow::Result<()> {
        let session = self.remote.open()?;
        match self.explain_message(&session).await {
            Err(error) if Exit::of(&error) == Exit::NotFound => {
                self.explain_rows(&session, error).await
            }
            explained => explained,
        }
    }

    async fn explain_message(&self, session: &Session) -> anyhow::Result<()> {
        let path = format!("{}/explain", self.owner.message(&session.client, &self.message).await?);
        if session.output.json {
            return session.show(&path).await;
        }
        let explanation: ExplanationOut = session.client.get(&path).await?;
        let mut lines = lines(&explanation);

        // Another sender's event may have the same id, and be the one that is meant.
        let mut unsent = self.search_mailboxes(session).await?.outbox;
        let own = &explanation.mailboxes.outbox;
        unsent.retain(|it| {
            own.iter().all(|own| (&own.mailbox, own.row.id) != (&it.mailbox, it.row.id))
        });
        if !unsent.is_empty() {
            lines.extend([String::new(), "Other outbox rows have this event id too.".to_owned()]);
            lines.extend(unsent.iter().flat_map(outbox_lines));
        }
        print(&lines);
        Ok(())
    }

    /// For an event that is no message: it never left its outbox, or reached an inbox another way.
    async fn explain_rows(
        &self,
        session: &Session,
        not_found: anyhow::Error,
    ) -> anyhow::Result<()> {
        let rows = self.search_mailboxes(session).await?;
        if !rows.has_rows() && rows.warnings.is_empty() {
            return Err(not_found);
        } else if !rows.has_rows() {
            bail!(Exit::NotFound.because(format_args!("{not_found}. {}", rows.warnings.join(" "))));
        } else if session.output.json {
            session.output.item(&serde_json::json!({"message": null, "mailboxes": rows}));
            return Ok(());
        }
        let mut lines = vec!["No message was found, but a mailbox has this event id.".to_owned()];
        lines.extend(rows.outbox.iter().flat_map(outbox_lines));
        lines.extend(rows.inbox.iter().flat_map(inbox_lines));
        lines.extend(warning_lines(&rows));
        print(&lines);
        Ok(())
    }

    /// Finds nothing if the token may not look, or the name is no event id.
    async fn search_mailboxes(&self, session: &Session) -> anyhow::Result<EventRowsOut> {
        let path = with_query(&format!("{API}/search/mailbox"), [("event_id", &self.message)])?;
        session.client.get(&path).await.or_else(|error| match Exit::of(&error) {
            Exit::Forbidden | Exit::BadInput => Ok(EventRowsOut::default()),
            _ => Err(error),
        })
    }
}

fn print(lines: &[String]) {
    lines.iter().for_each(|line| say(one_line(line)));
}

fn lines(explained: &ExplanationOut) -> Vec<String> {
    let MessageOut { id, event_type, timestamp, .. } = &explained.message;
    let mut lines = vec![
        format!("{id}  {event_type}, accepted for {} at {timestamp}", explained.owner.name),
        explained.summary.clone(),
    ];
    lines.extend(explained.mailboxes.outbox.iter().flat_map(outbox_lines));
    for delivery in &explained.deliveries {
        let DeliveryExplanationOut { endpoint_id, stage, explanation, .. } = delivery;
        let url = delivery.endpoint.as_ref().map_or("(deleted)", |endpoint| &endpoint.url);
        lines.extend([String::new(), format!("{endpoint_id}  {url}")]);
        let mut add = |label: &str, text: &str| lines.push(labeled(label, text));
        add(&word(stage), explanation);
        let reply = delivery.last_attempt.as_ref().map(|attempt| &attempt.response);
        if let Some(reply) = reply.filter(|reply| !reply.is_empty()) {
            add("last reply", &format!("{reply:.200}"));
        }
        if let Some(at) = delivery.next_attempt_at {
            add(
                "next",
                &format!(
                    "{at}, by {}",
                    delivery.node.map_or("any node".into(), |node| node.to_string())
                ),
            );
        }
        for &action in &delivery.actions {
            add(&format!("to {}", word(action)), &command(explained, action, *endpoint_id));
        }
    }
    if !explained.done {
        lines.extend([String::new(), "It has more deliveries than these.".to_owned()]);
    }
    lines.extend(explained.mailboxes.inbox.iter().flat_map(inbox_lines));
    let mut add_unwanted = |heading: String, explanation: &str| {
        lines.extend([String::new(), heading, labeled("not wanted", explanation)]);
    };
    for UnwantedOut { endpoint, explanation, .. } in &explained.unwanted_by {
        add_unwanted(format!("{}  {}", endpoint.id, endpoint.url), explanation);
    }
    for UnwantedByDestinationOut { id, uid, explanation, .. } in &explained.unwanted_by_destinations
    {
        let name = uid.as_deref().unwrap_or("a polling destination");
        add_unwanted(format!("{id}  {name}"), explanation);
    }
    if explained.unwanted_by_is_partial {
        let more = format!("For other endpoints, run `surehook message unwanted-by {id}`.");
        lines.extend([String::new(), more]);
    }
    lines.extend(warning_lines(&explained.mailboxes));
    lines
}

fn warning_lines(rows: &EventRowsOut) -> impl Iterator<Item = String> {
    rows.warnings.iter().flat_map(|warning| [String::new(), warning.clone()])
}

fn labeled(label: &str, text: &str) -> String {
    format!("  {label:<10}  {text}")
}

/// The command line that carries out an action.
fn command(explained: &ExplanationOut, action: Remedy, endpoint: EndpointId) -> String {
    let ExplanationOut { message, owner, .. } = explained;
    let name = owner.uid.as_ref().map_or_else(|| owner.id.to_string(), |uid| uid.to_string());
    let owner = match owner.kind {
        OwnerKindOut::Application => format!("--app={name}"),
        OwnerKindOut::Source => format!("--source={name}"),
        OwnerKindOut::Notices => "--notices".to_owned(),
    };
    match action {
        Remedy::Resume => format!("surehook endpoint resume {endpoint} {owner}"),
        Remedy::Retry => format!("surehook endpoint retry-now {endpoint} {owner}"),
        Remedy::Enable => format!("surehook endpoint update {endpoint} --disabled=false {owner}"),
        Remedy::Resend | Remedy::Cancel | Remedy::Skip => {
            format!("surehook message {} {} --endpoint={endpoint}", word(action), message.id)
        }
    }
}

//! A notice as an email.

use std::fmt::Display;

use surehook_types::name::Uid;

use super::{
    Exhausted, Gap, InboxParked, Notice, Parked, SourceSubject, Subject, Trouble, Withheld,
};

pub struct NoticeEmail {
    pub subject: String,
    pub body: String,
}

impl Notice {
    /// The email for this notice, which stands for `count` of its kind since the last one.
    pub fn email(&self, count: i64) -> NoticeEmail {
        let repeats = (count > 1).then(|| format!("\nTimes since the last email: {count}"));
        let repeats = repeats.unwrap_or_default();
        let trouble = |Trouble { subject, cause, backlog, .. }: &Trouble, headline, advice| {
            subject.email(headline, &format!("Cause: {cause}\nBacklog: {backlog}{repeats}"), advice)
        };
        match self {
            Self::Exhausted(Exhausted { subject, msg_id, reason, .. }) => subject.email(
                "missed messages for good",
                &format!(
                    "Failed deliveries: {count}\nThe latest: {msg_id}, with reason {}",
                    serde_json::json!(reason)
                ),
                "Failed deliveries are kept. Once the endpoint works, recover them.",
            ),
            Self::Disabled(details) => trouble(
                details,
                "is disabled",
                "It gets no new messages until you enable it. Then it is sent those that it missed.",
            ),
            Self::Failing(details) => trouble(
                details,
                "is failing",
                "Deliveries are retried until their deadline, and resume unaided.",
            ),
            Self::Rejecting(details) => trouble(
                details,
                "is rejecting messages",
                "Check its URL and secret. A rejected delivery is retried only for a while.",
            ),
            Self::Recovered(details) => {
                trouble(details, "has recovered", "Its backlog is being sent.")
            }
            Self::Gap(Gap { subject, key, awaited, since, .. }) => subject.email(
                "is waiting for a missing event",
                &format!("Key: {key}\nMissing number: {awaited}\nSince: {since}{repeats}"),
                "The key's later events wait. Have the provider send it again, or skip the gap.",
            ),
            Self::Withheld(Withheld { subject, msg_id, problem, .. }) => subject.email(
                "is withholding an event",
                &format!("Message: {msg_id}\nCause: {}{repeats}", problem.detail),
                "It is not forwarded until you decide. Release it, or dismiss it.",
            ),
            Self::Parked(Parked { mailbox, row_id, cause, .. }) => NoticeEmail {
                subject: format!("Mailbox {mailbox} has a parked outbox row"),
                body: format!(
                    "An outbox row was refused, and the later rows of its key wait for it.\n\n\
                     Mailbox: {mailbox}\nRow: {row_id}\nCause: {cause}{repeats}\n\n\
                     Remove the cause and retry the row, or skip it.\n"
                ),
            },
            Self::InboxParked(InboxParked { mailbox, source, cause, row_id, .. }) => NoticeEmail {
                subject: format!("Mailbox {mailbox} has parked inbox rows"),
                body: format!(
                    "Events were delivered to an inbox, and have not been handled.\n\n\
                     Mailbox: {mailbox}\nSource: {source}\nFirst row: {row_id}\n\
                     Cause: {cause}{repeats}\n\n\
                     Remove the cause and retry the rows, or skip them.\n"
                ),
            },
        }
    }
}

impl Subject {
    fn email(&self, headline: &str, facts: &str, advice: &str) -> NoticeEmail {
        let Self { app_id, app_uid, endpoint_id, endpoint_uid, url } = self;
        let (owner, app) =
            (if app_id.is_source() { "Source" } else { "Application" }, name(app_uid, app_id));
        NoticeEmail {
            subject: format!("Webhook endpoint {} {headline}", name(endpoint_uid, endpoint_id)),
            body: format!(
                "Your webhook endpoint {headline}.\n\n\
                 URL: {url}\nEndpoint: {endpoint_id}\n{owner}: {app}\n{facts}\n\n{advice}\n"
            ),
        }
    }
}

impl SourceSubject {
    fn email(&self, headline: &str, facts: &str, advice: &str) -> NoticeEmail {
        let Self { source_id, source_uid } = self;
        NoticeEmail {
            subject: format!("Webhook source {} {headline}", name(source_uid, source_id)),
            body: format!(
                "Your webhook source {headline}.\n\nSource: {source_id}\n{facts}\n\n{advice}\n"
            ),
        }
    }
}

fn name(uid: &Option<Uid>, id: &impl Display) -> String {
    uid.as_ref().map_or_else(|| id.to_string(), Uid::to_string)
}

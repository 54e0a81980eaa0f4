//! Copies an account, and keeps track of what came of each thing in it.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use serde::Serialize;
use serde_json::Value;
use surehook_types::Invalid;

use super::account::Account;
use super::draft::{Draft, EndpointParts, former_id, key, text};
use crate::api::declared::{ApplyIn, ApplyOut, ExportedOut, Kind, Settings};
use crate::api::endpoints::credentials::SecretOut;
use crate::cli::support::client::{API, Client, SOURCES};
use crate::cli::support::declared::{self, noun};
use crate::cli::support::exit::Exit;
use crate::cli::support::progress::progress_bar;
use crate::cli::support::session::Name;

/// Applications that are copied at once. They are few, since Svix limits the rate of requests.
const AT_ONCE: usize = 4;

#[derive(Default)]
pub struct Report {
    pub counts: BTreeMap<Kind, Counts>,
    pub gaps: Vec<Gap>,
}

#[derive(Default)]
pub struct Counts {
    pub created: usize,
    pub updated: usize,
    pub unchanged: usize,
    pub refused: usize,
}

/// Something that could not be copied.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Gap {
    pub subject: String,
    pub problem: String,
}

/// What this server has of one kind. Each is there by its former id if Svix still has that, since its
/// uid may have changed or passed to another. Otherwise it is there by its uid, or an event type's name.
struct Present(HashMap<String, ExportedOut>);

impl Present {
    fn new(kind: Kind, ours: Vec<ExportedOut>, theirs: &[Settings]) -> Self {
        let their_ids: HashSet<_> = theirs.iter().filter_map(former_id).collect();
        let with_key = |ours: ExportedOut| {
            let copied_from = text(&ours.settings, "formerId").filter(|id| their_ids.contains(id));
            let name = (kind == Kind::EventType).then_some(ours.id.as_str());
            let key = copied_from.or(ours.uid.as_deref()).or(name)?.to_owned();
            Some((key, ours))
        };
        Self(ours.into_iter().filter_map(with_key).collect())
    }

    fn of(&self, theirs: &Settings) -> Option<&ExportedOut> {
        former_id(theirs).and_then(|id| self.0.get(id)).or_else(|| self.0.get(key(theirs)))
    }
}

struct Copier<'a> {
    from: &'a Account,
    to: &'a Client,
    report: RefCell<Report>,
}

pub async fn copy(from: &Account, to: &Client) -> anyhow::Result<Report> {
    let copier = Copier { from, to, report: RefCell::default() };
    copier.event_types().await?;
    copier.applications().await?;
    let notices = format!("{API}/operational-webhook");
    copier.endpoints(Kind::NoticeEndpoint, &notices, None, "").await?;
    let problem = "its secret cannot be read and its URL would change, so create it anew";
    copier.list_uncopied(SOURCES, "source", "", problem).await?;

    let mut report = copier.report.into_inner();
    report.gaps.sort();
    Ok(report)
}

fn step(theirs: &Settings) -> anyhow::Result<Name> {
    text(theirs, "id").unwrap_or_default().parse().map_err(anyhow::Error::msg)
}

impl Copier<'_> {
    async fn present(
        &self,
        kind: Kind,
        owner: Option<&str>,
        theirs: &[Settings],
    ) -> anyhow::Result<Present> {
        Ok(Present::new(kind, declared::export(self.to, kind, owner).await?, theirs))
    }

    async fn event_types(&self) -> anyhow::Result<()> {
        let list = format!("{API}/event-type?include_archived=true&with_content=true");
        let all = self.from.require_list(&list).await?;
        let present = self.present(Kind::EventType, None, &all).await?;
        let bar = progress_bar(all.len() as u64, "event types")?;
        for theirs in bar.wrap_iter(all.iter()) {
            let mut draft = Draft::new(Kind::EventType, theirs, present.of(theirs));
            let mut answer = self.offer(&draft, None).await?;
            // Svix takes schemas that cannot be compiled. The type matters more than they do.
            if let Err(invalid) = &answer
                && invalid.field.starts_with("schemas")
            {
                draft.gaps.push(format!("its schemas are left out: {invalid}"));
                draft.settings.remove("schemas");
                answer = self.offer(&draft, None).await?;
            }
            self.note(theirs, "", draft, answer);
        }
        bar.finish_and_clear();
        Ok(())
    }

    async fn applications(&self) -> anyhow::Result<()> {
        let all = self.from.require_list(&format!("{API}/app")).await?;
        let present = self.present(Kind::Application, None, &all).await?;
        let bar = progress_bar(all.len() as u64, "applications")?;
        let copies = stream::iter(&all).map(|theirs| self.application(theirs, present.of(theirs)));
        copies.buffer_unordered(AT_ONCE).inspect(|_| bar.inc(1)).try_collect::<()>().await?;
        bar.finish_and_clear();
        Ok(())
    }

    async fn application(
        &self,
        theirs: &Settings,
        ours: Option<&ExportedOut>,
    ) -> anyhow::Result<()> {
        let draft = Draft::new(Kind::Application, theirs, ours);
        let answer = self.offer(&draft, None).await?;
        let Some(id) = self.note(theirs, "", draft, answer) else { return Ok(()) };

        let path = format!("{API}/app/{}", step(theirs)?);
        let of = format!(" of application {}", key(theirs));
        self.endpoints(Kind::ApplicationEndpoint, &path, Some(&id), &of).await?;
        let problem = "its token and its position cannot be copied, so create it anew";
        self.list_uncopied(&format!("{path}/destination"), "destination", &of, problem).await
    }

    /// `path` is the owner's in Svix, and `owner` is its id here. `of` names it for people.
    async fn endpoints(
        &self,
        kind: Kind,
        path: &str,
        owner: Option<&str>,
        of: &str,
    ) -> anyhow::Result<()> {
        let all = match self.from.list(&format!("{path}/endpoint")).await? {
            Ok(all) => all,
            Err(StatusCode::NOT_FOUND | StatusCode::NOT_IMPLEMENTED) if owner.is_none() => {
                Vec::new()
            }
            Err(status) => {
                self.add_gap(format!("{}s{of}", noun(kind)), format!("Svix answered {status}"));
                Vec::new()
            }
        };
        if all.is_empty() {
            return Ok(());
        }
        let present = self.present(kind, owner, &all).await?;
        for theirs in &all {
            let mut draft = Draft::new(kind, theirs, present.of(theirs));
            let path = format!("{path}/endpoint/{}", step(theirs)?);
            let answer = match self.parts(&path, &mut draft.gaps).await? {
                Ok(parts) => {
                    draft.add_endpoint_parts(theirs, parts);
                    self.offer(&draft, owner).await?
                }
                Err(invalid) => Err(invalid),
            };
            self.note(theirs, of, draft, answer);
        }
        Ok(())
    }

    /// Without its secret, an endpoint would send what its receiver refuses.
    async fn parts(
        &self,
        path: &str,
        gaps: &mut Vec<String>,
    ) -> anyhow::Result<Result<EndpointParts, Invalid>> {
        let secret = match self.from.get::<SecretOut>(&format!("{path}/secret")).await? {
            Ok(SecretOut { key }) => key,
            Err(status) => {
                return Ok(Err(Invalid::new("secret", format!("Svix answered {status}"))));
            }
        };
        let mut get = async |route: &str, is_needed: bool| -> anyhow::Result<Value> {
            let answer = self.from.get(&format!("{path}/{route}")).await?;
            if let Err(status) = &answer
                && is_needed
                && ![StatusCode::NOT_FOUND, StatusCode::NOT_IMPLEMENTED].contains(status)
            {
                gaps.push(format!("Svix answered {status} for its {route}"));
            }
            Ok(answer.unwrap_or_default())
        };
        Ok(Ok(EndpointParts {
            secret,
            headers: get("headers", true).await?,
            transformation: get("transformation", true).await?,
            // Not every token may call these three.
            ca: get("ca", false).await?,
            oauth: get("oauth-config", false).await?,
            mtls: get("mtls-config", false).await?,
        }))
    }

    async fn list_uncopied(
        &self,
        path: &str,
        noun: &str,
        of: &str,
        problem: &str,
    ) -> anyhow::Result<()> {
        for theirs in self.from.list(path).await?.unwrap_or_default() {
            self.add_gap(format!("{noun} {}{of}", key(&theirs)), problem.to_owned());
        }
        Ok(())
    }

    async fn offer(
        &self,
        draft: &Draft,
        owner: Option<&str>,
    ) -> anyhow::Result<Result<ApplyOut, Invalid>> {
        let request = ApplyIn {
            kind: draft.kind,
            id: draft.id.clone(),
            owner_id: owner.map(str::parse).transpose().map_err(anyhow::Error::msg)?,
            settings: draft.settings.clone(),
            dry_run: false,
        };
        match declared::apply(self.to, &request).await {
            // A name that is taken stops only the one that wants it.
            Err(error) if Exit::of(&error) == Exit::Conflict => Ok(Err(Invalid::new("", error))),
            answer => answer,
        }
    }

    /// Puts what came of a draft in the report, and gives its id here unless it was refused.
    fn note(
        &self,
        theirs: &Settings,
        of: &str,
        draft: Draft,
        answer: Result<ApplyOut, Invalid>,
    ) -> Option<String> {
        let report = &mut *self.report.borrow_mut();
        let counts = report.counts.entry(draft.kind).or_default();
        let (count, problems) = match &answer {
            Ok(saved) if saved.created => (&mut counts.created, draft.gaps),
            Ok(saved) if saved.changes.is_empty() => (&mut counts.unchanged, draft.gaps),
            Ok(_) => (&mut counts.updated, draft.gaps),
            Err(invalid) => (&mut counts.refused, vec![format!("it is not copied: {invalid}")]),
        };
        *count += 1;
        let subject = format!("{} {}{of}", noun(draft.kind), key(theirs));
        let gap = |problem| Gap { subject: subject.clone(), problem };
        report.gaps.extend(problems.into_iter().map(gap));
        answer.ok()?.id
    }

    fn add_gap(&self, subject: String, problem: String) {
        self.report.borrow_mut().gaps.push(Gap { subject, problem });
    }
}

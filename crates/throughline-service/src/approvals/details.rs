//! Everything about one interrupt that a page for people shows, and whether the viewer can answer.

use throughline_engine::run::{InterruptRequested, InterruptResolved};
use throughline_json::Value;
use throughline_protocol::api::approvals::{ListApprovals, ResolveInterruptByToken};
use throughline_protocol::api::runs::GetRun;
use throughline_protocol::{ApiError, BoundId, EventType, Intent, InterruptId, RunId, Timestamp};
use throughline_runtime::FoldedRun;
use throughline_runtime::tokens::Token;

use super::votes::{Note, comment_of};
use super::{Link, Vote};
use crate::runs::{LoggedEvent, no_such_run};
use crate::{Caller, Service};

const MAX_QUESTIONS: usize = 20;

/// An interrupt, open or not. It keeps the memory permit of the run's log until it is dropped.
pub struct InterruptDetails {
    link: Link,
    pub node_id: String,
    /// The run, if the viewer may read it.
    pub run: Option<RunId>,
    /// What was asked. An expired link does not show it.
    pub request: Option<InterruptRequested>,
    pub state: InterruptState,
    _folded: FoldedRun,
}

pub enum InterruptState {
    Waiting(Waiting),
    /// The interrupt is open, but the link to it has expired.
    LinkExpired,
    /// An expired link shows only `at` and `action`.
    Resolved {
        at: Timestamp,
        /// For an approval, the deciding action. `timeout` for any interrupt that timed out.
        action: Option<String>,
        by: Option<String>,
        comment: Option<String>,
        resume_value: Option<Value>,
        edit: Option<Value>,
    },
    /// The interrupt ended with no answer, as when its run is cancelled.
    Closed,
}

pub struct Waiting {
    pub requested_at: Timestamp,
    pub deadline: Option<Timestamp>,
    pub questions: Vec<Question>,
    /// Those whose votes count. It is empty for a viewer who could not list them otherwise.
    pub voters: Vec<String>,
    /// The votes of this round and earlier ones, oldest first, for the same viewers.
    pub votes: Vec<Vote>,
    pub answering: Answering,
}

/// Whether the viewer's answer would be taken, by the checks that an answer goes through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answering {
    Allowed,
    /// The approval counts who decides, and the viewer has no key that it accepts.
    NeedsAnotherKey,
    ViewOnly,
}

/// What an approver has asked about the request.
pub struct Question {
    pub by: Option<String>,
    pub text: String,
}

impl InterruptDetails {
    /// The link to answer with. The details are dropped, since an answer needs a permit of its own.
    pub fn into_link(self) -> Link {
        self.link
    }
}

impl Service {
    /// `viewer` is the key that the holder of the link also has, if any.
    pub async fn get_interrupt_by_link(
        &self,
        Link(mut token): Link,
        viewer: Option<&Caller>,
    ) -> Result<InterruptDetails, ApiError> {
        let row = self.resolve_token(&mut token).await?;
        let folded =
            self.runtime.read_folded(&row.tenant, &row.id).await?.ok_or_else(no_such_run)?;
        let id = InterruptId::parse(&token.interrupt_id).ok_or_else(no_such_run)?;
        let (_, request) = find_request(&folded, &id).ok_or_else(no_such_run)?;
        self.interrupt_details(folded, Link(token), id.sequence, request, viewer).await
    }

    /// An interrupt's id is no credential, so the caller gets only the rights of their key.
    pub async fn get_interrupt(
        &self,
        caller: &Caller,
        id: &str,
    ) -> Result<InterruptDetails, ApiError> {
        caller.authorize::<ListApprovals>()?;
        let unknown = || ApiError::not_found("there is no such request");
        let id = InterruptId::parse(id).ok_or_else(unknown)?;
        caller.check_tenant(&BoundId::parse(&id.run.to_string())?)?;
        let folded =
            self.runtime.read_folded(caller.tenant(), &id.run).await?.ok_or_else(no_such_run)?;
        let (node_id, request) = find_request(&folded, &id).ok_or_else(unknown)?;
        let mut token = Token::for_id(&id.run, node_id, &id.to_string(), None);
        if caller.authorize::<ResolveInterruptByToken>().is_err() {
            token.intent = Intent::Inspect;
        }
        self.interrupt_details(folded, Link(token), id.sequence, request, Some(caller)).await
    }

    async fn interrupt_details(
        &self,
        folded: FoldedRun,
        link: Link,
        sequence: u32,
        request: InterruptRequested,
        viewer: Option<&Caller>,
    ) -> Result<InterruptDetails, ApiError> {
        let (Link(token), row, now) = (&link, &folded.log.row, self.world.clock.now());
        let has_expired = token.expires_at <= now;
        let voter = viewer.filter(|viewer| link.check_voter(viewer).is_ok()).map(Caller::subject);
        let may_read_run = viewer.is_some_and(|viewer| {
            viewer.authorize::<GetRun>().is_ok() && *viewer.tenant() == row.tenant
        });
        let events =
            LoggedEvent::all_in(&folded.log).filter(|event| event.node_id == token.node_id);
        let events = Vec::from_iter(events);

        let state = match folded.run.find_interrupt(&token.node_id, Some(&token.interrupt_id), now)
        {
            Err(_) => ended_state(&events, &token.interrupt_id, has_expired),
            Ok(_) if has_expired => InterruptState::LinkExpired,
            Ok((_, open)) => {
                let may_see_votes = voter.is_some() || may_read_run;
                let voters = open.voters().filter(|_| may_see_votes).collect();
                InterruptState::Waiting(Waiting {
                    requested_at: open.requested_at,
                    deadline: open.deadline(),
                    questions: questions_after(&events, sequence),
                    voters: self.runtime.counted_voters(&row.tenant, voters).await?,
                    votes: if may_see_votes { Vote::latest(&events) } else { Vec::new() },
                    answering: match (token.intent, open.check_voter(voter.as_ref())) {
                        (Intent::Inspect, _) => Answering::ViewOnly,
                        (Intent::Resolve, Ok(())) => Answering::Allowed,
                        (Intent::Resolve, Err(_)) => Answering::NeedsAnotherKey,
                    },
                })
            }
        };
        Ok(InterruptDetails {
            node_id: token.node_id.clone(),
            run: may_read_run.then(|| row.id.clone()),
            request: (!has_expired).then_some(request),
            state,
            link,
            _folded: folded,
        })
    }
}

/// Returns the interrupt's step and its request.
fn find_request<'a>(
    folded: &'a FoldedRun,
    id: &InterruptId,
) -> Option<(&'a str, InterruptRequested)> {
    let event = LoggedEvent::all_in(&folded.log).find(|event| event.sequence == id.sequence)?;
    Some((event.node_id, event.payload_if(EventType::InterruptRequested)?))
}

fn ended_state(events: &[LoggedEvent], interrupt_id: &str, has_expired: bool) -> InterruptState {
    let found = events.iter().find_map(|event| {
        let resolved = event.payload_if::<InterruptResolved>(EventType::InterruptResolved)?;
        (resolved.interrupt_id == interrupt_id).then_some((event.time, resolved))
    });
    let Some((at, resolved)) = found else { return InterruptState::Closed };
    let shown = (!has_expired).then_some(&resolved);
    InterruptState::Resolved {
        at,
        action: resolved.action.clone(),
        by: shown.and_then(|shown| Some(shown.resolved_by.as_ref()?.subject_id.clone())),
        comment: shown.and_then(comment_of),
        resume_value: shown.and_then(|shown| shown.resume_value.clone()),
        edit: shown.and_then(|shown| shown.edited_artifact_data.clone()),
    }
}

fn questions_after(events: &[LoggedEvent], sequence: u32) -> Vec<Question> {
    let later = events.iter().filter(|event| event.sequence > sequence);
    let notes = later.filter_map(|event| event.payload_if::<Note>(EventType::LogAppended));
    let asked = notes.filter(|note| note.fields.action.as_deref() == Some("ask"));
    let questions = asked.map(|note| Question { by: note.fields.asked_by, text: note.message });
    questions.take(MAX_QUESTIONS).collect()
}

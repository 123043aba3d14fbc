//! Finds the interrupt that a page is about, in its run's log.

use throughline_json::Value;
use throughline_protocol::{ApiError, EventType, Scope};
use throughline_runtime::FoldedRun;
use throughline_runtime::tokens::{Intent, Token};
use throughline_store::{Entry, Event};

use super::Outcome;
use crate::auth::no_such_run;
use crate::console::runs::run_id;
use crate::console::show::text;
use crate::console::visit::Visit;
use crate::openwop::links::run_of_link;

/// How many of the questions that were asked about a request its page shows.
const SHOWN_QUESTIONS: usize = 20;

/// The interrupt that a link names, whether or not it is still open.
pub(super) struct Linked {
    pub token: Token,
    pub recorded: FoldedRun,
    pub request: Value,
    sequence: u32,
}

impl Linked {
    pub async fn by_link(visit: &Visit) -> Result<Self, ApiError> {
        let mut token = visit.request.link_token(2).await?;
        let row = run_of_link(&visit.app, &mut token).await?;
        let recorded = visit.app.runtime.read_folded(&row.tenant, &row.id).await?;
        let recorded = recorded.ok_or_else(no_such_run)?;
        let found = payloads(&recorded, &token, EventType::InterruptRequested)
            .find(|(event, _)| row.id.interrupt_id(event.sequence()) == token.interrupt_id);
        let (sequence, request) =
            found.map(|(event, request)| (event.sequence(), request)).ok_or_else(no_such_run)?;
        Ok(Self { token, recorded, request, sequence })
    }

    /// The path has the interrupt's id, which is no credential. The token never leaves the host.
    pub async fn by_session(visit: &Visit) -> Result<Self, ApiError> {
        let (caller, local) = (visit.caller()?, visit.request.raw_segment(2));
        caller.require_sight_of_approvals()?;
        let unknown = || ApiError::not_found("there is no such request");
        let parts = local.strip_prefix("int_").and_then(|rest| rest.rsplit_once('-'));
        let (run, sequence) = parts.ok_or_else(unknown)?;
        let id = run_id(visit, &format!("run_{run}"))?;
        let sequence = sequence.parse().map_err(|_| unknown())?;
        let recorded = visit.app.runtime.read_folded(caller.tenant(), &id).await?;
        let recorded = recorded.ok_or_else(no_such_run)?;
        let is_request = |event: &Event| {
            event.sequence() == sequence
                && event.record.kind == EventType::InterruptRequested.as_str()
        };
        let event = recorded.log.entries.iter().flat_map(Entry::events).find(is_request);
        let line = event.ok_or_else(unknown)?.record;
        let mut token = Token::for_id(&id, line.subject, &id.interrupt_id(sequence), None);
        if !visit.may(Scope::ApprovalsRespond) {
            token.intent = Intent::Inspect;
        }
        let request = throughline_json::from_str(line.payload).unwrap_or_default();
        Ok(Self { token, recorded, request, sequence })
    }

    /// Whether the visitor's key can count as a name here. Any other key is left out of the
    /// request, since the link may do without.
    pub fn knows(&self, visit: &Visit) -> bool {
        let caller = visit.authorize(Scope::ApprovalsRespond);
        caller.is_ok_and(|caller| *caller.tenant() == self.recorded.log.row.tenant)
    }

    pub fn outcome(&self, visit: &Visit) -> Outcome {
        let mut resolutions = payloads(&self.recorded, &self.token, EventType::InterruptResolved);
        match resolutions.find(|(_, resolved)| resolved["interruptId"] == self.token.interrupt_id) {
            Some((event, resolved)) => Outcome::of(visit, &event, &resolved),
            None => {
                Outcome::new("No longer needed", "cancelled", "It closed before anyone decided.")
            }
        }
    }

    pub fn questions(&self) -> Vec<(String, String)> {
        let notes = payloads(&self.recorded, &self.token, EventType::LogAppended);
        let asked = notes.filter(|(event, note)| {
            event.sequence() > self.sequence && note["fields"]["action"] == "ask"
        });
        let question =
            |(_, note): (Event, Value)| (text(&note["fields"]["askedBy"]), text(&note["message"]));
        asked.take(SHOWN_QUESTIONS).map(question).collect()
    }
}

/// The events of one type that the link's step has had.
pub(super) fn payloads<'a>(
    recorded: &'a FoldedRun,
    token: &'a Token,
    kind: EventType,
) -> impl Iterator<Item = (Event<'a>, Value)> {
    let events = recorded.log.entries.iter().flat_map(Entry::events);
    events
        .filter(move |event| {
            event.record.kind == kind.as_str() && event.record.subject == token.node_id
        })
        .filter_map(|event| Some((event, throughline_json::from_str(event.record.payload).ok()?)))
}

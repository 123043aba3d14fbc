//! The page of one interrupt, reached by a signed link or, with a session, from the inbox. Opening
//! the page changes nothing.

mod answer;
mod subject;

use askama::Template;
use throughline_protocol::api::approvals::{Answer, ResolveInterruptByToken};
use throughline_protocol::{ApiError, ErrorCode, RunId, Timestamp};
use throughline_service::approvals::{Answering, InterruptDetails, InterruptState, Waiting};

use self::answer::AnswerForm;
use self::subject::Subject;
use crate::format;
use crate::layout::Layout;
use crate::visit::{PageResult, Visit, render_with_error};

#[derive(Default, Template)]
#[template(path = "link.html")]
struct InterruptPage<'a> {
    layout: Layout,
    /// `None` once the link has expired.
    subject: Option<Subject>,
    outcome: Option<Outcome<'a>>,
    step: &'a str,
    waiting: Option<&'a Waiting>,
    answers: Option<AnswerForm>,
    /// Where to log in, if only another key could decide.
    login: Option<String>,
    run: Option<&'a RunId>,
    error: Option<&'a ApiError>,
}

/// The banner of an interrupt that can no longer be answered here.
struct Outcome<'a> {
    label: &'static str,
    tone: &'static str,
    by: &'a str,
    at: Option<Timestamp>,
    remark: &'a str,
}

impl<'a> Outcome<'a> {
    fn unanswered(label: &'static str, remark: &'a str) -> Self {
        Self { label, tone: "off", by: "", at: None, remark }
    }

    fn of(state: &'a InterruptState, has_expired: bool) -> Option<Self> {
        Some(match state {
            InterruptState::Waiting(_) => return None,
            InterruptState::LinkExpired => {
                Self::unanswered("This link has expired", "Ask for a new one.")
            }
            InterruptState::Closed => {
                let remark = if has_expired { "" } else { "It closed before anyone decided." };
                Self::unanswered("No longer needed", remark)
            }
            InterruptState::Resolved { at, action, by, comment, .. } => {
                let (label, tone) = match action.as_deref() {
                    Some("accept") => ("Approved", "good"),
                    Some("edit-accept") => ("Approved with changes", "good"),
                    Some("reject") => ("Rejected", "bad"),
                    Some("refine") => ("Sent back for changes", "hold"),
                    Some("timeout") => ("Timed out", "off"),
                    _ => ("Answered", "good"),
                };
                let [by, remark] = [by, comment].map(|text| text.as_deref().unwrap_or_default());
                Self { label, tone, by, at: Some(*at), remark }
            }
        })
    }
}

pub(super) async fn show(visit: Visit) -> PageResult {
    match load_by_link(&visit).await {
        Ok(interrupt) => page(&visit, &interrupt, None),
        Err(error) => dead_link(&visit, error),
    }
}

pub(super) async fn show_to_session(visit: Visit) -> PageResult {
    page(&visit, &load_by_id(&visit).await?, None)
}

pub(super) async fn decide(visit: Visit) -> PageResult {
    let interrupt = match load_by_link(&visit).await {
        Ok(interrupt) => interrupt,
        Err(error) => return dead_link(&visit, error),
    };
    match submit(&visit, interrupt).await {
        Ok(()) => Ok(visit.redirect(visit.path())),
        Err(error) => page(&visit, &load_by_link(&visit).await?, Some(&error)),
    }
}

pub(super) async fn decide_as_session(visit: Visit) -> PageResult {
    visit.caller()?.authorize::<ResolveInterruptByToken>()?;
    match submit(&visit, load_by_id(&visit).await?).await {
        Ok(()) => Ok(visit.redirect(visit.path())),
        Err(error) => page(&visit, &load_by_id(&visit).await?, Some(&error)),
    }
}

async fn load_by_link(visit: &Visit) -> Result<InterruptDetails, ApiError> {
    let service = &visit.service;
    let link = service.verify_link(visit.request.peer, &visit.id()).await?;
    service.get_interrupt_by_link(link, visit.caller().ok()).await
}

async fn load_by_id(visit: &Visit) -> Result<InterruptDetails, ApiError> {
    let caller = visit.caller()?;
    let id = format!("{}/{}", caller.tenant().name, visit.raw_id());
    visit.service.get_interrupt(caller, &id).await
}

async fn submit(visit: &Visit, interrupt: InterruptDetails) -> Result<(), ApiError> {
    let answer = match &interrupt.request {
        Some(request) => AnswerForm::new(request, &visit.form).answer(&visit.form)?,
        // The link has expired, so the service will refuse any answer.
        None => Answer::of(&()),
    };
    let link = interrupt.into_link();
    // A link needs no key, so a session whose key could not count as a voter is left out.
    let voter = visit.caller().ok().filter(|caller| link.check_voter(caller).is_ok()).cloned();
    let reply = visit.service.resolve_interrupt_by_link(link, voter, visit.input(&answer)).await?;
    reply.decode().map(drop)
}

fn dead_link(visit: &Visit, error: ApiError) -> PageResult {
    let remark = match error.code {
        _ if error.code.status() >= 500 => return Err(error),
        ErrorCode::NotFound => "What it was about is no longer kept.",
        _ => "Check that all of it was copied, or ask for a new one.",
    };
    let outcome = Some(Outcome::unanswered("This link does not work", remark));
    let page = InterruptPage { layout: Layout::of(visit), outcome, ..InterruptPage::default() };
    render_with_error(&page, Some(&error))
}

fn page(visit: &Visit, interrupt: &InterruptDetails, error: Option<&ApiError>) -> PageResult {
    let InterruptDetails { node_id, request, state, .. } = interrupt;
    let mut page = InterruptPage {
        layout: Layout::of(visit),
        subject: request.as_ref().map(|request| Subject::of(request, state, node_id)),
        outcome: Outcome::of(state, request.is_none()),
        step: node_id,
        run: interrupt.run.as_ref(),
        error,
        ..InterruptPage::default()
    };
    if let (Some(request), InterruptState::Waiting(waiting)) = (request, state) {
        page.waiting = Some(waiting);
        match waiting.answering {
            Answering::Allowed => page.answers = Some(AnswerForm::new(request, &visit.form)),
            Answering::NeedsAnotherKey => {
                let here = format!("{}{}", page.layout.root, visit.path());
                page.login = Some(page.layout.login_url(&here));
            }
            Answering::ViewOnly => {}
        }
    }
    render_with_error(&page, error)
}

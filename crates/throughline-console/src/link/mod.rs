//! The page of one interrupt, reached by a signed link or, with a session, from the inbox. Opening
//! the page changes nothing.

mod answer;
mod subject;

use askama::Template;
use throughline_protocol::api::approvals::{Answer, ResolveInterruptByToken};
use throughline_protocol::{ApiError, ErrorCode, Timestamp};
use throughline_service::approvals::{Answering, InterruptDetails, InterruptState};

use self::answer::AnswerForm;
use self::subject::Subject;
use super::format::{State, When, run_name};
use super::layout::Layout;
use super::runs::votes::VoteRow;
use super::visit::{PageResult, Visit, encoded, render_with_error};

#[derive(Default, Template)]
#[template(path = "link.html")]
struct InterruptPage<'a> {
    layout: Layout,
    /// `None` once the link has expired.
    subject: Option<Subject>,
    outcome: Option<Outcome>,
    asked: Option<When>,
    deadline: Option<When>,
    /// Each question's asker and text.
    questions: Vec<(&'a str, &'a str)>,
    voters: &'a [String],
    votes: Vec<VoteRow>,
    answers: Option<AnswerForm>,
    /// Where to log in, if only another key could decide.
    login: Option<String>,
    run: Option<String>,
    error: Option<&'a ApiError>,
}

/// The banner of an interrupt that can no longer be answered here.
struct Outcome {
    state: State,
    by: String,
    when: Option<When>,
    remark: String,
}

impl Outcome {
    /// The banner takes the colour and the icon of the status `styled_as`.
    fn new(label: &str, styled_as: &str, remark: &str) -> Self {
        let state = State { label: label.to_owned(), ..State::of(styled_as) };
        Self { state, by: String::new(), when: None, remark: remark.to_owned() }
    }

    fn of(state: &InterruptState, has_expired: bool, now: Timestamp) -> Option<Self> {
        Some(match state {
            InterruptState::Waiting(_) => return None,
            InterruptState::LinkExpired => {
                Self::new("This link has expired", "expired", "Ask for a new one.")
            }
            InterruptState::Closed => {
                let remark = if has_expired { "" } else { "It closed before anyone decided." };
                Self::new("No longer needed", "cancelled", remark)
            }
            InterruptState::Resolved { at, action, by, comment, .. } => {
                let (label, styled_as) = match action.as_deref() {
                    Some("accept") => ("Approved", "completed"),
                    Some("edit-accept") => ("Approved with changes", "completed"),
                    Some("reject") => ("Rejected", "failed"),
                    Some("refine") => ("Sent back for changes", "paused"),
                    Some("timeout") => ("Timed out", "expired"),
                    _ => ("Answered", "completed"),
                };
                Self {
                    by: by.clone().unwrap_or_default(),
                    when: Some(When::new(*at, now)),
                    ..Self::new(label, styled_as, comment.as_deref().unwrap_or_default())
                }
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
    let link = service.verify_link(visit.request.peer, &visit.request.segment(2)).await?;
    service.get_interrupt_by_link(link, visit.caller().ok()).await
}

async fn load_by_id(visit: &Visit) -> Result<InterruptDetails, ApiError> {
    let caller = visit.caller()?;
    let id = format!("{}/{}", caller.tenant().name, visit.request.raw_segment(2));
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
    let outcome = Some(Outcome::new("This link does not work", "expired", remark));
    let page = InterruptPage { layout: visit.layout(), outcome, ..InterruptPage::default() };
    render_with_error(&page, Some(&error))
}

fn page(visit: &Visit, interrupt: &InterruptDetails, error: Option<&ApiError>) -> PageResult {
    let InterruptDetails { node_id, request, state, .. } = interrupt;
    let mut page = InterruptPage {
        layout: visit.layout(),
        subject: request.as_ref().map(|request| Subject::of(request, state, node_id)),
        outcome: Outcome::of(state, request.is_none(), visit.now),
        run: interrupt.run.as_ref().map(run_name),
        error,
        ..InterruptPage::default()
    };
    if let (Some(request), InterruptState::Waiting(waiting)) = (request, state) {
        page.asked = Some(When::new(waiting.requested_at, visit.now));
        page.deadline = waiting.deadline.map(|deadline| When::new(deadline, visit.now));
        let questions = waiting.questions.iter();
        page.questions =
            questions.map(|it| (it.by.as_deref().unwrap_or_default(), &*it.text)).collect();
        page.voters = &waiting.voters;
        page.votes = VoteRow::all(node_id, &waiting.votes, visit.now);
        match waiting.answering {
            Answering::Allowed => page.answers = Some(AnswerForm::new(request, &visit.form)),
            Answering::NeedsAnotherKey => {
                let here = format!("{}{}", page.layout.root, visit.path());
                page.login = Some(format!("{}/login?next={}", page.layout.root, encoded(&here)));
            }
            Answering::ViewOnly => {}
        }
    }
    render_with_error(&page, error)
}

//! The page of one interrupt, reached by a signed link or, with a session, from the inbox. Opening it
//! changes nothing, and its form goes to the API's route for links, which alone says who may decide.

mod answer;
mod linked;
mod subject;

use askama::Template;
use axum::http::header::{ACCEPT, AUTHORIZATION, CACHE_CONTROL, VARY};
use axum::response::{IntoResponse, Response};
use throughline_json::{Value, json};
use throughline_protocol::{ApiError, ErrorCode, EventType, Scope};
use throughline_runtime::tokens::Intent;
use throughline_store::{Entry, Event};

use self::answer::Answers;
use self::linked::{Linked, payloads};
use self::subject::Subject;
use super::frame::Frame;
use super::show::{State, When, local_id, text};
use super::visit::{Shown, Visit, encoded, render_refused, root, see_other};
use crate::console::runs::votes::{self, Vote};
use crate::request::ApiRequest;

/// For a browser that has opened `/interrupts/{token}`. Programs ask for JSON, or for anything.
pub(crate) fn page_behind_link(request: &ApiRequest) -> Option<Response> {
    let is_browser = request.header(ACCEPT)?.trim_start().starts_with("text/html");
    let page = || see_other(format!("{}/link/{}", root(&request.app), request.raw_segment(1)));
    is_browser.then(|| ([(VARY, "accept"), (CACHE_CONTROL, "no-store")], page()).into_response())
}

#[derive(Default, Template)]
#[template(path = "link.html")]
struct Page<'a> {
    frame: Frame,
    /// Nothing once the link has expired.
    subject: Option<Subject>,
    outcome: Option<Outcome>,
    asked: Option<When>,
    deadline: Option<When>,
    questions: Vec<(String, String)>,
    /// Who has voted, for a visitor who could list that anyway.
    voters: Vec<String>,
    /// What was said in this round and in earlier ones, for the same visitors.
    votes: Vec<Vote>,
    answers: Option<Answers>,
    /// Where to log in, if the visitor must be someone else to decide.
    login: Option<String>,
    run: Option<String>,
    error: Option<&'a ApiError>,
}

struct Outcome {
    state: State,
    by: String,
    when: Option<When>,
    remark: String,
}

impl Outcome {
    fn new(label: &str, like: &str, remark: &str) -> Self {
        let state = State { label: label.to_owned(), ..State::of(like) };
        Self { state, by: String::new(), when: None, remark: remark.to_owned() }
    }

    fn of(visit: &Visit, event: &Event, resolved: &Value) -> Self {
        let (label, like) = match resolved["action"].as_str() {
            Some("accept") => ("Approved", "completed"),
            Some("edit-accept") => ("Approved with changes", "completed"),
            Some("reject") => ("Rejected", "failed"),
            Some("refine") => ("Sent back for changes", "paused"),
            Some("timeout") => ("Timed out", "expired"),
            _ => ("Answered", "completed"),
        };
        let comments = [&resolved["resumeValue"]["feedback"], &resolved["refineFeedback"]["text"]];
        Self {
            by: text(&resolved["resolvedBy"]["subjectId"]),
            when: Some(When::new(event.entry.time, visit.now)),
            ..Self::new(
                label,
                like,
                comments.into_iter().find_map(Value::as_str).unwrap_or_default(),
            )
        }
    }
}

pub(super) async fn show(visit: Visit) -> Shown {
    match Linked::by_link(&visit).await {
        Ok(linked) => page(&visit, &linked, None).await,
        Err(error) => dead_link(&visit, error),
    }
}

pub(super) async fn show_to_session(visit: Visit) -> Shown {
    page(&visit, &Linked::by_session(&visit).await?, None).await
}

fn dead_link(visit: &Visit, error: ApiError) -> Shown {
    let remark = match error.code {
        _ if error.code.status() >= 500 => return Err(error),
        ErrorCode::NotFound => "What it was about is no longer kept.",
        _ => "Check that all of it was copied, or ask for a new one.",
    };
    let outcome = Some(Outcome::new("This link does not work", "expired", remark));
    render_refused(&Page { frame: visit.frame(), outcome, ..Page::default() }, Some(&error))
}

async fn page(visit: &Visit, linked: &Linked, error: Option<&ApiError>) -> Shown {
    let mut page = Page { frame: visit.frame(), ..Page::default() };
    let Linked { token, recorded, request, .. } = linked;
    let (is_known, has_expired) = (linked.knows(visit), token.expires_at <= visit.now);
    let may_read =
        visit.authorize(Scope::RunsRead).is_ok_and(|own| *own.tenant() == recorded.log.row.tenant);
    page.run = may_read.then(|| local_id(&token.run_id).to_owned());
    let mut ends = payloads(recorded, token, EventType::InterruptResolved).map(|(_, end)| end);
    let end = ends.find(|end| end["interruptId"] == token.interrupt_id).unwrap_or_default();
    page.subject = (!has_expired).then(|| Subject::of(request, &end, &token.node_id));
    match recorded.run.find_interrupt(&token.node_id, Some(&token.interrupt_id), visit.now) {
        Err(_) if has_expired => {
            let Outcome { state, when, .. } = linked.outcome(visit);
            page.outcome = Some(Outcome { state, when, by: String::new(), remark: String::new() });
        }
        Err(_) => page.outcome = Some(linked.outcome(visit)),
        Ok(_) if has_expired => {
            page.outcome =
                Some(Outcome::new("This link has expired", "expired", "Ask for a new one."));
        }
        Ok((_, open)) => {
            page.asked = Some(When::new(open.requested_at, visit.now));
            page.deadline = open.deadline().map(|deadline| When::new(deadline, visit.now));
            page.questions = linked.questions();
            let voters = open.voters().filter(|_| is_known || may_read).collect();
            page.voters =
                visit.app.runtime.counted_voters(&recorded.log.row.tenant, voters).await?;
            let events = recorded.log.entries.iter().flat_map(Entry::events);
            let own = events
                .filter(|event| (is_known || may_read) && event.record.subject == token.node_id);
            page.votes = votes::of(&token.node_id, &Vec::from_iter(own), visit.now);
            let voter = visit.caller().ok().filter(|_| is_known).map(|caller| caller.subject());
            match (token.intent, open.check_voter(voter.as_ref())) {
                (Intent::Inspect, _) => {}
                (Intent::Resolve, Ok(())) => {
                    page.answers = Some(Answers::new(request, &visit.form))
                }
                (Intent::Resolve, Err(_)) => {
                    let here = format!("{}{}", page.frame.root, visit.path());
                    page.login = Some(format!("{}/login?next={}", page.frame.root, encoded(&here)));
                }
            }
        }
    }
    page.error = error;
    render_refused(&page, error)
}

pub(super) async fn decide(mut visit: Visit) -> Shown {
    let linked = match Linked::by_link(&visit).await {
        Ok(linked) => linked,
        Err(error) => return dead_link(&visit, error),
    };
    if !linked.knows(&visit) {
        visit.request.headers.remove(AUTHORIZATION);
    }
    match submit(&visit, linked).await {
        Ok(()) => Ok(visit.go_to(visit.path())),
        Err(error) => page(&visit, &Linked::by_link(&visit).await?, Some(&error)).await,
    }
}

pub(super) async fn decide_as_session(visit: Visit) -> Shown {
    visit.authorize(Scope::ApprovalsRespond)?;
    match submit(&visit, Linked::by_session(&visit).await?).await {
        Ok(()) => Ok(visit.go_to(visit.path())),
        Err(error) => page(&visit, &Linked::by_session(&visit).await?, Some(&error)).await,
    }
}

async fn submit(visit: &Visit, linked: Linked) -> Result<(), ApiError> {
    let value = Answers::new(&linked.request, &visit.form).resume_value(&visit.form)?;
    let path = format!("/interrupts/{}", linked.token.sign(&visit.app.world.vault));
    // The run's log counts against the budget, and the answer needs room there too.
    drop(linked);
    visit.post(&path, json!({"resumeValue": value})).await.map(drop)
}

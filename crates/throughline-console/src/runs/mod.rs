//! The list of runs, a run's page, and the form that acts on a run.

mod list;
mod page;
mod step;
mod timeline;

use throughline_protocol::api::Nothing;
use throughline_protocol::api::forks::{ForkMode, ForkRequest};
use throughline_protocol::api::runs::{CancelRequest, PauseRequest, ResumeRequest};
use throughline_protocol::{ApiError, BoundId, RunId};
use throughline_service::no_such_run;
use throughline_service::params::whole_number;

pub(super) use self::list::list;
pub(super) use self::page::show;
use crate::format::run_name;
use crate::layout::Flash;
use crate::visit::{Form, PageResult, Visit};

/// The console's paths leave out a run's tenant. This gives the id in the form that the service takes.
fn run_id(visit: &Visit, local: &str) -> Result<String, ApiError> {
    let id = BoundId { tenant: visit.caller()?.tenant().name.to_string(), local: local.to_owned() };
    Ok(id.to_run_id().ok_or_else(no_such_run)?.url_form())
}

/// The path of a run's page, below the console's root.
pub(super) fn path_of(id: &RunId) -> String {
    format!("/runs/{}", run_name(id))
}

pub(super) async fn act(visit: Visit) -> PageResult {
    let (service, caller) = (&visit.service, visit.caller()?);
    let run = &run_id(&visit, visit.raw_id())?;
    let (id, flash) = match visit.form.action() {
        "pause" => {
            let input = visit.input(&PauseRequest::default());
            (service.pause_run(caller, run, input).await?.decode()?.run_id, Flash::Paused)
        }
        "resume" => {
            let input = visit.input(&ResumeRequest::default());
            (service.resume_run(caller, run, input).await?.decode()?.run_id, Flash::Resumed)
        }
        "cancel" => {
            let request = CancelRequest { reason: visit.form.filled("reason").map(str::to_owned) };
            let reply = service.cancel_run(caller, run, visit.input(&request)).await?;
            (reply.decode()?.run_id, Flash::Cancelled)
        }
        "retry" => {
            let reply = service.retry_run(caller, run, visit.input(&Nothing {})).await?;
            (reply.decode()?.run_id, Flash::Forked)
        }
        other => {
            let request = ForkRequest {
                mode: ForkMode::parse(other).ok_or_else(Form::unknown_action)?,
                from_seq: visit.form.filled("from").and_then(whole_number),
                run_options_overlay: None,
            };
            let reply = service.fork_run(caller, run, visit.input(&request)).await?;
            (reply.decode()?.run_id, Flash::Forked)
        }
    };
    Ok(visit.redirect(&flash.on(&path_of(&id))))
}

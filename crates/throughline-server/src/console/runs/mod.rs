//! Runs: the list, one run's page, and what can be done to it.

mod list;
mod page;
mod step;
mod timeline;
pub(super) mod votes;

use throughline_json::json;
use throughline_protocol::{ApiError, BoundId, RunId};

pub(super) use self::list::{Row, list};
pub(super) use self::page::show;
use super::frame::Notice;
use super::show::{local_id, text};
use super::visit::{Form, Shown, Visit};
use crate::auth::no_such_run;
use crate::request::whole_number;

/// The id of a run of the visitor's tenant.
pub(super) fn run_id(visit: &Visit, local: &str) -> Result<RunId, ApiError> {
    let id = BoundId { tenant: visit.caller()?.tenant().name.to_string(), local: local.to_owned() };
    id.to_run_id().ok_or_else(no_such_run)
}

pub(super) async fn act(visit: Visit) -> Shown {
    let run = format!("/runs/{}", run_id(&visit, visit.request.raw_segment(2))?.url_form());
    let from = visit.form.filled("from").and_then(whole_number);
    let (path, body, notice) = match visit.form.action() {
        "pause" => (format!("{run}:pause"), json!({}), Notice::Paused),
        "resume" => (format!("{run}:resume"), json!({}), Notice::Resumed),
        "cancel" => {
            let body = json!({"reason": visit.form.filled("reason")});
            (format!("{run}/cancel"), body, Notice::Cancelled)
        }
        "retry" => (format!("/api{run}/retry"), json!({}), Notice::Forked),
        mode @ ("branch" | "replay") => {
            (format!("{run}:fork"), json!({"mode": mode, "fromSeq": from}), Notice::Forked)
        }
        _ => return Err(Form::unknown_action()),
    };
    let reply = visit.post(&path, body).await?;
    Ok(visit.go_to(&notice.on(&format!("/runs/{}", local_id(&text(&reply["runId"]))))))
}

//! The inbox. It holds no signed link, so nothing copied from it outlives the session.

use askama::Template;
use throughline_json::Value;

use super::PAGE_SIZE;
use super::frame::{Frame, Pager};
use super::show::{State, When, in_written_order, local_id, text};
use super::visit::{Shown, Visit, encoded, render};

/// A loop can have an interrupt open in each of its passes.
const MAX_ITEMS: usize = 500;

#[derive(Template)]
#[template(path = "approvals.html")]
struct Inbox {
    frame: Frame,
    items: Vec<Item>,
    left_out: usize,
    pager: Pager,
}

struct Item {
    title: String,
    state: State,
    workflow: String,
    step: String,
    id: String,
    asked: Option<When>,
    deadline: Option<When>,
    voters: String,
}

pub(super) async fn list(visit: Visit) -> Shown {
    let cursor = visit.query("cursor").map(|cursor| format!("&cursor={}", encoded(&cursor)));
    let path = format!("/api/approvals?limit={PAGE_SIZE}{}", cursor.unwrap_or_default());
    let page = visit.get(&path).await?;
    let item = |open: &Value| Item {
        title: in_written_order(&text(&open["title"])),
        state: State::of(match open["kind"].as_str() {
            Some("clarification") => "waiting-input",
            Some("external-event") => "waiting-external",
            _ => "waiting-approval",
        }),
        workflow: text(&open["workflowId"]),
        step: text(&open["nodeId"]),
        id: local_id(&text(&open["interruptId"])).to_owned(),
        asked: When::of_json(&open["requestedAt"], visit.now),
        deadline: When::of_json(&open["timesOutAt"], visit.now),
        voters: Vec::from_iter(open["votedBy"].as_array().into_iter().flatten().map(text))
            .join(", "),
    };
    let open = page["approvals"].as_array().map(Vec::as_slice).unwrap_or_default();
    render(&Inbox {
        frame: visit.frame(),
        items: open.iter().take(MAX_ITEMS).map(item).collect(),
        left_out: open.len().saturating_sub(MAX_ITEMS),
        pager: Pager::new(&visit, page["nextCursor"].as_str()),
    })
}

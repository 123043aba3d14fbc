//! The inbox of open interrupts. It shows no signed link, so nothing copied from it outlives the
//! session.

use askama::Template;
use throughline_protocol::api::approvals::{LinkQuery, OpenInterrupt};

use crate::format::{State, When, in_written_order, local_id};
use crate::layout::{Layout, Pager};
use crate::visit::{PageResult, Visit, render};

/// A page's size counts runs, and a loop can have an interrupt open in each of its passes.
const MAX_ITEMS: usize = 500;

#[derive(Template)]
#[template(path = "approvals.html")]
struct Inbox {
    layout: Layout,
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
    asked: When,
    deadline: Option<When>,
    voters: String,
}

pub(crate) async fn list(visit: Visit) -> PageResult {
    let (caller, query) = (visit.caller()?, LinkQuery::default());
    let page = visit.service.list_approvals(caller, &query, &visit.page()).await?;
    let item = |open: OpenInterrupt| Item {
        title: in_written_order(&open.title),
        state: State::of(open.kind.run_status().as_str()),
        workflow: open.workflow_id,
        step: open.node_id,
        id: local_id(&open.interrupt_id).to_owned(),
        asked: When::new(open.requested_at, visit.now),
        deadline: open.times_out_at.map(|deadline| When::new(deadline, visit.now)),
        voters: open.voted_by.join(", "),
    };
    render(&Inbox {
        layout: visit.layout(),
        left_out: page.approvals.len().saturating_sub(MAX_ITEMS),
        items: page.approvals.into_iter().take(MAX_ITEMS).map(item).collect(),
        pager: Pager::new(&visit, page.next_cursor.as_deref()),
    })
}

//! The inbox of open interrupts. It shows no signed link, so nothing copied from it outlives the
//! session.

use askama::Template;
use throughline_protocol::api::approvals::{LinkQuery, OpenInterrupt};

use crate::format;
use crate::layout::{Layout, Pager};
use crate::visit::{PageResult, Visit, render};

/// A page's size counts runs, and a loop can have an interrupt open in each of its passes.
const MAX_ITEMS: usize = 500;

#[derive(Template)]
#[template(path = "approvals.html")]
struct Inbox {
    layout: Layout,
    interrupts: Vec<OpenInterrupt>,
    pager: Pager,
}

pub(crate) async fn list(visit: Visit) -> PageResult {
    let (caller, query) = (visit.caller()?, LinkQuery::default());
    let page = visit.service.list_approvals(caller, &query, &visit.page()).await?;
    let pager = Pager::new(&visit, page.next_cursor.as_deref());
    render(&Inbox { layout: Layout::of(&visit), interrupts: page.approvals, pager })
}

//! The interrupts that wait for an answer, each with a signed link for a key that may answer.

use std::cmp::Reverse;

use throughline_protocol::api::PageQuery;
use throughline_protocol::api::approvals::*;
use throughline_protocol::{ApiError, Intent, RunStatus, Timestamp};
use throughline_runtime::tokens::{SignedLinks, Token};
use throughline_store::RunFilter;

use crate::params::{page_size, parse_param, seconds_or_duration};
use crate::{Caller, Service};

impl Service {
    /// The page's `limit` counts runs, newest first. A run's open interrupts are always on one page.
    pub async fn list_approvals(
        &self,
        caller: &Caller,
        query: &LinkQuery,
        page: &PageQuery,
    ) -> Result<ApprovalPage, ApiError> {
        caller.authorize::<ListApprovals>()?;
        let (tenant, limit) = (caller.tenant(), page_size(page, 100, 1000)?);
        let (intent, lifetime) = (query.intent.as_deref(), query.expires_in.as_deref());
        let intent = parse_param("intent", intent, "`resolve` or `inspect`", Intent::parse)?;
        let expected = "a number of seconds or a duration";
        let lifetime = parse_param("expires_in", lifetime, expected, seconds_or_duration)?;
        let latest_expiry = lifetime.map_or(Timestamp::MAX, |span| self.world.clock.now() + span);
        let sign = |token: Token| {
            let (issuer, intent) =
                (Some(caller.key.name.clone()), intent.unwrap_or(Intent::Resolve));
            let expires_at = token.expires_at.min(latest_expiry);
            Token { expires_at, intent, issuer, ..token }.sign(&self.world.vault)
        };
        let may_answer = caller.authorize::<ResolveInterruptByToken>().is_ok();

        let cursors = self.cursors(tenant, "/api/approvals");
        let (before, mut rows) = (cursors.position(page)?, Vec::new());
        for status in RunStatus::WAITING {
            let filter = RunFilter { workflow: None, status: Some(*status), before };
            rows.extend(self.world.store.runs(tenant, filter, limit + 1).await?);
        }
        rows.sort_by_key(|row| Reverse(row.id.key));
        rows.dedup_by_key(|row| row.id.key);
        let next_cursor = cursors.end_page(&mut rows, limit, |row| row.id.key);

        let (links, mut approvals) = (SignedLinks::new(&self.world), Vec::new());
        for row in rows {
            for open in self.runtime.open_interrupts(&row).await? {
                let token = may_answer
                    .then(|| sign(Token::for_id(&row.id, &open.node_id, &open.id, open.deadline)));
                approvals.push(OpenInterrupt {
                    run_id: row.id.clone(),
                    workflow_id: row.workflow.name.to_string(),
                    node_id: open.node_id,
                    interrupt_id: open.id,
                    kind: open.kind,
                    title: open.title,
                    requested_at: open.requested_at,
                    voted_by: open.voters,
                    link: token.as_deref().map(|token| links.url_for(token)),
                    token,
                    times_out_at: open.deadline,
                });
            }
        }
        Ok(ApprovalPage { approvals, next_cursor })
    }
}

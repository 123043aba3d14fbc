//! The interrupts that wait for an answer, each with a signed link for a key that may answer.

use throughline_protocol::api::PageQuery;
use throughline_protocol::api::approvals::*;
use throughline_protocol::{ApiError, Intent, Timestamp};
use throughline_runtime::InterruptSummary;
use throughline_runtime::tokens::{SignedLinks, Token};
use throughline_store::{RunRow, StoreError, Tenant};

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
        let before = cursors.position(page)?.unwrap_or(i64::MAX);
        let mut runs = self.runs_with_interrupts(tenant, before, limit + 1).await?;
        let next_cursor = cursors.end_page(&mut runs, limit, |(row, _)| row.id.key);

        let (links, mut approvals) = (SignedLinks::new(&self.world), Vec::new());
        for (row, interrupts) in runs {
            for open in interrupts {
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

    /// Up to `limit` waiting runs whose key is below `before`. A run that is answered after its row
    /// was read does not count, and an older one takes its place.
    async fn runs_with_interrupts(
        &self,
        tenant: &Tenant,
        mut before: i64,
        limit: usize,
    ) -> Result<Vec<(RunRow, Vec<InterruptSummary>)>, StoreError> {
        let mut runs = Vec::new();
        loop {
            let wanted = limit - runs.len();
            let rows = self.world.store.waiting_runs(tenant, before, wanted).await?;
            let is_last = rows.len() < wanted;
            for row in rows {
                before = row.id.key;
                let interrupts = self.runtime.open_interrupts(&row).await?;
                if !interrupts.is_empty() {
                    runs.push((row, interrupts));
                }
            }
            if is_last || runs.len() == limit {
                return Ok(runs);
            }
        }
    }
}

//! Signed links, each of which lets its holder see or answer one interrupt without a key.

use throughline_engine::run::Run;
use throughline_protocol::api::approvals::{InterruptRequest, ResolveInterruptByToken};
use throughline_protocol::{ApiError, BoundId, ErrorCode, RunId, Scope, Timestamp};
use throughline_runtime::tokens::Token;
use throughline_store::{ApiKey, RunRow, Tenant};

use crate::runs::no_such_run;
use crate::throttle::{Peer, Target};
use crate::{Caller, Service};

/// The right to see or answer one interrupt. It comes from a verified token or an authorized key.
pub struct Link(pub(super) Token);

impl Link {
    /// Checks that an answer by this link may carry the caller's name.
    pub fn check_voter(&self, caller: &Caller) -> Result<(), ApiError> {
        caller.authorize::<ResolveInterruptByToken>()?;
        caller.check_tenant(&BoundId::parse(&self.0.run_id)?)
    }
}

impl Service {
    /// Checks a token's signature. A wrong one counts toward throttling its sender.
    pub async fn verify_link(&self, peer: Peer, token: &str) -> Result<Link, ApiError> {
        match Token::verify(token, &self.world.vault) {
            Ok(token) => Ok(Link(token)),
            Err(error) => Err(self.attempt(peer, Target::Link).failed(error).await),
        }
    }

    pub async fn inspect_interrupt(
        &self,
        Link(mut token): Link,
    ) -> Result<InterruptRequest, ApiError> {
        let row = self.resolve_token(&mut token).await?;
        self.open_request(&row, &token).await
    }

    /// Finds the token's run. The token becomes an expired one if its issuer has no live key that
    /// may answer, or someone whose key was revoked could go on deciding by links that they had listed.
    pub(super) async fn resolve_token(&self, token: &mut Token) -> Result<RunRow, ApiError> {
        let (tenant, id) = self.locate_run(&token.run_id).await?;
        let row = self.world.store.run(&tenant, &id).await?.ok_or_else(no_such_run)?;
        if let Some(issuer) = &token.issuer {
            let now = self.world.clock.now();
            let may_answer = |key: &ApiKey| key.is_live(now) && key.may(Scope::ApprovalsRespond);
            if !self.world.store.keys_named(&tenant, issuer).await?.iter().any(may_answer) {
                token.expires_at = Timestamp::default();
            }
        }
        Ok(row)
    }

    /// Finds the tenant of a run that a token names.
    pub(super) async fn locate_run(&self, id: &str) -> Result<(Tenant, RunId), ApiError> {
        let id = BoundId::parse(id)?.to_run_id().ok_or_else(no_such_run)?;
        Ok((self.world.store.tenant(&id.tenant).await?.ok_or_else(no_such_run)?, id))
    }

    /// What the token's interrupt asks. An interrupt that is over is reported ahead of an expired
    /// token, since a new token would not help.
    pub(super) async fn open_request(
        &self,
        row: &RunRow,
        token: &Token,
    ) -> Result<InterruptRequest, ApiError> {
        let now = self.world.clock.now();
        let find = |run: &Run| {
            let found = run.find_interrupt(&token.node_id, Some(&token.interrupt_id), now);
            found.map(|(_, open)| open.shown().clone())
        };
        let shown = self.read_run(row, find).await??;
        if token.expires_at <= now {
            let message = "the token has expired; ask for a new link";
            return Err(ApiError::new(ErrorCode::InterruptExpired, message));
        }
        let (resume_schema, timeout_ms) = (shown.resume_schema, shown.timeout_ms);
        Ok(InterruptRequest {
            kind: shown.kind,
            key: shown.key,
            data: shown.data,
            resume_schema,
            timeout_ms,
        })
    }
}

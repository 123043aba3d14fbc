//! The signed tokens in requests' paths.

use throughline_protocol::{ApiError, Scope, Timestamp};
use throughline_store::{ApiKey, RunRow};

use super::interrupts::run_of;
use super::tokens::{CallbackToken, Token};
use crate::App;
use crate::request::ApiRequest;
use crate::throttle::Target;

impl ApiRequest {
    pub async fn link_token(&self, segment: usize) -> Result<Token, ApiError> {
        let verified = Token::verify(&self.segment(segment), &self.app.world.vault);
        self.counting_failure(Target::Link, verified).await
    }

    pub async fn callback_token(&self) -> Result<CallbackToken, ApiError> {
        let verified = CallbackToken::verify(&self.segment(1), &self.app.world.vault);
        self.counting_failure(Target::Callback, verified).await
    }

    async fn counting_failure<T>(
        &self,
        target: Target,
        verified: Result<T, ApiError>,
    ) -> Result<T, ApiError> {
        match verified {
            Ok(token) => Ok(token),
            Err(error) => Err(self.app.attempt(self.peer, target).failed(error).await),
        }
    }
}

/// Also makes the token an expired one if its issuer has no live key that may answer. Otherwise
/// someone whose key was revoked could go on deciding by the links that they had listed.
pub(crate) async fn run_of_link(app: &App, token: &mut Token) -> Result<RunRow, ApiError> {
    let row = run_of(app, &token.run_id).await?;
    if let Some(issuer) = &token.issuer {
        let now = app.world.clock.now();
        let may_answer = |key: &ApiKey| key.is_live(now) && key.may(Scope::ApprovalsRespond);
        if !app.world.store.keys_named(&row.tenant, issuer).await?.iter().any(may_answer) {
            token.expires_at = Timestamp::default();
        }
    }
    Ok(row)
}

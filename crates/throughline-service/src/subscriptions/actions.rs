//! What can be done to a subscription in its present state.
//!
//! Every change passes [`Service::check_action`], and the console asks the same function which
//! buttons to show. So the console cannot offer what the API would refuse.

use throughline_events::AccessDenied;
use throughline_events::webhooks::{Subscription, SubscriptionMatcher};
use throughline_json::excerpt;
use throughline_protocol::SubscriptionStatus::{self, Active, Paused};
use throughline_protocol::{ApiError, ErrorCode, Scope};
use throughline_store::StoreError;

use super::ApiSurface;
use crate::{Caller, Service};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Pause,
    Resume,
    Renew,
    Update,
    RotateSecret,
    Redeliver,
    Recover,
    Test,
    Delete,
}

impl Action {
    pub const ALL: [Self; 9] = [
        Self::Pause,
        Self::Resume,
        Self::Renew,
        Self::Update,
        Self::RotateSecret,
        Self::Redeliver,
        Self::Recover,
        Self::Test,
        Self::Delete,
    ];

    fn check_status(self, status: SubscriptionStatus) -> Result<(), ApiError> {
        let (allowed, verb): (&[_], _) = match self {
            Self::Pause => (&[Active], "paused"),
            Self::Resume => (&[Paused], "resumed"),
            Self::Renew => (&[Active, Paused], "renewed"),
            Self::Update => (&[Active, Paused], "changed"),
            Self::RotateSecret => (&[Active, Paused], "given a new secret"),
            Self::Redeliver => (&[Active], "sent events again"),
            Self::Recover => (&[Active, Paused], "recovered"),
            Self::Test => (&[Active, Paused], "tested"),
            // Deleting a subscription that has ended succeeds, and changes nothing.
            Self::Delete => return Ok(()),
        };
        if allowed.contains(&status) { Ok(()) } else { Err(wrong_status(status, verb)) }
    }
}

/// OpenWOP has one error code for a wrong state, and names it and its detail after runs.
pub(super) fn wrong_status(status: SubscriptionStatus, verb: &str) -> ApiError {
    let message = format!("a subscription that is {status} cannot be {verb}");
    ApiError::new(ErrorCode::RunStateConflict, message).with("runStatus", status.as_str())
}

impl Service {
    /// The actions that the caller could take now. Quotas and a full queue are not considered, since
    /// they only make a request wait.
    pub(super) async fn possible_actions(
        &self,
        caller: &Caller,
        subscription: &Subscription,
    ) -> Result<Vec<Action>, ApiError> {
        let mut possible = Vec::new();
        for action in Action::ALL {
            // Only EEP has a way to renew.
            let surface = if action == Action::Renew { ApiSurface::Eep } else { ApiSurface::Api };
            if surface.reaches(caller, Scope::WriteSubscriptions, subscription) {
                match self.check_action(action, subscription).await {
                    Ok(()) => possible.push(action),
                    Err(error) if error.code.status() >= 500 => return Err(error),
                    Err(_) => {}
                }
            }
        }
        Ok(possible)
    }

    pub(super) async fn check_action(
        &self,
        action: Action,
        subscription: &Subscription,
    ) -> Result<(), ApiError> {
        let config = &subscription.config;
        action.check_status(config.status)?;
        let problem = match action {
            Action::Resume => return self.check_owner_access(subscription).await,
            Action::Renew if config.lease.is_none() => "this subscription has no lease",
            // A renewal may bring new proofs for the gates, but it cannot bring a key.
            Action::Renew => match self.matcher(subscription).await?.1 {
                Some(AccessDenied::NoKey) => return Err(no_live_key(subscription)),
                _ => return Ok(()),
            },
            Action::RotateSecret if config.url.is_none() => {
                "this subscription is read over SSE, and has no secret"
            }
            Action::Redeliver | Action::Recover if config.url.is_none() => {
                "this subscription is read over SSE; resume the stream from a cursor instead"
            }
            Action::Test if subscription.is_openwop() => {
                "OpenWOP has no test event; start a run instead"
            }
            // The worker checks this before it sends, and here it is not the one that sends.
            Action::Test if config.status == Paused => {
                return self.check_owner_access(subscription).await;
            }
            _ => return Ok(()),
        };
        Err(ApiError::invalid(problem))
    }

    /// Refuses a subscription whose owner may not read its source. It would otherwise look healthy
    /// and get nothing.
    pub(super) async fn check_owner_access(
        &self,
        subscription: &Subscription,
    ) -> Result<(), ApiError> {
        match self.matcher(subscription).await?.1 {
            None => Ok(()),
            Some(AccessDenied::NoKey) => Err(no_live_key(subscription)),
            Some(AccessDenied::Gate(denial)) => {
                let error = ApiError::new(ErrorCode::Forbidden, denial.to_string());
                Err(error.with("gate", denial.document()))
            }
        }
    }

    /// A matcher that knows the owner's present keys, and why the owner may read nothing, if so.
    pub(super) async fn matcher(
        &self,
        subscription: &Subscription,
    ) -> Result<(SubscriptionMatcher, Option<AccessDenied>), StoreError> {
        let mut matcher = SubscriptionMatcher::new(&self.world, subscription)?;
        matcher.check_owner().await.map(|denial| (matcher, denial))
    }
}

fn no_live_key(subscription: &Subscription) -> ApiError {
    let owner = excerpt(&subscription.row.owner);
    let needs =
        if subscription.is_openwop() { "`runs:read`" } else { "`read:events` for that source" };
    let message = format!(
        "a subscription gets only what its owner may read, and no live key named `{owner}` has {needs}"
    );
    ApiError::new(ErrorCode::Forbidden, message)
}

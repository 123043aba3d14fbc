//! Applies a webhook trigger's `verify` to a request, with the secrets as they are now.

use std::sync::Arc;

use bytes::Bytes;
use throughline_engine::trigger::Verify;
use throughline_protocol::api::workflows::CountReason as Reason;
use throughline_protocol::{ApiError, ErrorCode, Timestamp};

use super::signature::{self, SignedRequest};
use super::webhooks::Refusal;
use super::{BoundTrigger, WebhookRequest, WebhookTrigger};
use crate::{Runtime, Secrets};

impl WebhookTrigger {
    /// The length of the shortest secret that would verify a request, if there is any.
    pub async fn shortest_secret(&self) -> Result<Option<usize>, ApiError> {
        let Some(verify) = &self.webhook.verify else { return Ok(None) };
        Ok(self.secrets(verify).await?.iter().map(|secret| secret.trim().len()).min())
    }

    async fn secrets(&self, verify: &Verify) -> Result<Vec<String>, ApiError> {
        let BoundTrigger { runtime, tenant, .. } = &*self.bound;
        let secrets = Secrets::new(&runtime.world).read(tenant.key, &verify.secrets).await?;
        Ok(secrets.into_iter().map(|secret| secret.value).collect())
    }

    /// Checks all that needs no body, so that a request which is plainly unsigned costs no inflating.
    /// Returns what checks the rest, unless the trigger has no `verify`.
    pub(super) async fn verifier(
        &self,
        request: &Arc<WebhookRequest>,
    ) -> Result<Option<Verifier>, Refusal> {
        let Some(verify) = self.webhook.verify.clone() else { return Ok(None) };
        let secrets = self.secrets(&verify).await?;
        if secrets.is_empty() {
            let message = "this webhook's secret is not set; store it with `PUT /api/secrets/NAME`";
            let error = ApiError::new(ErrorCode::ServiceUnavailable, message);
            return Err(Refusal(Reason::SecretMissing, error));
        }
        let BoundTrigger { runtime, tenant, workflow, .. } = &*self.bound;
        let url =
            runtime.webhook_url(&tenant.name, &workflow.entity.name, &self.bound.trigger().name);
        let (request, now) = (Arc::clone(request), runtime.world.clock.now());
        let verifier = Verifier { verify, secrets, url, request, now };
        signature::check_headers(&verifier.verify, &verifier.signed(&[]), now).map_err(unsigned)?;
        Ok(Some(verifier))
    }
}

pub(super) struct Verifier {
    verify: Verify,
    secrets: Vec<String>,
    url: String,
    request: Arc<WebhookRequest>,
    now: Timestamp,
}

impl Verifier {
    /// A sender may compress before it signs or after, so either form of the body may be signed. One
    /// that does not inflate counts as unsigned, unless it is signed as it was sent.
    pub async fn check(
        self,
        runtime: &Runtime,
        inflated: Result<&Bytes, &ApiError>,
    ) -> Result<(), Refusal> {
        let inflated = match inflated {
            Err(error) if error.code == ErrorCode::ServiceUnavailable => {
                return Err(error.clone().into());
            }
            Err(error) => Err(format!("the signature cannot be checked: {}", error.message)),
            Ok(inflated) => Ok(inflated.clone()),
        };
        let size = inflated.as_ref().map_or(0, Bytes::len).max(self.request.body.len());
        let check = move || {
            let check = |body: &[u8]| {
                signature::check(&self.verify, &self.secrets, &self.signed(body), self.now)
            };
            let received = &self.request.body;
            let is_plain = inflated.as_ref().is_ok_and(|body| body.as_ptr() == received.as_ptr());
            let checked = inflated.and_then(|body| check(&body));
            checked.or_else(|fault| match !is_plain && check(received).is_ok() {
                true => Ok(()),
                false => Err(fault),
            })
        };
        runtime.blocking.run(size, check).await?.map_err(unsigned)
    }

    fn signed<'a>(&'a self, body: &'a [u8]) -> SignedRequest<'a> {
        let WebhookRequest { headers, query, .. } = &*self.request;
        SignedRequest { url: &self.url, query, headers, body }
    }
}

fn unsigned(fault: String) -> Refusal {
    Refusal(Reason::BadSignature, ApiError::new(ErrorCode::Unauthenticated, fault))
}

//! Applies a webhook trigger's `verify` to a request, with the secrets as they are now.

use std::sync::Arc;

use bytes::Bytes;
use throughline_engine::trigger::Verify;
use throughline_protocol::api::workflows::CountReason as Reason;
use throughline_protocol::{ApiError, ErrorCode};

use super::signature::{self, SignedRequest};
use super::webhooks::Refusal;
use super::{BoundTrigger, WebhookRequest, WebhookTrigger};
use crate::Secrets;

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

    /// A sender may compress before it signs or after, so either form of the body may be signed.
    pub(super) async fn verify(
        &self,
        request: &Arc<WebhookRequest>,
        inflated: &Bytes,
    ) -> Result<(), Refusal> {
        let Some(verify) = self.webhook.verify.clone() else { return Ok(()) };
        let secrets = self.secrets(&verify).await?;
        if secrets.is_empty() {
            let message = "this webhook's secret is not set; store it with `PUT /api/secrets/NAME`";
            let error = ApiError::new(ErrorCode::ServiceUnavailable, message);
            return Err(Refusal(Reason::SecretMissing, error));
        }
        let BoundTrigger { runtime, tenant, workflow, .. } = &*self.bound;
        let url =
            runtime.webhook_url(&tenant.name, &workflow.entity.name, &self.bound.trigger().name);
        let (request, inflated) = (Arc::clone(request), inflated.clone());
        let (size, now) = (inflated.len().max(request.body.len()), runtime.world.clock.now());
        let check = move || {
            let WebhookRequest { headers, query, body: received, .. } = &*request;
            let check = |body: &[u8]| {
                let request = SignedRequest { url: &url, query, headers, body };
                signature::check(&verify, &secrets, &request, now)
            };
            let is_coded = received.as_ptr() != inflated.as_ptr();
            check(&inflated).or_else(|fault| match is_coded && check(received).is_ok() {
                true => Ok(()),
                false => Err(fault),
            })
        };
        runtime.blocking.run(size, check).await?.map_err(|fault| {
            Refusal(Reason::BadSignature, ApiError::new(ErrorCode::Unauthenticated, fault))
        })
    }
}

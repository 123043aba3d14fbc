//! Turns what is posted to a callback URL into its event.

use std::sync::Arc;

use bytes::Bytes;
use http::HeaderMap;
use http::header::CONTENT_TYPE;
use throughline_engine::limits::MAX_OUTPUT_BYTES;
use throughline_engine::run::Run;
use throughline_json::{Object, Value};
use throughline_platform::budget::Share;
use throughline_platform::files::Files;
use throughline_protocol::{ApiError, File, RunId};
use throughline_store::{StoreError, Tenant};

use super::multipart::MAX_FILES;
use super::{Posted, one_line, parse, too_large};
use crate::{RunLog, Runtime, records};

/// The event becomes a step's outputs, which have a little around it.
const MAX_EVENT_BYTES: usize = MAX_OUTPUT_BYTES - 1024;

impl Runtime {
    /// Reads a callback whose token has been verified, and delivers it.
    pub async fn receive_callback(
        self: &Arc<Self>,
        (tenant, id, node_id): (&Tenant, &RunId, &str),
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<(), ApiError> {
        let posted = Posted::inflate(self, Share::named(tenant.key, "callbacks"), headers, body);
        let mut content = posted.await?.parse(self, None).await?;
        let keeps_form = |run: &Run| run.unpacks_callback(node_id);
        if content.payload_field().is_some()
            && self.read_by_id(tenant, id, keeps_form).await? != Some(true)
        {
            content.unwrap_payload(self).await?;
        }
        if content.value().size() > MAX_EVENT_BYTES {
            let limit = MAX_OUTPUT_BYTES >> 20;
            return Err(too_large(format!(
                "an event must be under {limit} MiB, without its files"
            )));
        }
        let files = Files::new(&self.world, tenant);
        if let Some(hash) = content.first_hash() {
            let earlier = self.files_logged_with(tenant, id, hash).await?;
            content.store_files(&files, earlier).await?;
        }
        let event = match content.value() {
            Value::Null => Object::new().into(),
            // Text with no type is more likely to be broken JSON than an event.
            Value::String(text) if !headers.contains_key(CONTENT_TYPE) => {
                self.blocking.run(text.len(), || parse::json_of("the body", text)).await??
            }
            event => event,
        };
        let delivered = self.deliver_callback(tenant, id, node_id.to_owned(), event).await;
        // After any other error the callback may yet be committed.
        if delivered.as_ref().err().is_none_or(|error| error.code.status() < 500) {
            content.discard_files(&files);
        }
        delivered
    }

    /// The files that a run has logged together with one of this hash. A callback that is repeated
    /// takes their ids, and so equals the first.
    async fn files_logged_with(
        &self,
        tenant: &Tenant,
        id: &RunId,
        hash: String,
    ) -> Result<Vec<File>, StoreError> {
        let Some(log) = self.read_log(tenant, id).await? else { return Ok(Vec::new()) };
        let plan = self.workflows.plan(tenant, log.row.revision_id()).await?;
        let search = move |log: RunLog| {
            let entries = log.entries.iter().rev().filter(|entry| {
                let mut records = entry.records.with_sealed_parts();
                records.any(|(record, sealed)| sealed.is_some() || record.payload.contains(&hash))
            });
            let ids = entries.flat_map(|entry| records::files_named(&plan, &entry.records));
            Vec::from_iter(ids.take(2 * MAX_FILES))
        };
        let (files, mut found) = (Files::new(&self.world, tenant), Vec::new());
        for id in log.offload(self, search).await? {
            found.extend(files.open(&id.to_string()).await?.map(|stored| stored.file));
        }
        Ok(found)
    }

    /// `wait` is the run and the step that the token names, unless the token itself is refused.
    pub fn log_refused_callback(&self, wait: Option<(&str, &str)>, error: &ApiError) {
        let ((run, step), reason) = (wait.unzip(), error.code.as_str());
        let kind = ["callback", run.unwrap_or_default(), step.unwrap_or_default(), reason];
        if let Some(times) = self.log_limit.admit(&kind, self.world.clock.now()) {
            let message = one_line(&error.message);
            tracing::warn!(run, step, %reason, times, "a callback was refused: {message}");
        }
    }
}

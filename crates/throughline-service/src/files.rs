//! Uploads and downloads a tenant's files.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::Stream;
use http::StatusCode;
use throughline_engine::media::MediaType;
use throughline_platform::files::{Files, PutError, StoredFile};
use throughline_protocol::api::files::{DownloadFile, FileQuery, UploadFile};
use throughline_protocol::{ApiError, ErrorCode, File};
use throughline_store::Write;

use crate::idempotency::check_key;
use crate::{Caller, Input, Reply, Service};

impl Service {
    /// A repeat is known by its hash, so it is stored too, and then discarded.
    pub async fn upload_file(
        self: &Arc<Self>,
        caller: &Caller,
        query: &FileQuery,
        media_type: &str,
        idempotency_key: Option<&str>,
        body: impl Stream<Item = Result<Bytes, ApiError>>,
    ) -> Result<Reply<File>, ApiError> {
        caller.authorize::<UploadFile>()?;
        idempotency_key.map(check_key).transpose()?;
        let media_type = match MediaType::parse(media_type).essence.as_str() {
            "multipart/form-data" => {
                let message =
                    "send the file's own bytes and no form, as `curl --data-binary @FILE` does";
                return Err(ApiError::new(ErrorCode::UnsupportedMediaType, message));
            }
            // curl sends this type for any body.
            "application/x-www-form-urlencoded" => "",
            _ => media_type,
        };
        let (files, name) = (Files::new(&self.world, caller.tenant()), query.name.as_deref());
        let file = files.put(name.unwrap_or_default(), media_type, body).await.map_err(refusal)?;
        let reply = Reply::json(StatusCode::CREATED, &file);
        if idempotency_key.is_none() {
            return Ok(reply);
        }
        let content = Input::of(&File { file: String::new(), ..file.clone() }, idempotency_key);
        let operation = caller.operation("uploadFile", "");
        let reply = self.idempotent(operation, content, async move |_, guard| {
            guard.commit(Write::Nothing, &reply).await?;
            Ok(reply)
        });
        let reply = reply.await?;
        if reply.is_replay {
            files.discard(&file);
        }
        Ok(reply)
    }

    pub async fn open_file(&self, caller: &Caller, id: &str) -> Result<StoredFile, ApiError> {
        caller.authorize::<DownloadFile>()?;
        let file = Files::new(&self.world, caller.tenant()).open(id).await?;
        file.ok_or_else(|| ApiError::not_found("there is no such file; it may have expired"))
    }
}

fn refusal(error: PutError<ApiError>) -> ApiError {
    match error {
        PutError::Source(error) => error,
        PutError::Store(error) => error.into(),
        PutError::TooLarge => ApiError::new(ErrorCode::PayloadTooLarge, error.to_string()),
        PutError::NameTooLong => ApiError::invalid(error.to_string()),
    }
}

//! A request's body: read within bounds on its size, its time and its sender's share of memory.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::header::CONTENT_TYPE;
use bytes::Bytes;
use futures_util::{Stream, TryFutureExt, TryStreamExt, stream};
use http_body_util::{BodyExt, Limited};
use throughline_platform::coding::{self, DecodeError};
use throughline_platform::files::{PutError, transfer_bytes};
use throughline_protocol::{ApiError, ErrorCode, MAX_FILE_BYTES};
use throughline_service::body as service;

use super::ApiRequest;
use super::reader::BodyReader;

pub(crate) const MAX_BODY_BYTES: usize = 1 << 20;

impl ApiRequest {
    /// Reads the body. One that declares itself too large is refused before any of it is read.
    pub async fn body<T>(&self) -> Result<service::Body<T>, ApiError> {
        if self.body.lock().size_hint().lower() > self.body_limit as u64 {
            return Err(self.too_large());
        }
        let mut body = std::mem::take(&mut *self.body.lock());
        let bytes = self.read(&mut body).await.inspect_err(|_| *self.body.lock() = body)?;
        let media_type = self.header(CONTENT_TYPE).map(|text| text.to_ascii_lowercase());
        // curl sends the form type for any `-d`, so that type says nothing about the body.
        let claims_other_type = media_type
            .is_some_and(|text| !text.contains("json") && !text.contains("x-www-form-urlencoded"));
        Ok(service::Body::new(bytes, claims_other_type, Arc::clone(&self.tenant_load().parse_lock)))
    }

    /// Each chunk is copied. Keeping one would keep the whole buffer that it was read into, and a
    /// chunk can be a single byte.
    async fn read(&self, body: &mut Body) -> Result<Bytes, ApiError> {
        let (declared, mut bytes) = (body.size_hint().lower() as usize, Vec::new());
        let mut reader = BodyReader::new(self);
        reader.reserve(declared).await?;
        bytes.reserve_exact(declared);
        // A body that timed out is replaced, so that `drop` does not wait for the rest of it.
        while let Some(chunk) =
            reader.next_chunk(body).await.inspect_err(|_| *body = Body::empty())?
        {
            if bytes.len() + chunk.len() > self.body_limit {
                return Err(self.too_large());
            }
            reader.reserve(bytes.len() + chunk.len()).await?;
            bytes.extend_from_slice(&chunk);
        }
        Ok(reader.finish(bytes))
    }

    /// A file's bytes as they arrive, without their content coding. None is read before the stream
    /// is polled.
    pub fn file_body(&self) -> impl Stream<Item = Result<Bytes, ApiError>> {
        let open = async {
            let length = self.body.lock().size_hint().exact();
            if length > Some(MAX_FILE_BYTES as u64) {
                let message = PutError::<Infallible>::TooLarge.to_string();
                return Err(ApiError::new(ErrorCode::PayloadTooLarge, message));
            }
            let mut reader = BodyReader::new(self);
            let decoded_length = length.filter(|_| !coding::is_encoded(&self.headers));
            reader.reserve(transfer_bytes(decoded_length)).await?;
            let body = std::mem::take(&mut *self.body.lock());
            Ok(stream::try_unfold((reader, body), |(mut reader, mut body)| async move {
                reader.restart_timeout();
                Ok(reader.next_chunk(&mut body).await?.map(|chunk| (chunk, (reader, body))))
            }))
        };
        coding::decode(&self.headers, open.try_flatten_stream()).map_err(|error| match error {
            DecodeError::Source(error) => error,
            DecodeError::Coding(error) => {
                ApiError::new(ErrorCode::UnsupportedMediaType, error.to_string())
            }
        })
    }

    fn too_large(&self) -> ApiError {
        let message = format!("a request's body may have at most {} MiB", self.body_limit >> 20);
        ApiError::new(ErrorCode::PayloadTooLarge, message).with("maxBytes", self.body_limit)
    }
}

/// Many clients send their whole body before they read. Were it left unread, they would see a
/// broken connection and not the refusal, so it is read and thrown away, within limits.
impl Drop for ApiRequest {
    fn drop(&mut self) {
        const BYTES: usize = 64 << 20;
        const TIME: Duration = Duration::from_secs(5);
        let body = std::mem::take(self.body.get_mut());
        if !body.is_end_stream() {
            let mut body = Limited::new(body, BYTES);
            let discard = async move { while let Some(Ok(_)) = body.frame().await {} };
            self.app.service.world.tasks.spawn(tokio::time::timeout(TIME, discard));
        }
    }
}

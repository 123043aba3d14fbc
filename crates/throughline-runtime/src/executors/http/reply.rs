//! Reads a reply's body: into memory, or into a file if it is not text.

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use http::{HeaderMap, StatusCode};
use throughline_engine::media::{Kind, MediaType, file_name, file_name_in, header};
use throughline_engine::steps::http::{ReplyBody, ReplyRules, ResponseMode};
use throughline_platform::egress::{ExchangeError, Request, Response, ResponseReader};
use throughline_platform::files::{Files, PutError, transfer_bytes};
use throughline_protocol::{ErrorCode, Failure, File, MAX_FILE_BYTES};

use super::{exchange_failure, is_bodiless};
use crate::executors::{CallContext, store_failure};

pub(super) async fn read(
    reader: ResponseReader,
    request: &Request,
    rules: &ReplyRules,
    context: &mut CallContext<'_>,
) -> Result<(StatusCode, HeaderMap, ReplyBody), Failure> {
    let (status, timeout) = (reader.status(), context.timeout);
    // A range is of the coded bytes, and so cannot be decoded.
    let reader = if status == StatusCode::PARTIAL_CONTENT { reader } else { reader.decoded() };
    let is_result = rules.accepts(status) && !is_bodiless(&request.method, status);
    let media_type = is_result.then(|| MediaType::of(reader.headers()));
    let kind = media_type.as_ref().map(|media_type| rules.kind_of(media_type));
    if kind == Some(Kind::Binary) {
        let headers = reader.headers().clone();
        let body = Box::pin(download(reader, &headers, request, rules, context)).await?;
        return Ok((status, headers, body));
    }
    // A refusal counts by its status, even if its body cannot be decoded.
    let of_refusal = (!is_result).then(|| reader.headers().clone());
    let (headers, body) = match (reader.read_whole(context.reservation).await, of_refusal) {
        (Ok(Response { headers, body, .. }), _) => (headers, body),
        (Err(ExchangeError::BadCoding(_)), Some(headers)) => (headers, Some(Bytes::new())),
        (Err(error), _) => return Err(exchange_failure(error, timeout)),
    };
    let body = match body {
        Some(bytes) if kind == Some(Kind::Undeclared) && str::from_utf8(&bytes).is_err() => {
            Box::pin(store(stream::iter([Ok(bytes)]), &headers, request, rules, context)).await?
        }
        Some(bytes) => ReplyBody::Bytes(Vec::from(bytes).into()),
        None => ReplyBody::TooLarge,
    };
    Ok((status, headers, body))
}

/// Unless the step sets a timeout, the default one limits only each silence while a file arrives.
async fn download(
    mut reader: ResponseReader,
    headers: &HeaderMap,
    request: &Request,
    rules: &ReplyRules,
    context: &mut CallContext<'_>,
) -> Result<ReplyBody, Failure> {
    let length = reader.declared_length();
    if length > Some(MAX_FILE_BYTES) {
        return Err(refusal(PutError::TooLarge, context));
    }
    reader.set_body_limit(usize::MAX);
    if !context.has_own_timeout {
        reader.set_idle_timeout(context.timeout);
    }
    reader.make_room(context.reservation, transfer_bytes(length.map(|bytes| bytes as u64))).await;
    let first = reader.next().await.map_err(|error| exchange_failure(error, context.timeout))?;
    if first.is_none() && rules.mode != ResponseMode::File {
        return Ok(ReplyBody::Bytes(Default::default()));
    }
    let has_more = first.is_some();
    let rest = stream::try_unfold(reader, move |mut reader| async move {
        let piece = if has_more { reader.next().await? } else { None };
        Ok(piece.map(|piece| (piece, reader)))
    });
    store(stream::iter(first.map(Ok)).chain(rest), headers, request, rules, context).await
}

async fn store(
    body: impl Stream<Item = Result<Bytes, ExchangeError>>,
    headers: &HeaderMap,
    request: &Request,
    rules: &ReplyRules,
    context: &CallContext<'_>,
) -> Result<ReplyBody, Failure> {
    let given = file_name(&header(headers, CONTENT_DISPOSITION));
    // The run masks the name in its outputs, but nothing masks the one that a download shows.
    let may_be_secret = given.is_none() && rules.url_has_secret;
    let name = given.unwrap_or_else(|| file_name_in(&request.url));
    let (files, stored_name) =
        (Files::new(context.world, context.tenant), if may_be_secret { "" } else { &name });
    let file = files.put(stored_name, &header(headers, CONTENT_TYPE), body).await;
    let file = file.map_err(|error| refusal(error, context))?;
    Ok(ReplyBody::File(Box::new(if name.is_empty() { file } else { File { name, ..file } })))
}

fn refusal(error: PutError<ExchangeError>, context: &CallContext<'_>) -> Failure {
    let too_large = |error: PutError<std::convert::Infallible>| {
        let message = format!("the reply cannot be stored: {error}");
        Failure::permanent(ErrorCode::PayloadTooLarge, "output-too-large", message)
    };
    match error {
        PutError::Source(error) => exchange_failure(error, context.timeout),
        PutError::TooLarge => too_large(PutError::TooLarge),
        PutError::NameTooLong => too_large(PutError::NameTooLong),
        PutError::Store(error) => {
            store_failure("the reply's file could not be stored", &error).with("sent", true)
        }
    }
}

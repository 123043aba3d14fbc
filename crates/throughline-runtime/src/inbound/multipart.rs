//! Reads `multipart/form-data`.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{FutureExt, stream};
use http::HeaderMap;
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use multer::Multipart;
use throughline_engine::media::{self, Kind, MediaType, header};
use throughline_json::{Value, excerpt};
use throughline_protocol::{ApiError, ErrorCode};

use super::content::Item;
use super::{form, parse, too_large};

const MAX_PARTS: usize = 10_000;
/// Each file is a commit of its own.
pub(super) const MAX_FILES: usize = 100;

struct Part {
    name: String,
    headers: HeaderMap,
    bytes: Bytes,
}

pub(super) fn fields(
    headers: &HeaderMap,
    media_type: &MediaType,
    body: Bytes,
) -> Result<Vec<(String, Item)>, ApiError> {
    let boundary = media::parameter(&header(headers, CONTENT_TYPE), "boundary")
        .filter(|boundary| (1..=200).contains(&boundary.len()))
        .ok_or_else(|| malformed("its `Content-Type` has no usable `boundary`"))?;
    // The whole body is at hand, so the parser has nothing to wait for.
    let parts =
        split(body, boundary).now_or_never().ok_or_else(|| malformed("it is cut short"))??;
    let named = parts.iter().find(|part| part.name == form::CHARSET_FIELD);
    let charset = form::charset(media_type, named.map(|part| &part.bytes[..]));
    let read = |part: Part| Ok((part.name.clone(), item(part, charset.as_ref())?));
    let fields = parts.into_iter().map(read).collect::<Result<Vec<_>, ApiError>>()?;
    if fields.iter().filter(|(_, item)| matches!(item, Item::File(..))).count() > MAX_FILES {
        return Err(too_large(format!("the form has more than {MAX_FILES} files")));
    }
    Ok(fields)
}

async fn split(body: Bytes, boundary: String) -> Result<Vec<Part>, ApiError> {
    let mut multipart = Multipart::new(stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let mut parts = Vec::new();
    while let Some(field) = multipart.next_field().await.map_err(malformed)? {
        if parts.len() == MAX_PARTS {
            return Err(too_large(format!("the form has more than {MAX_PARTS} parts")));
        }
        let headers = field.headers().clone();
        let name = media::parameter(&header(&headers, CONTENT_DISPOSITION), "name");
        let name = name.ok_or_else(|| malformed("a part has no name"))?;
        parts.push(Part { name, headers, bytes: field.bytes().await.map_err(malformed)? });
    }
    Ok(parts)
}

/// A part is a file if it has a file name or a type that is not text.
fn item(Part { name, headers, bytes }: Part, charset: Option<&String>) -> Result<Item, ApiError> {
    let what = format!("the field `{}`", excerpt(&name));
    let transfer = header(&headers, "content-transfer-encoding").to_ascii_lowercase();
    if !matches!(&*transfer, "" | "7bit" | "8bit" | "binary") {
        let message = format!("{what} has a Content-Transfer-Encoding, which forms may not use");
        return Err(ApiError::new(ErrorCode::UnsupportedMediaType, message));
    }
    let file_name = media::file_name(&header(&headers, CONTENT_DISPOSITION));
    let mut media_type = MediaType::of(&headers);
    match (file_name.as_deref(), media_type.kind()) {
        // This is how a browser sends a file input that was left empty.
        (Some(""), _) if bytes.is_empty() => Ok(Item::Value(Value::Null)),
        (Some(_), _) | (None, Kind::Binary) => Ok(Item::file(&headers, &name, bytes)),
        (None, Kind::Json) => {
            parse::json_of(&what, parse::text(&what, &media_type, &bytes)?).map(Item::Value)
        }
        (None, _) => {
            media_type.charset = media_type.charset.or(charset.cloned());
            parse::text(&what, &media_type, &bytes).map(|text| Item::Value(Value::String(text)))
        }
    }
}

fn malformed(cause: impl std::fmt::Display) -> ApiError {
    ApiError::invalid(format!("the body is not a valid multipart form: {cause}"))
}

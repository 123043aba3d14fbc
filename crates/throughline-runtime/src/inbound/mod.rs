//! Reads what senders post to webhook triggers and to callback URLs.
//!
//! A body is inflated, then parsed, and last its files are stored. The caller checks a signature
//! after the first step, and decides whether it wants the body before the third.

mod callbacks;
mod content;
pub(crate) mod form;
mod log_limit;
mod multipart;
mod parse;

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use http::HeaderMap;
use throughline_platform::budget::{Reservation, Share};
use throughline_platform::coding::{self, CodingError, DecodeError};
use throughline_protocol::{ApiError, ErrorCode};
use tokio::time::timeout;

pub(crate) use self::content::Content;
pub(crate) use self::log_limit::{LogLimit, one_line};
use crate::Runtime;

/// As it arrives, and once it is inflated. It is the most that GitHub sends.
pub const MAX_POSTED_BYTES: usize = 25 << 20;

/// Ordinary bodies take no permit, and so never wait behind large ones.
const FREE_BYTES: usize = 64 << 10;
/// Stands for a decoder's tables and the start of its window.
const DECODER_BYTES: usize = 256 << 10;
/// Parsing makes a copy of the text, a compact or decoded one, and an index.
const PARSED_COPIES: usize = 3;
const BUDGET_TIMEOUT: Duration = Duration::from_secs(30);

/// A body without its `Content-Encoding`.
pub(crate) struct Posted {
    headers: HeaderMap,
    bytes: Bytes,
    memory: Reservation,
}

impl Posted {
    pub async fn inflate(
        runtime: &Runtime,
        share: Share,
        headers: &HeaderMap,
        mut bytes: Bytes,
    ) -> Result<Self, ApiError> {
        let mut memory = Reservation::new(&runtime.world.budget.replies, share, FREE_BYTES);
        if coding::is_encoded(headers) {
            let mut pieces = coding::decode(headers, stream::iter([Ok::<_, Infallible>(bytes)]));
            let mut inflated = Vec::new();
            reserve(&mut memory, DECODER_BYTES).await?;
            while let Some(piece) = pieces.try_next().await.map_err(not_inflated)? {
                if inflated.len() + piece.len() > MAX_POSTED_BYTES {
                    let message =
                        format!("the body inflates to over {} MiB", MAX_POSTED_BYTES >> 20);
                    return Err(too_large(message).with("maxBytes", MAX_POSTED_BYTES));
                }
                reserve(&mut memory, DECODER_BYTES + inflated.len() + piece.len()).await?;
                inflated.extend_from_slice(&piece);
            }
            bytes = inflated.into();
        }
        Ok(Self { headers: headers.clone(), bytes, memory })
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// `charset` replaces the one that the headers declare.
    pub async fn parse(
        self,
        runtime: &Runtime,
        charset: Option<String>,
    ) -> Result<Content, ApiError> {
        let Self { headers, bytes, mut memory } = self;
        let copies = PARSED_COPIES + usize::from(coding::is_encoded(&headers));
        reserve(&mut memory, copies * bytes.len()).await?;
        let parse = move |bytes| Ok(Content::new(parse::body(&headers, charset, bytes)?, memory));
        runtime.blocking.run(bytes.len(), move || parse(bytes)).await?
    }
}

async fn reserve(memory: &mut Reservation, bytes: usize) -> Result<(), ApiError> {
    if memory.covers(bytes) {
        return Ok(());
    }
    Box::pin(timeout(BUDGET_TIMEOUT, memory.grow_to(bytes))).await.map_err(|_| {
        let message = "there is no room for so large a body; try again";
        ApiError::new(ErrorCode::ServiceUnavailable, message)
    })
}

fn not_inflated(DecodeError::Coding(error): DecodeError<Infallible>) -> ApiError {
    match error {
        CodingError::Corrupt { .. } => ApiError::invalid(error.to_string()),
        _ => ApiError::new(ErrorCode::UnsupportedMediaType, error.to_string()),
    }
}

fn too_large(message: String) -> ApiError {
    ApiError::new(ErrorCode::PayloadTooLarge, message)
}

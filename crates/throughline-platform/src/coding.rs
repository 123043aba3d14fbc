//! Undoes a body's `Content-Encoding` as it streams. The caller limits the size of what comes out,
//! and that limit then bounds the work and what is read.

use std::fmt::Debug;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use async_compression::tokio::bufread::{
    BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder,
};
use bytes::{BufMut, Bytes, BytesMut};
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use http::HeaderMap;
use http::header::CONTENT_ENCODING;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt};
use tokio::task::yield_now;
use tokio_util::io::StreamReader;

/// The value for `Accept-Encoding`.
pub const ACCEPTED: &str = "gzip, deflate, br, zstd";

/// The most that a decoder takes or gives before other tasks get a turn.
pub const PIECE_BYTES: usize = 32 << 10;

/// Each coding has a window of its own: at most 16 MiB for brotli, and 8 MiB for zstd.
const MAX_CODINGS: usize = 3;

/// A decoder may take this much more than twice what it gives. Without such a bound, data that
/// decodes to nothing would never reach the caller's limit.
const SPARE_INPUT_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DecodeError<E> {
    /// The stream of encoded bytes failed.
    #[error("the body could not be read")]
    Source(E),
    #[error(transparent)]
    Coding(CodingError),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CodingError {
    #[error("the Content-Encoding `{0}` is not one of {ACCEPTED}")]
    Unknown(String),
    #[error("the Content-Encoding lists more than {MAX_CODINGS} codings")]
    TooMany,
    #[error("the body is not valid {coding}: {cause}")]
    Corrupt { coding: &'static str, cause: String },
}

/// Whether [`decode`] would do more than pass the body on.
pub fn is_encoded(headers: &HeaderMap) -> bool {
    names(headers).next().is_some()
}

/// Decodes `body` by the `Content-Encoding` in `headers`, in pieces of at most [`PIECE_BYTES`]. A
/// body with no coding passes as it is, and an empty one is empty whatever the header says.
pub fn decode<'a, E: Debug + Send + Sync + 'static>(
    headers: &HeaderMap,
    body: impl Stream<Item = Result<Bytes, E>> + Send + 'a,
) -> BoxStream<'a, Result<Bytes, DecodeError<E>>> {
    let body = body.map_err(DecodeError::Source).boxed();
    match codings(headers) {
        Ok(codings) => codings.into_iter().rfold(body, |body, coding| coding.undo(body)),
        Err(error) => body
            .try_filter(|piece| std::future::ready(!piece.is_empty()))
            .take(1)
            .map(move |piece| piece.and(Err(DecodeError::Coding(error.clone()))))
            .boxed(),
    }
}

fn names(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let lists = headers.get_all(CONTENT_ENCODING).into_iter();
    let names = lists.flat_map(|list| list.as_bytes().split(|&byte| byte == b','));
    names
        .map(<[u8]>::trim_ascii)
        .filter(|name| !name.is_empty() && !is_identity(&name.to_ascii_lowercase()))
}

/// Servers also put charsets and transfer encodings in this header, and S3 passes on what it was
/// given. None of those changes the body.
fn is_identity(name: &[u8]) -> bool {
    let words = ["identity", "none", "binary", "7bit", "8bit", "aws-chunked", "ascii", "us-ascii"];
    words.iter().any(|word| name == word.as_bytes())
        || ["utf", "iso-", "windows-"].iter().any(|start| name.starts_with(start.as_bytes()))
}

/// The codings, in the order in which they were applied.
fn codings(headers: &HeaderMap) -> Result<Vec<Coding>, CodingError> {
    if names(headers).nth(MAX_CODINGS).is_some() {
        return Err(CodingError::TooMany);
    }
    let parse = |name: &[u8]| match &*name.to_ascii_lowercase() {
        b"gzip" | b"x-gzip" => Ok(Coding::Gzip),
        b"deflate" => Ok(Coding::Deflate),
        b"br" => Ok(Coding::Brotli),
        b"zstd" => Ok(Coding::Zstd),
        _ => Err(CodingError::Unknown(name.escape_ascii().take(40).map(char::from).collect())),
    };
    names(headers).map(parse).collect()
}

type Pieces<'a, E> = BoxStream<'a, Result<Bytes, DecodeError<E>>>;

type Input<'a> = StreamReader<BoxStream<'a, io::Result<Bytes>>, Bytes>;

/// How many more bytes a decoder may take.
type Allowance = Arc<AtomicU64>;

#[derive(Clone, Copy)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

impl Coding {
    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Deflate => "deflate",
            Self::Brotli => "br",
            Self::Zstd => "zstd",
        }
    }

    fn undo<E: Debug + Send + Sync + 'static>(self, body: Pieces<'_, E>) -> Pieces<'_, E> {
        let allowance = Allowance::new(SPARE_INPUT_BYTES.into());
        // An error from beneath passes through the decoder inside an `io::Error`.
        let input = metered(body.map_err(io::Error::other).boxed(), allowance.clone());
        let output = stream::once(self.start(input)).try_flatten();
        let output = output.inspect_ok(move |piece| {
            allowance.fetch_add(2 * piece.len() as u64, Relaxed);
        });
        let explain = move |error: io::Error| {
            error.downcast().unwrap_or_else(|error| {
                let cause = match error.kind() {
                    io::ErrorKind::UnexpectedEof => "it is cut short".to_owned(),
                    _ => error.to_string(),
                };
                DecodeError::Coding(CodingError::Corrupt { coding: self.name(), cause })
            })
        };
        output.map_err(explain).boxed()
    }

    async fn start(self, mut input: Input<'_>) -> io::Result<BoxStream<'_, io::Result<Bytes>>> {
        let Some(&first) = input.fill_buf().await?.first() else {
            return Ok(stream::empty().boxed());
        };
        Ok(match self {
            Self::Gzip => {
                let mut decoder = GzipDecoder::new(input);
                decoder.multiple_members(true);
                output(decoder, GzipDecoder::get_mut)
            }
            // The standard asks for a zlib header, which starts so. Some servers leave it out.
            Self::Deflate if first & 0x0f == 8 => {
                output(ZlibDecoder::new(input), ZlibDecoder::get_mut)
            }
            Self::Deflate => output(DeflateDecoder::new(input), DeflateDecoder::get_mut),
            Self::Brotli => output(BrotliDecoder::new(input), BrotliDecoder::get_mut),
            Self::Zstd => {
                let mut decoder = ZstdDecoder::new_for_http(input);
                decoder.multiple_members(true);
                output(decoder, ZstdDecoder::get_mut)
            }
        })
    }
}

/// Feeds a decoder in small pieces, for as long as its allowance lasts.
fn metered(body: BoxStream<'_, io::Result<Bytes>>, allowance: Allowance) -> Input<'_> {
    let start = (body, Bytes::new(), allowance);
    let pieces = stream::try_unfold(start, |(mut body, mut rest, allowance)| async move {
        if rest.is_empty() {
            let Some(next) = body.try_next().await? else { return Ok(None) };
            rest = next;
        }
        let piece = rest.split_to(rest.len().min(PIECE_BYTES));
        allowance
            .try_update(Relaxed, Relaxed, |left| left.checked_sub(piece.len() as u64))
            .map_err(|_| io::Error::other("it is far longer than what it decodes to"))?;
        if piece.len() == PIECE_BYTES {
            yield_now().await;
        }
        Ok(Some((piece, (body, rest, allowance))))
    });
    StreamReader::new(pieces.fuse().boxed())
}

/// What `decoder` gives. It ends only once the input has, with nothing left over.
fn output<'a, D: AsyncRead + Send + Unpin + 'a>(
    decoder: D,
    input: fn(&mut D) -> &mut Input<'a>,
) -> BoxStream<'a, io::Result<Bytes>> {
    let start = (decoder, BytesMut::new());
    let pieces = stream::try_unfold(start, move |(mut decoder, mut buffer)| async move {
        if buffer.capacity() == 0 {
            yield_now().await;
            buffer.reserve(PIECE_BYTES);
        }
        if decoder.read_buf(&mut (&mut buffer).limit(PIECE_BYTES)).await? > 0 {
            Ok(Some((buffer.split().freeze(), (decoder, buffer))))
        } else if input(&mut decoder).fill_buf().await?.is_empty() {
            Ok(None)
        } else {
            Err(io::Error::other("other data follows its end"))
        }
    });
    pieces.boxed()
}

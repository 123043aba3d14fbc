//! Decoding by `Content-Encoding`.

#![cfg(test)]

use std::pin::Pin;

use async_compression::Level::Fastest;
use async_compression::tokio::bufread::{
    BrotliEncoder, DeflateEncoder, GzipEncoder, ZlibEncoder, ZstdEncoder,
};
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use http::HeaderMap;
use throughline_platform::coding::{CodingError, DecodeError, PIECE_BYTES, decode};
use tokio::io::{AsyncRead, AsyncReadExt};

const CODINGS: [&str; 4] = ["gzip", "deflate", "br", "zstd"];
const TEXT: &[u8] = b"id,total\n1,9.50\n2,9.50\n3,9.50\n";

type Decoded = Result<Vec<u8>, DecodeError<&'static str>>;

async fn encode(coding: &str, data: &[u8]) -> Vec<u8> {
    let mut encoder: Pin<Box<dyn AsyncRead>> = match coding {
        "gzip" => Box::pin(GzipEncoder::with_quality(data, Fastest)),
        "deflate" => Box::pin(ZlibEncoder::with_quality(data, Fastest)),
        "raw deflate" => Box::pin(DeflateEncoder::with_quality(data, Fastest)),
        "br" => Box::pin(BrotliEncoder::with_quality(data, Fastest)),
        _ => Box::pin(ZstdEncoder::with_quality(data, Fastest)),
    };
    let mut encoded = Vec::new();
    encoder.read_to_end(&mut encoded).await.unwrap();
    encoded
}

/// Each line of `lines` is a header of its own.
fn headers(lines: &str) -> HeaderMap {
    lines.lines().map(|line| (http::header::CONTENT_ENCODING, line.parse().unwrap())).collect()
}

async fn read(header: &str, pieces: Vec<Result<Bytes, &'static str>>) -> Decoded {
    decode(&headers(header), stream::iter(pieces)).map_ok(Vec::from).try_concat().await
}

/// Decodes `data` whole and byte by byte, which must agree.
async fn decoded(header: &str, data: &[u8]) -> Decoded {
    let whole = read(header, vec![Ok(data.to_vec().into())]).await;
    let bytes = data.iter().flat_map(|&byte| [Ok(Bytes::new()), Ok(vec![byte].into())]);
    assert_eq!(read(header, bytes.collect()).await.ok(), whole.clone().ok(), "{header}");
    whole
}

#[track_caller]
fn assert_corrupt(result: Decoded, coding: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.starts_with(&format!("the body is not valid {coding}: ")), "{message}");
}

#[tokio::test]
async fn each_coding_and_stack_of_codings_is_undone() {
    for (header, applied) in [
        ("", &[][..]),
        ("Identity", &[]),
        ("GZIP", &["gzip"]),
        ("x-gzip", &["gzip"]),
        ("deflate", &["deflate"]),
        ("deflate", &["raw deflate"]),
        ("br", &["br"]),
        ("zstd", &["zstd"]),
        ("gzip ,identity,, br\nzstd", &["gzip", "br", "zstd"]),
    ] {
        for text in [TEXT, b""] {
            let mut data = text.to_vec();
            for coding in applied {
                data = encode(coding, &data).await;
            }
            assert_eq!(decoded(header, &data).await.unwrap(), text, "{header}");
        }
    }
}

#[tokio::test]
async fn every_member_is_read() {
    for coding in ["gzip", "zstd"] {
        let data = encode(coding, TEXT).await.repeat(3);
        assert_eq!(decoded(coding, &data).await.unwrap(), TEXT.repeat(3));
    }
}

#[tokio::test]
async fn an_empty_body_is_empty_whatever_its_header_says() {
    for header in ["gzip", "deflate", "br", "zstd", "gzip, br", "compress", "br, br, br, br"] {
        assert_eq!(decoded(header, b"").await.unwrap(), b"");
    }
}

#[tokio::test]
async fn a_coding_that_cannot_be_undone_is_named() {
    assert_eq!(
        decoded("gzip, compress", TEXT).await.unwrap_err().to_string(),
        "the Content-Encoding `compress` is not one of gzip, deflate, br, zstd"
    );
    let too_many = DecodeError::Coding(CodingError::TooMany);
    assert_eq!(decoded("br, br, br, br", TEXT).await, Err(too_many));
}

#[tokio::test]
async fn data_that_is_cut_anywhere_or_runs_on_is_an_error() {
    for coding in CODINGS {
        let data = encode(coding, TEXT).await;
        for length in 1..data.len() {
            assert_corrupt(decoded(coding, &data[..length]).await, coding);
        }
        assert_corrupt(decoded(coding, &[&data, TEXT].concat()).await, coding);
        assert_corrupt(decoded(coding, TEXT).await, coding);
    }
}

#[tokio::test]
async fn a_wrong_checksum_is_an_error() {
    for coding in ["gzip", "deflate"] {
        let mut data = encode(coding, TEXT).await;
        *data.last_mut().unwrap() ^= 1;
        assert_corrupt(decoded(coding, &data).await, coding);
    }
}

#[tokio::test]
async fn the_sources_error_comes_through_as_it_is_even_after_the_last_byte() {
    for coding in CODINGS {
        let data = Bytes::from(encode("gzip", &encode(coding, TEXT).await).await);
        for length in [0, data.len() / 2, data.len()] {
            let pieces = vec![Ok(data.slice(..length)), Err("reset")];
            let result = read(&format!("{coding}, gzip"), pieces).await;
            assert_eq!(result, Err(DecodeError::Source("reset")));
        }
    }
}

#[tokio::test]
async fn a_bomb_comes_in_small_pieces_and_lets_other_tasks_run() {
    for coding in CODINGS {
        let bomb = Bytes::from(encode(coding, &vec![0; 1 << 20]).await);
        let open = || decode(&headers(coding), stream::iter([Ok::<_, ()>(bomb.clone())]));
        let sizes: Vec<_> = open().map(|piece| piece.unwrap().len()).collect().await;
        assert_eq!(sizes.iter().sum::<usize>(), 1 << 20);
        assert_eq!(sizes.iter().max(), Some(&PIECE_BYTES));

        let mut pieces = open();
        pieces.next().await;
        assert_eq!(pieces.count().now_or_never(), None);
    }
}

#[tokio::test]
async fn endless_data_that_decodes_to_nothing_is_refused() {
    let empty_blocks = Bytes::from([0, 0, 0, 0xff, 0xff].repeat(10_000));
    let mut pieces = decode(&headers("deflate"), stream::repeat(Ok::<_, ()>(empty_blocks)));
    assert_eq!(
        pieces.next().await.unwrap().unwrap_err().to_string(),
        "the body is not valid deflate: it is far longer than what it decodes to"
    );
}

#[tokio::test]
async fn a_zstd_window_over_8_mebibytes_is_refused() {
    let frame = |window_log: u8| [0x28, 0xb5, 0x2f, 0xfd, 0, (window_log - 10) << 3, 9, 0, 0, b'x'];
    assert_eq!(decoded("zstd", &frame(23)).await.unwrap(), b"x");
    assert_corrupt(decoded("zstd", &frame(24)).await, "zstd");
}

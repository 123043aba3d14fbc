//! Hashes and HMACs of UTF-8 text.

use data_encoding::{BASE64, BASE64URL_NOPAD, HEXLOWER, HEXLOWER_PERMISSIVE};
use hmac::digest::Digest;
use hmac::digest::block_api::BlockSizeUser;
use hmac::{KeyInit, Mac, SimpleHmac};
use throughline_json::Value;

use super::{Call, Choices, text};
use crate::{Budget, ExprError, Result, value};

/// What a hash costs beside its text, which every call pays for.
const OPERATIONS_PER_HASH: usize = 8;

type Sign = fn(key: &[u8], message: &[u8]) -> Result<Vec<u8>>;
type Encode = fn(&[u8]) -> String;
type Decode = fn(&str) -> Result<Vec<u8>>;

pub(super) const ALGORITHMS: Choices<Sign> = Choices(
    "algorithm",
    &[
        ("sha256", sign::<sha2::Sha256>),
        ("sha512", sign::<sha2::Sha512>),
        ("sha1", sign::<sha1::Sha1>),
        ("md5", sign::<md5::Md5>),
    ],
);

pub(super) const ENCODINGS: Choices<Encode> = Choices(
    "encoding",
    &[
        ("hex", |bytes| HEXLOWER.encode(bytes)),
        ("base64", |bytes| BASE64.encode(bytes)),
        ("base64url", |bytes| BASE64URL_NOPAD.encode(bytes)),
    ],
);

pub(super) const KEY_ENCODINGS: Choices<Decode> = Choices(
    "key's encoding",
    &[("text", |key| Ok(key.into())), ("hex", hex_bytes), ("base64", text::base64_bytes)],
);

fn hex_bytes(text: &str) -> Result<Vec<u8>> {
    HEXLOWER_PERMISSIVE
        .decode(text.trim().as_bytes())
        .map_err(|_| ExprError::new("the key is not hex"))
}

/// An array or an object has many spellings, so the author must choose one.
fn message<'a>(call: &Call<'a>) -> Result<&'a [u8]> {
    match call.subject {
        Value::String(text) => Ok(text.as_bytes()),
        Value::Number(number) => Ok(number.as_str().as_bytes()),
        other => Err(value::expected("a string or a number", other)
            .advise((!other.is_null()).then_some("make it text with `| tojson`"))),
    }
}

pub(super) fn hash<D: Digest>(call: &Call, budget: &mut Budget) -> Result<Value> {
    budget.spend_operations(OPERATIONS_PER_HASH)?;
    Ok(ENCODINGS.or_first(call.given(0))?(&D::digest(message(call)?)).into())
}

pub(super) fn hmac(call: &Call, budget: &mut Budget) -> Result<Value> {
    budget.spend_operations(2 * OPERATIONS_PER_HASH)?;
    let key = KEY_ENCODINGS.or_first(call.given(3))?(value::string(call.argument(0))?)?;
    let signature = ALGORITHMS.or_first(call.given(1))?(&key, message(call)?)?;
    Ok(ENCODINGS.or_first(call.given(2))?(&signature).into())
}

fn sign<D: Digest + BlockSizeUser>(key: &[u8], message: &[u8]) -> Result<Vec<u8>> {
    let mac = SimpleHmac::<D>::new_from_slice(key)
        .map_err(|_| ExprError::new("the key has a length that cannot be used"))?;
    Ok(mac.chain_update(message).finalize().into_bytes().to_vec())
}

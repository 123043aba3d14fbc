//! The three signatures, written down from the protocols and sharing nothing with the product.

use data_encoding::{BASE64, HEXLOWER};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::support::Request;

/// A Standard Webhooks secret whose bytes are all `byte`.
pub fn secret(byte: u8) -> String {
    format!("whsec_{}", BASE64.encode(&[byte; 32]))
}

/// EEP's key is the secret's text.
pub fn passes_eep(request: &Request, secret: &str) -> bool {
    has_token(request, secret.as_bytes())
}

/// The key of Standard Webhooks is the secret's decoded bytes.
pub fn passes_standard(request: &Request, secret: &str) -> bool {
    has_token(request, &decoded(secret))
}

pub fn passes_openwop(request: &Request, secret: &str) -> bool {
    let signed = format!("{}.{}", request.header("openwop-timestamp"), request.body);
    let expected = format!("sha256={}", HEXLOWER.encode(&mac(secret.as_bytes(), &signed)));
    request.header("openwop-signature") == expected
}

pub fn decoded(secret: &str) -> Vec<u8> {
    BASE64.decode(secret.strip_prefix("whsec_").unwrap().as_bytes()).unwrap()
}

fn has_token(request: &Request, key: &[u8]) -> bool {
    let (id, time) = (request.header("webhook-id"), request.header("webhook-timestamp"));
    let token = BASE64.encode(&mac(key, &format!("{id}.{time}.{}", request.body)));
    request.header("webhook-signature").split(' ').any(|sent| sent == format!("v1,{token}"))
}

fn mac(key: &[u8], text: &str) -> Vec<u8> {
    Hmac::<Sha256>::new_from_slice(key).unwrap().chain_update(text).finalize().into_bytes().to_vec()
}

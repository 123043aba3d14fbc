//! Verifies the signatures on inbound webhooks. Each is an HMAC, of SHA-256 or for Twilio of SHA-1.

use std::borrow::Cow;
use std::time::Duration;

use data_encoding::{BASE64_NOPAD, HEXLOWER_PERMISSIVE};
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use sha1::Sha1;
use sha2::Sha256;
use throughline_engine::trigger::{Scheme, Verify};
use throughline_protocol::Timestamp;

use super::twilio;

/// How far a signed time may be from ours. It is what the senders' own libraries allow.
const TOLERANCE: Duration = Duration::from_secs(5 * 60);

const SHA1_BYTES: usize = 20;

pub(super) struct SignedRequest<'a> {
    /// The trigger's public URL, without the query.
    pub url: &'a str,
    pub query: &'a str,
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
}

/// The signatures in a request's headers, and what they cover.
struct SignedParts<'a> {
    /// Any one of these is signed before the content.
    prefixes: Vec<String>,
    seconds: Option<&'a str>,
    signatures: Vec<&'a str>,
}

/// The error is for the sender, and says nothing of the secrets.
pub(super) fn check(
    verify: &Verify,
    secrets: &[String],
    request: &SignedRequest,
    now: Timestamp,
) -> Result<(), String> {
    let SignedParts { prefixes, signatures, .. } = timely_parts(verify, request, now)?;
    let signatures: Vec<_> = signatures.into_iter().filter_map(decode).collect();
    let is_twilio = verify.scheme == Scheme::Twilio;
    let content: Cow<_> =
        if is_twilio { twilio::fields(request)?.into() } else { request.body.into() };
    let matches = match is_twilio && signatures.iter().any(|given| given.len() == SHA1_BYTES) {
        true => matches_any::<Hmac<Sha1>>,
        false => matches_any::<Hmac<Sha256>>,
    };
    let mut keys = secrets.iter().flat_map(|secret| keys(verify.scheme, secret));
    if !keys.any(|key| prefixes.iter().any(|prefix| matches(&key, prefix, &content, &signatures))) {
        return Err(match is_twilio {
            true => format!("the signature does not match the secret and the URL {}", request.url),
            false => "the signature does not match the body and the secret".to_owned(),
        });
    }
    Ok(())
}

/// The part of [`check`] that reads neither the body nor the secrets.
pub(super) fn check_headers(
    verify: &Verify,
    request: &SignedRequest,
    now: Timestamp,
) -> Result<(), String> {
    timely_parts(verify, request, now).map(drop)
}

fn timely_parts<'a>(
    verify: &Verify,
    request: &SignedRequest<'a>,
    now: Timestamp,
) -> Result<SignedParts<'a>, String> {
    let parts = signed_parts(verify, request)?;
    let is_recent = |seconds: &str| {
        let seconds = seconds.parse::<i64>().unwrap_or(0);
        (now - TOLERANCE..=now + TOLERANCE)
            .contains(&Timestamp::from_millis(seconds.saturating_mul(1000)))
    };
    match parts.seconds.is_none_or(is_recent) {
        true => Ok(parts),
        false => Err("the signed time is more than 5 minutes from this host's".to_owned()),
    }
}

fn matches_any<M: Mac + KeyInit + Clone>(
    key: &[u8],
    prefix: &str,
    content: &[u8],
    signatures: &[Vec<u8>],
) -> bool {
    M::new_from_slice(key).is_ok_and(|mac| {
        let mac = mac.chain_update(prefix).chain_update(content);
        signatures.iter().any(|given| mac.clone().verify_slice(given).is_ok())
    })
}

fn signed_parts<'a>(
    verify: &Verify,
    request: &SignedRequest<'a>,
) -> Result<SignedParts<'a>, String> {
    let find = |name: &str| request.headers.get(name)?.to_str().ok();
    let header = |name: &str| {
        // Svix sends Standard Webhooks' headers under its own name, and Shopify some without `x-`.
        let alias = || match name.strip_prefix("x-shopify-") {
            Some(rest) => find(&format!("shopify-{rest}")),
            None => find(&format!("svix-{}", name.strip_prefix("webhook-")?)),
        };
        find(name).or_else(alias).ok_or_else(|| format!("the header `{name}` is missing"))
    };
    let signed = header(verify.header.as_str())?;
    let of_body =
        |prefix, seconds, signatures| SignedParts { prefixes: vec![prefix], seconds, signatures };
    Ok(match verify.scheme {
        Scheme::Standard => {
            let (id, seconds) = (header("webhook-id")?, header("webhook-timestamp")?);
            let signatures = signed.split(' ').filter_map(|token| token.strip_prefix("v1,"));
            of_body(format!("{id}.{seconds}."), Some(seconds), signatures.collect())
        }
        Scheme::Stripe => {
            let values =
                |key| signed.split(',').filter_map(move |part| part.trim().strip_prefix(key));
            let seconds = values("t=").next().ok_or("the signature has no time")?;
            of_body(format!("{seconds}."), Some(seconds), values("v1=").collect())
        }
        Scheme::Slack => {
            let seconds = header("x-slack-request-timestamp")?;
            of_body(
                format!("v0:{seconds}:"),
                Some(seconds),
                Vec::from_iter(signed.strip_prefix("v0=")),
            )
        }
        Scheme::GitHub | Scheme::Shopify | Scheme::Hmac => {
            of_body(String::new(), None, vec![signed.strip_prefix("sha256=").unwrap_or(signed)])
        }
        Scheme::Twilio => SignedParts {
            prefixes: twilio::urls(request)?,
            seconds: None,
            signatures: vec![signed],
        },
    })
}

/// The keys to try for a secret. Standard Webhooks uses the secret's decoded bytes, but some of its
/// senders use its text. Whitespace is trimmed, since a secret read from a file often has some.
fn keys(scheme: Scheme, secret: &str) -> impl Iterator<Item = Vec<u8>> {
    let secret = secret.trim();
    let encoded =
        (scheme == Scheme::Standard).then(|| secret.strip_prefix("whsec_").unwrap_or(secret));
    let decoded = encoded.and_then(base64).filter(|key| !key.is_empty());
    decoded.into_iter().chain([secret.as_bytes().to_vec()])
}

/// A signature's length tells hex from base64.
fn decode(signature: &str) -> Option<Vec<u8>> {
    match signature.len() {
        64 => HEXLOWER_PERMISSIVE.decode(signature.as_bytes()).ok(),
        _ => base64(signature),
    }
}

fn base64(text: &str) -> Option<Vec<u8>> {
    BASE64_NOPAD.decode(text.trim_end_matches('=').as_bytes()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_800_000_000;
    const BODY: &str = r#"{"id": "evt_1", "object": "event"}"#;
    const SECRET: &str = "whsec_dGhlIHNlY3JldCBvZiBhIHRlc3QsIDMyIGJ5dGVzLiE=";

    // Made with the Python packages `standardwebhooks` and `stripe`, and with `openssl dgst`.
    const STANDARD: &str = "v1,DCBH/MOFC6R/9f9qggdcrVXFcsWY05d6/iSyAeIVprY=";
    const STRIPE: &str = "8923b918aba8508028855b20f36eabe0bfd38dcda09901f7b3b635d87e4ec76c";
    const HEX: &str = "2bcd49c2edfd84908e335f36563ea7a74fc2c5809672a4fb63f899ebc5fef81a";
    const BASE64: &str = "K81Jwu39hJCOM182Vj6np0/CxYCWcqT7Y/iZ68X++Bo=";

    struct Case {
        scheme: Scheme,
        /// The signature's is the first.
        headers: Vec<(&'static str, String)>,
    }

    impl Case {
        fn check(&self, secrets: &[&str], body: &str, now: i64) -> Result<(), String> {
            let header = self.headers[0].0.replace("svix", "webhook").parse().unwrap();
            let verify = Verify { scheme: self.scheme, secrets: Vec::new(), header };
            let headers = self
                .headers
                .iter()
                .map(|(name, text)| (name.parse().unwrap(), text.parse().unwrap()));
            let (headers, body) = (&headers.collect(), body.as_bytes());
            let request = SignedRequest { url: "https://example.com/in", query: "", headers, body };
            let secrets: Vec<_> = secrets.iter().map(|secret| secret.to_string()).collect();
            check(&verify, &secrets, &request, Timestamp::from_millis(now * 1000))
        }
    }

    fn cases() -> [Case; 6] {
        let standard = |[signature, id, time]: [&'static str; 3]| {
            let tokens = format!("v1a,other v1,{BASE64} {STANDARD}");
            let headers =
                vec![(signature, tokens), (id, "msg_1".to_owned()), (time, NOW.to_string())];
            Case { scheme: Scheme::Standard, headers }
        };
        let one = |scheme, name, text| Case { scheme, headers: vec![(name, text)] };
        [
            standard(["webhook-signature", "webhook-id", "webhook-timestamp"]),
            standard(["svix-signature", "svix-id", "svix-timestamp"]),
            one(Scheme::Stripe, "stripe-signature", format!("t={NOW},v1={HEX},v1={STRIPE},v0=00")),
            one(Scheme::GitHub, "x-hub-signature-256", format!("sha256={HEX}")),
            one(Scheme::Hmac, "x-signature", HEX.to_uppercase()),
            one(Scheme::Shopify, "x-shopify-hmac-sha256", BASE64.to_owned()),
        ]
    }

    #[test]
    fn a_signature_holds_for_its_body_under_any_of_the_secrets() {
        for case in cases() {
            assert_eq!(case.check(&["another", &format!("{SECRET}\n")], BODY, NOW), Ok(()));
            assert!(case.check(&["another"], BODY, NOW).is_err());
            assert!(case.check(&[SECRET], &BODY.replace(' ', ""), NOW).is_err());
        }
    }

    #[test]
    fn no_header_can_be_changed_or_emptied() {
        for mut case in cases() {
            for index in 0..case.headers.len() {
                let right = case.headers[index].1.clone();
                for wrong in [
                    String::new(),
                    right.replace(['1', '8'], "2"),
                    right[..right.len() / 2].to_owned(),
                ] {
                    case.headers[index].1 = wrong;
                    assert!(case.check(&[SECRET], BODY, NOW).is_err(), "{:?}", case.headers);
                }
                case.headers[index].1 = right;
            }
        }
    }

    #[test]
    fn a_signed_time_is_good_for_five_minutes_either_way() {
        for case in &cases()[..3] {
            let passes =
                [-301, -300, 300, 301].map(|skew| case.check(&[SECRET], BODY, NOW + skew).is_ok());
            assert_eq!(passes, [false, true, true, false]);
        }
    }
}

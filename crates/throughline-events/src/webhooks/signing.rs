//! Webhook secrets and signatures. A signature covers the exact bytes that are sent.

use std::ops::RangeInclusive;
use std::time::Duration;

use data_encoding::{BASE64, HEXLOWER};
use serde::{Deserialize, Serialize};
use throughline_platform::world::Random;
use throughline_platform::{Sealed, Vault, World, hmac_sha256};
use throughline_protocol::{EventId, Timestamp, eep};
use throughline_store::StoreError;

pub type Headers = Vec<(&'static str, String)>;

/// How long the old secret still signs after a rotation, unless the request says otherwise.
pub const ROTATION_OVERLAP: Duration = Duration::from_secs(24 * 60 * 60);

/// The sizes of a key. Standard Webhooks stops at 64 bytes, but Svix takes up to 75.
pub const KEY_BYTES: RangeInclusive<usize> = 24..=75;

pub fn new_secret(random: &Random) -> String {
    format!("whsec_{}", BASE64.encode(&random.bytes::<32>()))
}

/// The key that Standard Webhooks takes from a secret, if the secret has that form.
pub fn standard_key(secret: &str) -> Option<Vec<u8>> {
    let key = BASE64.decode(secret.strip_prefix("whsec_")?.as_bytes()).ok()?;
    KEY_BYTES.contains(&key.len()).then_some(key)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Secrets {
    current: Sealed,
    /// The secret before the last rotation, and when it stops signing.
    previous: Option<(Sealed, Timestamp)>,
}

impl Secrets {
    pub fn new(world: &World, secret: &str) -> Self {
        Self { current: Sealed::new(world, secret), previous: None }
    }

    /// A secret that is still in an earlier overlap stops signing at once.
    pub fn rotate(&mut self, world: &World, secret: &str, overlap_until: Timestamp) {
        self.previous =
            Some((std::mem::replace(&mut self.current, Sealed::new(world, secret)), overlap_until));
    }

    pub fn open(&self, vault: &Vault) -> Result<Signer, StoreError> {
        let open =
            |(sealed, until): &(Sealed, _)| sealed.open(vault).map(|secret| (secret, *until));
        let previous = self.previous.as_ref().map(open).transpose()?;
        Ok(Signer { current: self.current.open(vault)?, previous })
    }
}

pub struct Signer {
    current: String,
    previous: Option<(String, Timestamp)>,
}

/// The `webhook-id` of an event's deliveries, under any format of an EEP subscription.
pub(super) fn message_id(event: EventId) -> String {
    format!("msg_{event}")
}

/// What a signature covers.
#[derive(Clone, Copy)]
pub(super) struct Message<'a> {
    pub id: &'a str,
    pub time: Timestamp,
    pub body: &'a [u8],
}

impl Message<'_> {
    pub fn seconds(&self) -> String {
        (self.time.millis() / 1000).to_string()
    }

    pub fn standard_headers(&self, signature: String) -> Headers {
        vec![
            ("webhook-id", self.id.to_owned()),
            ("webhook-timestamp", self.seconds()),
            ("webhook-signature", signature),
        ]
    }

    fn token(&self, key: &[u8]) -> String {
        let prefix = format!("{}.{}.", self.id, self.seconds());
        let mac = hmac_sha256(key, &[prefix.as_bytes(), self.body]);
        format!("v1,{}", BASE64.encode(&mac))
    }
}

impl Signer {
    pub fn of(secret: &str) -> Self {
        Self { current: secret.to_owned(), previous: None }
    }

    /// The headers of an EEP delivery, except `Content-Type`.
    pub fn eep_headers(&self, id: EventId, time: Timestamp, body: &[u8]) -> Headers {
        let message = Message { id: &message_id(id), time, body };
        let mut headers = message.standard_headers(self.eep(message));
        headers.push(("eep-version", eep::VERSION.to_owned()));
        headers
    }

    /// EEP keys the MAC with the secret's text, and Standard Webhooks with its decoded bytes. With
    /// a token for each, libraries of either kind verify with the secret as it was given.
    fn eep(&self, message: Message) -> String {
        let keys = self
            .live(message.time)
            .flat_map(|secret| [Some(secret.as_bytes().to_vec()), standard_key(secret)]);
        keys.flatten().map(|key| message.token(&key)).collect::<Vec<_>>().join(" ")
    }

    pub(super) fn standard(&self, message: Message) -> String {
        let keys = self.live(message.time).filter_map(standard_key);
        keys.map(|key| message.token(&key)).collect::<Vec<_>>().join(" ")
    }

    /// OpenWOP's header holds one signature, so during an overlap it uses the old secret.
    pub(super) fn openwop(&self, message: Message) -> String {
        let secret = self.live(message.time).last().unwrap_or(&self.current);
        let mac =
            hmac_sha256(secret.as_bytes(), &[message.seconds().as_bytes(), b".", message.body]);
        format!("sha256={}", HEXLOWER.encode(&mac))
    }

    /// The secrets that sign at `now`, newest first.
    fn live(&self, now: Timestamp) -> impl Iterator<Item = &str> {
        let previous = self.previous.iter().filter(move |(_, until)| now < *until);
        [self.current.as_str()].into_iter().chain(previous.map(|(secret, _)| secret.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
    const BY_TEXT: &str = "v1,Ozm+RQosxVRew216wgV2KbwgGvQNiUPj0vjxBsliXQk=";
    const BY_BYTES: &str = "v1,PHWuVQGUExF2kgJSbpKBl4zEgPSZ8z0+lDXYFriPbXc=";

    fn message() -> Message<'static> {
        let time = Timestamp::from_millis(1_800_000_000_999);
        Message { id: "msg_evt_1", time, body: br#"{"id":"evt_1"}"# }
    }

    #[test]
    fn an_eep_signature_has_a_token_for_each_way_of_reading_the_secret() {
        assert_eq!(Signer::of(SECRET).eep(message()), format!("{BY_TEXT} {BY_BYTES}"));
        assert_eq!(Signer::of(SECRET).standard(message()), BY_BYTES);
    }

    #[test]
    fn the_old_secret_signs_until_its_overlap_ends() {
        let (current, now) = (new_secret(&Random::seeded(1)), message().time);
        let rotated =
            |until| Signer { current: current.clone(), previous: Some((SECRET.to_owned(), until)) };
        let (during, after) = (rotated(now + Duration::from_millis(1)), rotated(now));
        assert_eq!(
            during.standard(message()),
            format!("{} {BY_BYTES}", Signer::of(&current).standard(message()))
        );
        assert_eq!(during.openwop(message()), Signer::of(SECRET).openwop(message()));
        assert_eq!(after.eep(message()), Signer::of(&current).eep(message()));
        assert_eq!(after.openwop(message()), Signer::of(&current).openwop(message()));
    }
}

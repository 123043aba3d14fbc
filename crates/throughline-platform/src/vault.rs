//! Cryptography under the master key: signing tokens, and sealing (encrypting) stored secrets.

use std::fmt;

use chacha20poly1305::aead::Aead;
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use data_encoding::{BASE64, HEXLOWER};
use hmac::{Hmac, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use throughline_store::StoreError;

use crate::World;
use crate::world::Random;

const NONCE_BYTES: usize = 24;

/// Each use gets its own key, derived from the master key and the name of the use.
#[derive(Clone)]
pub struct Vault([u8; 32]);

impl Vault {
    pub fn new(master_key: [u8; 32]) -> Self {
        Self(master_key)
    }

    /// From the base64 of 32 bytes.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}').trim();
        BASE64.decode(text.as_bytes()).ok()?.try_into().ok().map(Self)
    }

    /// A fingerprint of the master key, which reveals nothing of it.
    pub fn key_id(&self) -> String {
        HEXLOWER.encode(&self.derive("key id")[..4])
    }

    /// HMAC-SHA256, in hex.
    pub fn sign(&self, purpose: &str, message: &str) -> String {
        HEXLOWER.encode(&hmac_sha256(&self.derive(purpose), &[message.as_bytes()]))
    }

    /// Compares in constant time.
    pub fn verify(&self, purpose: &str, message: &str, signature: &str) -> bool {
        let mac = keyed(&self.derive(purpose)).chain_update(message);
        HEXLOWER.decode(signature.as_bytes()).is_ok_and(|given| mac.verify_slice(&given).is_ok())
    }

    /// Encrypts with XChaCha20-Poly1305, whose nonce is long enough to be drawn at random.
    pub fn seal(&self, secret: &[u8], random: &Random) -> Vec<u8> {
        self.seal_under(random.bytes(), secret)
    }

    /// Deterministic encryption. The nonce is a keyed hash of the text, so only equal texts give
    /// equal output.
    pub fn seal_repeatably(&self, secret: &[u8]) -> Vec<u8> {
        let hash = hmac_sha256(&self.derive("nonce"), &[secret]);
        self.seal_under(std::array::from_fn(|index| hash[index]), secret)
    }

    fn seal_under(&self, nonce: [u8; NONCE_BYTES], secret: &[u8]) -> Vec<u8> {
        // Encryption fails only past 256 GiB. The empty result would then fail to open.
        let sealed = self.cipher().encrypt(&nonce.into(), secret).unwrap_or_default();
        [&nonce[..], &sealed].concat()
    }

    pub fn open(&self, sealed: &[u8]) -> Result<Vec<u8>, StoreError> {
        let parts = sealed.split_first_chunk::<NONCE_BYTES>();
        let opened = parts.and_then(|(nonce, rest)| self.cipher().decrypt(nonce.into(), rest).ok());
        opened.ok_or_else(|| {
            StoreError::Damaged("a secret was sealed under another master key".into())
        })
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&self.derive("seal").into())
    }

    fn derive(&self, purpose: &str) -> [u8; 32] {
        hmac_sha256(&self.0, &[purpose.as_bytes()])
    }
}

impl fmt::Debug for Vault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Vault({})", self.key_id())
    }
}

/// A secret text, in the form in which it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sealed(String);

impl Sealed {
    pub fn new(world: &World, secret: &str) -> Self {
        Self(BASE64.encode(&world.vault.seal(secret.as_bytes(), &world.random)))
    }

    pub fn open(&self, vault: &Vault) -> Result<String, StoreError> {
        let secret = vault.open(&BASE64.decode(self.0.as_bytes()).unwrap_or_default())?;
        Ok(String::from_utf8_lossy(&secret).into_owned())
    }
}

/// The HMAC of `parts`, joined.
pub fn hmac_sha256(key: &[u8], parts: &[&[u8]]) -> [u8; 32] {
    parts.iter().fold(keyed(key), Mac::chain_update).finalize().into_bytes().into()
}

fn keyed(key: &[u8]) -> Hmac<Sha256> {
    Hmac::new_from_slice(key).unwrap_or_else(|_| unreachable!("HMAC takes a key of any length"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_holds_for_one_key_purpose_and_message() {
        let vault = Vault::new([1; 32]);
        let signature = vault.sign("token", "hello");
        assert!(vault.verify("token", "hello", &signature));
        assert!(!vault.verify("cursor", "hello", &signature));
        assert!(!vault.verify("token", "hellO", &signature));
        assert!(!vault.verify("token", "hello", &signature[..32]));
        assert!(!Vault::new([2; 32]).verify("token", "hello", &signature));
    }

    #[test]
    fn a_sealed_secret_opens_only_whole_and_under_its_key() {
        let vault = Vault::new([1; 32]);
        let sealed = vault.seal(b"hunter2", &Random::System);
        assert_eq!(vault.open(&sealed).unwrap(), b"hunter2");
        assert!(!sealed.windows(7).any(|window| window == b"hunter2"));
        assert!(vault.open(&sealed[..sealed.len() - 1]).is_err());
        assert!(Vault::new([2; 32]).open(&sealed).is_err());
    }
}

//! Signed tokens, each of which lets its holder see or answer one interrupt.

use data_encoding::BASE64URL_NOPAD;
use serde::{Deserialize, Serialize};
use throughline_feed::Vault;
use throughline_protocol::{ApiError, ErrorCode, Timestamp, json, wire_enum};

const PURPOSE: &str = "interrupt token";

wire_enum! {
    pub enum Intent {
        Resolve = "resolve",
        Inspect = "inspect",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Token {
    pub run_id: String,
    pub node_id: String,
    pub interrupt_id: String,
    pub expires_at: Timestamp,
    pub intent: Intent,
}

impl Token {
    /// `ow2.hs256.<kid>.<payload>.<mac>`
    pub fn sign(&self, vault: &Vault) -> String {
        let payload = BASE64URL_NOPAD.encode(json::to_text(self).as_bytes());
        let signed = format!("hs256.{}.{payload}", vault.key_id());
        format!("ow2.{signed}.{}", vault.sign(PURPOSE, &signed))
    }

    /// The MAC covers the algorithm and the key's id, so a wrong one of either fails with it.
    pub fn verify(text: &str, vault: &Vault) -> Result<Self, ApiError> {
        let read = || {
            let (signed, mac) = text.strip_prefix("ow2.")?.rsplit_once('.')?;
            let (_, payload) =
                signed.rsplit_once('.').filter(|_| vault.verify(PURPOSE, signed, mac))?;
            serde_json::from_slice(&BASE64URL_NOPAD.decode(payload.as_bytes()).ok()?).ok()
        };
        read().ok_or_else(|| {
            ApiError::new(ErrorCode::InterruptTokenInvalid, "this host did not issue that token")
        })
    }
}

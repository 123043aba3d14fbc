//! Signed tokens, each of which lets its holder see or answer one interrupt, and the URLs
//! that carry them.

use data_encoding::BASE64URL_NOPAD;
use serde::{Deserialize, Serialize};
use throughline_engine::plan::Links;
use throughline_json as json;
use throughline_platform::{Vault, World};
use throughline_protocol::{ApiError, ErrorCode, Intent, RunId, Timestamp};

const PURPOSE: &str = "interrupt token";
const CALLBACK_PURPOSE: &str = "callback token";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub run_id: String,
    pub node_id: String,
    pub interrupt_id: String,
    pub expires_at: Timestamp,
    pub intent: Intent,
    /// The name of the key that asked for the token. The token is valid only while that name may
    /// answer. The protocol fixes the payload's members, so the name is appended to the `kid`
    /// instead.
    #[serde(skip)]
    pub issuer: Option<String>,
}

impl Token {
    /// A token that resolves the interrupt, and lasts until its deadline.
    pub fn for_id(
        run: &RunId,
        node_id: &str,
        interrupt_id: &str,
        deadline: Option<Timestamp>,
    ) -> Self {
        Self {
            run_id: run.to_string(),
            node_id: node_id.to_owned(),
            interrupt_id: interrupt_id.to_owned(),
            expires_at: deadline.unwrap_or(Timestamp::MAX),
            intent: Intent::Resolve,
            issuer: None,
        }
    }

    /// `ow2.hs256.<kid>.<payload>.<mac>`
    pub fn sign(&self, vault: &Vault) -> String {
        let payload = BASE64URL_NOPAD.encode(json::to_text(self).as_bytes());
        let issuer = self.issuer.as_ref().map(|name| BASE64URL_NOPAD.encode(name.as_bytes()));
        let issuer = issuer.map(|name| format!("-{name}")).unwrap_or_default();
        let signed = format!("hs256.{}{issuer}.{payload}", vault.key_id());
        format!("ow2.{signed}.{}", vault.sign(PURPOSE, &signed))
    }

    /// The MAC covers the algorithm and the key's id, so a wrong one of either fails with it.
    pub fn verify(text: &str, vault: &Vault) -> Result<Self, ApiError> {
        let read = || {
            let (signed, mac) = text.strip_prefix("ow2.")?.rsplit_once('.')?;
            let (head, payload) =
                signed.rsplit_once('.').filter(|_| vault.verify(PURPOSE, signed, mac))?;
            let decode = |part: &str| BASE64URL_NOPAD.decode(part.as_bytes()).ok();
            let issuer = match head.split_once('-') {
                Some((_, name)) => Some(String::from_utf8(decode(name)?).ok()?),
                None => None,
            };
            Some(Self { issuer, ..json::from_slice(&decode(payload)?).ok()? })
        };
        read().ok_or_else(not_issued)
    }
}

/// Identifies a waiting step for the whole life of its run. It is short, since providers limit a
/// URL's length.
pub struct CallbackToken {
    pub run_id: String,
    pub node_id: String,
}

impl CallbackToken {
    fn sign(&self, vault: &Vault) -> String {
        let named = BASE64URL_NOPAD.encode(format!("{} {}", self.run_id, self.node_id).as_bytes());
        format!("{named}.{}", vault.sign(CALLBACK_PURPOSE, &named))
    }

    pub fn verify(text: &str, vault: &Vault) -> Result<Self, ApiError> {
        let read = || {
            let (named, mac) = text.split_once('.')?;
            let named = vault.verify(CALLBACK_PURPOSE, named, mac).then_some(named)?;
            let named = String::from_utf8(BASE64URL_NOPAD.decode(named.as_bytes()).ok()?).ok()?;
            let (run_id, node_id) = named.split_once(' ')?;
            Some(Self { run_id: run_id.to_owned(), node_id: node_id.to_owned() })
        };
        read().ok_or_else(not_issued)
    }
}

fn not_issued() -> ApiError {
    ApiError::new(ErrorCode::InterruptTokenInvalid, "this host did not issue that token")
}

#[derive(Debug)]
pub struct SignedLinks {
    vault: Vault,
    base_url: String,
}

impl SignedLinks {
    pub fn new(world: &World) -> Self {
        Self { vault: world.vault.clone(), base_url: world.publisher.base_url().to_string() }
    }

    /// The URL at which the holder of this signed [`Token`] answers.
    pub fn url_for(&self, token: &str) -> String {
        format!("{}/interrupts/{token}", self.base_url)
    }
}

impl Links for SignedLinks {
    fn to_interrupt(
        &self,
        run: &RunId,
        node_id: &str,
        interrupt_id: &str,
        deadline: Option<Timestamp>,
    ) -> String {
        self.url_for(&Token::for_id(run, node_id, interrupt_id, deadline).sign(&self.vault))
    }

    fn to_callback(&self, run: &RunId, node_id: &str) -> String {
        let token = CallbackToken { run_id: run.to_string(), node_id: node_id.to_owned() };
        format!("{}/callbacks/{}", self.base_url, token.sign(&self.vault))
    }
}

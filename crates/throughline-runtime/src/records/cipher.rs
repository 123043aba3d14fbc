//! Encrypts the true values that are masked in a run's log.

use data_encoding::BASE64_NOPAD;
use throughline_engine::plan::Cipher;
use throughline_platform::Vault;

#[derive(Debug)]
pub struct MasterKey(pub Vault);

impl Cipher for MasterKey {
    fn seal(&self, text: &str) -> String {
        BASE64_NOPAD.encode(&self.0.seal_repeatably(text.as_bytes()))
    }

    fn open(&self, sealed: &str) -> Option<String> {
        String::from_utf8(self.0.open(&BASE64_NOPAD.decode(sealed.as_bytes()).ok()?).ok()?).ok()
    }
}

//! Login sessions, for the console.
//!
//! A session is a token that holds an API key and an expiry, sealed under the master key, so any
//! node can open it. Each request checks the key again, so revoking a key ends its sessions.
//! Logging out stores an idempotency record for the token, which each request also looks for.

use std::time::Duration;

use data_encoding::BASE64URL_NOPAD;
use throughline_events::retention::IDEMPOTENCY_RETENTION;
use throughline_protocol::ApiError;
use throughline_store::{CommitError, Conflict, Digest, IdempotencyRecord, Write, digest};

use crate::throttle::Peer;
use crate::{Caller, Service, keys};

pub const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);

// The record of a logout must outlast the token, even on nodes whose clocks differ.
const _: () = assert!(SESSION_LIFETIME.as_secs() * 2 <= IDEMPOTENCY_RETENTION.as_secs());

/// Distinguishes a session from anything else that is sealed under the master key.
const PREFIX: &str = "console-login";
const CSRF_PURPOSE: &str = "console form";

/// Browsers drop a cookie past 4 KiB.
const MAX_KEY_BYTES: usize = 2048;

pub struct Session {
    pub caller: Caller,

    token: String,
}

impl Session {
    /// A token has only one valid encoding, so its text identifies the session.
    fn logout_slot(&self) -> Digest {
        digest(&[b"console logout", self.token.as_bytes()])
    }
}

impl Service {
    /// Checks an API key, and returns the token of a new session. Nothing is stored.
    pub async fn log_in(&self, peer: Peer, key: &str) -> Result<String, ApiError> {
        self.check_key(peer, key).await?;
        if key.len() > MAX_KEY_BYTES {
            let message = format!("a key of over {MAX_KEY_BYTES} bytes fits no cookie");
            return Err(ApiError::invalid(message));
        }
        let world = &self.world;
        let contents = format!("{PREFIX}{} {key}", (world.clock.now() + SESSION_LIFETIME).millis());
        Ok(BASE64URL_NOPAD.encode(&world.vault.seal(contents.as_bytes(), &world.random)))
    }

    /// The session of the first of `tokens` that is ours and has not expired. `None` if there is
    /// none, if it was logged out, or if its key is no longer live.
    pub async fn resume_session(&self, tokens: &[&str]) -> Result<Option<Session>, ApiError> {
        let opened = tokens.iter().find_map(|token| Some((token, self.key_in(token)?)));
        let Some((token, key)) = opened else { return Ok(None) };
        match self.holder_if_live(keys::hash(&key)).await? {
            Some(caller) => self.session_unless_logged_out(caller, token).await,
            None => Ok(None),
        }
    }

    pub(crate) async fn session_unless_logged_out(
        &self,
        caller: Caller,
        token: &str,
    ) -> Result<Option<Session>, ApiError> {
        let session = Session { caller, token: token.to_owned() };
        let (tenant, slot) = (session.caller.tenant(), session.logout_slot());
        Ok(self.world.store.idempotency_record(tenant, slot).await?.is_none().then_some(session))
    }

    pub async fn log_out(&self, session: &Session) -> Result<(), ApiError> {
        let slot = session.logout_slot();
        let record = IdempotencyRecord { slot, request: slot, reply: Vec::new() };
        match self.world.commit(session.caller.tenant(), Write::Nothing, Some(record)).await {
            Ok(_) | Err(CommitError::Conflict(Conflict::IdempotencyKeyTaken)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// The token that each of the session's forms must carry.
    pub fn csrf_token(&self, session: &Session) -> String {
        self.world.vault.sign(CSRF_PURPOSE, &session.token)
    }

    pub fn is_csrf_token(&self, session: &Session, given: &str) -> bool {
        self.world.vault.verify(CSRF_PURPOSE, &session.token, given)
    }

    fn key_in(&self, token: &str) -> Option<String> {
        let opened = self.world.vault.open(&BASE64URL_NOPAD.decode(token.as_bytes()).ok()?).ok()?;
        let (expiry, key) = str::from_utf8(&opened).ok()?.strip_prefix(PREFIX)?.split_once(' ')?;
        (self.world.clock.now().millis() < expiry.parse::<i64>().ok()?).then(|| key.to_owned())
    }
}

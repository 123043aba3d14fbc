//! One client's WebSocket session, without the socket: its API key, the entities that it follows,
//! and chat. The server decodes frames into [`Command`]s and encodes what comes back.

mod channels;
mod chat;
mod messages;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use data_encoding::HEXLOWER;
use throughline_events::Viewer;
use throughline_events::seq::Source;
use throughline_json::Value;
use throughline_protocol::api::eep_events::EepOpenSocket;
use throughline_protocol::{ApiError, ErrorCode};

use self::channels::Channel;
pub use self::messages::*;
use super::{EepError, GateProofs};
use crate::quotas::StreamPermit;
use crate::throttle::Peer;
use crate::{Caller, Service};

/// How long before its key expires a client is warned.
const EXPIRY_WARNING: Duration = Duration::from_secs(5 * 60);

/// How long a session waits for a new key after its key has expired. It sends no events meanwhile.
const GRACE_PERIOD: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum KeyState {
    Valid,
    Expiring,
    Expired,
}

pub struct Session {
    service: Arc<Service>,
    /// Sent in each event as `eep_subscription_id`.
    id: String,
    peer: Peer,
    caller: Caller,
    viewer: Viewer,
    /// The gate proofs that opened the session. They also apply to a refreshed key.
    proofs: Vec<Value>,
    /// The latest state of the key that the client has been told about.
    reported: KeyState,
    /// Served round robin, from the front.
    channels: VecDeque<Channel>,
    permit: StreamPermit,
}

impl Service {
    pub fn open_session(
        self: &Arc<Self>,
        caller: Caller,
        peer: Peer,
        proofs: GateProofs,
    ) -> Result<Session, EepError> {
        caller.authorize::<EepOpenSocket>()?;
        let proofs = proofs.parse()?;
        Ok(Session {
            permit: self.acquire_stream(&caller)?,
            service: Arc::clone(self),
            id: format!("ws_{}", HEXLOWER.encode(&self.world.random.bytes::<12>())),
            viewer: self.viewer(&caller, proofs.clone()),
            reported: KeyState::Valid,
            channels: VecDeque::new(),
            peer,
            caller,
            proofs,
        })
    }
}

impl Session {
    pub fn greeting(&self) -> SystemMessage {
        SystemMessage::Connected { connection_id: self.id.clone(), did: self.key_did() }
    }

    /// Revocation is checked before the command, so that a revoked key cannot act, and after it, so
    /// that the reply holds nothing from after a revocation.
    pub async fn execute(
        &mut self,
        command: Command,
    ) -> Result<Result<Option<Message>, CommandError>, SessionEnd> {
        self.check_not_revoked().await?;
        let reply = self.dispatch(command).await;
        self.check_not_revoked().await?;
        Ok(reply)
    }

    async fn dispatch(&mut self, command: Command) -> Result<Option<Message>, CommandError> {
        use Message::{Chat, System};
        Ok(Some(match command {
            Command::Pong => return Ok(None),
            Command::Ping => System(SystemMessage::Pong {}),
            Command::RefreshKey(request) => System(self.refresh_key(&request.token).await?),
            _ if self.key_has_expired() => return Err(CommandError::KeyExpired),
            Command::Subscribe(request) => System(self.subscribe(request).await?),
            Command::Unsubscribe(request) => System(self.unsubscribe(&request.source_did)?),
            Command::Replay(Replay { source_did, from_seq }) => {
                return self.open_channel(&source_did, Some(from_seq)).await.map(|_| None);
            }
            Command::SendChat(request) => Chat(self.send_chat(request).await?),
            Command::ChatHistory(request) => Chat(self.chat_history(request).await?),
            Command::MarkChatRead(request) => Chat(self.mark_chat_read(request).await?),
        }))
    }

    /// To be called regularly. It ends the session if its key is revoked or past the grace period,
    /// and returns a warning once ahead of the key's expiry and once at it.
    pub async fn check_key(&mut self) -> Result<Option<SystemMessage>, SessionEnd> {
        self.check_not_revoked().await?;
        self.expiry_warning()
    }

    pub fn expiry_warning(&mut self) -> Result<Option<SystemMessage>, SessionEnd> {
        let Some(expires_at) = self.caller.key.expires_at else { return Ok(None) };
        let now = self.service.world.clock.now();
        let state = match () {
            () if now >= expires_at + GRACE_PERIOD => return Err(SessionEnd::KeyExpired),
            () if now >= expires_at => KeyState::Expired,
            () if now >= expires_at - EXPIRY_WARNING => KeyState::Expiring,
            () => KeyState::Valid,
        };
        if state <= self.reported {
            return Ok(None);
        }
        self.reported = state;
        let expires_in = expires_at.millis_since(now).div_ceil(1000);
        Ok(Some(SystemMessage::AuthExpiring { expires_in, expires_at }))
    }

    /// If the new key is refused, the session keeps the old one.
    async fn refresh_key(&mut self, token: &str) -> Result<SystemMessage, CommandError> {
        let caller = self.service.check_key(self.peer, token.trim()).await?;
        caller.authorize::<EepOpenSocket>()?;
        if caller.tenant() != self.caller.tenant() || caller.key.name != self.caller.key.name {
            let message =
                "the new key must have the tenant and the name of the one that it replaces";
            return Err(ApiError::new(ErrorCode::Unauthenticated, message).into());
        }
        if caller.hash != self.caller.hash {
            if caller.quota_key() != self.caller.quota_key() {
                self.permit = self.service.acquire_stream(&caller)?;
            }
            self.viewer = self.service.viewer(&caller, self.proofs.clone());
            (self.caller, self.reported) = (caller, KeyState::Valid);
        }
        Ok(SystemMessage::AuthRefreshed { expires_at: self.caller.key.expires_at })
    }

    async fn check_not_revoked(&self) -> Result<(), SessionEnd> {
        let key = self.service.world.store.key_by_hash(self.caller.hash).await?;
        key.filter(|key| key.revoked_at.is_none()).map(drop).ok_or(SessionEnd::KeyRevoked)
    }

    fn key_has_expired(&self) -> bool {
        !self.caller.key.is_live(self.service.world.clock.now())
    }

    fn key_did(&self) -> String {
        self.service.world.publisher.key_did(&self.caller.tenant().name, &self.caller.key.name)
    }

    fn source_did(&self, source: &Source) -> String {
        self.service.world.publisher.entity_did(&source.feed.name, &source.entity.name)
    }

    /// Finds an entity that the key may reach. An unknown one in the key's own tenant is created,
    /// since a client may subscribe before the entity's first event.
    async fn resolve(&self, source: &str) -> Result<Source, ApiError> {
        let (feed, name) = self.viewer.locate(source).await?;
        Ok(Source { entity: self.service.world.store.ensure_entity(&feed, &name).await?, feed })
    }
}

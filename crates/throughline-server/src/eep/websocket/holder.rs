//! Who holds a socket, and the life of their key: its expiry, its revocation and its successor.

use std::sync::Arc;
use std::time::Duration;

use throughline_events::Viewer;
use throughline_events::seq::Source;
use throughline_json::{Value, json};
use throughline_protocol::Scope;

use super::frame::{Frame, Refusal};
use super::socket::CloseReason;
use crate::App;
use crate::auth::Caller;
use crate::eep::Problem;
use crate::eep::quota::OpenStream;
use crate::fields::Fields;
use crate::throttle::Peer;

/// How long before its key expires a client is told.
const WARNING: Duration = Duration::from_secs(5 * 60);

/// How long a socket waits, with its events held back, for the successor of an expired key.
const GRACE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Fresh,
    Expiring,
    Expired,
}

pub(super) struct Holder {
    pub app: Arc<App>,
    pub caller: Caller,
    pub viewer: Viewer,
    peer: Peer,
    /// Those of the upgrade request, which also serve the key's successors.
    proofs: Vec<Value>,
    /// The latest stage that the client has been told of.
    told: Stage,
    _open: OpenStream,
}

impl Holder {
    pub fn admit(
        app: &Arc<App>,
        peer: Peer,
        caller: Caller,
        proofs: Vec<Value>,
    ) -> Result<Self, Problem> {
        Ok(Self {
            _open: OpenStream::admit(app, &caller)?,
            app: Arc::clone(app),
            viewer: Viewer::of_key(&app.world, &caller.key).with_proofs(proofs.clone(), None),
            caller,
            peer,
            proofs,
            told: Stage::Fresh,
        })
    }

    pub fn did(&self) -> String {
        self.app.world.publisher.key_did(&self.caller.tenant().name, &self.caller.key.name)
    }

    pub fn did_of(&self, source: &Source) -> String {
        self.app.world.publisher.entity_did(&source.feed.name, &source.entity.name)
    }

    /// The entity that a name, DID or URL stands for, if it is within the holder's reach. It is
    /// made if it is new, since its first event may be yet to come.
    pub async fn source(&self, name: &str) -> Result<Source, Refusal> {
        let (feed, name) = self.viewer.locate(name).await?;
        Ok(Source { entity: self.app.world.store.ensure_entity(&feed, &name).await?, feed })
    }

    pub fn has_expired(&self) -> bool {
        !self.caller.key.is_live(self.app.world.clock.now())
    }

    pub async fn check_not_revoked(&self) -> Result<(), CloseReason> {
        let key = self.app.world.store.key_by_hash(self.caller.hash).await?;
        key.filter(|key| key.revoked_at.is_none()).map(drop).ok_or(CloseReason::KeyRevoked)
    }

    /// `auth_expiring` is due once ahead of the expiry, and once when it has come.
    pub fn warning(&mut self) -> Result<Option<Frame>, CloseReason> {
        let Some(expiry) = self.caller.key.expires_at else { return Ok(None) };
        let now = self.app.world.clock.now();
        let stage = match () {
            () if now >= expiry + GRACE => return Err(CloseReason::KeyExpired),
            () if now >= expiry => Stage::Expired,
            () if now >= expiry - WARNING => Stage::Expiring,
            () => Stage::Fresh,
        };
        if stage <= self.told {
            return Ok(None);
        }
        self.told = stage;
        let seconds = expiry.millis_since(now).div_ceil(1000);
        Ok(Some(Frame::system(
            "auth_expiring",
            json!({"expires_in": seconds, "expires_at": expiry}),
        )))
    }

    /// A refusal leaves the present key in force.
    pub async fn refresh(&mut self, mut data: Fields) -> Result<Frame, Refusal> {
        let token: String = data.required("token")?;
        let caller = self.app.check_key(self.peer, token.trim()).await?;
        caller.require(Scope::ReadEvents)?;
        if caller.tenant() != self.caller.tenant() || caller.key.name != self.caller.key.name {
            let message =
                "the new key must have the tenant and the name of the one that it replaces";
            return Err(Refusal::new("unauthorized", message));
        }
        if caller.hash != self.caller.hash {
            *self = Self::admit(&self.app, self.peer, caller, self.proofs.clone())?;
        }
        Ok(Frame::system("auth_refreshed", json!({"expires_at": self.caller.key.expires_at})))
    }
}

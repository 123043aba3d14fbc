//! Portal links, with which a customer uses the console as its entity.
//!
//! Nothing is stored. A link's token holds the entity, the expiry and the key that made it, so any
//! node can open it, and each request checks that key again. Opening a link gives a session with a
//! token of its own, so that ending the session leaves the link as it was.

use std::sync::Arc;
use std::time::Duration;

use data_encoding::BASE64URL_NOPAD;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use throughline_events::check_entity_name;
use throughline_events::retention::IDEMPOTENCY_RETENTION;
use throughline_json as json;
use throughline_protocol::api::portal::{CreatePortalLink, NewPortalLink, PortalLink};
use throughline_protocol::{ApiError, Timestamp};
use throughline_store::{ApiKey, KeyHash, Write};

use crate::params::duration_member;
use crate::{Caller, Input, Reply, Service, Session, keys};

/// Where the portal's pages are, below the public URL.
pub const PORTAL_PATH: &str = "/console/portal";

const DEFAULT_LIFETIME: Duration = Duration::from_secs(60 * 60);
const MAX_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

// The record of a logout must outlast the session.
const _: () = assert!(MAX_LIFETIME.as_secs() < IDEMPOTENCY_RETENTION.as_secs());

/// What a token is signed for, so that neither kind passes for the other.
const LINK: &str = "portal link";
const SESSION: &str = "portal session";

#[derive(Serialize, Deserialize)]
struct Grant {
    tenant: String,
    entity: String,
    expires_at: Timestamp,
    /// The hash of the key that made the link, in base64. `None` for the embedding program.
    maker: Option<String>,
}

impl Service {
    pub async fn create_portal_link(
        self: &Arc<Self>,
        caller: &Caller,
        entity: &str,
        input: Input<'_, NewPortalLink>,
    ) -> Result<Reply<PortalLink>, ApiError> {
        caller.authorize::<CreatePortalLink>()?;
        let operation = caller.operation("createPortalLink", entity);
        let (caller, entity) = (caller.clone(), entity.to_owned());
        self.idempotent(operation, input, async move |body, guard| {
            let NewPortalLink { expires_in } = body.parse().await?;
            let lifetime = expires_in.map(|span| duration_member("expires_in", &span));
            let link = guard.service.portal_link(&caller, &entity, lifetime.transpose()?)?;
            let reply = Reply::json(StatusCode::CREATED, &link).with_secret();
            guard.commit(Write::Nothing, &reply).await?;
            Ok(reply)
        })
        .await
    }

    pub fn portal_link(
        &self,
        caller: &Caller,
        entity: &str,
        lifetime: Option<Duration>,
    ) -> Result<PortalLink, ApiError> {
        caller.authorize::<CreatePortalLink>()?;
        check_entity_name(entity)
            .map_err(|error| ApiError::invalid_field("name", error.message))?;
        let lifetime = lifetime.unwrap_or(DEFAULT_LIFETIME);
        if !(Duration::from_secs(1)..=MAX_LIFETIME).contains(&lifetime) {
            let message = "`expires_in` must be from 1 second to 24 hours";
            return Err(ApiError::invalid_field("expires_in", message));
        }
        let asked = self.world.clock.now() + lifetime;
        let grant = Grant {
            tenant: caller.tenant().name.to_string(),
            entity: entity.to_owned(),
            expires_at: caller.key.expires_at.map_or(asked, |end| end.min(asked)),
            maker: (!caller.is_local()).then(|| BASE64URL_NOPAD.encode(&caller.hash)),
        };
        let (base, token) = (self.world.publisher.base_url(), self.token(LINK, &grant));
        let url = format!("{base}{PORTAL_PATH}/open/{token}");
        Ok(PortalLink { url, expires_at: grant.expires_at })
    }

    /// The token of a new session, and when it ends. `None` if the link has ended or is not ours.
    pub async fn open_portal_link(
        &self,
        token: &str,
    ) -> Result<Option<(String, Timestamp)>, ApiError> {
        let Some(grant) = self.grant_in(LINK, token) else { return Ok(None) };
        let visitor = self.visitor(&grant).await?;
        Ok(visitor.map(|_| (self.token(SESSION, &grant), grant.expires_at)))
    }

    /// As [`Service::resume_session`], for the sessions that links opened.
    pub async fn resume_portal_session(
        &self,
        tokens: &[&str],
    ) -> Result<Option<Session>, ApiError> {
        let opened = tokens.iter().find_map(|token| Some((token, self.grant_in(SESSION, token)?)));
        let Some((token, grant)) = opened else { return Ok(None) };
        match self.visitor(&grant).await? {
            Some(visitor) => self.session_unless_logged_out(visitor, token).await,
            None => Ok(None),
        }
    }

    /// `None` if the key that made the link is no longer live.
    async fn visitor(&self, grant: &Grant) -> Result<Option<Caller>, ApiError> {
        let decode = |text: &String| BASE64URL_NOPAD.decode(text.as_bytes()).ok();
        let maker = grant.maker.as_ref().map(|text| KeyHash::try_from(decode(text)?).ok());
        let found = match maker {
            Some(Some(hash)) => {
                self.holder_if_live(hash).await?.map(|maker| (maker.tenant().clone(), hash))
            }
            Some(None) => None,
            None => {
                self.world.store.tenant(&grant.tenant).await?.map(|tenant| (tenant, keys::hash("")))
            }
        };
        Ok(found.map(|(tenant, hash)| {
            let key = ApiKey::of_entity(&tenant, &grant.entity);
            Caller { key: Arc::new(ApiKey { expires_at: Some(grant.expires_at), ..key }), hash }
        }))
    }

    /// It is sealed to hide the key's hash, and signed because other things are sealed too.
    fn token(&self, purpose: &str, grant: &Grant) -> String {
        let (vault, random) = (&self.world.vault, &self.world.random);
        let sealed = BASE64URL_NOPAD.encode(&vault.seal(json::to_text(grant).as_bytes(), random));
        format!("{sealed}.{}", vault.sign(purpose, &sealed))
    }

    /// `None` if the token is not ours, or has expired.
    fn grant_in(&self, purpose: &str, token: &str) -> Option<Grant> {
        let (vault, (sealed, signature)) = (&self.world.vault, token.split_once('.')?);
        if !vault.verify(purpose, sealed, signature) {
            return None;
        }
        let opened = vault.open(&BASE64URL_NOPAD.decode(sealed.as_bytes()).ok()?).ok()?;
        let grant: Grant = json::from_str(str::from_utf8(&opened).ok()?).ok()?;
        (self.world.clock.now() < grant.expires_at).then_some(grant)
    }
}

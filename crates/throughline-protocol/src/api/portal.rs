//! Links to a customer's portal.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{IdempotencyKey, Name, WireDuration};
use crate::{Timestamp, routes};

routes! {
    /// The pages on which a customer manages its endpoints and reads its events.
    group "Portal", errors: OpenWop;

    /// Make a link that opens an entity's portal in a browser, with no login.
    ///
    /// It can be opened any number of times, until it expires or the key that made it ends. What is
    /// made there belongs to the entity, and outlives the link.
    CreatePortalLink: POST "/api/entities/{entity}/portal" (name: Name) {
        auth: Key(Admin),
        params: [IdempotencyKey],
        body: NewPortalLink,
        reply: PortalLink { 201: "The link" },
    }
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPortalLink {
    /// An hour by default, and 24 hours at most.
    pub expires_in: Option<WireDuration>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PortalLink {
    pub url: String,
    pub expires_at: Timestamp,
}

//! A subscription's configuration and its states.

use std::time::Duration;

use http::HeaderMap;
use serde::{Deserialize, Serialize};
use throughline_json::{self as json, Object};
use throughline_platform::{Sealed, Vault, World};
use throughline_protocol::{
    DeliveryFormat, Position, RunId, SubscriptionHealth, SubscriptionId, Timestamp,
};
use throughline_store::{DeliveryState, Entity, StoreError, SubscriptionRow, Tenant};
use url::Url;

use super::signing::Secrets;
use super::{Reason, SealedHeaders, Selector, Status};
use crate::Selection;

#[derive(Clone, Debug)]
pub struct Subscription {
    pub row: SubscriptionRow,
    pub config: SubscriptionConfig,
}

/// This is a stored format: a field may be added, with a default, but never changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SubscriptionConfig {
    pub selector: Selector,
    /// `None` if the subscriber reads the stream instead.
    pub url: Option<Url>,
    pub status: Status,
    /// Why the host, and not the subscriber, paused or rejected it.
    pub reason: Option<Reason>,
    pub created_at: Timestamp,
    pub lease: Option<Lease>,
    /// Discarded when the subscription ends.
    pub secrets: Option<Secrets>,
    #[serde(default)]
    pub format: DeliveryFormat,
    /// Meant for the origin of `url` alone. Discarded when the subscription ends.
    #[serde(default)]
    pub headers: Option<SealedHeaders>,
    /// Whether the owner is a customer: the source itself, or the name of a key confined to it.
    #[serde(default)]
    pub of_customer: bool,
    /// Whether a customer chose the URL or the headers. Requests then pass the customers' egress
    /// guard, and carry only what a confined key may see.
    #[serde(default)]
    pub set_by_customer: bool,
    pub metadata: Option<Object>,
    pub tier: Option<String>,
    /// A JSON array of proofs for the entity's gates.
    pub proofs: Option<Sealed>,
    /// Whether an event waits until the one before it is delivered or undeliverable.
    pub ordered: bool,
    /// The most requests a second.
    pub rate_limit: Option<u32>,
    /// Only the worker writes the failure count and the cursor. A request resets the count by
    /// incrementing `resumes`, and moves the cursor by setting `skip_to`.
    pub resumes: u32,
    pub skip_to: Position,
    /// The cursor with which it was made.
    #[serde(default)]
    pub start: Position,
    /// Whether the host ended its last pause. A request to resume it then still succeeds.
    #[serde(default)]
    pub resumed_unasked: bool,
    /// Once it has ended, the id of the subscription that has taken over its gaps.
    #[serde(default)]
    pub successor: Option<String>,
}

impl SubscriptionConfig {
    /// What to send with each request, besides the host's own headers.
    pub fn custom_headers(&self, vault: &Vault) -> Result<HeaderMap, StoreError> {
        self.headers.as_ref().map_or(Ok(HeaderMap::new()), |headers| headers.open(vault))
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Lease {
    pub expires_at: Timestamp,
    /// When to warn the subscriber of the expiry. `None` once that is done.
    pub warn_at: Option<Timestamp>,
}

impl Lease {
    /// The warning comes with a day or a tenth of the lease left, whichever is first. A lease of a
    /// day or less would be warned of at once, so it gets the tenth.
    pub fn new(now: Timestamp, span: Duration) -> Self {
        const DAY: Duration = Duration::from_secs(24 * 60 * 60);
        let notice = if span > DAY { DAY.max(span / 10) } else { span / 10 };
        Self { expires_at: now + span, warn_at: Some(now + span - notice) }
    }
}

impl Subscription {
    /// An active subscription that is not yet stored, and starts above `cursor`.
    pub fn new(
        world: &World,
        owner: (&Tenant, &str),
        source: (&Tenant, Option<Entity>),
        selector: Selector,
        cursor: Position,
    ) -> Self {
        let now = world.clock.now();
        let key = RunId::key_floor_at(now) + (world.random.number() >> 44) as i64;
        let row = SubscriptionRow {
            id: SubscriptionId { key, salt: world.random.salt() },
            tenant: owner.0.clone(),
            owner: owner.1.to_owned(),
            feed: source.0.clone(),
            source: source.1,
            identity: None,
            revision: 0,
            ended_at: None,
            config: String::new(),
            delivery_state: DeliveryState { cursor, ..DeliveryState::default() },
            undelivered: 0,
        };
        let config = SubscriptionConfig {
            selector,
            url: None,
            status: Status::Active,
            reason: None,
            created_at: now,
            lease: None,
            secrets: None,
            format: DeliveryFormat::default(),
            headers: None,
            of_customer: false,
            set_by_customer: false,
            metadata: None,
            tier: None,
            proofs: None,
            ordered: false,
            rate_limit: None,
            resumes: 0,
            skip_to: Position::START,
            start: cursor,
            resumed_unasked: false,
            successor: None,
        };
        Self { row, config }
    }

    pub fn from_row(mut row: SubscriptionRow) -> Result<Self, StoreError> {
        let config = json::from_str(&std::mem::take(&mut row.config));
        let config = config
            .map_err(|error| StoreError::Damaged(format!("the terms of {}: {error}", row.id)))?;
        Ok(Self { row, config })
    }

    pub(super) fn to_row(&self, now: Timestamp) -> SubscriptionRow {
        let ended_at = self.row.ended_at.or(self.config.status.has_ended().then_some(now));
        SubscriptionRow { ended_at, config: json::to_text(&self.config), ..self.row.clone() }
    }

    pub fn is_openwop(&self) -> bool {
        matches!(self.config.selector, Selector::OpenWop { .. })
    }

    /// Whether `format` applies: OpenWOP's webhooks and the stream each have just one.
    pub fn has_format(&self) -> bool {
        !self.is_openwop() && self.config.url.is_some()
    }

    /// The id as the subscription's protocol shows it.
    pub fn wire_id(&self) -> String {
        match self.is_openwop() {
            true => format!("{}/{}", self.row.tenant.name, self.row.id),
            false => self.row.id.to_string(),
        }
    }

    pub fn selection(&self) -> Selection {
        Selection::of(&self.row.feed, self.row.source.as_ref())
    }

    pub fn cursor(&self) -> Position {
        self.row.delivery_state.cursor.max(self.config.skip_to)
    }

    pub fn failure_count(&self) -> u32 {
        self.endpoint_state().map_or(0, |state| state.failures)
    }

    pub fn health(&self) -> SubscriptionHealth {
        SubscriptionHealth::of(
            self.config.status,
            self.failing_since().is_some(),
            self.row.undelivered,
        )
    }

    pub fn failing_since(&self) -> Option<Timestamp> {
        self.endpoint_state()?.failing_since
    }

    /// The end of the hold that the endpoint has asked for, unless that has passed.
    pub fn held_until(&self) -> Option<Timestamp> {
        self.endpoint_state()?.held_until
    }

    /// What the worker has stored about the endpoint, unless that has been reset since.
    fn endpoint_state(&self) -> Option<&DeliveryState> {
        Some(&self.row.delivery_state).filter(|state| state.resumes == self.config.resumes)
    }

    /// Forgets the endpoint's failures, and any hold that it has asked for.
    pub fn reset_endpoint_state(&mut self) {
        self.config.resumes = self.config.resumes.wrapping_add(1);
    }

    pub fn pause(&mut self, reason: Option<Reason>) {
        (self.config.status, self.config.reason) = (Status::Paused, reason);
        self.config.resumed_unasked = false;
    }

    pub fn resume(&mut self) {
        (self.config.status, self.config.reason) = (Status::Active, None);
        self.config.resumed_unasked = false;
        self.reset_endpoint_state();
    }

    pub fn resume_unasked(&mut self) {
        self.resume();
        self.config.resumed_unasked = true;
    }

    pub fn end(&mut self, status: Status, reason: Option<Reason>) {
        (self.config.status, self.config.reason) = (status, reason);
        (self.config.secrets, self.config.headers, self.config.proofs) = (None, None, None);
    }
}

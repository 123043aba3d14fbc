//! Finding events.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::eep_events::{CloudEvent, Proofs};
use super::{Page, PageQuery};
use crate::routes;

routes! {
    /// Finding events among those that a key may see.
    group "Search", errors: OpenWop;

    /// The events that match every parameter, newest first.
    ///
    /// A page can be short, or even empty, and still have a `nextCursor`. Only a page without one
    /// says that no more events match. A parameter that is unknown, empty or repeated is refused.
    SearchEvents: GET "/api/events" {
        auth: Key(ReadEvents),
        params: [SearchQuery, PageQuery, Proofs],
        reply: SearchPage { 200: "A page of up to 1,000; 100 by default" },
    }
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct SearchQuery {
    /// An entity's name, DID or URL. By default all of the tenant that the key may read.
    pub source: Option<String>,
    /// An event's id, the `webhook-id` of a delivery, or the key that the event was published with.
    pub id: Option<String>,
    /// A type, or a pattern such as `com.example.invoice.*`.
    pub r#type: Option<String>,
    /// The whole subject. That of a run's event is the run's id.
    pub subject: Option<String>,
    /// The earliest time, in RFC 3339.
    #[param(format = DateTime)]
    pub since: Option<String>,
    /// The latest time, in RFC 3339.
    #[param(format = DateTime)]
    pub until: Option<String>,
}

impl SearchQuery {
    /// Every query parameter of the route.
    pub const PARAMETERS: [&str; 8] =
        ["source", "id", "type", "subject", "since", "until", "limit", "cursor"];
}

#[derive(Deserialize, ToSchema)]
pub struct SearchPage {
    pub events: Vec<CloudEvent>,
    /// Present only while more may match.
    #[serde(rename = "nextCursor")]
    pub next_cursor: Option<String>,
}

impl Page for SearchPage {
    type Item = CloudEvent;

    const ITEMS: &str = "events";

    fn next_cursor(&self) -> Option<&str> {
        self.next_cursor.as_deref()
    }
}

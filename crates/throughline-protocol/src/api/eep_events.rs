//! EEP's routes for reading events: history, the stream and the WebSocket.

use serde::{Deserialize, Serialize};
use throughline_json::Object;
use utoipa::{IntoParams, ToSchema};

use super::{Page, Raw};
use crate::{Timestamp, routes};

routes! {
    /// A key gets only the events that it may see, and a run's events need `runs:read` too. A cursor
    /// that is pruned, hidden or unknown is `410`, which names the oldest retained event.
    group "EEP events", errors: Eep;

    /// The history, oldest first.
    EepListEvents: GET "/eep/events" {
        auth: Key(ReadEvents),
        params: [HistoryQuery, Proofs],
        reply: EventPage { 200: "A page of up to 1,000; 100 by default" },
    }

    /// Follow events, from a cursor or from now.
    EepStreamEvents: GET "/eep/stream" {
        auth: KeyOrQuery(ReadEvents),
        params: [StreamQuery, LastEventId, Proofs],
        reply: Raw {
            200 as "text/event-stream": "Server-sent events, each with a CloudEvent as its data, after an `id` for the start",
        },
    }

    /// Open a WebSocket for entities' events and chat.
    EepOpenSocket: GET "/eep/pulse" {
        auth: KeyOrQuery(ReadEvents),
        params: [Proofs],
        reply: Raw { 101: "The socket is open. A request with no upgrade gets `426`" },
    }
}

#[derive(IntoParams)]
#[into_params(names("X-EEP-Proofs"), parameter_in = Header)]
pub struct Proofs(
    /// A JSON array of proofs, for an entity with gates.
    pub Option<String>,
);

#[derive(IntoParams)]
#[into_params(names("Last-Event-ID"), parameter_in = Header)]
pub struct LastEventId(pub Option<String>);

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct HistoryQuery {
    /// An entity's name, DID, URL or path. By default all of the tenant that the key may read.
    pub source: Option<String>,
    /// Start after the event with this id. It takes `next_cursor`.
    pub since: Option<String>,
    /// End with the event with this id.
    pub until: Option<String>,
    /// The most events on the page. A larger number than 1,000 is clamped.
    #[param(value_type = Option<u32>, minimum = 1)]
    pub limit: Option<String>,
    /// Always refused. Other lists take their cursor under this name, and a client that sent it here
    /// would otherwise read the first page for ever.
    #[param(ignore)]
    pub cursor: Option<String>,
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct StreamQuery {
    /// An entity's name, DID, URL or path. By default all of the tenant that the key may read.
    pub source: Option<String>,
    /// Up to 50 patterns, with commas between them.
    pub events: Option<String>,
    /// In place of the header.
    pub last_event_id: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct EventPage {
    pub events: Vec<CloudEvent>,
    /// Present only while more remain.
    pub next_cursor: Option<String>,
}

impl Page for EventPage {
    type Item = CloudEvent;

    const ITEMS: &str = "events";
    const CURSOR: &str = "since";

    fn next_cursor(&self) -> Option<&str> {
        self.next_cursor.as_deref()
    }
}

// How a client reads an event. The host writes one with `eep::CloudEvent`, which copies the stored
// JSON without parsing it.
/// An event in CloudEvents' JSON format.
#[derive(Deserialize, ToSchema)]
pub struct CloudEvent {
    #[schema(pattern = r"^1\.0$")]
    pub specversion: String,
    pub id: String,
    /// The entity's DID.
    pub source: String,
    pub r#type: String,
    pub subject: Option<String>,
    pub time: Timestamp,
    #[schema(pattern = "^application/json$")]
    pub datacontenttype: String,
    #[schema(pattern = r"^0\.1$")]
    pub eep_version: String,
    /// These three are the `id`, `source` and `time` of an event that was published as a CloudEvent.
    pub originid: Option<String>,
    pub originsource: Option<String>,
    pub origintime: Option<String>,
    pub data: Option<Object>,
}

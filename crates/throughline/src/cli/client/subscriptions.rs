//! `throughline subscriptions`

use std::time::Duration;

use http::Method;
use throughline_engine::duration;
use throughline_json::{Value, json};

use super::connection::{Client, Request};
use super::failure::{Exit, Failure, Result};
use super::listing::Extent;
use super::old_listing::Listing;
use super::screen::Screen;
use super::{given, items, json_argument, text};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List subscriptions: the tenant's for an admin, and otherwise the key's own
    List {
        /// Only those of this key's name
        #[arg(long)]
        owner: Option<String>,
        /// Only those with this status, such as paused
        #[arg(long)]
        status: Option<String>,
        #[command(flatten)]
        extent: Extent,
    },
    /// Send a source's events to a URL, and show the signing secret once
    #[command(mut_arg("types", |types| types.required(true)))]
    Create {
        /// An entity or a workflow
        source: String,
        /// Where its events go
        #[arg(value_name = "URL")]
        endpoint: String,
        /// Have the endpoint answer a challenge first
        #[arg(long)]
        verify: bool,
        #[command(flatten)]
        terms: Terms,
    },
    /// Show a subscription
    Show { id: String },
    /// Change a subscription; what is not given stays
    Update {
        id: String,
        /// Where its events go
        #[arg(long, value_name = "URL")]
        endpoint: Option<String>,
        #[command(flatten)]
        terms: Terms,
    },
    /// Stop deliveries and keep the place
    Pause { id: String },
    /// Deliver the backlog and go on
    Resume {
        id: String,
        /// Go on from now instead
        #[arg(long)]
        skip_backlog: bool,
    },
    /// Send a test event
    Test { id: String },
    /// List delivery attempts, newest first
    Log {
        id: String,
        /// Only this event's
        #[arg(long, value_name = "ID")]
        event: Option<String>,
        /// Only those that ended so: delivered, failed or undeliverable
        #[arg(long)]
        status: Option<String>,
        #[command(flatten)]
        extent: Extent,
    },
    /// Send events again, by their ids or as a range
    Redeliver {
        id: String,
        #[arg(value_name = "EVENT", required_unless_present_any = ["since", "until"], conflicts_with_all = ["since", "until"])]
        events: Vec<String>,
        /// Start after this event
        #[arg(long, value_name = "ID")]
        since: Option<String>,
        /// End with this event
        #[arg(long, value_name = "ID")]
        until: Option<String>,
    },
    /// Print a new signing secret
    RotateSecret {
        id: String,
        /// How long the old one signs too [default: 1d]
        #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
        overlap: Option<Duration>,
    },
    /// End a subscription; its log can still be read
    Delete { id: String },
}

#[derive(clap::Args)]
pub struct Terms {
    /// A type, or with .* all below it; repeatable
    #[arg(long = "type", value_name = "PATTERN", value_delimiter = ',')]
    types: Vec<String>,
    /// The name of the key that it belongs to
    #[arg(long)]
    owner: Option<String>,
    /// Conditions on each event; null for none
    #[arg(long, value_name = "JSON", value_parser = json_argument)]
    filter: Option<Value>,
    /// Send one event at a time, in order
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    ordered: Option<bool>,
    /// The most requests a second; 0 for no limit
    #[arg(long, value_name = "N")]
    rate_limit: Option<u32>,
}

impl Terms {
    /// A null in the body clears its option.
    fn added_to(self, mut body: Value) -> Value {
        (body["types"], body["owner"]) = (self.types.into(), self.owner.into());
        body["ordered"] = self.ordered.into();
        let mut body = given(body);
        if let Some(filter) = self.filter {
            body["filter"] = filter;
        }
        if let Some(rate) = self.rate_limit {
            body["rate_limit"] = (rate > 0).then_some(rate).into();
        }
        body
    }
}

const LIST: Listing = Listing {
    member: "subscriptions",
    cursor: "cursor",
    columns: &[
        ("SUBSCRIPTION", "/id"),
        ("OWNER", "/owner"),
        ("STATUS", "/status"),
        ("SOURCE", "/source"),
        ("TYPES", "/types"),
        ("URL", "/url"),
    ],
    if_empty: "There are no such subscriptions. `throughline subscriptions create` makes one.",
};

const LOG: Listing = Listing {
    member: "attempts",
    cursor: "cursor",
    columns: &[
        ("TIME", "/timestamp"),
        ("EVENT", "/event_id"),
        ("ATTEMPT", "/attempt"),
        ("OUTCOME", "/final_status"),
        ("HTTP", "/status_code"),
        ("MS", "/response_time_ms"),
        ("ERROR", "/error_class"),
    ],
    if_empty: "There are no such attempts. `throughline subscriptions test` sends an event.",
};

const FIELDS: &[(&str, &str)] = &[
    ("Subscription", "/id"),
    ("Status", "/status"),
    ("Reason", "/reason"),
    ("Owner", "/owner"),
    ("Source", "/source"),
    ("Types", "/types"),
    ("Filter", "/filter"),
    ("URL", "/url"),
    ("Ordered", "/ordered"),
    ("Rate limit", "/rate_limit"),
    ("Failures", "/failure_count"),
    ("Created", "/created_at"),
    ("Expires", "/expires_at"),
    ("Secret", "/secret"),
];

fn request(method: Method, rest: &[&str]) -> Request {
    Request::new(method, "subscriptions", &[&["api", "subscriptions"], rest].concat())
}

impl Action {
    pub async fn execute(self, client: &Client) -> Result {
        let screen = &client.screen;
        let post = async |id: &str, action: &str, body: Value| {
            client.send(request(Method::POST, &[id, action]).json(&given(body))).await
        };
        match self {
            Self::List { owner, status, extent } => {
                let wanted =
                    request(Method::GET, &[]).query("owner", owner).query("status", status);
                LIST.print(client, wanted, extent).await
            }
            Self::Create { source, endpoint, verify, terms } => {
                let body =
                    terms.added_to(json!({"source": source, "url": endpoint, "verify": verify}));
                let created = client.send(request(Method::POST, &[]).json(&body)).await;
                let advise = |failure: Failure| {
                    match failure.exit {
                    Exit::Denied => failure.with_hint(
                        "this takes a live admin key; other keys subscribe with POST /eep/subscribe",
                    ),
                    _ => failure,
                }
                };
                screen.record(&created.map_err(advise)?, FIELDS)?;
                screen.note("Keep the secret. It is not shown again.");
                Ok(())
            }
            Self::Show { id } => {
                screen.record(&client.send(request(Method::GET, &[&id])).await?, FIELDS)
            }
            Self::Update { id, endpoint, terms } => {
                let patch =
                    request(Method::PATCH, &[&id]).json(&terms.added_to(json!({"url": endpoint})));
                screen.record(&client.send(patch).await?, FIELDS)
            }
            Self::Pause { id } => {
                screen.done(&post(&id, "pause", json!({})).await?, &format!("Paused {id}."))
            }
            Self::Resume { id, skip_backlog } => {
                let reply =
                    post(&id, "resume", json!({"backlog": skip_backlog.then_some("skip")})).await?;
                warn_of_gaps(screen, &reply);
                screen.done(&reply, &format!("Resumed {id}."))
            }
            Self::Test { id } => {
                let reply = match post(&id, "test", json!({})).await {
                    // An owner who is no admin has EEP's route.
                    Err(failure) if failure.exit == Exit::Denied => {
                        let path = ["eep", "subscriptions", &id, "test"];
                        client.send(Request::new(Method::POST, "subscriptions", &path)).await?
                    }
                    reply => reply?,
                };
                screen.note(&format!("`throughline subscriptions log {id}` shows how it went."));
                screen.done(&reply, text(&reply["event_id"]))
            }
            Self::Log { id, event, status, extent } => {
                let log = request(Method::GET, &[&id, "delivery-log"]);
                print_log(client, log.query("event_id", event).query("status", status), extent)
                    .await
            }
            Self::Redeliver { id, events, since, until } => {
                let body = json!({"event_ids": events, "since": since, "until": until});
                redeliver(screen, body, async |body| post(&id, "redeliver", body).await).await
            }
            Self::RotateSecret { id, overlap } => {
                let body = json!({"overlap_seconds": overlap.map(|span| span.as_secs())});
                let reply = post(&id, "rotate-secret", body).await?;
                let until = text(&reply["previous_secret_expires_at"]);
                screen.note(&format!("The old secret signs too until {until}."));
                screen.done(&reply, text(&reply["secret"]))
            }
            Self::Delete { id } => {
                client.send(request(Method::DELETE, &[&id])).await?;
                screen.done(&json!({"id": id}), &format!("Deleted {id}."))
            }
        }
    }
}

/// The pages lead back in time, but each has its oldest attempt first, and each repeats the gaps.
async fn print_log(client: &Client, log: Request, extent: Extent) -> Result {
    let mut is_first = true;
    let prepare = |page: &mut Value| {
        if std::mem::take(&mut is_first) {
            warn_of_gaps(&client.screen, page);
        }
        if let Some(attempts) = page["attempts"].as_array_mut() {
            attempts.reverse();
        }
    };
    LOG.print_with(client, log, extent, prepare).await
}

fn warn_of_gaps(screen: &Screen, reply: &Value) {
    for gap in items(&reply["gaps"]) {
        let [reason, first, last] =
            ["reason", "first_event_id", "last_event_id"].map(|key| text(&gap[key]));
        screen.warn(&format!(
            "events {reason} and never sent: {}, from {first} to {last}",
            gap["count"]
        ));
    }
}

/// The host takes a long range in parts.
async fn redeliver(
    screen: &Screen,
    mut body: Value,
    post: impl AsyncFn(Value) -> Result<Value>,
) -> Result {
    let mut queued = 0;
    loop {
        let reply = post(body.clone()).await?;
        for id in items(&reply["redelivered"]) {
            screen.done(&json!({"id": id}), text(id))?;
            queued += 1;
        }
        if reply["next_since"].is_string() {
            body["since"] = reply["next_since"].clone();
            screen.working(&format!("{queued} events queued"));
            continue;
        }
        screen.note(&format!("Events queued: {queued}."));
        return match Vec::from_iter(items(&reply["unavailable"]).iter().map(text)).join(", ") {
            none if none.is_empty() => Ok(()),
            ids => Err(Failure::new(
                Exit::NotFound,
                format!("these are gone, or not for this subscription: {ids}"),
                "`throughline events list` shows what is retained",
            )),
        };
    }
}

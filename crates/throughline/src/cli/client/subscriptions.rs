//! `throughline subscriptions`

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use throughline_engine::duration;
use throughline_json::{Value, json};
use throughline_protocol::DeliveryFormat;
use throughline_protocol::GapReason;
use throughline_protocol::api::Nothing;
use throughline_protocol::api::subscriptions::*;
use throughline_protocol::text::shortened;

use super::{Client, Column, Exit, Extent, Failure, Listing, Result, Screen, cell, json_argument};
use super::{headers, secrets};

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
        /// Only those that follow this entity
        #[arg(long)]
        source: Option<String>,
        /// Only those that are failing, paused, undelivered, healthy or ended
        #[arg(long)]
        health: Option<String>,
        /// Only those with this in their URL, source, owner or id
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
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
        secret: OwnSecret,
        #[command(flatten)]
        options: Options,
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
        options: Options,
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
    /// Send every undelivered event, after an outage
    Recover(super::recover::Options),
    /// Print a new signing secret
    RotateSecret {
        id: String,
        /// How long the old one signs too [default: 1d]
        #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
        overlap: Option<Duration>,
        #[command(flatten)]
        secret: OwnSecret,
    },
    /// End a subscription; its log can still be read
    Delete { id: String },
}

#[derive(clap::Args)]
pub struct Options {
    /// A type, or with .* all below it; repeatable
    #[arg(long = "type", value_name = "PATTERN", value_delimiter = ',')]
    types: Vec<String>,
    /// The name of the key that it belongs to, or entity/SOURCE for the customer itself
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
    /// What the endpoint is sent: EEP's envelope, a strict CloudEvent, or the data alone
    #[arg(long, value_parser = PossibleValuesParser::new(DeliveryFormat::NAMES).try_map(|name| DeliveryFormat::parse(&name).ok_or("no such format")))]
    format: Option<DeliveryFormat>,
    /// 'NAME: VALUE' to send with each request, or @FILE with one on each line, which other
    /// programs cannot see; repeatable, and replaces all earlier headers
    #[arg(long = "header", value_name = "HEADER")]
    headers: Vec<String>,
    /// Drop its headers
    #[arg(long, conflicts_with = "headers")]
    no_headers: bool,
}

#[derive(clap::Args)]
pub struct OwnSecret {
    /// Sign with a whsec_ secret that you have, read from standard input or a prompt
    #[arg(long)]
    secret_stdin: bool,
}

impl OwnSecret {
    fn read(&self) -> Result<Option<String>> {
        let read = || secrets::read_value("the signing secret", "pipe the whsec_ secret in");
        self.secret_stdin.then(read).transpose()
    }
}

impl Options {
    /// A patch in which only the given flags are set. `--filter null` and `--rate-limit 0` clear.
    fn into_patch(self, url: Option<String>) -> Result<SubscriptionPatch> {
        let headers = match self.headers.is_empty() {
            true => self.no_headers.then_some(None),
            false => Some(Some(headers::from_flags(&self.headers)?)),
        };
        Ok(SubscriptionPatch {
            url,
            types: Some(self.types).filter(|types| !types.is_empty()),
            owner: self.owner,
            filter: self.filter.map(Some),
            ordered: self.ordered.map(Some),
            rate_limit: self.rate_limit.map(|rate| (rate > 0).then_some(rate.into())),
            format: self.format.map(Some),
            headers,
            ..SubscriptionPatch::default()
        })
    }
}

const LIST: Listing<Subscription> = Listing {
    columns: &[
        Column::new("SUBSCRIPTION", |row| cell(&row.id)),
        Column::new("OWNER", |row| cell(&row.owner)),
        Column::status("STATUS", |row| cell(&row.state.status)),
        Column::new("SOURCE", |row| cell(&row.source)),
        Column::new("TYPES", |row| cell(&row.types)),
        Column::new("URL", |row| cell(&row.url)),
        Column::new("UNDELIVERED", |row| cell(&row.state.undelivered)),
    ],
    if_empty: "There are no such subscriptions. `throughline subscriptions create` makes one.",
};

const LOG: Listing<DeliveryAttempt> = Listing {
    columns: &[
        Column::new("TIME", |row| cell(&row.timestamp)),
        Column::new("EVENT", |row| cell(&row.event_id)),
        Column::new("ATTEMPT", |row| cell(&row.attempt)),
        Column::status("OUTCOME", |row| cell(&row.final_status)),
        Column::new("HTTP", |row| cell(&row.status_code)),
        Column::new("MS", |row| cell(&row.response_time_ms)),
        Column::new("ERROR", |row| cell(&row.error_class)),
        Column::new("ANSWER", |row| {
            cell(&row.response_body.as_ref().map(|body| shortened(body, 60)))
        }),
    ],
    if_empty: "There are no such attempts. `throughline subscriptions test` sends an event.",
};

const FIELDS: &[Column<Subscription>] = &[
    Column::new("Subscription", |row| cell(&row.id)),
    Column::status("Status", |row| cell(&row.state.status)),
    Column::new("Reason", |row| cell(&row.state.reason)),
    Column::new("Owner", |row| cell(&row.owner)),
    Column::new("Source", |row| cell(&row.source)),
    Column::new("Types", |row| cell(&row.types)),
    Column::new("Filter", |row| cell(&row.filter)),
    Column::new("URL", |row| cell(&row.url)),
    Column::new("Format", |row| cell(&row.state.format)),
    Column::new("Headers", |row| cell(&row.state.header_names)),
    Column::new("Ordered", |row| cell(&row.state.ordered)),
    Column::new("Rate limit", |row| cell(&row.state.rate_limit)),
    Column::new("Failures", |row| cell(&row.state.failure_count)),
    Column::new("Undelivered", |row| cell(&row.state.undelivered)),
    Column::new("Failing since", |row| cell(&row.state.failing_since)),
    Column::new("Held until", |row| cell(&row.state.held_until)),
    Column::new("Successor", |row| cell(&row.state.successor)),
    Column::new("Created", |row| cell(&row.state.created_at)),
    Column::new("Expires", |row| cell(&row.state.expires_at)),
    Column::new("Secret", |row| cell(&row.secret)),
];

impl Action {
    pub async fn execute(self, client: &Client) -> Result {
        let screen = &client.screen;
        match self {
            Self::List { owner, status, source, health, search, extent } => {
                let query = SubscriptionQuery { owner, source, health, q: search };
                let list = client.request(ListSubscriptions {}).params(&query);
                LIST.print(list.params(&StatusFilter { status }), extent).await
            }
            Self::Create { source, endpoint, verify, secret, options } => {
                let patch = options.into_patch(None)?;
                let body = NewSubscription {
                    source,
                    url: endpoint,
                    types: patch.types.unwrap_or_default(),
                    owner: patch.owner,
                    verify: Some(verify),
                    filter: patch.filter,
                    ordered: patch.ordered,
                    rate_limit: patch.rate_limit,
                    format: patch.format,
                    headers: patch.headers,
                    secret: secret.read()?,
                    ..NewSubscription::default()
                };
                create(client, &body).await
            }
            Self::Show { id } => {
                screen.fields(&client.request(GetSubscription { id }).send().await?, FIELDS)
            }
            Self::Update { id, endpoint, options } => {
                let request = client.request(PatchSubscription { id });
                screen.fields(
                    &request.exact_json(&options.into_patch(endpoint)?).send().await?,
                    FIELDS,
                )
            }
            Self::Pause { id } => {
                let pause = client.request(PauseSubscription { id: id.clone() }).json(&Nothing {});
                screen.done(&pause.send().await?.json, &format!("Paused {id}."))
            }
            Self::Resume { id, skip_backlog } => {
                let body = Resumption { backlog: skip_backlog.then_some(BacklogPolicy::Skip) };
                let request = client.request(ResumeSubscription { id: id.clone() });
                let reply = request.json(&body).send().await?;
                warn_of_gaps(screen, reply.state.gaps.as_deref().unwrap_or_default());
                screen.done(&reply.json, &format!("Resumed {id}."))
            }
            Self::Test { id } => {
                let reply = client.request(TestSubscription { id: id.clone() }).send().await?;
                screen.note(&format!("`throughline subscriptions log {id}` shows how it went."));
                screen.done(&reply.json, &reply.event_id)
            }
            Self::Log { id, event, status, extent } => {
                let query = AttemptQuery { event_id: event, status, since: None };
                let request = client.request(GetDeliveryLog { id }).params(&query);
                // The pages lead back in time, but each has its oldest attempt first, and each
                // repeats the gaps.
                let mut is_first = true;
                LOG.print_with(request, extent, |page, attempts| {
                    if std::mem::take(&mut is_first) {
                        warn_of_gaps(screen, &page.gaps);
                    }
                    attempts.reverse();
                })
                .await
            }
            Self::Redeliver { id, events, since, until } => {
                let event_ids = Some(events).filter(|events| !events.is_empty());
                redeliver(client, id, RedeliveryRequest { event_ids, since, until }).await
            }
            Self::Recover(options) => options.execute(client).await,
            Self::RotateSecret { id, overlap, secret } => {
                let overlap_seconds = overlap.map(|span| span.as_secs());
                let body = Rotation { secret: secret.read()?, overlap_seconds };
                let reply =
                    client.request(RotateSubscriptionSecret { id }).json(&body).send().await?;
                let until = reply.previous_secret_expires_at;
                screen.note(&format!("The old secret signs too until {until}."));
                screen.done(&reply.json, reply.secret.as_deref().unwrap_or_default())
            }
            Self::Delete { id } => {
                client.request(CancelSubscription { id: id.clone() }).send().await?;
                screen.done(&json!({"id": id}), &format!("Deleted {id}."))
            }
        }
    }
}

async fn create(client: &Client, body: &NewSubscription) -> Result {
    let hint = "this takes an admin key, or one that is confined to the source; other keys subscribe with POST /eep/subscribe";
    let no_owner = "to need no key, let the source own it: --owner entity/SOURCE";
    let created = match client.request(CreateSubscription {}).exact_json(body).send().await {
        Err(failure) if failure.exit == Exit::Denied => {
            let lacks_a_key = failure.message.contains("no live key");
            return Err(failure.with_hint(if lacks_a_key { no_owner } else { hint }));
        }
        created => created?,
    };
    client.screen.fields(&created, FIELDS)?;
    if created.secret.is_some() {
        client.screen.note("Keep the secret. It is not shown again.");
    }
    Ok(())
}

fn warn_of_gaps(screen: &Screen, gaps: &[Gap]) {
    for Gap { reason, count, first_event_id: first, last_event_id: last } in gaps {
        let cause = if *reason == GapReason::Ended { "left at an end" } else { reason.as_str() };
        screen.warn(&format!("events {cause} and never sent: {count}, from {first} to {last}"));
    }
}

/// The host queues only part of a long range at a time, so this may make several requests.
async fn redeliver(client: &Client, id: String, mut body: RedeliveryRequest) -> Result {
    let (screen, route, mut queued) = (&client.screen, Redeliver { id }, 0);
    let unavailable = loop {
        let reply = client.request(route.clone()).json(&body).send().await?.value;
        for id in &reply.redelivered {
            screen.done(&json!({"id": id}), id)?;
        }
        queued += reply.redelivered.len();
        if reply.next_since.is_none() {
            break reply.unavailable;
        }
        body.since = reply.next_since;
        screen.working(&format!("{queued} events queued"));
    };
    screen.note(&format!("Events queued: {queued}."));
    if unavailable.is_empty() {
        return Ok(());
    }
    Err(Failure::new(
        Exit::NotFound,
        format!("these are gone, or not for this subscription: {}", unavailable.join(", ")),
        "`throughline events list` shows what is retained",
    ))
}

//! `throughline subscriptions recover`

use throughline_protocol::SubscriptionStatus;
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::subscriptions::*;

use super::{Client, Exit, Failure, Result};

#[derive(clap::Args)]
pub struct Options {
    #[arg(required_unless_present = "all")]
    id: Option<String>,
    /// Every subscription that the key reaches
    #[arg(long, conflicts_with_all = ["id", "from"])]
    all: bool,
    /// Only events from this time or id on
    #[arg(long, value_name = "TIME|ID")]
    since: Option<String>,
    /// Only events up to this time or id
    #[arg(long, value_name = "TIME|ID")]
    until: Option<String>,
    /// First take over what this ended subscription did not deliver
    #[arg(long, value_name = "ID")]
    from: Option<String>,
}

impl Options {
    /// With `--all`, a subscription that cannot be recovered does not stop the others.
    pub async fn execute(self, client: &Client) -> Result {
        let Self { id, all, since, until, from } = self;
        let (screen, body) = (&client.screen, RecoveryRequest { since, until, from });
        let ids = match id {
            Some(id) => vec![id],
            None => with_endpoints(client).await?,
        };
        let (mut queued, mut failure) = (0, None::<Failure>);
        for id in ids {
            let reply = match client.request(Recover { id: id.clone() }).json(&body).send().await {
                Err(refusal) if all && matches!(refusal.exit, Exit::Conflict | Exit::NotFound) => {
                    screen.warn(&format!("{id} was not recovered"));
                    failure = Some(refusal);
                    continue;
                }
                reply => reply?,
            };
            if reply.status == SubscriptionStatus::Paused {
                screen.warn(&format!("{id} is paused, so its events wait until it is resumed"));
            } else {
                queued += reply.queued;
            }
            if reply.unavailable > 0 {
                screen.warn(&format!("events that {id} lost to retention: {}", reply.unavailable));
            }
            if !all || reply.queued > 0 {
                screen.done(&reply.json, &format!("{id}: {} queued", reply.queued))?;
            }
        }
        screen.note(&format!("Events on their way: {queued}."));
        failure.map_or(Ok(()), Err)
    }
}

/// The ids of the subscriptions that have an endpoint and have not ended.
async fn with_endpoints(client: &Client) -> Result<Vec<String>> {
    let (mut ids, mut page) = (Vec::new(), PageQuery::default());
    loop {
        let listed = client.request(ListSubscriptions {}).params(&page).send().await?.value;
        let is_live = |one: &Subscription| one.url.is_some() && !one.state.status.has_ended();
        ids.extend(listed.subscriptions.into_iter().filter(is_live).map(|one| one.id));
        page.cursor = listed.next_cursor;
        if page.cursor.is_none() {
            return Ok(ids);
        }
    }
}

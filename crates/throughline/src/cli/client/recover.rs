//! `throughline subscriptions recover`

use throughline_protocol::api::PageQuery;
use throughline_protocol::api::subscriptions::*;
use throughline_protocol::{SubscriptionHealth, SubscriptionStatus};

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
            None => {
                let live = list(client, None).await?.into_iter();
                let live = live.filter(|one| one.url.is_some() && !one.state.status.has_ended());
                live.map(|one| one.id).collect()
            }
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
            } else if let Some(until) = reply.held_until {
                screen
                    .warn(&format!("the endpoint of {id} has asked for no events before {until}"));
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
        if all {
            warn_of_stranded_events(client).await?;
        }
        screen.note(&format!("Events on their way: {queued}."));
        failure.map_or(Ok(()), Err)
    }
}

async fn warn_of_stranded_events(client: &Client) -> Result {
    let ended = list(client, Some(SubscriptionHealth::Ended)).await?;
    for Subscription { id, state, .. } in ended.iter().filter(|one| one.state.undelivered > 0) {
        client.screen.warn(&format!(
            "{id} ended with undelivered events: {}. `subscriptions recover NEW --from {id}` sends \
             those that history holds",
            state.undelivered
        ));
    }
    Ok(())
}

async fn list(client: &Client, health: Option<SubscriptionHealth>) -> Result<Vec<Subscription>> {
    let health = health.map(|health| health.to_string());
    let query = SubscriptionQuery { health, ..SubscriptionQuery::default() };
    let (mut all, mut page) = (Vec::new(), PageQuery::default());
    loop {
        let request = client.request(ListSubscriptions {}).params(&query).params(&page);
        let listed = request.send().await?.value;
        all.extend(listed.subscriptions);
        page.cursor = listed.next_cursor;
        if page.cursor.is_none() {
            return Ok(all);
        }
    }
}

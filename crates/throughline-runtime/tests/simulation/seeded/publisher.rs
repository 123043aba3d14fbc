//! An application that publishes batches of events, and repeats each under its keys until it is
//! acknowledged.

use throughline_events::publish::Publication;
use throughline_store::Write;

use crate::host::Host;
use crate::webhooks::support::{PAID, VIEWED};

/// What a careless JSON library would round, reorder or cut short.
pub const DATA: &str = r#"{"z":18446744073709551617,"a":"\u0000é"}"#;

pub async fn publish(host: &Host, batches: usize, pace: u64) {
    let (rng, mut acknowledged) = (&host.rng, Vec::new());
    for batch in 0..batches {
        rng.sleep_up_to(rng.pick(&[0, 300, pace])).await;
        let source = rng.pick(&["orders", "orders", "invoices"]);
        let publications = Vec::from_iter((0..=rng.below(3)).map(|number| Publication {
            source: source.to_owned(),
            kind: rng.pick(&[PAID, PAID, VIEWED]).to_owned(),
            data: throughline_json::from_str(DATA).unwrap(),
            subject: None,
            idempotency_key: Some(format!("{batch}/{number}")),
        }));
        acknowledged.extend(loop {
            let events = publications.iter().map(|event| event.clone().check(&rng.0).unwrap());
            let write = Write::Publish { feed: host.tenant.clone(), events: events.collect() };
            let node = host.node();
            match node.serve(node.world.commit(&host.tenant, write, None)).await {
                Ok(committed) => break committed.events,
                Err(_) => rng.sleep_up_to(300).await,
            }
        });
        let journal = host.db.journal();
        let own =
            journal.iter().filter(|entry| entry.records.iter().any(|line| line.payload == DATA));
        let stored = Vec::from_iter(own.filter_map(|entry| entry.last_event_id()));
        assert_eq!(stored, acknowledged, "published events are lost or doubled");
    }
}

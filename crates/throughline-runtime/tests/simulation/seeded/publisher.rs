//! An application that publishes batches of events, and repeats each under its keys until it is
//! acknowledged.

use throughline_events::publish::Publication;
use throughline_store::Write;

use crate::host::Host;
use crate::lanes::hooks::{PAID, VIEWED};

/// What a careless JSON library would round, reorder or cut short.
pub const DATA: &str = r#"{"z":18446744073709551617,"a":"\u0000é"}"#;

pub async fn publish(host: &Host, batches: usize, pace: u64) {
    let (dice, mut acknowledged) = (&host.dice, Vec::new());
    for batch in 0..batches {
        dice.dawdle(dice.pick(&[0, 300, pace])).await;
        let source = dice.pick(&["orders", "orders", "invoices"]);
        let publications = Vec::from_iter((0..=dice.below(3)).map(|number| Publication {
            source: source.to_owned(),
            kind: dice.pick(&[PAID, PAID, VIEWED]).to_owned(),
            data: throughline_json::from_str(DATA).unwrap(),
            subject: None,
            idempotency_key: Some(format!("{batch}/{number}")),
        }));
        acknowledged.extend(loop {
            let events = publications.iter().map(|event| event.clone().check(&dice.0).unwrap());
            let write = Write::Publish { feed: host.tenant.clone(), events: events.collect() };
            let node = host.node();
            match node.serve(node.world.commit(&host.tenant, write, None)).await {
                Ok(committed) => break committed.events,
                Err(_) => dice.dawdle(300).await,
            }
        });
        let journal = host.disk.journal();
        let own =
            journal.iter().filter(|entry| entry.lines.iter().any(|line| line.payload == DATA));
        let stored = Vec::from_iter(own.filter_map(|entry| entry.last_event_id()));
        assert_eq!(stored, acknowledged, "published events are lost or doubled");
    }
}

//! Events that belong to no run: an application's, the host's notices, and chat.

use std::sync::Arc;

use futures_util::future::join_all;
use throughline_protocol::Position;
use throughline_store::*;

use crate::support::*;

on_every_database!(
    a_batch_keeps_its_order_and_numbers_each_source,
    a_refused_batch_leaves_nothing,
    a_known_key_gives_the_id_that_it_had,
    racing_uses_of_a_key_add_one_event,
    a_key_outlives_its_event_and_goes_with_the_idempotency_records,
    an_idempotency_record_holds_the_ids_in_place_of_their_placeholders,
    a_name_is_a_workflow_or_a_publisher_and_never_both,
    a_race_for_a_name_has_one_winner,
    a_notice_keeps_its_audience_and_claims_no_name,
    another_tenant_writes_to_a_public_entitys_feed_and_keeps_its_own_idempotency_record,
    chat_pages_backwards_through_one_entity,
);

fn keyed(slot: u8, payload: &str) -> NewEvent {
    let key = EventKey { slot: [slot; 16], content: digest(&[payload.as_bytes()]) };
    NewEvent { origin: Origin::Application { key: Some(key) }, ..app_event("orders", payload) }
}

fn chat(source: &str, payload: &str) -> NewEvent {
    NewEvent { origin: Origin::Chat, ..app_event(source, payload) }
}

async fn a_batch_keeps_its_order_and_numbers_each_source(store: Arc<dyn Store>) {
    let (acme, listener) = (Client::of(&store, "acme").await, Listener::of(&store));
    acme.run("pay", 1).await.append(&[event("run")]).await;
    let batch =
        [app_event("b", "1"), NewEvent { salt: 5, ..app_event("a", AWKWARD) }, app_event("b", "3")];
    let Committed { events, position } = acme.write_at(at(7), acme.publication(batch)).await;

    let entries = acme.page(&[Stream::Published], Position::START, 9).await.entries;
    assert_eq!((payloads(&entries), &ids_of(&entries)), (vec!["1", AWKWARD, "3"], &events));
    assert!(events.is_sorted_by(|earlier, later| earlier.position < later.position));
    let numbers = entries.iter().map(|entry| (&*entry.source.name, entry.source_seq, entry.salt));
    assert!(numbers.eq([("b", 0, 77), ("a", 0, 5), ("b", 1, 77)]));
    assert!(entries.iter().all(|entry| entry.time == at(7) && entry.run.is_none()));
    assert_eq!(position, Some(events[2].position));
    assert_eq!(store.head(&acme.tenant).await.unwrap(), events[2].position);

    let of_b = acme.page(&[Stream::Source(entries[0].source.key)], Position::START, 9).await;
    assert_eq!(payloads(&of_b.entries), ["1", "3"]);
    let log = acme.log().await;
    let listener = listener.0.lock().unwrap();
    assert!(listener.iter().map(|hint| &*hint.entry).eq(&log));
    assert!(listener.array_windows().all(|[hint, next]| next.follows == hint.entry.position));
}

async fn a_refused_batch_leaves_nothing(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    acme.workflow("pay").await;
    acme.publish([keyed(1, "first")]).await;
    for (last, refusal) in [
        (app_event("pay", "x"), Conflict::SourceIsWorkflow("pay".to_owned())),
        (keyed(1, "other"), Conflict::EventKeyReused(2)),
        (keyed(2, "other"), Conflict::EventKeyReused(2)),
    ] {
        let change =
            acme.change(acme.publication([app_event("fresh", "x"), keyed(2, "lost"), last]));
        let change = Change { idempotency_record: Some(idempotency_record(9)), ..change };
        assert_eq!(conflict(store.commit(change).await), Some(refusal));
    }
    assert_eq!(acme.idempotency_record(9).await, None);
    assert_eq!(acme.put("fresh", None, 1).await, None);

    acme.publish([keyed(2, "second")]).await;
    let log = acme.log().await;
    assert_eq!((payloads(&log), log[1].source_seq), (vec!["first", "second"], 1));
}

async fn a_known_key_gives_the_id_that_it_had(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let [a, b, a_again] = acme.publish([keyed(1, "a"), keyed(2, "b"), keyed(1, "a")]).await;
    let resalted = NewEvent { salt: 1, ..keyed(2, "b") };
    let [c, b_again] = acme.publish([keyed(3, "c"), resalted]).await;
    assert_eq!((a_again, b_again), (a, b));

    let repeat = acme.write_at(at(1), acme.publication([keyed(3, "c")])).await;
    assert_eq!(repeat, Committed { events: vec![c], position: None });
    let log = acme.log().await;
    assert_eq!(ids_of(&log), [a, b, c]);
    assert!(log.iter().map(|entry| entry.source_seq).eq(0..3));

    globex.publish([keyed(1, "theirs")]).await;
    assert_eq!(payloads(&globex.log().await), ["theirs"]);
}

async fn racing_uses_of_a_key_add_one_event(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let ids = join_all((0..8).map(|_| acme.publish([keyed(1, "a")]))).await;
    let stored = ids_of(&acme.log().await);
    assert!(ids.iter().all(|id| stored == id), "{ids:?}");
}

async fn a_key_outlives_its_event_and_goes_with_the_idempotency_records(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let [first] = acme.publish([keyed(1, "a")]).await;
    acme.prune_feed(first.position).await;
    assert_eq!(acme.publish([keyed(1, "a")]).await, [first]);

    store.prune(Expiring::IdempotencyRecords, at(1), 9).await.unwrap();
    assert!(acme.publish([keyed(1, "a")]).await > [first]);
}

async fn an_idempotency_record_holds_the_ids_in_place_of_their_placeholders(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let [known] = acme.publish([keyed(1, "a")]).await;
    let reply = format!("\0[{EVENT_ID_PLACEHOLDER},{EVENT_ID_PLACEHOLDER}]").into_bytes();
    let change = acme.change(acme.publication([app_event("orders", "b"), keyed(1, "a")]));
    let change = Change {
        idempotency_record: Some(IdempotencyRecord { reply, ..idempotency_record(9) }),
        ..change
    };
    let new = store.commit(change.clone()).await.unwrap().events[0];

    let reply = format!("\0[{new},{known}]").into_bytes();
    assert_eq!(
        acme.idempotency_record(9).await,
        Some(IdempotencyRecord { reply, ..idempotency_record(9) })
    );
    assert_eq!(conflict(store.commit(change).await), Some(Conflict::IdempotencyKeyTaken));
    assert_eq!(ids_of(&acme.log().await), [known, new]);
}

async fn a_name_is_a_workflow_or_a_publisher_and_never_both(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let [id] = acme.events().await;
    acme.prune_feed(id.position).await;
    let refusal = Conflict::SourceIsPublisher("orders".to_owned());
    assert_eq!(acme.put("orders", None, 1).await, Some(refusal));
    assert_eq!(globex.put("orders", None, 1).await, None);

    // An entity that someone has only subscribed to is free for either.
    let waited_on = acme.entity("pay").await;
    assert_eq!(acme.workflow("pay").await, waited_on);
    assert_eq!(acme.write(Write::DeleteWorkflow { id: "pay".to_owned() }).await, None);
    let refusal = Conflict::SourceIsWorkflow("pay".to_owned());
    assert_eq!(acme.write(acme.publication([app_event("pay", "x")])).await, Some(refusal));
    globex.publish([app_event("pay", "x")]).await;
}

async fn a_race_for_a_name_has_one_winner(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    for name in (0..10).map(|number| format!("name{number}")) {
        let (publish, put) = (acme.publication([app_event(&name, "x")]), acme.put(&name, None, 1));
        let outcomes = tokio::join!(acme.write(publish), put);
        let publisher_wins = (None, Some(Conflict::SourceIsPublisher(name.clone())));
        let workflow_wins = (Some(Conflict::SourceIsWorkflow(name)), None);
        assert!(outcomes == publisher_wins || outcomes == workflow_wins, "{outcomes:?}");
    }
}

async fn a_notice_keeps_its_audience_and_claims_no_name(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    acme.run("pay", 1).await.append(&[event("a"), event("b")]).await;
    let audiences = [None, Some(7)].map(|addressee| Audience {
        tenant: acme.tenant.key,
        name: "ann".to_owned(),
        addressee,
    });
    let notice = |source, audience: &Audience| NewEvent {
        origin: Origin::Notice(audience.clone()),
        ..app_event(source, "notice")
    };
    acme.publish([notice("pay", &audiences[0]), notice("later", &audiences[1])]).await;

    let log = acme.log().await;
    let found = log.iter().map(|entry| (entry.audience.as_deref(), entry.source_seq));
    assert!(found.eq([(None, 0), (Some(&audiences[0]), 2), (Some(&audiences[1]), 0)]));
    assert_eq!(acme.put("later", None, 1).await, None);
}

async fn another_tenant_writes_to_a_public_entitys_feed_and_keeps_its_own_idempotency_record(
    store: Arc<dyn Store>,
) {
    let (host, guest) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let change = guest.change(host.publication([chat("lobby", "hello")]));
    let ids = store
        .commit(Change { idempotency_record: Some(idempotency_record(1)), ..change })
        .await
        .unwrap()
        .events;
    assert_eq!((ids_of(&host.log().await), guest.log().await), (ids, Vec::new()));
    assert_eq!(
        (host.idempotency_record(1).await, guest.idempotency_record(1).await),
        (None, Some(idempotency_record(1)))
    );
    assert_eq!(store.entity(&guest.tenant, "lobby").await.unwrap(), None);
}

async fn chat_pages_backwards_through_one_entity(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let pay = acme.workflow("pay").await.key;
    acme.run("pay", 1).await.append(&[event("run")]).await;
    let [first, _, second, _] = acme
        .publish([chat("pay", "1"), chat("lobby", "x"), chat("pay", "2"), chat("pay", "3")])
        .await;
    let page = async |client: &Client, before, limit| {
        store.chat(&client.tenant, pay, before, limit).await.unwrap()
    };
    assert_eq!(payloads(&page(&acme, Position::END, 2).await), ["3", "2"]);
    assert_eq!(payloads(&page(&acme, second.position, 2).await), ["1"]);
    assert_eq!(page(&globex, Position::END, 9).await, []);
    assert_eq!(payloads(&acme.log().await), ["run", "1", "x", "2", "3"]);

    acme.prune_feed(first.position).await;
    assert_eq!(payloads(&page(&acme, Position::END, 9).await), ["3", "2"]);
}

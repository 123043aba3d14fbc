//! Finding an event: the blocks of the search index, entries by position, and where it has arrived.

use std::sync::Arc;

use throughline_protocol::{EventId, Position};
use throughline_store::postgres::{Address, import};
use throughline_store::*;
use throughline_testbed::Postgres;

use crate::databases;
use crate::sqlite_file::Database;
use crate::subscriptions::{Subscriber, attempt};
use crate::support::*;

on_every_database!(
    blocks_follow_each_other_without_a_hole_or_an_overlap,
    a_block_goes_with_its_last_entry,
    entries_are_read_by_position_while_they_are_in_the_feed,
    a_read_by_position_is_cut_by_size,
    an_event_is_traced_to_the_subscriptions_that_it_has_reached,
);

const START: Position = Position::START;

fn block(after: Position, last: Position) -> SearchBlock {
    SearchBlock { after, last, earliest: at(1), latest: at(2) }
}

impl Client {
    async fn add_block(&self, after: Position, last: Position) -> Option<Conflict> {
        let buckets = vec![(0, vec![0, 0xff]), (15, AWKWARD.into())];
        self.write(Write::AddSearchBlock(NewSearchBlock { block: block(after, last), buckets }))
            .await
    }

    async fn blocks(&self, through: Position, limit: usize) -> Vec<SearchBlock> {
        self.store.search_blocks(&self.tenant, through, limit).await.unwrap()
    }

    async fn buckets(&self, blocks: &[Position], buckets: &[u32]) -> Vec<(Position, Vec<u8>)> {
        let mut found = self.store.search_buckets(&self.tenant, blocks, buckets).await.unwrap();
        found.sort();
        found
    }

    async fn entries_at(&self, positions: &[Position]) -> Vec<Entry> {
        self.store.entries_at(&self.tenant, positions).await.unwrap()
    }
}

async fn blocks_follow_each_other_without_a_hole_or_an_overlap(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let [a, b, c, d] = acme.events().await.map(|id| id.position);
    assert_eq!(acme.add_block(START, b).await, None);
    for (after, last) in [(START, b), (START, c), (a, d), (c, d)] {
        assert_eq!(acme.add_block(after, last).await, Some(Conflict::Stale));
    }
    assert_eq!(acme.add_block(b, d).await, None);

    assert_eq!(acme.blocks(Position::END, 9).await, [block(b, d), block(START, b)]);
    assert_eq!(acme.blocks(c, 1).await, [block(b, d)]);
    assert_eq!(acme.blocks(b, 9).await, [block(START, b)]);
    let awkward = || Vec::from(AWKWARD);
    assert_eq!(acme.buckets(&[b, START, a], &[15, 3]).await, [(START, awkward()), (b, awkward())]);
    assert_eq!(acme.buckets(&[b], &[0, 15]).await, [(b, vec![0, 0xff]), (b, awkward())]);
    assert_eq!(globex.blocks(Position::END, 9).await, []);
    assert_eq!(globex.buckets(&[b], &[0]).await, []);
}

async fn a_block_goes_with_its_last_entry(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let [foreign] = globex.events().await;
    globex.add_block(START, foreign.position).await;
    let [a, b, c, d] = acme.events().await.map(|id| id.position);
    acme.add_block(START, b).await;
    acme.add_block(b, c).await;

    acme.prune_feed(a).await;
    assert_eq!(acme.blocks(Position::END, 9).await.len(), 2);
    acme.prune_feed(b).await;
    assert_eq!(acme.blocks(Position::END, 9).await, [block(b, c)]);
    assert_eq!(acme.buckets(&[START, b], &[0]).await, [(b, vec![0, 0xff])]);
    acme.prune_feed(d).await;
    assert_eq!(acme.add_block(c, d).await, Some(Conflict::Stale), "nothing would delete it");
    assert_eq!(acme.blocks(Position::END, 9).await, []);
    assert_eq!(globex.buckets(&[START], &[0]).await.len(), 1);

    let [later] = acme.events().await;
    assert_eq!(acme.add_block(START, later.position).await, None);
}

async fn entries_are_read_by_position_while_they_are_in_the_feed(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    acme.run("pay", 1).await.append(&[event(AWKWARD), private("x"), event("b")]).await;
    acme.events::<2>().await;
    let mut log = acme.log().await;
    log.reverse();
    let mut positions = Vec::from_iter(log.iter().map(|entry| entry.position));
    positions.insert(0, Position::END);
    assert_eq!(acme.entries_at(&positions).await, log);
    assert_eq!(globex.entries_at(&positions).await, []);

    // The run keeps its row, which has left the feed all the same.
    acme.prune_feed(log[2].position).await;
    assert_eq!(acme.entries_at(&positions).await, log[..2]);
    let left = store.positions_between(&acme.tenant, Stream::Tenant, START, Position::END, 9).await;
    assert_eq!(left.unwrap(), positions[1..3]);
}

async fn a_read_by_position_is_cut_by_size(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let half = "x".repeat(PAGE_BYTES / 2);
    let ids = acme.publish([&half, &half, "small"].map(|text| app_event("shop", text))).await;
    assert_eq!(ids_of(&acme.entries_at(&ids.map(|id| id.position)).await), ids[..2]);
}

async fn an_event_is_traced_to_the_subscriptions_that_it_has_reached(store: Arc<dyn Store>) {
    use AttemptOutcome::{Delivered, Failed};
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let [a, b] = acme.events().await;
    let logs = [[(a, Delivered); 2], [(a, Failed), (b, Delivered)], [(a, Failed), (a, Delivered)]];
    for (key, log) in (1..).zip(logs) {
        let attempts = log.map(|(event, outcome)| attempt(event, outcome));
        let mut subscriber = Subscriber::stored(&acme, key).await;
        subscriber.advance(|write| write.outcomes.attempts = attempts.into()).await;
    }
    assert_eq!(store.delivered_to(&acme.tenant, &[1, 2, 9], a).await.unwrap(), [1]);
    assert_eq!(store.delivered_to(&acme.tenant, &[2, 3], a).await.unwrap(), [3]);
    for (client, event) in [(&globex, a), (&acme, EventId { salt: 0, ..a })] {
        assert_eq!(store.delivered_to(&client.tenant, &[1, 3], event).await.unwrap(), [0; 0]);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn of_two_nodes_that_add_a_block_only_one_succeeds() {
    let database = Postgres::shared().database();
    let one = Client::of(&databases::node(&database).await, "acme").await;
    let other = Client::of(&databases::node(&database).await, "acme").await;
    let [a, b] = one.events().await.map(|id| id.position);
    let (first, second) = tokio::join!(one.add_block(START, a), other.add_block(START, b));
    assert_eq!(Vec::from_iter(first.into_iter().chain(second)), [Conflict::Stale]);
    assert_eq!(one.blocks(Position::END, 9).await.len(), 1);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_index_carries_over_to_postgres() {
    let (source, target) = (Database::new(), Postgres::shared().database());
    let last = {
        let acme = source.open(Role::Serve).await;
        let [event] = acme.events().await;
        acme.add_block(START, event.position).await;
        event.position
    };
    import(&source.path(), &Address::parse(&target.url()).unwrap(), "key", |_, _, _| ())
        .await
        .unwrap();

    let acme = Client::of(&databases::node(&target).await, "acme").await;
    assert_eq!(acme.blocks(Position::END, 9).await, [block(START, last)]);
    assert_eq!(acme.buckets(&[START], &[0]).await, [(START, vec![0, 0xff])]);
}

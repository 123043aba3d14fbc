//! The values that a tenant's runs share.

use std::sync::Arc;

use throughline_store::*;

use crate::support::*;

on_every_database!(a_value_is_replaced_only_by_its_next_version_and_pruned_when_due);

async fn a_value_is_replaced_only_by_its_next_version_and_pruned_when_due(store: Arc<dyn Store>) {
    let (acme, stranger) = (Client::of(&store, "acme").await, Client::of(&store, "other").await);
    let state = |version| SharedState { version, keep_until: at(5), value: vec![0, version as u8] };
    let put = |version| Write::PutSharedState { key: [1; 16], state: state(version) };
    let read =
        async |client: &Client| store.shared_state(client.tenant.key, [1; 16]).await.unwrap();
    for (version, is_stored) in [(2, false), (1, true), (1, false), (3, false), (2, true)] {
        assert_eq!(acme.write(put(version)).await, (!is_stored).then_some(Conflict::Stale));
    }
    assert_eq!((read(&acme).await, read(&stranger).await), (Some(state(2)), None));

    assert_eq!(store.prune(Expiring::SharedState, at(5), 9).await.unwrap().count, 0);
    assert_eq!(store.prune(Expiring::SharedState, at(6), 9).await.unwrap().count, 1);
    assert_eq!(read(&acme).await, None);
}

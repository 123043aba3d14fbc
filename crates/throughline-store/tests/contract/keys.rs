//! Tenants and their API keys.

use std::sync::Arc;

use futures_util::future::join_all;
use throughline_protocol::{Scope, Scopes, Timestamp};
use throughline_store::*;

use crate::support::*;

on_every_database!(
    a_tenant_is_made_once_however_many_ask,
    a_key_is_found_by_its_hash_with_every_field,
    a_keys_id_and_hash_are_each_used_once,
    a_revocation_is_in_force_at_the_next_read,
    a_revocation_beats_the_lookups_that_overlap_it,
    only_its_own_tenant_revokes_a_key,
    a_key_from_the_environment_retires_the_one_before,
    keys_list_oldest_first_by_tenant_and_name,
    a_names_keys_are_those_not_revoked_and_last_longest,
);

async fn revoke(client: &Client, id: &str, time: Timestamp) -> Option<Conflict> {
    let change = Change { time, ..client.change(Write::RevokeKey { id: id.to_owned() }) };
    conflict(client.store.commit(change).await)
}

async fn revoked_at(store: &Arc<dyn Store>, hash: u8) -> Option<Timestamp> {
    store.key_by_hash([hash; 32]).await.unwrap().unwrap().revoked_at
}

async fn a_tenant_is_made_once_however_many_ask(store: Arc<dyn Store>) {
    assert_eq!(store.tenant("acme").await.unwrap(), None);
    let made = join_all((0..8).map(|_| store.ensure_tenant("acme"))).await;
    let acme = store.tenant("acme").await.unwrap().unwrap();
    assert!(made.into_iter().all(|tenant| tenant.unwrap() == acme));
    assert_ne!(store.ensure_tenant("Acme").await.unwrap().key, acme.key);
}

async fn a_key_is_found_by_its_hash_with_every_field(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let confined = ApiKey {
        scopes: Scopes::from_iter([Scope::ReadEvents, Scope::RunsRead]),
        sources: vec!["pay".to_owned(), "shop:1".to_owned()],
        expires_at: Some(at(-1)),
        ..acme.key("confined", "ann")
    };
    let powerless = ApiKey { scopes: Scopes::default(), ..acme.key("powerless", "bob") };
    let role = throughline_protocol::Role::Viewer;
    let viewer = ApiKey { role: Some(role), scopes: role.scopes(), ..acme.key("viewer", "cy") };
    assert!(!store.has_keys().await.unwrap());
    for (hash, key) in (0..).zip([acme.key("plain", "ann"), confined, powerless, viewer]) {
        assert_eq!(store.key_by_hash([hash; 32]).await.unwrap(), None);
        assert_eq!(acme.add_key(&key, hash).await, None);
        assert_eq!(store.key_by_hash([hash; 32]).await.unwrap().as_deref(), Some(&key));
    }
    assert!(store.has_keys().await.unwrap());
}

async fn a_keys_id_and_hash_are_each_used_once(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let key = acme.key("first", "ann");
    assert_eq!(acme.add_key(&key, 1).await, None);
    assert_eq!(acme.add_key(&acme.key("first", "bob"), 2).await, Some(Conflict::Stale));
    assert_eq!(globex.add_key(&globex.key("second", "bob"), 1).await, Some(Conflict::Stale));
    assert_eq!(store.key_by_hash([1; 32]).await.unwrap().as_deref(), Some(&key));
    assert_eq!(store.key_by_hash([2; 32]).await.unwrap(), None);
}

async fn a_revocation_is_in_force_at_the_next_read(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    acme.add_key(&acme.key("k", "ann"), 1).await;
    assert_eq!(revoked_at(&store, 1).await, None);
    for time in [at(5), at(9)] {
        assert_eq!(revoke(&acme, "k", time).await, None);
        assert_eq!(revoked_at(&store, 1).await, Some(at(5)));
    }
}

async fn a_revocation_beats_the_lookups_that_overlap_it(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    for hash in 0..20 {
        let id = hash.to_string();
        acme.add_key(&acme.key(&id, "ann"), hash).await;
        // This lookup has read the live key, or is about to, and ends only after the revocation.
        let mut overlapping = store.key_by_hash([hash; 32]);
        let early = futures_util::FutureExt::now_or_never(&mut overlapping);
        assert_eq!(revoke(&acme, &id, at(5)).await, None);
        if early.is_none() {
            overlapping.await.unwrap();
        }
        assert_eq!(revoked_at(&store, hash).await, Some(at(5)));
    }
}

async fn only_its_own_tenant_revokes_a_key(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    acme.add_key(&acme.key("k", "ann"), 1).await;
    assert_eq!(revoke(&globex, "k", at(1)).await, Some(Conflict::Stale));
    assert_eq!(revoke(&acme, "unknown", at(1)).await, Some(Conflict::Stale));
    assert_eq!(revoked_at(&store, 1).await, None);
}

async fn a_key_from_the_environment_retires_the_one_before(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let from_environment = |id, hash| {
        let (key, hash) = (acme.key(id, "admin"), [hash; 32]);
        acme.write(Write::AddKey { key, hash, from_environment: true })
    };
    acme.add_key(&acme.key("by-hand", "admin"), 0).await;
    assert_eq!(from_environment("old", 1).await, None);
    assert_eq!(from_environment("same-again", 1).await, Some(Conflict::Stale));
    assert_eq!(revoked_at(&store, 1).await, None);

    assert_eq!(from_environment("new", 2).await, None);
    let revoked = join_all([0, 1, 2].map(|hash| revoked_at(&store, hash))).await;
    assert_eq!(revoked, [None, Some(at(0)), None]);
}

async fn keys_list_oldest_first_by_tenant_and_name(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let keys =
        [(&acme, "z", "ann"), (&globex, "y", "ann"), (&acme, "x", "bob"), (&acme, "w", "ann")];
    for (hash, (client, id, name)) in (0..).zip(keys) {
        client.add_key(&client.key(id, name), hash).await;
    }
    revoke(&acme, "x", at(1)).await;
    for (name, after, limit, expected) in [
        (None, None, 9, "zxw"),
        (None, None, 2, "zx"),
        (None, Some("z"), 9, "xw"),
        (None, Some("w"), 9, ""),
        (Some("ann"), None, 9, "zw"),
        (Some("ann"), Some("z"), 9, "w"),
        (Some("a%"), None, 9, ""),
    ] {
        let filter = KeyFilter { name: name.map(str::to_owned), after: after.map(str::to_owned) };
        let listed = store.keys(&acme.tenant, filter.clone(), limit).await.unwrap();
        assert_eq!(
            listed.into_iter().map(|key| key.id).collect::<String>(),
            expected,
            "{filter:?}"
        );
    }
}

async fn a_names_keys_are_those_not_revoked_and_last_longest(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let named = async || store.keys_named(&acme.tenant, "ann").await.unwrap().to_vec();
    globex.add_key(&globex.key("foreign", "ann"), 1).await;
    acme.add_key(&acme.key("other", "Ann"), 2).await;
    assert_eq!(named().await, []);

    let expired = ApiKey { expires_at: Some(at(-1)), ..acme.key("z-first", "ann") };
    acme.add_key(&expired, 3).await;
    assert_eq!(named().await, std::slice::from_ref(&expired));
    let rotated = acme.key("a-second", "ann");
    acme.add_key(&rotated, 4).await;
    assert_eq!(named().await, [rotated.clone(), expired]);

    revoke(&acme, "z-first", at(1)).await;
    assert_eq!(named().await, [rotated]);
    revoke(&acme, "a-second", at(1)).await;
    assert_eq!(named().await, []);

    let lasting = ApiKey { expires_at: Some(at(9)), ..acme.key("lasting", "ann") };
    acme.add_key(&lasting, 5).await;
    for number in 6..=106 {
        let brief = ApiKey { expires_at: Some(at(1)), ..acme.key(&number.to_string(), "ann") };
        acme.add_key(&brief, number).await;
    }
    assert_eq!(named().await[0], lasting);
}

//! Entities and their settings, and the list of tenants.

use std::sync::Arc;

use futures_util::future::join_all;
use throughline_store::*;

use crate::support::*;

on_every_database!(
    an_entity_is_made_once_however_many_ask,
    entities_list_by_the_bytes_of_their_names,
    settings_are_replaced_whole_and_in_force_at_the_next_read,
    tenants_list_by_key,
);

async fn an_entity_is_made_once_however_many_ask(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let made = join_all((0..8).map(|_| acme.entity("orders"))).await;
    let found = store.entity(&acme.tenant, "orders").await.unwrap().unwrap();
    assert!(made.iter().all(|entity| *entity == found));
    assert_ne!(acme.entity("Orders").await.key, found.key);
    assert_eq!(store.entity(&globex.tenant, "orders").await.unwrap(), None);
}

async fn entities_list_by_the_bytes_of_their_names(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    globex.entity("a0").await;
    acme.workflow("b").await;
    acme.publish([app_event("a_b", "1")]).await;
    for name in ["a-c", "Z"] {
        acme.entity(name).await;
    }
    let names = async |after, limit| {
        let entities = store.entities(&acme.tenant, after, limit).await.unwrap();
        entities.iter().map(|entity| entity.name.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(names("", 9).await, ["Z", "a-c", "a_b", "b"]);
    assert_eq!(names("Z", 2).await, ["a-c", "a_b"]);
}

async fn settings_are_replaced_whole_and_in_force_at_the_next_read(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let put = |settings: &EntitySettings| Write::PutEntity {
        name: "orders".to_owned(),
        settings: settings.clone(),
        keeps_gates: false,
    };
    let (profile, gates) = (Some(format!("profile {AWKWARD}")), Some(format!("gates {AWKWARD}")));
    let full = EntitySettings { public: true, public_chat: true, profile, gates };
    assert_eq!(acme.write(put(&full)).await, None);
    let key = store.entity(&acme.tenant, "orders").await.unwrap().unwrap().key;
    let read = async |client: &Client, key| store.entity_settings(&client.tenant, key).await;
    assert_eq!(*read(&acme, key).await.unwrap(), full);
    assert_eq!(*read(&globex, key).await.unwrap(), EntitySettings::default());
    let untouched = acme.entity("plain").await.key;
    assert_eq!(*read(&acme, untouched).await.unwrap(), EntitySettings::default());

    let bare = EntitySettings { profile: Some(String::new()), ..EntitySettings::default() };
    acme.write(put(&bare)).await;
    globex.write(put(&full)).await;
    assert_eq!(*read(&acme, key).await.unwrap(), bare);

    acme.write(put(&full)).await;
    let (name, settings) = ("orders".to_owned(), bare.clone());
    acme.write(Write::PutEntity { name, settings, keeps_gates: true }).await;
    assert_eq!(*read(&acme, key).await.unwrap(), EntitySettings { gates: full.gates, ..bare });
}

async fn tenants_list_by_key(store: Arc<dyn Store>) {
    let mut tenants = Vec::new();
    for name in ["initech", "acme", "globex"] {
        tenants.push(store.ensure_tenant(name).await.unwrap());
    }
    tenants.sort_by_key(|tenant| tenant.key);
    assert_eq!(store.tenants(TenantKey(0), 2).await.unwrap(), tenants[..2]);
    assert_eq!(store.tenants(tenants[1].key, 2).await.unwrap(), tenants[2..]);
}

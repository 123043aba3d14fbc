//! Secrets by name.

use std::sync::Arc;

use throughline_store::*;

use crate::support::*;

on_every_database!(
    a_secret_is_its_tenants_until_it_is_replaced_or_deleted,
    secrets_list_by_the_bytes_of_their_names,
);

fn put(name: &str, sealed: &[u8]) -> Write {
    Write::PutSecret { name: name.to_owned(), sealed: sealed.to_vec() }
}

async fn a_secret_is_its_tenants_until_it_is_replaced_or_deleted(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let read = async |client: &Client| store.secret(client.tenant.key, "TOKEN").await.unwrap();
    let delete = || Write::DeleteSecret { name: "TOKEN".to_owned() };
    for sealed in [&[0, 0xff, b'\\'][..], b"second"] {
        assert_eq!(acme.write(put("TOKEN", sealed)).await, None);
        assert_eq!(read(&acme).await.as_deref(), Some(sealed));
    }
    assert_eq!(read(&globex).await, None);
    assert_eq!(globex.write(delete()).await, Some(Conflict::Stale));
    assert_eq!(acme.write(delete()).await, None);
    assert_eq!(read(&acme).await, None);
}

async fn secrets_list_by_the_bytes_of_their_names(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    globex.write(put("M", b"x")).await;
    for (name, second) in [("b", 0), ("a_b", 1), ("Z", 2), ("b", 3)] {
        acme.write_at(at(second), put(name, b"x")).await;
    }
    let all = [("Z", 2), ("a_b", 1), ("b", 3)]
        .map(|(name, second)| Secret { name: name.to_owned(), updated_at: at(second) });
    assert_eq!(store.secrets(acme.tenant.key, "", 9).await.unwrap(), all);
    assert_eq!(store.secrets(acme.tenant.key, "Z", 1).await.unwrap(), all[1..2]);
}

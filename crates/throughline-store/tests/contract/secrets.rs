//! Secrets and vars by name.

use std::sync::Arc;

use throughline_store::*;

use crate::support::*;

on_every_database!(
    a_secret_is_its_tenants_until_it_is_replaced_or_deleted,
    secrets_list_by_the_bytes_of_their_names,
    a_secret_keeps_its_hosts_until_others_are_given,
    a_var_is_its_tenants_and_is_found_by_name_or_listed,
);

fn put(name: &str, sealed: &[u8]) -> Write {
    Write::PutSecret { name: name.to_owned(), sealed: sealed.to_vec(), hosts: None }
}

async fn a_secret_is_its_tenants_until_it_is_replaced_or_deleted(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let read = async |client: &Client| store.secret(client.tenant.key, "TOKEN").await.unwrap();
    let delete = || Write::DeleteSecret { name: "TOKEN".to_owned() };
    for sealed in [&[0, 0xff, b'\\'][..], b"second"] {
        assert_eq!(acme.write(put("TOKEN", sealed)).await, None);
        assert_eq!(read(&acme).await.unwrap().sealed, sealed);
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
    let all = [("Z", 2), ("a_b", 1), ("b", 3)].map(|(name, second)| Secret {
        name: name.to_owned(),
        hosts: Vec::new(),
        updated_at: at(second),
    });
    assert_eq!(store.secrets(acme.tenant.key, "", 9).await.unwrap(), all);
    assert_eq!(store.secrets(acme.tenant.key, "Z", 1).await.unwrap(), all[1..2]);
}

async fn a_secret_keeps_its_hosts_until_others_are_given(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let two = vec!["a.test".to_owned(), "*.b.test:81".to_owned()];
    for (hosts, expected) in
        [(Some(two.clone()), two.clone()), (None, two), (Some(Vec::new()), Vec::new())]
    {
        acme.write(Write::PutSecret { name: "KEY".to_owned(), sealed: vec![1], hosts }).await;
        assert_eq!(store.secret(acme.tenant.key, "KEY").await.unwrap().unwrap().hosts, expected);
        assert_eq!(store.secrets(acme.tenant.key, "", 9).await.unwrap()[0].hosts, expected);
    }
}

async fn a_var_is_its_tenants_and_is_found_by_name_or_listed(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let value = r#""é \u0000 \\""#;
    for (name, second) in [("b", 0), ("a_b", 1), ("Z", 2), ("b", 3)] {
        acme.write_at(at(second), Write::PutVar { name: name.to_owned(), value: value.to_owned() })
            .await;
    }
    let all = [("Z", 2), ("a_b", 1), ("b", 3)].map(|(name, second)| Var {
        name: name.to_owned(),
        value: value.to_owned(),
        updated_at: at(second),
    });
    let names = ["b", "none", "a_b"].map(str::to_owned);
    assert_eq!(store.vars(acme.tenant.key, "Z", 1).await.unwrap(), all[1..2]);
    assert_eq!(store.vars_named(acme.tenant.key, &names).await.unwrap(), all[1..]);
    assert_eq!(store.vars_named(globex.tenant.key, &names).await.unwrap(), []);
    let delete = || Write::DeleteVar { name: "b".to_owned() };
    assert_eq!(globex.write(delete()).await, Some(Conflict::Stale));
    assert_eq!(acme.write(delete()).await, None);
    assert_eq!(store.vars(acme.tenant.key, "", 9).await.unwrap(), all[..2]);
}

//! Workflows and their revisions.

use std::sync::Arc;

use futures_util::future::join_all;
use throughline_store::*;

use crate::support::*;

on_every_database!(
    a_new_revision_is_current_at_once_and_the_old_one_stays,
    a_registration_must_name_the_latest_revision,
    of_racing_registrations_exactly_one_wins,
    a_deleted_workflow_keeps_its_entity_and_its_revisions,
    a_revision_made_current_again_is_unchanged,
    workflows_list_by_id_from_a_lowest_revision,
    tenants_share_no_workflows,
    a_revision_comes_back_byte_for_byte,
);

/// The current revision and the latest.
async fn numbers(client: &Client, id: &str) -> Option<(Option<u32>, u32)> {
    let head = client.store.workflow(&client.tenant, id).await.unwrap();
    head.map(|head| (head.current, head.latest))
}

async fn stored(client: &Client, workflow: &Entity, number: u32) -> Option<Revision> {
    let id = RevisionId { workflow: workflow.key, number };
    client.store.revision(&client.tenant, id).await.unwrap()
}

async fn put_text(client: &Client, latest: Option<u32>, number: u32, revision: Revision) {
    let write = Write::PutWorkflow {
        id: "pay".into(),
        expected_latest: latest,
        number,
        revision,
        triggers: Vec::new(),
    };
    assert_eq!(client.write(write).await, None);
}

async fn delete(client: &Client, id: &str) -> Option<Conflict> {
    client.write(Write::DeleteWorkflow { id: id.to_owned() }).await
}

async fn a_new_revision_is_current_at_once_and_the_old_one_stays(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    assert_eq!(numbers(&acme, "pay").await, None);
    let pay = acme.workflow("pay").await;
    assert_eq!(numbers(&acme, "pay").await, Some((Some(1), 1)));
    assert_eq!(acme.put("pay", Some(1), 2).await, None);

    let head = WorkflowHead { entity: pay.clone(), current: Some(2), latest: 2, updated_at: at(0) };
    assert_eq!(store.workflow(&acme.tenant, "pay").await.unwrap(), Some(head));
    assert_eq!(stored(&acme, &pay, 1).await, Some(revision("pay 1")));
    assert_eq!(stored(&acme, &pay, 2).await, Some(revision("pay 2")));
    assert_eq!(stored(&acme, &pay, 3).await, None);
}

async fn a_registration_must_name_the_latest_revision(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    assert_eq!(acme.put("pay", Some(1), 2).await, Some(Conflict::Stale));
    assert_eq!(store.entity(&acme.tenant, "pay").await.unwrap(), None);

    let pay = acme.workflow("pay").await;
    for wrong in [None, Some(0), Some(2)] {
        assert_eq!(acme.put("pay", wrong, 3).await, Some(Conflict::Stale));
    }
    assert_eq!(numbers(&acme, "pay").await, Some((Some(1), 1)));
    assert_eq!(stored(&acme, &pay, 3).await, None);
}

async fn of_racing_registrations_exactly_one_wins(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    for (latest, number) in [(None, 1), (Some(1), 2)] {
        let outcomes = join_all((0..8).map(|_| acme.put("pay", latest, number))).await;
        assert_eq!(outcomes.into_iter().flatten().collect::<Vec<_>>(), vec![Conflict::Stale; 7]);
    }
}

async fn a_deleted_workflow_keeps_its_entity_and_its_revisions(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    assert_eq!(delete(&acme, "pay").await, Some(Conflict::Stale));
    let pay = acme.workflow("pay").await;
    assert_eq!(numbers(&acme, "pay").await, Some((Some(1), 1)));

    assert_eq!(delete(&acme, "pay").await, None);
    assert_eq!(delete(&acme, "pay").await, Some(Conflict::Stale));
    assert_eq!(numbers(&acme, "pay").await, Some((None, 1)));
    assert_eq!(stored(&acme, &pay, 1).await, Some(revision("pay 1")));

    assert_eq!(acme.put("pay", Some(1), 2).await, None);
    assert_eq!(store.entity(&acme.tenant, "pay").await.unwrap(), Some(pay));
}

async fn a_revision_made_current_again_is_unchanged(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let pay = acme.workflow("pay").await;
    acme.put("pay", Some(1), 2).await;
    put_text(&acme, Some(2), 1, revision("something else")).await;
    assert_eq!(numbers(&acme, "pay").await, Some((Some(1), 2)));
    assert_eq!(stored(&acme, &pay, 1).await, Some(revision("pay 1")));
}

async fn workflows_list_by_id_from_a_lowest_revision(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    for (id, number) in [("d", 1), ("b", 0), ("gone", 1), ("a", 1), ("Z", 1)] {
        acme.put(id, None, number).await;
    }
    delete(&acme, "gone").await;
    for (lowest, after, limit, expected) in
        [(0, "", 9, "Zabd"), (1, "", 9, "Zad"), (0, "a", 1, "b"), (1, "a", 1, "d"), (0, "d", 9, "")]
    {
        let listed = store.workflows(&acme.tenant, lowest, after, limit).await.unwrap();
        assert_eq!(listed.iter().map(|head| &*head.entity.name).collect::<String>(), expected);
    }
}

async fn tenants_share_no_workflows(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let pay = acme.workflow("pay").await;
    assert_eq!(numbers(&acme, "pay").await, Some((Some(1), 1)));

    assert_eq!(numbers(&globex, "pay").await, None);
    assert_eq!(store.entity(&globex.tenant, "pay").await.unwrap(), None);
    assert_eq!(store.workflows(&globex.tenant, 0, "", 9).await.unwrap(), []);
    assert_eq!(stored(&globex, &pay, 1).await, None);
    assert_eq!(delete(&globex, "pay").await, Some(Conflict::Stale));
    assert_ne!(globex.workflow("pay").await.key, pay.key);
}

async fn a_revision_comes_back_byte_for_byte(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let given = revision(&format!("\u{feff}{AWKWARD}\r\n\t "));
    put_text(&acme, None, 1, given.clone()).await;
    assert_eq!(stored(&acme, &acme.workflow("pay").await, 1).await, Some(given));
}

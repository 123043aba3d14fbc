//! Copying a SQLite database into PostgreSQL.

use throughline_protocol::{Position, Spending};
use throughline_store::postgres::{Address, import};
use throughline_store::*;
use throughline_testbed::Postgres;

use crate::databases;
use crate::sqlite_file::Database;
use crate::support::*;
use crate::watches::{index_all, watching};

const SPENT: Spending = Spending { tokens: 1, retries: 2, steps: 3 };

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn all_that_is_kept_about_a_run_carries_over() {
    let (source, target) = (Database::new(), Postgres::shared().database());
    let child_of = |key| Some(Parent { key, max_descendants: 1 });
    let (id, row, log) = {
        let acme = source.open(Role::Serve).await;
        acme.run("pay", 1).await.append(&[]).await;
        let mut run =
            Run { parent: child_of(1), summary: Some(AWKWARD.into()), ..acme.run("pay", 2).await };
        run.charge = Some(Charge { account: 1, added: SPENT, limit: Spending::UNLIMITED });
        let never = ConcurrencyLimits { key_digest: [0; 16], per_key: 0, total: None };
        run.queueing = Some(Queueing::Join(never, vec![1]));
        run.progress.deferred = Some(Deferral { queue: -7, since: at(3), bytes: 9 });
        (run.progress.calling, run.progress.next_sequence) = (true, 2);
        let mut inheritance = Inheritance::default();
        inheritance
            .push(at(0), &Records::from_iter([event(&"x".repeat(PAGE_BYTES)), event(AWKWARD)]));
        let (runs, inheritances) =
            (vec![part(&mut run, &[event(&AWKWARD.repeat(1000))])], vec![(2, inheritance)]);
        acme.write_at(
            at(0),
            Write::Multi(MultiWrite { runs, inheritances, ..MultiWrite::default() }),
        )
        .await;
        (run.id.clone(), run.row().await.unwrap(), run.log_from(0).await)
    };
    import(&source.path(), &Address::parse(&target.url()).unwrap(), "key", |_, _, _| ())
        .await
        .unwrap();

    let acme = Client::of(&databases::node(&target).await, "acme").await;
    let Client { store, tenant } = &acme;
    assert_eq!(store.abandoned_runs(0, 9).await.unwrap(), [RunRow { orphaned: true, ..row }]);
    assert!(acme.run_log(&id, 0).await == Some(log));
    assert_eq!(store.run_summary(tenant, &id).await.unwrap().as_deref(), Some(AWKWARD));
    assert_eq!(store.spent(tenant, 1).await.unwrap(), SPENT);
    assert_eq!(store.contended_queue_entries().await.unwrap()[0].awaited_by, [1]);
    let grandchild = Run { parent: child_of(2), ..acme.run("pay", 3).await };
    assert_eq!(grandchild.attempt("born", None).await, Some(Conflict::TooManyDescendants));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn watches_and_their_indexes_carry_over() {
    let (source, target) = (Database::new(), Postgres::shared().database());
    let (watches, indexes) = {
        let acme = source.open(Role::Serve).await;
        watching(&acme, 1, 7, Position::START).await;
        let [event] = acme.events().await;
        index_all(&acme, &[(7, event)]).await;
        acme.events::<1>().await;
        (acme.store.watches(&acme.tenant, 1).await, acme.store.due_indexes([0; 16], 9).await)
    };
    import(&source.path(), &Address::parse(&target.url()).unwrap(), "key", |_, _, _| ())
        .await
        .unwrap();

    let Client { store, tenant } = Client::of(&databases::node(&target).await, "acme").await;
    assert_eq!(store.watches(&tenant, 1).await.unwrap(), watches.unwrap());
    assert_eq!(store.due_indexes([0; 16], 9).await.unwrap(), indexes.unwrap());
    assert_eq!(keys_of(store.runs_with_due_watches(0, 9).await), [1]);
}

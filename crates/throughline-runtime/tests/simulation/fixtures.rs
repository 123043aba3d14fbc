//! The conformance workflows of test mode.

use throughline_engine::definition;
use throughline_protocol::{ErrorCode, RunStatus};

use crate::host::Host;

async fn restart(host: &Host, with_fixtures: bool) {
    host.crash().await;
    host.setup.lock().has_fixtures = with_fixtures;
    host.restart();
}

#[tokio::test(start_paused = true)]
async fn every_fixture_loads_as_a_users_file_would_and_starts() {
    let host = Host::new(0).await;
    restart(&host, true).await;
    let (runtime, tenant) = (host.runtime(), &host.tenant);
    let ids: Vec<_> = runtime.workflows.fixture_ids().collect();
    assert!(ids.contains(&"conformance-noop"));
    for id in ids {
        let (_, revision) = runtime.workflows.head(tenant, id).await.unwrap();
        let source = runtime.workflows.revision(tenant, revision).await.unwrap().source;
        if let Err(problems) = definition::load(source.as_bytes(), Some(id)) {
            panic!("{id}: {problems:#?}");
        }
        let status = host.status(&host.create(id, None).await.unwrap()).await;
        let must_fail = ["conformance-failure", "conformance-compensate-unwind"].contains(&id);
        assert_eq!(status == RunStatus::Failed, must_fail, "{id} is {status}");
    }
}

#[tokio::test(start_paused = true)]
async fn outside_test_mode_a_stored_fixture_is_hidden_and_its_runs_go_on() {
    let host = Host::new(0).await;
    restart(&host, true).await;
    let run = host.create("conformance-approval", None).await.unwrap();
    restart(&host, false).await;
    let refusal = host.create("conformance-approval", None).await.unwrap_err();
    assert_eq!(refusal.code, ErrorCode::NotFound);
    assert_eq!(host.runtime().workflows.list(&host.tenant, "", 99).await.unwrap(), []);
    assert_eq!(host.cancel(&run).await.unwrap().status, RunStatus::Cancelled);
}

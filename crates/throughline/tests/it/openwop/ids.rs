//! Every id that OpenWOP allows for a workflow works wherever one is named.

use crate::support::*;
use crate::triggers::runs_of;

#[test]
fn an_id_may_have_dots_capitals_colons_and_tildes() {
    let host = Host::start();
    for (id, round) in ["vendor.acme.flow", "Acme:Flow~2F", "7.json"].into_iter().zip(0..) {
        host.register(id, &format!("id: '{id}'\nsteps: {{only: {{type: noop}}}}"));
        let watcher = format!("watcher{round}");
        let trigger =
            format!("type: event, source: '{id}', types: [dev.openwop.event.run.completed]");
        host.register(
            &watcher,
            &format!("triggers: {{done: {{{trigger}}}}}\nsteps: {{only: {{type: noop}}}}"),
        );

        let encoded = id.replace(':', "%3A");
        assert_eq!(host.get(&format!("/workflows/{encoded}")).is(200)["id"], id);
        host.get(&format!("/u/default/{encoded}")).is(200);
        host.post(&format!("/api/workflows/{encoded}/run"), json!({})).is(200);
        let parent = format!("steps: {{sub: {{type: workflow, workflow: '{id}'}}}}");
        host.launch(&parent, json!({})).outputs();
        assert_eq!(runs_of(&host, id, 2)[1].snapshot()["workflowId"], id);
        runs_of(&host, &watcher, 2);

        let history = |source: &str| host.get(&format!("/eep/events?source={source}")).is(200);
        let did = history(&encoded)["events"][0]["source"].take();
        assert_eq!(history(&text(&did).replace('%', "%25")), history(&encoded));
        assert!(host.delete(&format!("/api/workflows/{encoded}")).status < 300);
    }
    host.put("/api/workflows/did:web:acme", "steps: {only: {type: noop}}").invalid();
}

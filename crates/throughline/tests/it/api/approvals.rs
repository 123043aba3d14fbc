//! `/api/approvals`, and the signed links that it hands out.

use data_encoding::BASE64URL_NOPAD;

use crate::sources::{ASLEEP, GATE};
use crate::support::*;

fn accept() -> Value {
    json!({"resumeValue": {"action": "accept"}})
}

fn open_steps(client: &Client) -> Vec<String> {
    let page = client.get("/api/approvals").is(200);
    items(&page["approvals"]).iter().map(|open| text(&open["nodeId"]).to_owned()).collect()
}

#[test]
fn the_list_holds_the_tenants_open_interrupts_of_every_kind() {
    let host = Host::start();
    let source = "
steps:
  gate: {type: approval, title: Ship it?}
  name: {type: input, question: Which name?}
  paid: {type: wait_for_event, event: order.paid}";
    let run = host.launch(source, json!({})).suspended();
    host.launch(ASLEEP, json!({}));
    let first = host.get("/api/approvals").is(200)["approvals"][0].take();
    assert_eq!((text(&first["runId"]), text(&first["title"])), (&*run.id, "Ship it?"));
    assert!(text(&first["link"]).starts_with(&host.url()));
    assert_eq!(open_steps(&host), ["gate", "name", "paid"]);
    assert_eq!(open_steps(&host.tenant("other")).len(), 0);

    run.decide("gate", "accept").is(200);
    assert_eq!(open_steps(&host), ["name", "paid"]);
    run.cancel().is(200);
    assert_eq!(host.get("/api/approvals").is(200), json!({"approvals": []}));
}

#[test]
fn the_list_pages() {
    let host = Host::start();
    let [older, newer] = [(); 2].map(|()| host.launch(GATE, json!({})).suspended());
    let first = host.get("/api/approvals?limit=1").is(200);
    let second = host.get(&format!("/api/approvals?cursor={}", text(&first["nextCursor"]))).is(200);
    for (page, run) in [(&first, newer), (&second, older)] {
        assert_eq!(
            (items(&page["approvals"]).len(), text(&page["approvals"][0]["runId"])),
            (1, &*run.id)
        );
    }
    assert_eq!(second.get("nextCursor"), None);
}

#[test]
fn a_page_is_full_though_runs_end_while_it_is_read() {
    let host = Host::start();
    let [older, newer] = [(); 2].map(|()| host.launch(GATE, json!({})).suspended());
    for _ in 0..3 {
        host.launch(GATE, json!({})).suspended().cancel().is(200);
    }
    // The rows as a list would have read them just before those runs ended.
    host.database.execute("UPDATE $runs SET status = 'waiting-approval'");
    let first = host.get("/api/approvals?limit=1").is(200);
    let second = host.get(&format!("/api/approvals?cursor={}", text(&first["nextCursor"]))).is(200);
    assert_eq!(
        [first, second].map(|mut page| page["approvals"][0]["runId"].take()),
        [json!(newer.id), json!(older.id)]
    );
}

#[test]
fn links_start_with_the_public_url() {
    let host = Host::with_flags(&["--public-url", "https://flows.example/base/"]);
    host.launch(GATE, json!({})).suspended();
    let link = host.get("/api/approvals").is(200)["approvals"][0]["link"].take();
    assert!(text(&link).starts_with("https://flows.example/base/interrupts/ow2."), "{link}");
}

#[test]
fn a_link_inspects_and_resolves_without_a_key_even_after_a_restart() {
    let host = Host::start();
    let run = host.launch(GATE, json!({})).suspended();
    let (link, holder) = (run.link(""), host.anonymous());
    let payload = BASE64URL_NOPAD.decode(link.split('.').nth(3).unwrap().as_bytes()).unwrap();
    let claims: Value = throughline_json::from_slice(&payload).unwrap();
    wire::check(
        &claims,
        "runId*:bound nodeId*:text interruptId*:bound expiresAt*:time intent*:text",
    );
    assert_eq!(claims["interruptId"], run.until("node.suspended")["interruptId"]);

    host.restart();
    assert_eq!(holder.get(&link).is(200), run.until("interrupt.requested"));
    holder.post(&link, json!({"resumeValue": {"action": "maybe"}})).invalid();
    holder.post(&link, accept()).is(200);
    assert_eq!(run.outputs()["decided_by"], Value::Null);
    assert!(!json!(run.log()).to_string().contains("ow2."));
}

#[test]
fn an_altered_link_or_another_hosts_is_invalid() {
    let (host, elsewhere) = (Host::start(), Host::start());
    let [ours, other] = [(); 2].map(|()| host.launch(GATE, json!({})).suspended().link(""));
    let part = |link: &str, index| link.split('.').nth(index).unwrap().to_owned();
    let links = [
        ours.replace(&part(&ours, 3), &part(&other, 3)),
        ours.replace(&part(&ours, 4), ""),
        ours.replace("hs256", "none"),
        ours[..ours.len() - 1].to_owned(),
        elsewhere.launch(GATE, json!({})).suspended().link(""),
    ];
    for link in links {
        host.anonymous().get(&link).refused(401, "interrupt_token_invalid");
        host.post(&link, accept()).refused(401, "interrupt_token_invalid");
    }
    assert_eq!(open_steps(&host).len(), 2);
}

#[test]
fn an_inspect_link_cannot_resolve_and_an_expired_one_is_410() {
    let host = Host::start();
    let (run, holder) = (host.launch(GATE, json!({})).suspended(), host.anonymous());
    let inspect = run.link("?intent=inspect");
    holder.get(&inspect).is(200);
    holder.post(&inspect, accept()).refused(403, "forbidden");
    let expired = run.link("?expires_in=0");
    holder.get(&expired).refused(410, "interrupt_expired");
    holder.post(&expired, accept()).refused(410, "interrupt_expired");
    assert_eq!(run.status(), "waiting-approval");
}

#[test]
fn with_approvers_a_link_also_needs_an_approvers_key() {
    let host = Host::start();
    let source = "steps: {gate: {type: approval, title: Go on?, approvers: [lead]}}";
    let run = host.launch(source, json!({})).suspended();
    let link = run.link("");
    host.anonymous().post(&link, accept()).refused(403, "forbidden");
    host.post(&link, accept()).refused(403, "forbidden");
    let namesake = host.key(&["--tenant", "other", "--name", "lead"]);
    namesake.post(&link, accept()).refused(403, "id_tenant_mismatch");
    host.person("lead").post(&link, accept()).is(200);
    assert_eq!(run.outputs()["decided_by"], "lead");
}

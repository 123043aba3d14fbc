//! Subscriptions to endpoints that hang.

use super::*;

fn subscribe_many(host: &Host, endpoint: &Mock, count: usize) {
    concurrently(4, |thread| {
        for number in (thread..count).step_by(4) {
            Subscription::by_operator(host, &format!("{}/{number}", endpoint.url), json!({}));
        }
    });
}

#[test]
fn large_events_for_a_hanging_endpoint_wait_in_the_database() {
    let (host, hanging, healthy) =
        (host_with(64, &[]).with_fake_clock(), Endpoint::holding(), Endpoint::healthy());
    subscribe_many(&host, &hanging, 80);
    Subscription::new(&host, &healthy);
    host.while_clock_is_stopped(|| {
        let ids = Vec::from_iter((0..8).map(|_| publish_bytes(&host, 500_000)));
        healthy.receive(ids.len());
        assert_same_ids(&healthy.ids(), &ids);
        until_waiters(&host, "deliveries", 70);
        assert!(
            pool(&host, "deliveries", "used_bytes") <= pool(&host, "deliveries", "capacity_bytes")
        );
    });
    host.assert_peak_under(128);
}

#[test]
fn hanging_endpoints_leave_descriptors_for_all_else_and_get_every_event_in_the_end() {
    let host =
        Host::under_ulimit("-n 512", &["--allow-egress", "127.0.0.1/32"], &[]).with_fake_clock();
    let (hanging, healthy) = ([(); 20].map(|()| Endpoint::holding()), Endpoint::healthy());
    let known = Subscription::new(&host, &healthy);
    publish(&host);
    known.until_logged(1);
    hanging.iter().for_each(|endpoint| subscribe_many(&host, endpoint, 4));
    let acme = host.tenant("acme");
    Subscription::new(&acme, &healthy);

    host.while_clock_is_stopped(|| {
        publish_many(&host, 8);
        until_waiters(&host, "deliveries", 60);
        publish(&acme);
        healthy.receive(10);
        assert_eq!(
            host.metric(r#"deliveries_total{outcome="failed"}"#),
            0.0,
            "it had to wait for a timeout"
        );
        assert_eq!(raw::status(raw::connect_and_send(&host, "GET /healthz HTTP/1.1\r\n\r\n")), 200);
        let descriptors = std::fs::read_dir(format!("/proc/{}/fd", host.id())).unwrap().count();
        assert!(descriptors < 128, "the host has {descriptors} descriptors open");

        hanging.iter().for_each(|endpoint| endpoint.answer(204));
        hanging.iter().for_each(|endpoint| endpoint.answer_held(204));
    });
    hanging.iter().for_each(|endpoint| drop(endpoint.receive(4 * 8)));
    until_unused(&host, "deliveries");
}

#[test]
fn an_entry_larger_than_the_pool_reaches_each_subscriber_event_by_event() {
    let (host, endpoint) = (host_with(16, &[]), Endpoint::healthy());
    let steps = "inputs: {text: {type: string}}
steps:
  one: {type: set, values: {text: '{{ inputs.text }}'}}
  two: {type: set, values: {text: '{{ inputs.text }}'}}";
    host.register("test", steps);
    for number in 0..2 {
        let terms = json!({"source": "test", "types": ["dev.openwop.*"]});
        Subscription::by_operator(&host, &format!("{}/{number}", endpoint.url), terms);
    }
    let log = host.start_run("test", json!({"text": "a".repeat(400_000)})).ended();
    endpoint.receive(2 * log.len());
    until_unused(&host, "deliveries");
}

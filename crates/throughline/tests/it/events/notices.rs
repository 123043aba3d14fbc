//! What operators hear of their customers' subscriptions.

use super::helpers::*;

fn alerting(host: &Host, id: &str, pattern: &str, pager: &Mock) {
    let workflow = format!(
        "id: {id}
inputs: {{notice: {{type: object}}}}
triggers:
  trouble: {{type: event, types: ['{pattern}'], inputs: {{notice: '{{{{ trigger }}}}'}}}}
steps:
  page: {{type: http, method: POST, url: '{}/{id}', json: '{{{{ inputs.notice }}}}'}}",
        pager.url
    );
    host.register(id, &workflow);
}

#[test]
fn admins_and_triggers_hear_of_undeliverable_events_pauses_gaps_and_expiries() {
    let (host, endpoint, pager) =
        (publisher().with_fake_clock(), Endpoint::answering(500), Endpoint::healthy());
    alerting(&host, "alert", "com.eep.subscription.*", &pager);
    let (ada, bo) = (customer(&host, "ada", "shop"), customer(&host, "bo", "shop"));
    let subscription = Subscription::with(&ada, &endpoint, json!({"lease_seconds": 2000}));
    let failed = publish_many(&host, 5);
    subscription.until_status("paused");
    let stranded = publish_many(&host, 2);
    Subscription::under_api(&ada, &subscription.id).test();
    pager.receive(6);
    host.stop();
    host.advance_clock(2001);
    host.restart();
    subscription.until_status("expired");

    let notices = |client: &Client| {
        let mut events = history(client, "source=shop");
        events.retain(|event| event["type"] != PAID);
        events
    };
    let heard = notices(&host);
    let actions = column(&heard, "type").join(" ").replace("com.eep.subscription.", "");
    assert_eq!(actions, format!("{}paused expired gap", "undeliverable ".repeat(5)));
    let mut data = heard.iter().map(|event| event["data"].clone());
    let undeliverable = Vec::from_iter(data.by_ref().take(5));
    assert_same_ids(&column(&undeliverable, "event_id"), &failed);
    assert_eq!(
        (&undeliverable[0]["attempts"], &undeliverable[0]["status_code"]),
        (&json!(3), &json!(500))
    );
    let expected = merged(gap("ended", &stranded), json!({"subscription_id": subscription.id}));
    assert_eq!(data.next_back(), Some(expected));
    let own = column(&notices(&ada), "type").join(" ").replace("com.eep.subscription.", "");
    assert_eq!((&*own, notices(&bo).len()), ("paused test expired", 0));

    for notice in &heard {
        let paged = pager.receive_event(text(&notice["id"])).json();
        assert_eq!((text(&paged["source"]), &paged["data"]), ("shop", &notice["data"]));
    }
}

#[test]
fn a_notice_reaches_only_the_subscriptions_that_name_its_type() {
    let (host, dead) = (publisher(), Endpoint::answering(500));
    let (everything, alerts) = (Endpoint::healthy(), Endpoint::answering(500));
    Subscription::by_operator(&host, &everything.url, json!({"types": ["*", "com.*"]}));
    let alert =
        Subscription::by_operator(&host, &alerts.url, json!({"types": ["com.eep.subscription.*"]}));
    Subscription::by_operator(&host, &dead.url, json!({}));
    let first = publish(&host);
    assert_eq!(alerts.receive(1)[0].json()["data"]["event_id"], first);
    alert.until_logged(3);

    let last = publish_with(&host, json!({"type": "com.depot.van.left"}));
    everything.receive_event(&last);
    assert_eq!(everything.ids(), [first, last]);
    assert_eq!(history(&host, "").len(), 3, "an undeliverable notice causes no other");
}

#[test]
fn a_new_key_resumes_what_an_expired_one_stopped() {
    let (host, endpoint) = (publisher().with_fake_clock(), Endpoint::healthy());
    let key = json!({"name": "ada", "sources": ["shop"], "expires_in": "1h"});
    let short_lived = host.with_api_key(text(&host.post("/api/keys", key).is(201)["key"]));
    let id = Subscription::new(&short_lived, &endpoint).id;
    host.advance_clock(3601);
    let (subscription, event) = (Subscription::under_api(&host, &id), publish(&host));
    assert_eq!(subscription.until_status("paused")["reason"], "no_live_key");

    customer(&host, "ada", "shop");
    endpoint.receive_event(&event);
    // A program that makes the key and then resumes may come second.
    assert_eq!(subscription.act("/resume").is(200)["status"], "active");
    subscription.act("/resume").is(409);
}

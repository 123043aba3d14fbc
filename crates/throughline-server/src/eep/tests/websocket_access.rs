//! Keys that expire, and access that changes under an open socket.

use std::time::Duration;

use throughline_json::json;
use throughline_store::EntitySettings;
use tokio::time::{Instant, sleep};

use super::host::TestHost;

const SALE: &str = "com.shop.sale.made";
const SHOP: &str = "did:web:host:u:acme:shop";

#[tokio::test(start_paused = true)]
async fn an_expiring_key_is_warned_gets_no_event_once_expired_and_is_closed_after_the_grace() {
    let host = TestHost::start().await;
    let (mut client, start) =
        (host.connect(&host.key("acme", "ada", Some(400)).await).await, Instant::now());
    client.subscribe("shop").await;
    for (seconds, left) in [(100, 300), (400, 0)] {
        assert_eq!(client.expect("auth_expiring").await["data"]["expires_in"], left);
        assert_eq!(start.elapsed().as_secs(), seconds);
    }
    host.publish("shop", SALE, 1).await;
    let refusal = client.request("chat/history", json!({"entity_did": "shop"}), "error").await;
    assert_eq!(refusal["error"]["code"], "auth_required");
    client.expect("auth_expired").await;
    assert_eq!((client.next().await, start.elapsed().as_secs()), (json!({"close": 4001}), 460));
}

#[tokio::test(start_paused = true)]
async fn a_refresh_in_the_grace_period_brings_every_event_that_was_held_back() {
    let host = TestHost::start().await;
    let mut client = host.connect(&host.key("acme", "ada", Some(5)).await).await;
    client.expect("auth_expiring").await;
    client.subscribe("shop").await;
    host.publish("shop", SALE, 500).await;
    // The key runs out while the host waits for this reader, in the middle of the backlog.
    sleep(Duration::from_secs(6)).await;
    let (next, warning) = client.events_from(0).await;
    assert_eq!(warning["data"]["expires_in"], 0);
    assert!(next < 500);
    sleep(Duration::from_secs(50)).await;

    let token = host.key("acme", "ada", Some(1000)).await;
    client.request("system/auth_refresh", json!({"token": token}), "auth_refreshed").await;
    for seq in next..500 {
        let frame = client.next().await;
        assert_eq!((&frame["seq"], &frame["data"]["event"]["type"]), (&json!(seq), &json!(SALE)));
    }
    assert_eq!(client.expect("auth_expiring").await["data"]["expires_in"], 300);
}

#[tokio::test(start_paused = true)]
async fn gates_hide_events_and_keep_chat_from_those_who_could_not_see_it() {
    let host = TestHost::start().await;
    let mut outsider = host.reader().await;
    let mut insider = host.connect(&host.key("acme", "ada", None).await).await;
    outsider.subscribe("shop").await;
    let allowlist = json!({"type": "allowlist", "dids": ["did:web:host:k:acme:ada"]});
    let gates = json!({"default_tier": "open", "tiers": {
        "open": {"requirements": [], "access": ["events.sale.*"]},
        "staff": {"requirements": [allowlist], "access": ["events.chat.*"]}}});
    let settings = EntitySettings { gates: Some(gates.to_string()), ..EntitySettings::default() };
    host.configure("shop", settings).await;

    let hello = json!({"entity_did": "shop", "message": "hello"});
    let id = insider.request("chat/send", hello, "sent").await["data"]["message_id"].take();
    let hidden = json!({"v": 1, "type": "entity", "action": "update", "seq": 0, "data": {"source_did": SHOP}});
    assert_eq!(outsider.next().await, hidden);
    host.publish("shop", SALE, 1).await;
    assert_eq!(outsider.next().await["data"]["event"]["type"], SALE);
    for action in ["chat/send", "chat/history", "chat/read"] {
        let data = json!({"entity_did": "shop", "message": "hello", "message_id": id});
        assert_eq!(
            outsider.request(action, data, "error").await["error"]["code"],
            "access_forbidden"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn another_tenant_follows_an_entity_only_while_it_is_public() {
    let host = TestHost::start().await;
    let open = EntitySettings { public: true, public_chat: true, ..EntitySettings::default() };
    host.configure("shop", open).await;
    let mut guest = host.connect(&host.key("globex", "guest", None).await).await;
    guest.subscribe(SHOP).await;
    guest.request("chat/send", json!({"entity_did": SHOP, "message": "hello"}), "sent").await;
    assert_eq!(guest.expect("received").await["data"]["sender_did"], "did:web:host:k:globex:guest");

    host.configure("shop", EntitySettings::default()).await;
    host.publish("shop", SALE, 1).await;
    let ended = guest.expect("unsubscribed").await;
    assert_eq!(ended["data"], json!({"source_did": SHOP, "reason": "access_forbidden"}));
    host.publish("shop", SALE, 1).await;
    let refusal = guest.request("system/subscribe", json!({"source_did": SHOP}), "error").await;
    assert_eq!(refusal["error"]["code"], "not_found");
}

//! Who may open a socket, and what happens when their key changes.

use super::socket::Socket;
use super::{SHOP, host, publish};
use crate::support::*;

struct Key {
    client: Client,
    token: Value,
    path: String,
}

fn key(admin: &Client, request: Value) -> Key {
    let made = admin.post("/api/keys", request).is(201);
    Key {
        client: admin.with_api_key(text(&made["key"])),
        token: json!({"token": made["key"]}),
        path: format!("/api/keys/{}", text(&made["id"])),
    }
}

#[test]
fn the_key_its_scope_and_its_proofs_are_checked_before_the_upgrade() {
    let host = host(&[]);
    let status = |client: &Client, query: &str| Socket::try_open(client, query).err();
    assert_eq!(status(&host.anonymous(), ""), Some(401));
    assert_eq!(status(&host.anonymous(), "?api_key=wrong"), Some(401));
    assert_eq!(status(&host.anonymous(), &format!("?api_key={}", Host::ADMIN_KEY)), None);
    assert_eq!(status(&host.key(&["--scopes", "runs:read"]), ""), Some(403));
    assert_eq!(status(&host.with("x-eep-proofs", "{}"), ""), Some(400));
}

#[test]
fn a_socket_counts_against_the_stream_quota_of_its_present_key() {
    let host = host(&["--stream-quota", "1"]);
    let [old, new] = [(); 2].map(|()| key(&host, json!({"name": "ada", "role": "admin"})));
    let mut socket = Socket::open(&old.client);
    assert_eq!(Socket::try_open(&old.client, "").err(), Some(429));
    socket.ask("system/auth_refresh", old.token.clone(), "system/auth_refreshed");
    socket.ask("system/auth_refresh", new.token, "system/auth_refreshed");
    assert_eq!(Socket::try_open(&new.client, "").err(), Some(429));

    let _second = Socket::open(&old.client);
    socket.refused("system/auth_refresh", old.token, "rate_limited");
    socket.0.close(None).unwrap();
    while socket.0.read().is_ok() {}
    Socket::open(&new.client);
}

#[test]
fn a_key_reaches_neither_another_tenant_nor_beyond_its_sources() {
    let host = host(&[]);
    publish(&host, "shop", 1);
    let data = json!({"source_did": SHOP, "entity_did": SHOP, "from_seq": 0, "message": "hello"});
    for (client, code) in [
        (host.tenant("other"), "not_found"),
        (host.key(&["--source", "mine"]), "insufficient_scope"),
    ] {
        let mut socket = Socket::open(&client);
        for name in ["system/subscribe", "system/replay", "chat/send", "chat/history"] {
            socket.refused(name, data.clone(), code);
        }
        assert_eq!(socket.subscribe("mine"), 0);
    }
}

#[test]
fn a_revoked_key_gets_4001_and_neither_hears_nor_says_anything_more() {
    let host = host(&[]);
    let ada = key(&host, json!({"name": "ada", "role": "admin"}));
    let [mut idle, mut listening, mut talking] = [(); 3].map(|()| Socket::open(&ada.client));
    listening.subscribe("shop");
    host.delete(&ada.path).is(204);
    talking.send("chat/send", json!({"entity_did": "shop", "message": "hello"}));
    publish(&host, "shop", 1);
    assert_eq!([idle.closed(), listening.closed(), talking.closed()], [4001; 3]);
    assert_eq!(Socket::open(&host).subscribe("shop"), 1);
}

#[test]
fn a_socket_moves_to_another_key_of_its_name_and_outlives_the_first() {
    let host = host(&[]);
    let old = key(&host, json!({"name": "ada", "role": "admin", "expires_in": "4m"}));
    let mut socket = Socket::open(&old.client);
    let seconds = socket.expect("system/auth_expiring")["data"]["expires_in"].as_u64().unwrap();
    assert!((1..=240).contains(&seconds));
    socket.subscribe("shop");
    socket.subscribe("depot");

    for (token, code) in [
        (json!({"token": "wrong"}), "unauthorized"),
        (key(&host, json!({"name": "bob", "role": "admin"})).token, "unauthorized"),
        (key(&host.tenant("other"), json!({"name": "ada", "role": "admin"})).token, "unauthorized"),
        (key(&host, json!({"name": "ada", "scopes": ["runs:read"]})).token, "insufficient_scope"),
    ] {
        socket.refused("system/auth_refresh", token, code);
    }
    let new = key(&host, json!({"name": "ada", "sources": ["shop"]}));
    let refreshed = socket.ask("system/auth_refresh", new.token, "system/auth_refreshed");
    assert_eq!(refreshed, json!({"expires_at": null}));
    host.delete(&old.path).is(204);

    let sent = publish(&host, "shop", 1);
    assert_eq!(socket.event(0)["id"], sent[0]);
    publish(&host, "depot", 1);
    assert_eq!(socket.expect("system/unsubscribed")["data"]["reason"], "access_forbidden");
    host.delete(&new.path).is(204);
    assert_eq!(socket.closed(), 4001);
}

#[test]
fn by_default_only_a_confined_key_has_quotas_of_sockets_and_subscribe_calls() {
    let host = host(&[]);
    let customer = host.key(&["--source", "shop"]);
    let _open = Vec::from_iter((0..20).map(|_| Socket::open(&customer)));
    assert_eq!(Socket::try_open(&customer, "").err(), Some(429));
    let _more = Vec::from_iter((0..21).map(|_| Socket::open(&host)));

    let subscribe = |key: &Client| key.post("/eep/subscribe", json!({})).status;
    assert!((0..1000).all(|_| subscribe(&customer) == 400));
    assert_eq!([subscribe(&customer), subscribe(&host)], [429, 400]);
}

//! The parsers that only a request reaches. Each reply is also held to its protocol's form.

use proptest::prelude::*;
use throughline_testbed::fuzz::{check, near_json, near_text};

use crate::console::Browser;
use crate::events::helpers::*;
use crate::pulse::Socket;
use crate::secrets::set;
use crate::sources::NOOP;
use crate::triggers::webhooks::{SECRET, signing};

const REQUESTS: u32 = 40;

fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// HTTP takes no control character in a header, and drops the space around one.
fn near_header(seed: &str) -> impl Strategy<Value = String> + use<> {
    near_text(&[seed.to_owned()])
        .prop_map(|text| text.replace(char::is_control, "?").trim().to_owned())
}

#[test]
fn a_changed_cursor_is_refused() {
    let host = Host::with_flags(&["--history-quota", "100000000"]);
    for id in ["a", "b"] {
        host.register(id, NOOP);
    }
    let listed = host.get("/api/workflows?limit=1").is(200)["nextCursor"].take();
    for (path, cursor) in
        [("/api/workflows?cursor", text(&listed)), ("/eep/events?since", &publish(&host))]
    {
        host.get(&format!("{path}={cursor}")).is(200);
        check(REQUESTS, near_text(&[cursor]), |changed| {
            let status = host.get(&format!("{path}={}", encoded(&changed))).status;
            assert!(changed.is_empty() || [400, 410].contains(&status), "{status}");
        });
    }
}

#[test]
fn a_changed_key_or_session_is_refused() {
    let host = Host::with_flags(&["--guess-limit", "100000000"]);
    check(REQUESTS, near_header(&format!("Bearer {}", Host::ADMIN_KEY)), |header| {
        let status = host.with("authorization", &header).get("/runs").status;
        assert!(status == 401 || header.ends_with(&format!(" {}", Host::ADMIN_KEY)), "{status}");
    });
    let login = Browser::anonymous(&host).submit("/login", &[("key", Host::ADMIN_KEY)]);
    let cookie = login.header("set-cookie").unwrap().split(';').next().unwrap();
    let status = |cookie: &str| host.anonymous().with("cookie", cookie).get("/console/runs").status;
    assert_eq!(status(cookie), 200);
    check(REQUESTS, near_header(cookie), |header| {
        let is_intact = header.split(';').any(|pair| pair.trim() == cookie);
        assert_eq!(status(&header), if is_intact { 200 } else { 303 });
    });
}

#[test]
fn a_hook_is_refused_unless_its_signature_is_whole() {
    const HOOK: &str = "/hooks/default/hooked/in";
    let host = Host::with_flags(&["--guess-limit", "100000000"]);
    set(&host, "HOOK", SECRET);
    for (scheme, name) in [
        ("standard", "webhook-signature"),
        ("stripe", "stripe-signature"),
        ("github", "x-hub-signature-256"),
    ] {
        let trigger =
            format!("type: webhook, when: false, verify: {{scheme: {scheme}, secret: HOOK}}");
        host.register("hooked", &format!("triggers: {{in: {{{trigger}}}}}\n{NOOP}"));
        let sender = signing(&host, scheme, "one", "{}");
        sender.send("POST", HOOK, "{}").is(200);
        let signed = sender.headers()[name].to_str().unwrap();
        let mac = signed.trim_end_matches('=').rsplit(['=', ',']).next().unwrap().to_lowercase();
        check(REQUESTS, near_header(signed), |header| {
            let status = sender.with(name, &header).send("POST", HOOK, "{}").status;
            assert!(
                status == 401 || status == 200 && header.to_lowercase().contains(&mac),
                "{status}"
            );
        });
    }
}

#[test]
fn no_header_or_parameter_is_the_hosts_fault() {
    let host = Host::with_flags(&["--history-quota", "100000000"]);
    let run = host.launch(NOOP, json!({}));
    run.ended();
    let (events, poll) = (run.path("/events"), run.path("/events/poll"));
    let headers = [
        ("/u/default/test", "accept", "text/*;q=0.5, application/json; q=1, */*;q=0"),
        ("/u/default/test", "if-none-match", "W/\"a\", *"),
        ("/eep/events", "eep-version", "0.1"),
        ("/eep/events", "x-eep-proofs", r#"[{"type":"credential","credential":"e30.e30.AA"}]"#),
        ("/runs", "openwop-version", "2.0"),
        (&events, "last-event-id", "1"),
    ];
    for (path, name, seed) in headers {
        check(REQUESTS, near_header(seed), |header| {
            let status = host.with(name, &header).get(path).status;
            // EEP refuses an unknown version with a 505.
            assert!(status < 500 || (name, status) == ("eep-version", 505), "{name}: {status}");
        });
    }
    let parameters = [
        (&*events, "streamMode", "updates,debug"),
        (&poll, "timeout", "1"),
        ("/runs", "limit", "10"),
        ("/runs", "workflowId", "test"),
        ("/eep/events", "source", "did:web:127.0.0.1%3A7420:u:default:test"),
    ];
    for (path, name, seed) in parameters {
        check(REQUESTS, near_text(&[seed]), |text| {
            assert!(host.get(&format!("{path}?{name}={}", encoded(&text))).status < 500);
        });
    }
}

#[test]
fn a_socket_outlives_any_frame_of_its_version() {
    let host = Host::with_flags(&["--history-quota", "100000000"]);
    publish(&host);
    let seeds = [
        ("system", "subscribe", json!({"source_did": "shop"})),
        ("system", "replay", json!({"source_did": "shop", "from_seq": 0})),
        ("chat", "send", json!({"entity_did": "shop", "message": "hello"})),
        ("chat", "history", json!({"entity_did": "shop", "limit": 5})),
    ]
    .map(|(kind, action, data)| json!({"v": 1, "type": kind, "action": action, "data": data}));
    let texts = near_text(&seeds.each_ref().map(Value::to_string));
    let frames = prop_oneof![texts, near_json(&seeds).prop_map(|frame| frame.to_string())];
    check(2 * REQUESTS, frames, |frame| {
        let mut socket = Socket::open(&host);
        socket.send_text(&frame);
        let version = throughline_json::parse(frame.as_bytes()).ok();
        if version.and_then(|frame| frame["v"].as_u64()).is_some_and(|version| version != 1) {
            return assert_eq!(socket.closed(), 4002);
        }
        socket.send("system/ping", json!({}));
        for answer in
            std::iter::repeat_with(|| socket.next()).take_while(|it| it["action"] != "pong")
        {
            assert!(
                !["internal_error", "service_unavailable"]
                    .iter()
                    .any(|code| answer["error"]["code"] == *code)
            );
        }
    });
}

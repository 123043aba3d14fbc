//! Bodies, and the fields in them.

use super::*;

fn event_of(data: &str) -> String {
    format!(r#"{{"source": "shop", "type": "{PAID}", "data": {data}}}"#)
}

fn run_of(input: &str) -> String {
    format!(r#"{{"workflowId": "test", "inputs": {{"a": {input}}}}}"#)
}

#[test]
fn bodies() {
    let host = Capped::start();
    host.register(
        "test",
        "{triggers: {in: {type: webhook, verify: none}}, steps: {a: {type: noop}}}",
    );
    let ([body], [batch]) = (documented("A body"), documented("A body of `POST /api/events`"));
    let ([file], [data]) = (documented("A file"), documented("An event's `data`"));
    let [hook] = documented("A body of a webhook or a callback, as sent and inflated");
    for (limit, method, path, text) in [
        (body, "POST", "/runs", run_of("1")),
        (hook, "POST", "/hooks/default/test/in", "{}".to_owned()),
        (file, "PUT", "/api/workflows/large", NOOP.to_owned()),
        (batch, "POST", "/api/events", event_of("{}")),
    ] {
        assert_limit(limit, 413, "MiB", |size| {
            host.send(method, path, text.clone() + &" ".repeat(size - text.len()))
        });
    }
    assert_limit(data, 413, "`data`", |size| {
        host.send("POST", "/api/events", event_of(&json!({"a": letters(size - 8)}).to_string()))
    });
}

#[test]
fn deep_json() {
    let (host, [levels]) = (Capped::start(), documented("Nesting of any JSON that is kept"));
    host.register("test", NOOP);
    let event = event_of(r#"{"a": VALUE}"#);
    let batch = format!("[{event}]");
    for (path, body) in [("/runs", run_of("VALUE")), ("/api/events", event), ("/api/events", batch)]
    {
        let send = |levels| {
            host.keyed(&fresh_key()).send("POST", path, body.replace("VALUE", &nested(levels - 1)))
        };
        assert_limit(levels, 400, "nests deeper", send);
        send(500_000).invalid().saying("recursion limit");
    }
}

/// Parsed whole, any of these would take more than the cap.
#[test]
fn a_batch_is_parsed_one_event_at_a_time() {
    let (host, [bytes]) = (Capped::start(), documented("A body of `POST /api/events`"));
    let send = |body: &str| host.keyed(&fresh_key()).send("POST", "/api/events", body);
    let brackets = |count| format!(r#"{{"a": [{}]}}"#, vec![nested(50); count].join(","));
    send(&zeros(bytes - 100)).invalid().saying("a batch has");
    send(&event_of(&brackets(bytes / 102))).refused(413, "payload_too_large");
    let batch = format!("[{}]", vec![event_of(&brackets(50)); 1000].join(","));
    assert_eq!(items(&host.send("POST", "/api/events", batch).is(201)["ids"]).len(), 1000);
}

#[test]
fn concurrent_bodies_of_many_values_fit_in_memory() {
    let (host, [bytes]) = (Capped::start(), documented("A body"));
    host.register("test", NOOP);
    let body = run_of(&zeros(bytes / 2));
    for reply in concurrently(24, |_| host.send("POST", "/runs", &body)) {
        reply.is(201);
    }
}

#[test]
fn the_fields_of_runs_keys_and_secrets() {
    let host = Capped::start();
    host.register("test", crate::sources::ASLEEP);
    let create =
        |tags: Vec<String>| host.post("/runs", json!({"workflowId": "test", "tags": tags}));
    let [tags, tag] = documented("A run's tags; one tag");
    assert_limit(tags, 400, "tags", |count| create(names("t", count)));
    assert_limit(tag, 400, "tags", |size| create(vec![letters(size)]));

    let run = host.start_run("test", json!({}));
    let ([reason], [runs]) = (
        documented("The reason for a cancel, pause or resume"),
        documented("Runs in a bulk cancel"),
    );
    assert_limit(reason, 400, "`reason`", |size| {
        run.post("/cancel", json!({"reason": letters(size)}))
    });
    assert_limit(runs, 400, "`runIds`", |count| {
        host.post("/runs:bulk-cancel", json!({"runIds": vec![&run.id; count]}))
    });
    let [hours, poll] = documented("Waiting for a run's end; in a poll");
    assert_limit(poll, 400, "`timeout`", |seconds| {
        run.get(&format!("/events/poll?timeout={seconds}"))
    });
    host.register("test", NOOP);
    assert_limit(hours * 3600, 400, "`timeout`", |seconds| {
        host.post(&format!("/api/workflows/test/run?timeout={seconds}"), json!({}))
    });
    let [buffer] = documented("A stream's `bufferMs`");
    assert_limit(buffer, 400, "`bufferMs`", |millis| {
        run.get(&format!("/events?bufferMs={millis}"))
    });

    host.register("test", "{inputs: {a: {type: string}}, concurrency: {limit: 1, key: '{{ inputs.a }}'}, steps: {a: {type: noop}}}");
    assert_limit(
        documented::<1>("A run's `concurrency.key`")[0],
        400,
        "`concurrency` key",
        |size| host.send("POST", "/runs", run_of(&json!(letters(size)).to_string())),
    );

    let [name] = documented("The name of a workflow, entity, trigger, secret or var");
    for (kind, body) in [
        ("workflows", NOOP),
        ("entities", "{}"),
        ("secrets", r#"{"value":"a"}"#),
        ("vars", r#"{"value":1}"#),
    ] {
        assert_limit(name, 400, "128", |size| {
            host.put(&format!("/api/{kind}/{}", letters(size)), body)
        });
    }
    assert_limit(documented::<1>("A var's value")[0], 400, "KiB", |size| {
        host.put("/api/vars/A", &json!({"value": "x".repeat(size - 2)}).to_string())
    });
    assert_limit(documented::<1>("A secret's hosts")[0], 400, "at most", |count| {
        host.put(
            "/api/secrets/A",
            &json!({"value": "x", "hosts": vec!["a.test"; count]}).to_string(),
        )
    });
    assert_limit(documented::<1>("A secret's value")[0], 400, "KiB", |size| {
        host.put("/api/secrets/KEY", &json!({"value": letters(size)}).to_string())
    });
    let [name, sources] = documented("A key's name; its `sources`");
    assert_limit(name, 400, "name", |size| {
        host.post("/api/keys", json!({"name": letters(size), "role": "viewer"}))
    });
    assert_limit(sources, 400, "entities", |count| {
        host.post("/api/keys", json!({"name": "a", "sources": names("s", count)}))
    });
}

#[test]
fn the_fields_of_events_and_subscriptions() {
    let (host, endpoint) = (Capped::start(), Endpoint::healthy());
    assert_limit(documented::<1>("Events in a batch")[0], 400, "a batch has", |count| {
        host.post("/api/events", vec![event(json!({})); count].into())
    });
    let [length] = documented("An event's `type`, `subject` and `idempotency_key`");
    for field in ["type", "subject", "idempotency_key"] {
        assert_limit(length, 400, field, |size| {
            host.post("/api/events", event(json!({field: format!("a.b.c.{}", letters(size - 6))})))
        });
    }

    let subscribe = |fields| host.post("/eep/subscribe", subscribe_request(&endpoint.url, fields));
    assert_limit(
        documented::<1>("Patterns of a subscription or a stream")[0],
        400,
        "patterns",
        |count| subscribe(json!({"event_types": names("com.shop.order.t", count)})),
    );
    let url = |size| format!("{}/{}", endpoint.url, letters(size - endpoint.url.len() - 1));
    let webhook = |fields| {
        let usual = json!({"url": endpoint.url, "events": ["run.completed"]});
        host.post("/webhooks", merged(usual, fields))
    };
    let [url_bytes, secret] = documented("A subscription's URL; its secret");
    assert_limit(url_bytes, 400, "URL", |size| subscribe(json!({"delivery_url": url(size)})));
    assert_limit(secret, 400, "secret", |size| webhook(json!({"secret": letters(size)})));
    assert_limit(
        documented::<1>("An OpenWOP webhook's `events`, and its `tags`")[0],
        400,
        "`tags`",
        |count| webhook(json!({"tags": names("t", count)})),
    );
    let [entries, entry] = documented("A subscription's `metadata`");
    assert_limit(entries, 400, "metadata", |count| {
        let metadata: Value = names("m", count).into_iter().map(|name| (name, "a")).collect();
        subscribe(json!({"metadata": metadata}))
    });
    assert_limit(entry, 400, "metadata", |size| {
        subscribe(json!({"metadata": {"a": letters(size)}}))
    });
    let filter = |conditions, segments| {
        let condition = json!({"path": vec!["data"; segments].join("."), "op": "eq", "value": 1});
        subscribe(json!({"filter": {"match": "all", "conditions": vec![condition; conditions]}}))
    };
    let [conditions, segments, _] = documented("A `filter`");
    assert_limit(conditions, 400, "conditions", |count| filter(count, 2));
    assert_limit(segments, 400, "segments", |count| filter(1, count));
}

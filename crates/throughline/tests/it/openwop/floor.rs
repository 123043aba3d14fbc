//! The floor scenarios of the profiles `openwop-discovery-core` and `openwop-core-standard`, each
//! under its own name. `webhook-durable-delivery` is in `events/openwop.rs`.

use crate::support::*;

const DISCOVERY: &str = "/.well-known/openwop";

#[test]
fn capabilities_root_closed() {
    let document = Host::in_test_mode().anonymous().get(DISCOVERY).is(200);
    let run_trees = [
        ("interrupt", "tokenAlgs*:array refKinds:array callbackDelivery:flag"),
        ("idempotency", "crossRegion:text multiRegion:any"),
        ("eventLog", "crossEngineOrdering:object"),
        ("runList", "maxPageSize*:positive filters:array"),
        ("providerUsage", "costEstimates:flag currency:text"),
        ("replay", "modes*:array effectSeamsManifest*:text retention:object"),
        ("subWorkflow", "inputMapping:flag"),
        ("auth", "lanes*:array"),
        ("compensation", "profileVersion:text orderingModels:array manualIntervention:flag"),
        ("loopback", "maxIterations*:positive maxHistoryEntryBytes*:positive"),
        (
            "webhooks",
            "signatureAlgorithms*:array retryPolicy:object deadLetter:object secretRotation:object",
        ),
        ("limits", "clarificationRounds*:count maxNodeExecutions:count maxRequestBodyBytes:count"),
    ];
    let mut root = "protocolVersions*:array preferredVersion*:text eventLogSchemaVersion*:count \
        implementation:object fixtures:array"
        .to_owned();
    for (family, facets) in run_trees {
        root += &format!(" {family}*:object");
        let record = &document[family];
        wire::check(record, &format!("status*:text since*:text until:text witness*:text {facets}"));
        assert_eq!(record["status"] == "stable", family == "limits");
        assert_eq!(record["status"] == "stable", record["until"].is_null());
        assert_eq!(record["since"], "2.0");
        let witness = match family {
            "eventLog" | "subWorkflow" => "claims-check",
            "auth" => "seam-gated",
            _ => "witnessable-gated",
        };
        assert_eq!(record["witness"], witness);
    }
    wire::check(&document, &root);
}

#[test]
fn preferred_version_default() {
    let document = Host::start().anonymous().get(DISCOVERY).is(200);
    assert_eq!(document["preferredVersion"], "2.0");
    assert_eq!(document["protocolVersions"], json!(["2.0"]));
}

#[test]
fn version_header_honored() {
    let host = Host::start();
    for version in ["2", "2.0", "2.46"] {
        host.with("openwop-version", version).get("/runs").is(200);
    }
    for version in ["1", "1.1", "3.0", "20"] {
        let reply = host.anonymous().with("openwop-version", version).get("/no-such-route");
        let details = reply.refused(406, "protocol_version_unsupported").details();
        assert_eq!(details["protocolVersions"], json!(["2.0"]));
    }
    for version in ["two", "2.", "v2", "2.0.1"] {
        host.with("openwop-version", version).get(DISCOVERY).invalid();
    }
}

#[test]
fn interrupt_token_scheme() {
    let host = Host::in_test_mode();
    let link = host.fixture("approval").suspended().link("");
    let token = link.strip_prefix("/interrupts/").unwrap();
    let parts: Vec<_> = token.split('.').collect();
    assert_eq!((parts.len(), parts[0], parts[1]), (5, "ow2", "hs256"));
    let holder = host.anonymous();
    for token in [parts[1..].join("."), token.replacen(parts[2], "unknown-kid", 1)] {
        let (path, body) = (format!("/interrupts/{token}"), json!({"resumeValue": {}}));
        holder.get(&path).refused(401, "interrupt_token_invalid");
        holder.post(&path, body).refused(401, "interrupt_token_invalid");
    }
    holder.get(&link).is(200);
}

#[test]
fn effect_seam_manifest() {
    let host = Host::start();
    let replay = host.anonymous().get(DISCOVERY).is(200)["replay"].take();
    assert_eq!(replay["modes"], json!(["replay", "branch"]));
    let path = text(&replay["effectSeamsManifest"]);
    assert_eq!(path, "/host/effect-seams");
    host.anonymous().get(path).refused(401, "unauthenticated");

    let manifest = host.get(path).is(200);
    wire::check(&manifest, "manifestVersion*:text host*:object seams*:array");
    wire::check(&manifest["host"], "name*:text build*:object");
    let summed = std::process::Command::new("sha256sum")
        .arg(env!("CARGO_BIN_EXE_throughline"))
        .output()
        .unwrap();
    let id = str::from_utf8(&summed.stdout[..64]).unwrap();
    assert_eq!(manifest["host"]["build"], json!({"kind": "artifact-sha256", "id": id}));
    for seam in items(&manifest["seams"]) {
        wire::check(seam, "seam*:text kind*:text guarded*:flag guardedBy*:text branchReFires:flag");
        assert_eq!(seam["guarded"], true);
    }
    let kinds = Vec::from_iter(items(&manifest["seams"]).iter().map(|seam| text(&seam["kind"])));
    assert_eq!(kinds, ["http", "provider-sdk", "queue", "queue", "webhook-fanout"]);
}

#[test]
fn idempotency_key_grammar() {
    let host = Host::in_test_mode();
    let create =
        |key: &str| host.keyed(key).post("/runs", json!({"workflowId": "conformance-noop"}));
    let long = |tail: &str| "k".repeat(22) + tail;
    for key in [String::new(), "k".repeat(21), "k".repeat(129), long(" k"), long("/"), long("é")] {
        create(&key).refused(400, "idempotency_key_invalid");
    }
    assert_eq!(host.run_ids().len(), 0);
    for key in ["k".repeat(22), "k".repeat(128), long("._~-Z9")] {
        create(&key).is(201);
    }
}

#[test]
fn era_key() {
    let host = Host::in_test_mode();
    assert_eq!(host.get(DISCOVERY).is(200)["eventLogSchemaVersion"], 3);
    assert_eq!(host.fixture("noop").snapshot()["eventLogSchemaVersion"], 3);
}

#[test]
fn era_stamp_universal() {
    let host = Host::in_test_mode();
    let advertised = host.get(DISCOVERY).is(200)["eventLogSchemaVersion"].take();
    for fixture in ["noop", "failure", "approval", "cancellable"] {
        host.fixture(fixture);
    }
    let listed = host.get("/runs").is(200);
    let eras: Vec<_> =
        items(&listed["runs"]).iter().map(|run| &run["eventLogSchemaVersion"]).collect();
    assert_eq!(eras, [&advertised; 4]);
}

/// [`Run::ended`] checks each event's closed shape. These runs emit every type that the host has.
#[test]
fn event_type_closed() {
    let (host, mock) = (Host::in_test_mode(), Mock::start());
    let source = "
inputs: {url: {type: string, required: true}}
steps:
  call: {type: http, url: '{{ inputs.url }}', retry: {attempts: 2, delay: 1ms}}
  never: {type: noop, after: call, when: 1 > 2}
  gate: {type: approval, after: call, title: Go on?, actions: [accept, ask]}
  nap: {type: sleep, after: gate, for: 1h}";
    let run = host.launch(source, json!({"url": mock.url}));
    mock.next().answer(Answer::status(503));
    let _lost = mock.next();
    host.restart();
    mock.next().answer(Answer::status(200));
    run.until("node.suspended");
    run.resolve("gate", json!({"action": "ask", "feedback": "Why?"})).is(200);
    run.decide("gate", "accept").is(200);
    run.post(":pause", json!({"drainPolicy": "immediate", "reason": "a look"})).is(202);
    run.post(":resume", json!({})).is(202);
    run.cancel().is(200);
    let limit = json!({"version": 1, "run": {"recursionLimit": 1}});
    let capped =
        host.create(json!({"workflowId": "conformance-cap-breach", "configurable": limit}));

    let runs = [run, capped, host.fixture("noop"), host.fixture("failure")];
    let events: Vec<_> = runs.iter().flat_map(Run::ended).collect();
    let mut seen = types(&events);
    seen.sort_unstable();
    seen.dedup();
    let all = "cap.breached interrupt.requested interrupt.resolved log.appended node.cancelled \
        node.completed node.failed node.resumed node.retried node.skipped node.started \
        node.suspended run.cancelled run.completed run.failed run.paused run.resumed run.started \
        workflow.restored";
    assert_eq!(seen.join(" "), all);
    let ids: std::collections::BTreeSet<_> =
        events.iter().map(|event| text(&event["eventId"])).collect();
    assert_eq!(ids.len(), events.len());
}

#[test]
fn poll_cursor_v2() {
    let host = Host::in_test_mode();
    let run = host.fixture("multi-node");
    let log = run.ended();
    let last = log.len() - 1;
    let page = |events: &[Value]| json!({"runId": run.id, "events": events, "lastSequence": last, "status": "completed", "isTerminal": true});
    let poll = |after: &str| run.get(&format!("/events/poll?afterSequence={after}")).is(200);
    assert_eq!(run.get("/events/poll").is(200), page(&log));
    assert_eq!(poll("-1"), page(&log));
    for after in 0..=last {
        assert_eq!(poll(&after.to_string()), page(&log[after + 1..]));
    }
    assert_eq!(poll("1000"), page(&[]));
    assert_eq!(poll(&"9".repeat(100)), page(&[]));
}

#[test]
fn run_cancel() {
    let host = Host::in_test_mode();
    let run = host.fixture("cancellable");
    let reply = run.post("/cancel", json!({"reason": "no longer needed"})).is(200);
    assert_eq!(reply, json!({"runId": run.id, "status": "cancelled"}));
    let log = run.ended();
    assert_eq!(types(&log), ["run.started", "node.started", "node.cancelled", "run.cancelled"]);
    assert_eq!(log[3]["payload"]["reason"], "no longer needed");
    assert_eq!(log[3]["payload"]["cancelledBy"], "admin");

    for finished in [run, host.fixture("noop"), host.fixture("failure")] {
        finished.ended();
        host.send("POST", &finished.path("/cancel"), "").refused(409, "run_terminal");
    }
}

#[test]
fn run_bulk_cancel() {
    let host = Host::in_test_mode();
    let cancel = |ids: Value| host.post("/runs:bulk-cancel", json!({"runIds": ids}));
    let [first, second] = ["cancellable", "approval"].map(|name| host.fixture(name));
    let (foreign, finished) = (host.tenant("other").fixture("cancellable"), host.fixture("noop"));
    finished.ended();

    assert_eq!(cancel(json!(vec![&first.id; 101])).invalid().details()["maxRunIds"], 100);
    cancel(json!([])).invalid();
    assert_eq!(first.status(), "running");

    let entries = [
        (second.id.clone(), None),
        (foreign.id.clone(), Some("id_tenant_mismatch")),
        (first.with_unknown_id().id, Some("not_found")),
        (finished.id, Some("run_terminal")),
        ("no-tenant".to_owned(), Some("validation_error")),
        (first.id.clone(), None),
    ];
    let reply = cancel(entries.iter().map(|(id, _)| json!(id)).collect()).is(200);
    assert_eq!(items(&reply["results"]).len(), entries.len());
    for (result, (id, code)) in items(&reply["results"]).iter().zip(entries) {
        assert_eq!((&result["runId"], &result["ok"]), (&json!(id), &json!(code.is_none())));
        assert_eq!(result["error"]["error"], json!(code));
        if code.is_some() {
            wire::check_error(&result["error"]);
        }
    }
    assert_eq!(
        [first, second, foreign].map(|run| run.status()),
        ["cancelled", "cancelled", "running"]
    );
}

#[test]
fn run_pause_resume() {
    let host = Host::in_test_mode();
    let run = host.fixture("cancellable");
    let send = |run: &Run, action| host.send("POST", &run.path(action), "");
    let conflict = |action| send(&run, action).refused(409, "run_state_conflict").details();

    assert_eq!(conflict(":resume")["runStatus"], "running");
    let paused = send(&run, ":pause").is(202);
    wire::check(&paused, "runId*:bound status*:status pausedAt:time");
    assert_eq!((text(&paused["status"]), &*run.status()), ("paused", "paused"));
    assert_eq!(run.until("run.paused")["drainPolicy"], "drain-current-node");
    assert_eq!(conflict(":pause")["runStatus"], "paused");

    let resumed = send(&run, ":resume").is(202);
    wire::check(&resumed, "runId*:bound status*:status resumedAt:time");
    assert_eq!((text(&resumed["status"]), &*run.status()), ("running", "running"));
    run.until("run.resumed");

    run.cancel().is(200);
    for action in [":pause", ":resume"] {
        send(&run, action).refused(409, "run_terminal");
    }
}

#[test]
fn run_options_limits() {
    let host = Host::in_test_mode();
    let refused = [
        ("tags", json!(vec!["t"; 101])),
        ("tags", json!(["t".repeat(257)])),
        ("priority", json!(1)),
        ("configurable", json!({"run": {}})),
        ("configurable", json!({"version": 1, "run.recursionLimit": 3})),
        ("configurable", json!({"version": 1, "run": {"recursionLimit": 0}})),
    ];
    for (key, value) in refused {
        host.post("/runs", json!({"workflowId": "conformance-noop", key: value})).invalid();
    }
    let options = json!({
        "workflowId": "conformance-noop",
        "tags": (0..100).map(|n| format!("{n:é>256}")).collect::<Vec<_>>(),
        "metadata": {"ticket": 7, "nested": {"list": [1, null]}},
        "configurable": {"version": 1, "run": {"recursionLimit": 5}},
    });
    let run = host.create(options.clone());
    for key in ["tags", "metadata", "configurable"] {
        assert_eq!(run.snapshot()[key], options[key]);
    }
    assert_eq!(host.run_ids(), [run.id]);
}

#[test]
fn sse_last_event_id() {
    let host = Host::in_test_mode();
    let run = host.fixture("approval");
    let mut frames = run.stream("").until("node.suspended");
    let cursor = frames.last().unwrap().sequence().to_string();
    run.decide("gate", "accept").is(200);
    frames.extend(run.with("last-event-id", &cursor).stream(""));
    assert_eq!(frames.last().unwrap().event, "run.completed");
    assert_eq!(frames, run.stream("").rest());
}

#[test]
fn sse_last_event_id_cursor() {
    let host = Host::in_test_mode();
    let run = host.fixture("noop");
    run.ended();
    assert_eq!(run.with("last-event-id", "999999").stream("").rest(), []);
    for unreadable in [run.with_unknown_id(), run.by(&host.tenant("other"))] {
        let with = unreadable.with("last-event-id", "999999").get("/events");
        assert_eq!(with.json(), unreadable.get("/events").is(with.status));
        assert!(matches!(with.status, 403 | 404));
    }
}

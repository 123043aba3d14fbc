//! Steps compute on true values. Readers get masked ones, and the database holds no other in clear.

use super::set;
use crate::support::*;

const TOKEN: &str = "ya29.a0-hunter2-token";
const COOKIE: &str = "hunter2-session-0001";

fn launch(host: &Host, mock: &Mock, source: &str) -> Run {
    host.launch(&source.replace("URL", &mock.url), json!({}))
}

/// Asserts that the values are in nothing that a key can read of the run, nor in the database.
fn assert_kept_from_readers(host: &Host, run: &Run, value: &str) {
    let values = run.with("accept", "text/event-stream").get("/events?streamMode=values");
    let feed = host.get("/eep/events?limit=1000").is(200);
    for text in [json!(run.ended()), run.snapshot(), feed]
        .map(|read| read.to_string())
        .into_iter()
        .chain([values.text])
    {
        assert!(!text.contains(value), "{text}");
    }
    assert_contains(&json!(run.log()).to_string(), "[REDACTED]");
    assert!(!host.database.holds(value));
}

#[test]
fn the_next_step_is_sent_true_values_where_readers_get_masked_ones() {
    let (host, mock) = (Host::start(), Mock::start());
    set(&host, "CRM", &mock.url);
    set(&host, "PIN", "4711");
    let run = launch(
        &host,
        &mock,
        "steps:
  get: {type: http, url: '{{ secrets.CRM }}/customer', headers: {x-pin: '{{ secrets.PIN }}'}}
  put: {type: http, after: get, url: '{{ steps.get.body.avatar }}', json: '{{ steps.get.body }}'}
outputs: {customer: '{{ steps.get.body }}'}",
    );
    let customer =
        json!({"avatar": format!("{}/7.png", mock.url), "phone": "9947110", "pin": 4711});
    mock.next().answer(Answer::json(customer.clone()));
    let lost = mock.next();
    host.restart();
    for request in [&lost.request, &mock.next().answer(Answer::status(204))] {
        assert_eq!((&*request.line, request.json()), ("POST /7.png", customer.clone()));
    }
    let shown = json!({"avatar": "[REDACTED]/7.png", "phone": "9947110", "pin": "[REDACTED]"});
    assert_eq!(run.outputs()["customer"], shown);
}

#[test]
fn a_secret_is_masked_in_the_reply_of_a_later_call_that_never_read_it() {
    let (host, mock) = (Host::start(), Mock::start());
    set(&host, "KEY", "sk-hunter2-live");
    let run = launch(
        &host,
        &mock,
        "steps:
  first: {type: http, url: URL, headers: {x-key: '{{ secrets.KEY }}'}}
  audit: {type: http, url: URL, after: first}",
    );
    mock.next().answer(Answer::status(204));
    let _lost = mock.next();
    host.delete("/api/secrets/KEY").is(204);
    host.restart();
    mock.next().answer(Answer::json(json!({"last_key": "sk-hunter2-live"})));
    assert_kept_from_readers(&host, &run, "hunter2");
}

#[test]
fn a_short_password_is_masked_within_basic_authentication() {
    let (host, mock) = (Host::start(), Mock::start());
    set(&host, "PIN", "4711");
    mock.script(|request| Some(Answer::json(request.header("authorization").into())));
    let source = "steps: {call: {type: http, url: URL, headers: {authorization: \"Basic {{ ('ann:' ~ secrets.PIN) | b64encode }}\"}}}";
    assert_eq!(launch(&host, &mock, source).outputs()["body"], "Basic [REDACTED]");
}

#[test]
fn an_oauth_token_and_a_cookie_reach_the_next_call_and_no_reader() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = launch(
        &host,
        &mock,
        "steps:
  login: {type: http, url: URL, method: POST}
  tell:
    type: publish
    after: login
    event: {source: shop, type: com.shop.login, data: {got: '{{ steps.login.body.access_token }}'}}
  use:
    type: http
    after: tell
    url: URL
    headers:
      authorization: 'Bearer {{ steps.login.body.access_token }}'
      cookie: \"{{ steps.login.headers['set-cookie'] | split(';') | first }}\"",
    );
    let granted =
        json!({"access_token": TOKEN, "refresh_token": "1//hunter2", "token_type": "bearer"});
    mock.next()
        .answer(Answer::json(granted).header("set-cookie", &format!("sid={COOKIE}; Path=/")));
    let _lost = mock.next();
    host.restart();
    let sent = mock
        .next()
        .answer(Answer::status(401).body("text/plain", &format!("{TOKEN} or {COOKIE} is stale")));
    assert_eq!(sent.header("authorization"), format!("Bearer {TOKEN}"));
    assert_eq!(sent.header("cookie"), format!("sid={COOKIE}"));
    assert_eq!(run.error()["details"]["body"], "[REDACTED] or [REDACTED] is stale");
    let login = run.until("node.completed")["outputs"].take();
    assert_eq!(login["headers"]["set-cookie"], "sid=[REDACTED]; Path=/");
    assert_eq!(login["body"]["token_type"], "bearer");
    assert_kept_from_readers(&host, &run, "hunter2");

    let retry = host.post(&format!("/api{}/retry", run.path("")), json!({})).is(201);
    assert_eq!(
        mock.next().answer(Answer::json(json!([TOKEN]))).header("authorization"),
        format!("Bearer {TOKEN}")
    );
    assert_kept_from_readers(&host, &host.run_named(text(&retry["runId"])), "hunter2");
}

#[test]
fn a_sensitive_value_stays_masked_in_a_child_and_a_child_s_token_in_its_parent() {
    let (host, mock) = (Host::start(), Mock::start());
    let child = "inputs: {card: string}
steps: {charge: {type: http, url: URL, body: '{{ inputs.card }}'}}
outputs: {grant: '{{ steps.charge.body.access_token }}', echo: '{{ steps.charge.body.card }}'}";
    host.register("child", &child.replace("URL", &mock.url));
    let run = launch(&host, &mock, "steps:
  vault: {type: http, url: URL, sensitive: true}
  call: {type: workflow, workflow: child, after: vault, inputs: {card: '{{ steps.vault.body.card }}'}}
  use: {type: http, url: URL, after: call, json: '{{ steps.call.outputs }}'}");
    mock.next().answer(Answer::json(json!({"card": "card-hunter2"})));
    let charge =
        mock.next().answer(Answer::json(json!({"access_token": TOKEN, "card": "card-hunter2"})));
    assert_eq!(charge.body, "card-hunter2");
    let used = mock.next().answer(Answer::status(400).body("text/plain", &format!("bad {TOKEN}")));
    assert_eq!(used.json(), json!({"grant": TOKEN, "echo": "card-hunter2"}));
    let child = host.run_named(text(&run.until("node.dispatched")["childRunId"]));
    for run in [&run, &child] {
        assert_kept_from_readers(&host, run, "hunter2");
    }
}

#[test]
fn a_callback_url_is_masked_in_a_published_event_unless_it_is_revealed() {
    let host = Host::start();
    let source = "steps:
  tell: {type: publish, event: {source: shop, type: com.shop.asked, data: {url: \"{{ callback_url('paid') FILTER }}\"}}}
  paid: {type: wait_for_event, after: tell}";
    for (filter, is_shown) in [("", false), ("| reveal", true)] {
        let run = host.launch(&source.replace("FILTER", filter), json!({})).suspended();
        let events = host.get("/eep/events?source=shop").is(200)["events"].take();
        let url = text(&items(&events).last().unwrap()["data"]["url"]).to_owned();
        assert_eq!(url.ends_with("/callbacks/[REDACTED]"), !is_shown, "{url}");
        let answer = host.anonymous().post(&url[url.find("/callbacks/").unwrap()..], json!({}));
        assert_eq!(answer.status == 200, is_shown);
        assert_eq!(run.status() == "completed", is_shown);
    }
}

#[test]
fn a_run_that_a_published_event_starts_computes_on_its_true_values_and_masks_them_too() {
    let (host, mock) = (Host::start(), Mock::start());
    let ledger = "inputs: {entry: object}
triggers: {paid: {type: event, source: shop, types: com.shop.paid, inputs: {entry: '{{ trigger.data }}'}}}
steps: {book: {type: http, url: URL, json: '{{ inputs.entry }}'}}";
    host.register("ledger", &ledger.replace("URL", &mock.url));
    let payout = launch(&host, &mock, "steps:
  bank: {type: http, url: URL, sensitive: true}
  tell: {type: publish, after: bank, event: {source: shop, type: com.shop.paid, data: '{{ steps.bank.body }}'}}");
    let entry = json!({"iban": "DE-hunter2", "cents": 5000});
    mock.next().answer(Answer::json(entry.clone()));
    assert_eq!(mock.next().answer(Answer::json(entry.clone())).json(), entry);
    payout.ended();
    for id in host.run_ids() {
        assert_kept_from_readers(&host, &host.run_named(&id), "hunter2");
    }
}

#[test]
fn reveal_shows_a_fetched_value_and_never_a_stored_secret() {
    let (host, mock) = (Host::start(), Mock::start());
    set(&host, "KEY", "sk-stored-secret");
    let run = launch(&host, &mock, "steps:
  login: {type: http, url: URL, body: '{{ secrets.KEY }}'}
outputs: {grant: '{{ steps.login.body.grant | reveal }}', other: '{{ steps.login.body.refresh_token }}'}");
    let grant = json!({"access_token": TOKEN, "key": "sk-stored-secret"});
    mock.next().answer(Answer::json(json!({"grant": grant, "refresh_token": "1//refresh"})));
    assert_eq!(
        run.outputs(),
        json!({"grant": {"access_token": TOKEN, "key": "[REDACTED]"}, "other": "[REDACTED]"})
    );
    assert!(!run.until("node.completed").to_string().contains(TOKEN));
}

#[test]
fn a_host_does_not_start_under_a_key_that_cannot_open_its_runs() {
    let (host, mock) =
        (Host::on(Database::sqlite(), &["--allow-egress", "127.0.0.1"]), Mock::start());
    let run = launch(
        &host,
        &mock,
        "steps: {login: {type: http, url: URL}, gate: {type: approval, after: login}}",
    );
    mock.next().answer(Answer::json(json!({"access_token": TOKEN})));
    run.suspended();
    host.stop();
    let workspace = Workspace::new();
    let mut serve = workspace.command(&["serve", "--listen", "127.0.0.1:0"]);
    host.database.configure(&mut serve).env("THROUGHLINE_MASTER_KEY", "A".repeat(43) + "=");
    assert_contains(Process::spawn(&mut serve).finish().failed(), "another master key");
}

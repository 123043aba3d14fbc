//! Finding, reading, starting and steering runs.

use super::*;
use crate::sources::{ASLEEP, CALL, NOOP};

fn listed(browser: &Browser, query: &str) -> Vec<String> {
    let pages = browser.pages(&format!("/runs{query}"));
    pages
        .iter()
        .flat_map(|page| all_between(page, r#"class="cover" href="/console"#, "\""))
        .collect()
}

fn run_at(host: &Client, page: &str) -> Run {
    host.run_named(&format!("default/{}", between(page, "/runs/", "?")))
}

#[test]
fn the_list_pages_and_finds_runs_by_status_workflow_tag_and_id() {
    let host = Host::start();
    host.register("quick", NOOP);
    host.register("slow", ASLEEP);
    let kinds =
        |number: usize| (["quick", "slow"][usize::from(number < 3)], ["eu", "us"][number % 2]);
    let start = |(id, tag)| host.create(json!({"workflowId": id, "tags": [tag, "all"]}));
    let runs: Vec<_> = (0..60).map(kinds).map(start).collect();
    let those = |test: fn(&usize) -> bool| {
        Vec::from_iter((0..60).rev().filter(test).map(|n| page_of(&runs[n])))
    };

    let admin = Browser::of(&host);
    assert_eq!(listed(&admin, ""), those(|_| true));
    assert_eq!(listed(&admin, "?q=eu&status=&workflow="), those(|n| n % 2 == 0));
    assert_eq!(listed(&admin, "?status=completed"), those(|n| *n >= 3));
    assert_eq!(listed(&admin, "?workflow=slow&status=running"), those(|n| *n < 3));
    assert_eq!(listed(&admin, "?q=all&workflow=slow"), those(|n| *n < 3));
    assert_eq!(listed(&admin, "?workflow=quick&status=running"), those(|_| false));
    for id in [&*runs[7].id, &runs[7].id.replace('/', "~2F"), &runs[7].id["default/".len()..]] {
        assert_eq!(destination(&admin.get(&format!("/runs?q=+{id}"))), page_of(&runs[7]));
    }
    let fork = admin.act(&page_of(&runs[0]), &[("action", "branch"), ("from", "0")]);
    assert_eq!(listed(&admin, "?q=eu")[0], page_of(&run_at(&host, &fork)));
}

#[test]
fn the_start_form_types_its_inputs_and_starts_one_run() {
    let host = Host::start();
    host.register("test", "
inputs: {name: {type: string, required: true}, count: number, rush: {type: boolean, default: true}, items: array}
steps: {only: {type: noop}}");
    let admin = Browser::of(&host);
    let once = between(&admin.page("/workflows/test"), r#"name="once" value=""#, "\"");
    let send = |name, items| {
        let typed = [
            ("input.name", name),
            ("input.count", "9007199254740993"),
            ("input.rush", ""),
            ("input.items", items),
        ];
        admin.submit(
            "/workflows/test",
            &[&typed[..], &[("tags", "a, b,"), ("once", &*once)]].concat(),
        )
    };
    assert_refused(&send("", "[]"), 400, "Input `name` is required");
    assert_refused(&send("12", "[1,"), 400, "is not valid JSON");
    let page = destination(&send("12", "[1]"));
    assert_eq!((destination(&send("12", "[1]")), host.run_ids().len()), (page.clone(), 1));
    let snapshot = run_at(&host, &page).snapshot();
    assert_eq!(
        snapshot["inputs"],
        json!({"name": "12", "count": 9007199254740993u64, "items": [1]})
    );
    assert_eq!(snapshot["tags"], json!(["a", "b"]));
}

#[test]
fn a_workflow_shows_its_revisions_and_when_it_next_fires() {
    let host = Host::start();
    host.register("test", "# The first\nsteps: {only: {type: noop}}");
    host.register(
        "test",
        &format!("triggers: {{yearly: {{type: schedule, cron: '0 0 1 1 *'}}}}\n{NOOP}"),
    );
    let due = host.get("/api/workflows/test/triggers").is(200)["triggers"][0]["next_at"].take();
    let admin = Browser::of(&host);
    assert_contains(&admin.page("/workflows"), text(&due));
    assert_contains(&admin.page("/workflows/test"), text(&due));
    let earlier = admin.page("/workflows/test?revision=1");
    assert_contains(&earlier, "# The first");
    assert_lacks(&earlier, "Start the run");
}

#[test]
fn a_workflow_shows_what_its_triggers_have_refused() {
    let host = Host::start();
    let trigger = "{type: webhook, verify: none}";
    host.register("test", &format!("triggers: {{in: {trigger}}}\n{NOOP}"));
    let sender = host.anonymous().with("content-type", "text/plain; charset=<i>");
    sender.send("POST", "/hooks/default/test/in", "a").is(415);
    let page = Browser::of(&host).page("/workflows/test");
    assert_contains(&page, "1 × undecodable");
    assert_contains(&page, "which is not known");
    assert_lacks(&page, "`<i>`");
}

#[test]
fn a_failed_step_shows_its_attempts_and_can_be_retried_or_forked() {
    let (host, service) = (Host::start(), Mock::start());
    service.script(|_| Some(Answer::status(503)));
    let run = host.launch(CALL, json!({"url": service.url}));
    let (error, admin) = (run.error(), Browser::of(&host));
    let page = admin.page(&page_of(&run));
    assert_eq!(between(&page, r#"id="step-attempts""#, "</ol>").matches("<li>").count(), 3);
    assert_contains(&between(&page, r#"id="step-error""#, "</div>"), text(&error["code"]));
    assert_contains(&between(&page, r#"id="step-inputs""#, "</div>"), &service.url);

    service.script(|_| Some(Answer::json(json!("mended"))));
    let retry = admin.act(&page_of(&run), &[("action", "retry")]);
    assert_eq!(run_at(&host, &retry).outputs()["body"], "mended");
    assert_contains(&between(&admin.page(&retry), r#"id="step-outputs""#, "</div>"), "mended");
    assert_refused(&admin.submit(&page_of(&run), &[("action", "retry")]), 409, "has been retried");

    let from =
        between(&between(&page, r#"id="again-call""#, "</form>"), r#"name="from" value=""#, "\"");
    let branch = admin.act(&page_of(&run), &[("action", "branch"), ("from", &from)]);
    assert_eq!(run_at(&host, &branch).outputs()["body"], "mended");
    let replay = admin.act(&page_of(&run), &[("action", "replay"), ("from", "0")]);
    assert_eq!((run_at(&host, &replay).error(), service.requests().len()), (error, 5));
}

#[test]
fn a_steps_inputs_show_no_secret_link_or_sensitive_output() {
    let (host, service) = (Host::start(), Mock::start());
    host.put("/api/secrets/TOKEN", r#"{"value": "hunter2", "hosts": ["127.0.0.1"]}"#);
    service.script(|request| {
        Some(Answer::json(json!(request.line.contains("/pin").then_some("4711-0815"))))
    });
    let run = host
        .launch(
            "
inputs: {url: string}
steps:
  pin: {type: http, url: '{{ inputs.url }}/pin', sensitive: true}
  use:
    type: http
    after: pin
    url: '{{ inputs.url }}/use'
    headers: {x-token: \"{{ secrets.TOKEN | default('none') }}\"}
    json: {pin: '{{ steps.pin.body }}', back: \"{{ callback_url('done') }}\"}
  done: {type: wait_for_event, after: use}",
            json!({"url": service.url}),
        )
        .suspended();
    let sent = service.requests()[1].json();
    assert_eq!(sent["pin"], "4711-0815");

    let admin = Browser::of(&host);
    let [pin, used] =
        ["pin", "use"].map(|step| admin.page(&format!("{}?step={step}", page_of(&run))));
    assert_contains(&pin, "Hidden, since the step is sensitive");
    let inputs = between(&used, r#"id="step-inputs""#, "</div>");
    for shown in
        [&*format!("{}/use", service.url), "{{ secrets.TOKEN", "[REDACTED]", "{{ callback_url("]
    {
        assert_contains(&inputs, shown);
    }
    for hidden in ["hunter2", "4711-0815", text(&sent["back"])] {
        assert_lacks(&format!("{pin}{used}"), hidden);
    }
}

#[test]
fn a_file_in_a_run_is_a_link_that_only_its_tenant_can_follow() {
    let host = Host::start();
    let file = host.with("content-type", "text/html").send("POST", "/api/files", "<b>").is(201);
    let run = host.launch("inputs: {doc: file}\nsteps: {a: {type: noop}}", json!({"doc": file}));
    let (admin, path) = (Browser::of(&host), format!("/files/{}", text(&file["file"])));
    assert_contains(&admin.page(&page_of(&run)), &format!("href=\"/console{path}\""));
    let saved = admin.get(&path);
    assert_eq!(saved.bytes, &b"<b>"[..]);
    assert_contains(saved.header("content-security-policy").unwrap(), "sandbox");
    assert_eq!(Browser::of(&host.tenant("other")).get(&path).status, 404);
    assert_contains(&admin.page("/workflows/test"), "throughline files upload");
}

#[test]
fn a_wait_under_a_rate_limit_shows_its_end_and_is_no_failure() {
    let (host, mock) = (Host::start(), Mock::start());
    let call = format!("type: http, url: '{}', rate_limit: {{key: k, rate: 1/1h}}", mock.url);
    let run = host.launch(&format!("steps: {{a: {{{call}}}, b: {{{call}, after: a}}}}"), json!({}));
    mock.next().answer(Answer::status(204));
    run.until("node.retried");
    let page = Browser::of(&host).page(&page_of(&run));
    assert_contains(&page, "The next attempt is due at");
    assert!(!page.contains("icon bad"));
}

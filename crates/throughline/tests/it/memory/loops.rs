//! Long loops.

use super::*;

#[test]
fn a_loop_that_sleeps_between_iterations_is_not_loaded_again_for_each() {
    let host = host_with(16, &[]);
    let source =
        "steps: {poll: {type: set, values: {n: '{{ index }}'}, repeat: {max: 200, delay: 1ms}}}";
    assert_eq!(items(&host.launch(source, json!({})).outputs()["results"]).len(), 200);
    // The log has 15 KB, and the snapshot is one fold of it.
    assert!(host.metric("log_bytes_loaded_total") < 40_000.0);
}

#[test]
fn a_loop_outgrows_an_event_fails_and_is_finished_by_a_retry() {
    const ITERATIONS: usize = 24;
    let (host, api) = (host_with(128, &[]), Mock::start());
    let script = |failing: &'static str| {
        api.script(move |request| {
            Some(match request.body == failing {
                true => Answer::status(400),
                false => Answer::json(json!({"n": request.json(), "text": "x".repeat(800_000)})),
            })
        });
    };
    script("22");
    let source = format!(
        "steps: {{push: {{type: http, url: '{}', for_each: range({ITERATIONS}), json: '{{{{ item }}}}'}}}}",
        api.url
    );
    let failed = host.launch(&source, json!({}));
    failed.error();
    script("none");
    let retry = host.post(&format!("/api{}", failed.path("/retry")), json!({})).is(201);
    let retry = host.run_named(text(&retry["runId"]));
    assert_eq!(retry.outputs()["omitted"]["results"], ITERATIONS);
    assert_eq!(api.requests().len(), ITERATIONS + 1);

    host.restart();
    let (path, mut numbers) = (format!("/api{}", retry.path("/steps/push/results")), Vec::new());
    let mut query = Some(String::new());
    while let Some(cursor) = query {
        let page = host.get(&format!("{path}{cursor}")).is(200);
        assert_eq!(page["from"], numbers.len());
        numbers.extend(items(&page["results"]).iter().map(|result| result["body"]["n"].clone()));
        query = page["nextCursor"].as_str().map(|cursor| format!("?cursor={cursor}"));
    }
    assert_eq!(Value::from(numbers), Value::from_iter(0..ITERATIONS));
    assert!(host.metric("log_bytes_loaded_total") < 1.5 * (ITERATIONS * 800_000) as f64);
    host.assert_peak_under(128);
}

#[test]
fn polling_with_collect_keeps_only_what_it_collects() {
    const POLLS: usize = 150;
    let (host, api, mut polls) = (host_with(16, &[]), Mock::start(), 0);
    api.script(move |_| {
        polls += 1;
        Some(Answer::json(json!({"n": polls, "done": polls == POLLS, "text": "x".repeat(500_000)})))
    });
    let keys = "repeat: {while: not previous.body.done, max: 1000}, collect: result.body.n";
    let run = host
        .launch(&format!("steps: {{poll: {{type: http, url: '{}', {keys}}}}}", api.url), json!({}));
    assert_eq!(run.outputs()["results"], Value::from_iter(1..=POLLS));
    assert!(!host.database.holds(&"x".repeat(100)));
    host.assert_peak_under(90);
}

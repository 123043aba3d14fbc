//! The `script` step.

use crate::support::*;

fn source(code: &str, keys: Value) -> String {
    let mut step = json!({"type": "script", "code": code});
    step.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    json!({"steps": {"js": step}}).to_string()
}

fn script(client: &Client, code: &str, keys: Value) -> Run {
    client.launch(&source(code, keys), json!({}))
}

/// QuickJS looks at its interrupt handler only after thousands of these.
const STUCK_IN_BUILT_INS: &str = "const text = 'a'.repeat(2e7); for (;;) text.indexOf('b');";

#[test]
fn a_script_sees_its_names_and_what_it_returns_is_the_outputs() {
    let source = r#"
inputs: {lines: array}
steps:
  sum:
    type: script
    with: {lines: "{{ inputs.lines }}", rate: 2}
    code: |
      const total = lines.reduce((sum, line) => sum + line.price, 0) * rate;
      return {total, names: lines.map(line => line.name), kept: "{{ inputs.lines }}", at: new Date(0)};
  each:
    type: script
    after: sum
    for_each: steps.sum.names
    concurrency: 2
    with: {item: "{{ item }}"}
    code: "globalThis.seen = (globalThis.seen ?? 0) + 1; return {item, seen}"
outputs: {sum: "{{ steps.sum }}", each: "{{ steps.each.results }}"}"#;
    let lines = json!([{"name": "é\0😀", "price": 1.5}, {"name": "b", "price": 2}]);
    assert_eq!(
        Host::start().launch(source, json!({"lines": lines})).outputs(),
        json!({
            "sum": {
                "total": 7, "names": ["é\0😀", "b"], "kept": "{{ inputs.lines }}",
                "at": "1970-01-01T00:00:00.000Z", "outcome": "completed",
            },
            "each": [{"item": "é\0😀", "seen": 1}, {"item": "b", "seen": 1}],
        })
    );
}

#[test]
fn a_script_has_no_way_out() {
    let names =
        "fetch require process std os setTimeout XMLHttpRequest WebSocket print console Intl";
    let code = "return {found: names.split(' ').filter(name => name in globalThis)}";
    let outputs = script(&Host::start(), code, json!({"with": {"names": names}})).outputs();
    assert_eq!(outputs, json!({"found": []}));
}

#[test]
fn each_fault_fails_the_step_once_and_says_what_it_is() {
    let host = Host::start();
    for (code, reason, message) in [
        ("let order;\nreturn order.total", "script-error", "at line 2: TypeError"),
        ("throw new Error('no stock')", "script-error", "at line 1: Error: no stock"),
        ("throw {code: 7}", "script-error", r#"{"code":7}"#),
        ("total = 1", "script-error", "total is not defined"),
        ("const f = () => f() + 1; f()", "script-error", "stack"),
        ("const all = []; for (;;) all.push(new ArrayBuffer(1e7))", "script-memory", "128 MiB"),
        ("for (let s = 'x';;) s += s", "script-error", "InternalError: string too long"),
        ("const total = 1", "script-output", "returned nothing"),
        ("return [1]", "script-output", "returned an array"),
        ("return {mean: 0 / 0}", "script-output", "`mean` in the script's result is NaN"),
        ("return (async () => ({}))()", "script-output", "Promise"),
        ("const a = {}; a.a = a; return a", "script-error", "circular"),
        ("let a = {}; for (let i = 0; i < 99; i++) a = {a}; return a", "script-output", "result"),
        ("return {text: 'x'.repeat(17 << 20)}", "output-too-large", "16 MiB"),
    ] {
        let run = script(&host, code, json!({"timeout": "30s"}));
        let error = run.error();
        assert_eq!(error["details"]["reason"], reason, "{code}: {error}");
        assert_contains(text(&error["message"]), message);
        assert_eq!(count(&run.ended(), "node.started"), 1);
    }
    assert_eq!(script(&host, "return {well: true}", json!({})).outputs()["well"], true);
}

#[test]
fn a_late_script_is_stopped_wherever_it_is() {
    let host = Host::start();
    let swallowing = "for (;;) try { for (;;); } catch {}";
    for code in [swallowing, STUCK_IN_BUILT_INS, "/(a+)+$/.test('a'.repeat(99) + 'b')"] {
        let error = script(&host, code, json!({"timeout": "200ms"})).error();
        assert_eq!(error["message"], "the script did not end within 200ms");
    }
}

#[test]
fn runaway_scripts_hold_up_no_other_run_and_stop_with_their_own() {
    let host = Host::start();
    let keys = json!({"for_each": vec![0; 12], "concurrency": 12, "timeout": "1h"});
    let runaway = script(&host, "for (;;);", keys);
    let patient = || json!({"timeout": "30s"});
    assert_eq!(script(&host, "return {quick: 1}", patient()).outputs()["quick"], 1);

    let slow = "const end = Date.now() + 120; while (Date.now() < end); return {slow: 1}";
    assert_eq!(script(&host.tenant("other"), slow, patient()).outputs()["slow"], 1);
    assert_eq!(script(&host, slow, patient()).outputs()["slow"], 1);
    runaway.cancel().is(200);
    #[cfg(target_os = "linux")]
    eventually("the runaway workers to end", || {
        workers(&host).iter().all(|worker| state(worker) != Some('R')).then_some(())
    });
}

#[cfg(target_os = "linux")]
fn workers(host: &Host) -> Vec<String> {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let ids = processes.filter_map(|entry| entry.file_name().into_string().ok());
    ids.filter(|id| stat(id).is_some_and(|(_, parent)| parent == host.id())).collect()
}

/// A process's state and its parent.
#[cfg(target_os = "linux")]
fn stat(id: &str) -> Option<(char, u32)> {
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.chars().next()?, fields.next()?.parse().ok()?))
}

#[cfg(target_os = "linux")]
fn state(id: &str) -> Option<char> {
    stat(id).map(|(state, _)| state).filter(|state| *state != 'Z')
}

#[cfg(target_os = "linux")]
#[test]
fn a_worker_starts_with_the_first_script_and_does_not_outlive_a_killed_host() {
    let host = Host::start();
    assert_eq!(workers(&host), [""; 0]);
    let run = script(&host, STUCK_IN_BUILT_INS, json!({"timeout": "1h"}));
    let worker = eventually("a worker", || workers(&host).pop());
    host.restart();
    eventually("the worker to end", || state(&worker).is_none().then_some(()));
    eventually("the script to start again", || workers(&host).pop());
    assert_eq!(count(&run.log(), "node.started"), 2);
}

#[test]
fn a_script_that_does_not_compile_is_refused_with_its_line() {
    let source = "steps:
  block:
    type: script
    code: |

      const total = 1;
      return {total + };
  named: {type: script, code: 'return {}', with: {class: 1}}
  templated:
    type: script
    code: 'return {a: {{ run.id }}}'
  unclosed:
    type: script
    code: |
      if (true) {
        return {};
  nul: {type: script, code: \"return {a: '\\0'}\"}
  breaking_out: {type: script, code: '}); for (;;); (function () {'}
";
    let outcome = Workspace::new().with_file("w.yaml", source).run(&["validate", "w.yaml"]);
    let lines = outcome.failed().lines().filter_map(|line| line.strip_prefix("w.yaml:"));
    let lines: Vec<_> = lines.map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(lines, ["7", "8", "11", "16", "17"], "{}", outcome.stderr);
    for part in ["at its line 3: SyntaxError", "`class` cannot be a name", "through `with`", "NUL"]
    {
        assert_contains(&outcome.stderr, part);
    }
    Host::start().put("/api/workflows/w", source).invalid().saying("does not compile");
}

#[test]
fn the_examples_in_the_manual_are_valid() {
    for page in ["reference/scripts.md", "guides/models.md", "guides/secrets.md"] {
        let manual = std::fs::read_to_string(repository().join("docs").join(page)).unwrap();
        let example = manual.split("```").find_map(|block| block.strip_prefix("yaml")).unwrap();
        let outcome = Workspace::new().with_file("w.yaml", example).run(&["validate", "w.yaml"]);
        assert_eq!((outcome.succeeded(), &*outcome.stderr), ("w.yaml: ok\n", ""), "{page}");
    }
}

#[test]
fn a_script_runs_with_no_server() {
    let workspace = Workspace::new().with_file("w.json", source("return {a: 6 * 7}", json!({})));
    let printed: Value = workspace.run(&["run", "w.json"]).succeeded().parse().unwrap();
    assert_eq!(printed, json!({"a": 42}));
}

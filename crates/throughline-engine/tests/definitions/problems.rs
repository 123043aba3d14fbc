//! One mistake in the short form makes one problem, at its line and under its own name.

use crate::{assert_reads, loaded, only_problem, refused, summary};

/// The step under test starts on line 5, and its keys on line 6.
fn with_step(keys: &str) -> String {
    let keys = keys.replace("; ", "\n    ");
    format!(
        "id: w\ninputs: {{order: string, the-day: string}}\nsteps:\n  first: {{type: noop}}\n  s:\n    {keys}\n"
    )
}

fn check_steps(cases: &[(&str, &str)]) {
    for (keys, expected) in cases {
        assert_reads(&summary(&only_problem(with_step(keys))), expected);
    }
}

fn check_warnings(cases: &[(&str, &str)]) {
    for (keys, expected) in cases {
        let warnings = loaded(&with_step(keys)).warnings;
        assert_eq!(warnings.len(), 1, "{keys}\n{warnings:#?}");
        assert_reads(&summary(&warnings[0]), expected);
    }
}

#[test]
fn any_step_takes_a_retry_and_a_timeout() {
    check_warnings(&[
        ("type: fail; retry: 3", "7:5 [steps.s.retry] …the steps that take it are `http`, `ai`"),
        ("type: noop; timeout: 1s", "7:5 [steps.s.timeout] …no effect: this step never waits"),
    ]);
}

#[test]
fn common_keys() {
    check_steps(&[
        (
            "type: htpp; url: x",
            "6:11 [steps.s.type] there is no step type `htpp` | did you mean `http`?",
        ),
        ("type: core.nop", "6:11 …did you mean `core.noop`?"),
        ("typ: noop", "6:5 [steps.s.typ] …did you mean `type`?"),
        ("url: x", "5:3 [steps.s] a step needs `type`"),
        (
            "type: noop; colour: red",
            "7:5 [steps.s.colour] …no key `colour` | use one of: type, name",
        ),
        ("type: noop; needs: first; when: steps.first.outcome", "7:5 …did you mean `after`?"),
        (
            "type: noop; after: frist; when: steps.first.outcome",
            "7:12 [steps.s.after] there is no step `frist`…`first`?",
        ),
        ("type: noop; after: [first, first]", "7:20 [steps.s.after[1]] `first` is listed twice"),
        ("type: noop; after:", "7:5 [steps.s.after] `after` must be text, not empty"),
        ("type: noop; after: s", "7:12 …in a loop: s → s"),
        (
            "type: noop; after: first; trigger_rule: any_fail",
            "8:19 [steps.s.trigger_rule] …`any_failed`?",
        ),
        ("type: noop; trigger_rule: any_failed", "7:5 …without `after`"),
        ("type: noop; when:", "7:5 [steps.s.when] `when` must be an expression, not empty"),
        ("type: noop; when: inputs.order && 1", "7:11 [steps.s.when] …| write `and` for `&&`"),
        ("type: noop; timeout: soon", "7:14 [steps.s.timeout] `timeout` must be a duration"),
        ("type: approval; timeout: 30", "7:14 [steps.s.timeout] `timeout` must be a duration…unit"),
        ("type: approval; timeout: 0s", "7:14 …longer than zero"),
        ("type: approval; timeout: '{{ inputs.order }}'", "7:14 …takes no expression"),
    ]);
}

#[test]
fn reads() {
    check_steps(&[
        (
            "type: noop; when: steps.first.outcome",
            "7:11 …does not come before `s` | add `first` to the `after`",
        ),
        ("type: noop; when: steps.s.x", "7:11 …cannot read its own outputs"),
        ("type: noop; when: steps.frist.x", "7:11 …there is no step `frist`…`first`?"),
        ("type: noop; when: inputs.ordr", "7:11 …there is no input `ordr`…`order`?"),
        ("type: noop; when: inputs.the-day", "7:11 …as minus | write `inputs['the-day']`"),
        ("type: noop; when: order", "7:11 …did you mean `inputs.order`?"),
        ("type: noop; when: input.order", "7:11 …did you mean `inputs`?"),
        ("type: noop; when: run.tenat", "7:11 …did you mean `tenant`?"),
        ("type: noop; when: steps[inputs.order].x", "7:11 [steps.s.when] …`steps`"),
        (
            "type: set; values: {a: [1, '{{ oops }}']}",
            "7:21 [steps.s.values.a[1]] …cannot see `oops`",
        ),
        ("type: http; url: 'https://x/{{ order }}'", "7:10 …did you mean `inputs.order`?"),
    ]);
}

#[test]
fn http_steps() {
    let cases = [
        ("method: POTS", "8:13 [steps.s.method] …| did you mean `POST`?"),
        ("json: {}; form: {}", "9:5 [steps.s.form] `form` cannot go with `json`"),
        ("body: {a: 1}", "8:11 …use `json` or `form`"),
        ("headers: {a b: '{{ run.id }}'}", "8:15 [steps.s.headers.a b] …cannot be a header's name"),
        ("headers: {Content-Length: 3}", "8:15 …set by the connection"),
        ("query: [a]", "8:12 [steps.s.query] `query` must be a map"),
        ("accept_status: [404, 99]", "8:26 [steps.s.accept_status[1]] …100 to 599"),
        ("retry: 0", "8:12 [steps.s.retry] `retry` must be a whole number from 1"),
        ("retry: yes", "8:12 …a number of attempts or a map"),
        ("retry: {attemps: 2}", "8:13 [steps.s.retry.attemps] …`attempts`?"),
        ("retry: {factor: 0.5}", "8:21 [steps.s.retry.factor] …from 1 to 100"),
        ("retry: {delay: 2s, max_delay: 1s}", "8:35 …`max_delay` is shorter than `delay`"),
    ];
    for (keys, expected) in cases {
        check_steps(&[(&format!("type: http; url: https://x; {keys}"), expected)]);
    }
    check_steps(&[
        ("type: http", "5:3 [steps.s] this step needs `url`"),
        ("type: http; ulr: https://x", "7:5 …did you mean `url`?"),
        ("type: http; url: example.com", "7:10 [steps.s.url] …must start with `http://`"),
    ]);
}

#[test]
fn waiting_steps() {
    check_steps(&[
        (
            "type: approval; approvers: [a, b]; quorum: 3",
            "8:13 [steps.s.quorum] …3 is more than the 2…lower `quorum`",
        ),
        (
            "type: approval; approvers: ['{{ inputs.order }}']; quorum: 2",
            "8:13 …2 is more than the 1",
        ),
        ("type: approval; quorum: 0", "7:13 [steps.s.quorum] …from 1 up"),
        ("type: approval; approvers: []", "7:16 [steps.s.approvers] …at least one"),
        ("type: approval; approvers:", "7:5 [steps.s.approvers] …found null"),
        ("type: approval; actions: [accept, rejct]", "7:23 …did you mean `reject`?"),
        ("type: approval; actions: [ask]", "7:14 …can close the gate"),
        ("type: approval; rejection_policy: most", "7:23 …single-veto, majority"),
        ("type: approval; title: [a]", "7:12 [steps.s.title] `title` must be text"),
        ("type: input; question: a; questions: []", "8:5 …cannot go with `question`"),
        ("type: input; questions: [{id: a, question: a}]; schema: {}", "8:5 …a single `question`"),
        (
            "type: input; questions: [{id: a, question: a}, {id: a, question: b}]",
            "7:44 …two questions",
        ),
        (
            "type: input; question: a; schema: {minimum: x}",
            "8:23 [steps.s.schema.minimum] …not a valid JSON Schema",
        ),
        (
            "type: wait_for_event; event: e; correlation: x",
            "8:18 [steps.s.correlation] …must be a map",
        ),
        ("type: sleep", "5:3 [steps.s] …needs `for` or `until`"),
        ("type: sleep; for: 30", "7:10 [steps.s.for] …with its unit"),
        ("type: sleep; until: tomorrow", "7:12 [steps.s.until] …with its offset"),
        ("type: sleep; for: 1s; until: 2030-01-01T00:00:00Z", "8:5 …`until` cannot go with `for`"),
    ]);
}

#[test]
fn root_keys() {
    let cases = [
        (
            "inputs: {n: {type: number, default: '1'}}",
            "3:37 [inputs.n.default] `default` must be of type number",
        ),
        ("inputs: {n: strng}", "3:13 [inputs.n] …did you mean `string`?"),
        ("inputs: {n: {required: true}}", "3:10 [inputs.n] an input needs `type`"),
        ("inputs: {n: {type: string, required: yes}}", "3:38 [inputs.n.required] …true or false"),
        (
            "inptus: {n: string}\noutputs: {n: '{{ inputs.n }}'}",
            "3:1 [inptus] …did you mean `inputs`?",
        ),
        ("outputs: {x: '{{ steps.b.x }}'}", "3:14 [outputs.x] there is no step `b`"),
        ("outputs: [x]", "3:10 [outputs] `outputs` must be a map"),
        ("tags: [1]", "3:8 [tags[0]] …must be text"),
        ("name: 2030", "3:7 [name] …put it in quotes"),
    ];
    for (line, expected) in cases {
        let source = format!("id: w\nsteps: {{a: {{type: noop}}}}\n{line}\n");
        assert_reads(&summary(&only_problem(source)), expected);
    }
}

#[test]
fn graphs() {
    let cases = [
        ("id: My Flow\nsteps: {a: {type: noop}}", "1:5 [id] `My Flow` cannot be a workflow's id"),
        ("id: w\nsteps: {}", "2:8 [steps] …at least one step"),
        (
            "id: w\nsteps: [{type: noop}]\noutputs: {x: '{{ steps.a.x }}'}",
            "2:8 [steps] …a map of steps",
        ),
        ("id: w\nsteps:\n  a:\n", "3:3 [steps.a] `a` must be a map"),
        ("id: w\nsteps:\n  1st: {type: noop}", "3:3 [steps.1st] `1st` cannot be a step's id"),
        (
            "id: w\nsteps:\n  get-it: {type: noop}\n  b: {type: noop, after: get-it, when: steps.get-it.x}",
            "3:3 [steps.get-it] …has a hyphen…| rename it to `get_it`",
        ),
        (
            "id: w\nsteps:\n  a: {type: noop, after: c}\n  b: {type: noop, after: a}\n  c: {type: noop, after: [b, a]}\n  d: {type: noop, after: c, when: steps.a.outcome}",
            "4:26 [steps.b.after] …in a loop: a → b → c → a",
        ),
    ];
    for (source, expected) in cases {
        assert_reads(&summary(&only_problem(source)), expected);
    }
}

#[test]
fn a_feature_that_is_not_built_is_refused_by_name() {
    let root = |line: &str| format!("{}{line}\n", with_step("type: noop"));
    let cases = [
        (with_step("type: core.ai.toolCalling"), "model calls", Some("aiProviders")),
        (root("triggers: {t: {type: canvas}}"), "triggers other than", Some("triggerBridge")),
        (with_step("type: core.trigger.form"), "triggers other than", Some("triggerBridge")),
    ];
    for (source, feature, family) in cases {
        let problem = only_problem(source);
        assert_reads(&problem.message, &format!("this version…does not have …{feature}"));
        assert_eq!(problem.missing_capability, family, "{feature}");
    }
}

#[test]
fn every_problem_comes_at_once_in_the_order_of_the_file() {
    let source = "
outputs: {x: '{{ steps.nope.x }}'}
steps:
  a:
    type: http
    method: FETCH
    url: {{ inputs.x }}
    after: b
  b:
    type: fail
    message: Order #{{ run.id }}
    after: a
  c: {type: noop, after: d}
  d: {type: noop, after: c}
id: W!
";
    let lines: Vec<_> = refused(source).iter().map(|problem| problem.line).collect();
    assert_eq!(lines, [2, 6, 7, 11, 12, 14, 15]);
}

#[test]
fn a_mistake_that_aliases_repeat_is_reported_once() {
    let source =
        "id: w\nsteps:\n  a: &call {type: http, url: nope}\n  b: *call\n  c: {<<: *call}\n";
    assert_reads(&summary(&only_problem(source)), "3:30 [steps.a.url]");
}

#[test]
fn another_word_for_a_key_is_one_problem_that_names_ours() {
    check_steps(&[
        ("type: input; prompt: Why?", "7:5 …did you mean `question`?"),
        ("type: approval; prompt: Pay?", "7:5 …did you mean `title`?"),
        ("type: wait_for_event; event_type: paid", "7:5 …did you mean `event`?"),
        ("type: wait_for_event; match: {a: 1}", "7:5 …did you mean `correlation`?"),
        ("type: fail; error: no", "7:5 …did you mean `message`?"),
    ]);
}

#[test]
fn a_read_of_an_output_that_the_step_never_has_gets_a_warning() {
    let warnings = |step: &str, read: &str| {
        let source =
            format!("{{id: w, steps: {{a: {{{step}}}}}, outputs: {{o: '{{{{ {read} }}}}'}}}}");
        loaded(&source).warnings.iter().map(summary).collect::<String>()
    };
    let call = "type: http, url: 'https://x.test'";
    for (step, read, expected) in [
        (call, "steps.a.bdy.id", "step `a` has no output `bdy` | did you mean `body`?"),
        ("type: approval", "steps.a.approved | default(false)", "use one of: action, decided_by"),
        ("type: set, values: {total: 1}", "steps.a.totl", "did you mean `total`?"),
        ("type: set, values: {outcome: won}", "steps.a.outcome", "how the step ended"),
        (&format!("{call}, repeat: {{while: previous.link.next}}"), "1", "did you mean `links`?"),
        (&format!("{call}, for_each: [1], collect: result.bdy"), "1", "did you mean `body`?"),
        (
            &format!("{call}, for_each: [1], compensate: {{{call}, body: '{{{{ result.bdy }}}}'}}"),
            "1",
            "did you mean `body`?",
        ),
    ] {
        assert_reads(&warnings(step, read), expected);
    }
    assert_eq!(warnings(call, "[steps.a.body.any, steps.a.outcome, steps.a.error, steps.a]"), "");
}

//! What a workflow names outside its file, and the warning when that is not there.

use crate::events::helpers::*;
use crate::secrets::set;
use crate::sources::NOOP;

const PATH: &str = "/api/workflows/parent";

/// It misspells the source `shop`, the secret `SHOP_KEY`, the key `annika` and the workflow `refund`.
const TYPOS: &str = "triggers:
  paid: {type: event, source: shpo, types: com.shop.*}
steps:
  ask: {type: http, url: 'https://shop.example/{{ secrets.SHOP_KYE }}'}
  gate: {type: approval, approvers: [admin, anika]}
  child: {type: workflow, workflow: refnud}
";

/// Each warning as `line:column kind name: hint`.
#[track_caller]
fn warnings(client: &Client, source: &str) -> Vec<String> {
    let reply = client.put(PATH, source);
    assert!(matches!(reply.status, 200 | 201), "{}", reply.text);
    let summary = |warning: &Value| {
        let [kind, name] = ["kind", "name"].map(|key| text(&warning["missing"][key]));
        format!(
            "{}:{} {kind} {name}: {}",
            warning["line"],
            warning["column"],
            text(&warning["hint"])
        )
    };
    reply.json().get("warnings").map_or(&[][..], items).iter().map(summary).collect()
}

#[track_caller]
fn missing(client: &Client, source: &str) -> Vec<String> {
    let without_hint = |warning: &String| warning.split_once(": ").unwrap().0.to_owned();
    warnings(client, source).iter().map(without_hint).collect()
}

fn host_with_referenced_names() -> Host {
    let host = Host::start();
    publish(&host);
    set(&host, "SHOP_KEY", "sk-shop");
    customer(&host, "annika", "shop");
    host.register("refund", NOOP);
    host
}

#[test]
fn each_typo_is_a_warning_with_its_line_and_the_name_that_was_meant() {
    let host = host_with_referenced_names();
    let expected = [
        "2:31 source shpo: did you mean `shop`?",
        "4:26 secret SHOP_KYE: did you mean `SHOP_KEY`?",
        "5:45 key anika: did you mean `annika`?",
        "6:37 workflow refnud: did you mean `refund`?",
    ];
    assert_eq!(warnings(&host, TYPOS), expected);
    assert_eq!(warnings(&host, TYPOS), expected, "a trigger does not make its source real");

    let mended = [("shpo", "shop"), ("KYE", "KEY"), ("anika", "annika"), ("refnud", "refund")]
        .iter()
        .fold(TYPOS.to_owned(), |source, (typo, meant)| source.replace(typo, meant));
    assert_eq!(warnings(&host, &mended), [""; 0]);

    host.delete("/api/workflows/refund").is(204);
    revoke(&host, "annika");
    assert_eq!(missing(&host, &mended), ["5:45 key annika", "6:37 workflow refund"]);
    assert!(!warnings(&host, TYPOS)[2..].concat().contains("did you mean"));
}

#[test]
fn a_key_is_told_only_what_it_could_list() {
    let host = host_with_referenced_names();
    let holder = |scopes| host.key(&["--scopes", scopes]);
    assert_eq!(missing(&holder("workflows:write"), TYPOS), ["6:37 workflow refnud"]);
    assert_eq!(
        missing(&holder("workflows:write,secrets:write"), TYPOS),
        ["4:26 secret SHOP_KYE", "6:37 workflow refnud"]
    );
    let strangers = warnings(&host.key(&["--tenant", "other", "--name", "admin"]), TYPOS);
    assert_eq!(strangers.len(), 4);
    assert!(!strangers.concat().contains("did you mean"), "{strangers:?}");
}

#[test]
fn inline_steps_and_the_openwop_form_are_checked_too() {
    let host = Host::start();
    let source = "triggers:
  hook: {type: webhook, verify: {scheme: github, secret: HOOK}}
on_failure: {type: workflow, workflow: mourn}
steps:
  gate:
    type: approval
    approvers: \"a\\0b\"
    notify: {type: workflow, workflow: tell}
  book:
    type: workflow
    workflow: mourn
    compensate: {type: workflow, workflow: undo}
";
    let expected = [
        "2:58 secret HOOK",
        "3:40 workflow mourn",
        "7:16 key a\0b",
        "8:40 workflow tell",
        "12:44 workflow undo",
    ];
    assert_eq!(missing(&host, source), expected);

    host.register("parent", "steps: {child: {type: workflow, workflow: absent}}");
    let definition = format!("{:#}", host.get("/workflows/parent").is(200));
    let line = definition.lines().position(|line| line.contains("absent")).unwrap() + 1;
    assert_eq!(missing(&host, &definition), [format!("{line}:23 workflow absent")]);
}

#[test]
fn nothing_is_said_of_itself_of_computed_names_or_of_a_secret_that_may_be_absent() {
    let source = r#"
inputs: {boss: string}
triggers: {again: {type: event, source: parent, types: dev.openwop.event.run.failed}}
steps:
  deeper: {type: workflow, workflow: parent}
  gate: {type: approval, approvers: ["{{ inputs.boss }}"]}
  ask:
    type: http
    url: "{{ secrets.URL | default('https://shop.example') }}/orders"
    json: "{{ secrets.KEY if secrets.KEY is defined else '' }}"
"#;
    assert_eq!(warnings(&Host::start(), source), [""; 0]);
}

#[test]
fn a_file_that_names_very_many_gets_the_first_hundred() {
    let names = Vec::from_iter((0..5000).map(|number| format!("key{number}"))).join(", ");
    let source = format!("steps: {{gate: {{type: approval, approvers: [{names}]}}}}");
    let warned = missing(&Host::start(), &source);
    assert_eq!((warned.len(), warned[0].as_str()), (100, "1:44 key key0"));
}

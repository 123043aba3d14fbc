//! `triggers` and `concurrency`.

use throughline_engine::trigger::TriggerKind;
use throughline_json::json;

use super::*;

/// A file whose third line is this.
fn file(line: &str) -> String {
    format!("id: w\ninputs: {{order: string}}\n{line}\nsteps: {{a: {{type: noop}}}}")
}

fn trigger(keys: &str) -> String {
    file(&format!("triggers: {{t: {{{keys}}}}}"))
}

#[test]
fn a_fault_in_a_trigger_is_named_with_its_line() {
    let (schedule, hook) = ("type: schedule, cron: '@daily'", "type: webhook, verify: none");
    let verify = |keys| format!("type: webhook, verify: {{{keys}}}");
    let respond = |keys| format!("{hook}, respond: {{{keys}}}");
    let cases = [
        (format!("{schedule}, overlap: queue"), "cannot be `queue`…allow, skip, latest"),
        (respond("status: 404"), "from 200 to 299"),
        (respond("headers: {Set-Cookie: a=b}"), "cannot set `set-cookie`"),
        (respond("headers: '{{ trigger.headers }}'"), "must be a map"),
        (respond("headers: {content-type: text/javascript}"), "cannot be of type"),
        (respond("headers: {content-type: '{{ trigger.query.type }}'}"), "cannot be of type"),
        (respond("headers: {content-type: application/json}, body: '[{{ run.id }}]'"), "meaning"),
        (respond("body: '{{ run.tags }}'"), "only a run's id"),
        (respond("body: '{{ inputs.order }}'"), "cannot see `inputs`"),
        (respond("body: '{{ secrets.A }}'"), "secret"),
        ("type: schedule".to_owned(), "needs `cron`"),
        ("type: schedule, cron: '30 2 * *'".to_owned(), "triggers.t.cron…it has 4 fields"),
        ("type: schedule, cron: '30 24 * * *'".to_owned(), "is no cron line"),
        ("type: schedule, cron: '*/0 * * * *'".to_owned(), "is no cron line"),
        ("type: schedule, cron: 'é ß * jän *'".to_owned(), "is no cron line"),
        ("type: schedule, cron: '0 0 30 2 *'".to_owned(), "no such day ever comes"),
        (format!("{schedule}, timezone: Europe/Berln"), "no time zone…`Europe/Berlin`?"),
        (format!("{schedule}, timezone: new york"), "no time zone…`America/New_York`?"),
        (format!("{schedule}, missed: all"), "cannot be `all`…once, skip"),
        (format!("{schedule}, inputs: {{ordr: x}}"), "no input `ordr`…`order`?"),
        (format!("{schedule}, inputs: {{order: 7}}"), "must be of type string"),
        (format!("{schedule}, when: trigger.body.x"), "`trigger` has no `body`"),
        (format!("{hook}, when: inputs.order"), "cannot see `inputs`"),
        (format!("{hook}, dedupe: true"), "the same for every request"),
        (format!("{hook}, cron: x"), "has no key `cron`"),
        ("type: schedule, cron: '@reboot'".to_owned(), "is no cron line: use @hourly"),
        ("type: cron".to_owned(), "cannot be `cron`…event, manual"),
        ("type: webhook".to_owned(), "needs `verify`"),
        (verify("scheme: strip, secret: S"), "did you mean `stripe`?"),
        (verify("scheme: hmac, secret: S"), "needs `header`"),
        (verify("scheme: stripe, secret: whsec_hunter2"), "must be the name of a secret"),
        (verify("scheme: github, secret: 'hunter2 !'"), "must be the name of a secret"),
        ("type: event, source: shop".to_owned(), "needs `types`"),
        ("type: event, types: [Order/Paid]".to_owned(), "is not a pattern"),
        ("type: event, types: dev.openwop.event.run.failed".to_owned(), "id as `source`"),
    ];
    for (keys, expected) in cases {
        let found = summary(&only_problem(trigger(&keys)));
        assert_reads(&found, expected);
        assert!(found.starts_with("3:") && !found.contains("hunter2"), "{found}");
    }
    let required = trigger(schedule).replace("string", "{type: string, required: true}");
    assert_reads(&only_problem(required).message, "does not give the input `order`");
}

#[test]
fn a_cron_line_that_vixie_cron_reads_differently_gets_a_warning() {
    let warnings = |line| loaded(&trigger(&format!("type: schedule, cron: '{line}'"))).warnings;
    for line in ["0 0 */2 * MON", "0 0 1 * */2", "0 0 0 */2 * */3", "0 0 *,1 * 1"] {
        assert_reads(&warnings(line)[0].message, "day or its weekday…Vixie cron needs both");
    }
    for line in ["0 0 */2 * *", "*/5 */2 * */3 MON", "0 0 1-31/2 * MON", "0 0 ? * */2", "@daily"] {
        assert!(warnings(line).is_empty(), "{line}");
    }
}

#[test]
fn a_fault_in_concurrency_is_named_with_its_line() {
    for (limits, expected) in [
        ("0", "3:14 …from 1 to 10000"),
        ("{key: inputs.order}", "3:1 …needs `limit`"),
        ("{key: inputs.ordr, limit: 1}", "3:20 …did you mean `order`?"),
        ("{key: run.id, limit: 1}", "3:20 …must read `inputs`"),
        ("{limit: 1, total: 5}", "3:25 …goes with `key`"),
    ] {
        assert_reads(&summary(&only_problem(file(&format!("concurrency: {limits}")))), expected);
    }
}

#[test]
fn a_secret_can_be_named_as_in_a_step() {
    let keys = "type: webhook, verify: {scheme: github, secret: [A, secrets.B, '{{ secrets.C }}']}";
    let plan = loaded(&trigger(keys)).plan;
    let TriggerKind::Webhook(webhook) = &plan.triggers[0].kind else { panic!("{plan:?}") };
    assert_eq!(webhook.verify.as_ref().unwrap().secrets, ["A", "B", "C"]);
}

#[test]
fn trigger_nodes_stand_for_triggers_unless_they_are_disabled() {
    let schedule = json!({"cron": "0 9 * * MON", "missedFirePolicy": "fire-once"});
    let nodes = json!([
        node("weekly", "core.trigger.schedule", schedule),
        node("push", "core.trigger.webhook", json!({"secret": "HOOK"})),
        node("won", "core.trigger.event", json!({"eventName": "crm.deal-won"})),
    ]);
    let mut file = definition(nodes, json!([]));
    file["triggers"] = json!([
        {"id": "same", "type": "schedule", "nodeId": "weekly"},
        {"id": "paid", "type": "event", "eventType": "shop.paid"},
    ]);
    let names = |file: &Value| {
        let triggers = loaded(&file.to_string()).plan.triggers.into_iter();
        triggers
            .map(|trigger| format!("{} {}", trigger.name, trigger.kind.trigger_type()))
            .collect::<Vec<_>>()
    };
    assert_eq!(names(&file), ["paid event", "weekly schedule", "push webhook", "won event"]);
    file["nodes"][1]["disabled"] = true.into();
    assert_eq!(names(&file), ["paid event", "weekly schedule", "won event"]);
    file["triggers"][0]["enabled"] = false.into();
    assert_eq!(names(&file), ["paid event", "won event"]);
    file["triggers"][0]["enabled"] = true.into();
    file["nodes"][0]["config"]["missedFirePolicy"] = "fire-all".into();
    assert_reads(&only_problem(file.to_string()).message, "cannot be `fire-all`");
}

#[test]
fn the_manuals_examples_load_without_a_warning() {
    let blocks = include_str!("../../../../docs/guides/triggers.md").split("```yaml\n").skip(1);
    let loaded = blocks.map(|block| loaded(block.split("```").next().unwrap()));
    assert_eq!(loaded.map(|workflow| workflow.warnings.len()).collect::<Vec<_>>(), [0; 4]);
}

#[test]
fn a_new_definition_has_no_trigger_that_is_open_by_omission_or_fires_while_it_is_inactive() {
    let hook =
        |config| definition(json!([node("push", "core.trigger.webhook", config)]), json!([]));
    let mut inactive = hook(json!({"verify": "none"}));
    loaded(&inactive.to_string());
    inactive["isActive"] = false.into();
    for (file, fault) in [(hook(json!({})), "anyone who guesses"), (inactive, "is not active")] {
        assert_reads(&only_problem(file.to_string()).message, fault);
        let stored = throughline_engine::definition::plan_of_stored(&file.to_string());
        assert_eq!(stored.unwrap().triggers.len(), 1);
    }
}

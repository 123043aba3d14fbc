//! A wait's `source`, `cancel_on` and `cancel_others`.

use crate::{assert_reads, loaded, only_problem, summary};

#[test]
fn what_could_never_match_or_cancel_is_refused() {
    let step =
        |keys: &str| format!("id: w\nsteps:\n  a: {{type: noop}}\n  b: {{after: a, {keys}}}");
    let wait = |keys: &str| step(&format!("type: wait_for_event, {keys}"));
    let rule = |keys: &str| format!("{}\ncancel_on: [{{{keys}}}]", step("type: noop"));
    for (source, expected) in [
        (wait("source: shop"), "needs `event`"),
        (wait("source: shop, event: a..b"), "`a..b` is not an event type…set `event`"),
        (wait("source: 'a shop', event: com.shop.paid"), "`a shop` cannot name an entity"),
        (wait("source: shop, event: dev.openwop.event.run.completed"), "are the host's own"),
        (wait("source: shop, event: a.b, correlation: '{{ run }}'"), "write the keys out"),
        (rule("source: shop"), "needs `event`"),
        (rule("source: shop, event: a.b, correlation: {id: '{{ steps.c.id }}'}"), "no step `c`"),
        (rule("source: shop, event: a.b, correlation: {id: '{{ secrets.K }}'}"), "a secret cannot"),
        (step("type: noop, cancel_others: true"), "goes with `trigger_rule: any_success`"),
        (
            step("type: noop, compensate: {type: noop, cancel_others: true}"),
            "an inline step cannot",
        ),
    ] {
        assert_reads(&summary(&only_problem(&source)), expected);
    }
    let nested = loaded(&wait("source: shop, event: a.b, correlation: {meta: {id: 7}}"));
    assert_reads(&summary(&nested.warnings[0]), "will not match…as in `meta.id`");
    assert_eq!(loaded(&rule("source: shop, event: 'a.{{ run.workflow }}'")).warnings, []);
}

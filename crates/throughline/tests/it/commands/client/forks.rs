//! `runs retry`, `runs fork` and `runs diff`

use super::{Shell, json_lines};
use crate::sources::CALL;
use crate::support::*;

#[test]
fn a_failed_run_is_retried_replayed_branched_and_compared() {
    let (host, shop) = (Host::start(), Mock::start());
    host.register("call", CALL);
    let shell = Shell::of(&host);
    shop.script(|_| Some(Answer::status(400)));
    let outcome = shell.run(&format!("runs start call --input url={} --follow --json", shop.url));
    let failed = text(&json_lines(&outcome.stdout)[0]["runId"]).to_owned();

    shop.script(|_| Some(Answer::status(200)));
    let retried = shell.json(&format!("runs retry {failed} --follow"));
    assert_eq!(retried["status"], "completed");
    let retried = text(&retried["runId"]);
    shell.run(&format!("runs retry {failed}")).exited(5, &[&format!("runs show {retried}")]);
    let differing = shell.run(&format!("runs diff {failed} {retried}"));
    assert_contains(
        &differing.exited(1, &["differ from event"]).stdout,
        "status\tfailed\tcompleted",
    );

    let replay = shell.ok(&format!("runs fork {failed}"));
    assert_eq!(shell.ok(&format!("runs diff {failed} {replay}")), "The runs do not differ.");
    assert_eq!(shop.requests().len(), 2);
    shell.ok(&format!("runs fork {failed} --mode branch --from 1 --follow"));
    assert_eq!(shop.requests().len(), 3);
}

//! Reminders until an event comes, from a service that knows no run id. The host is killed between
//! any two things that happen.

use super::*;

const DAY: u64 = 24 * 60 * 60;

/// A run whose call to create the customer is under way.
fn creating() -> (Host, Mock, Run) {
    let (host, mock) = hosting("onboarding", &["crm", "mail"]);
    let host = host.with_fake_clock();
    let run = host.start_run("onboarding", json!({"email": "ann@example.com"}));
    mock.until_received("POST /crm/customers");
    (host, mock, run)
}

fn finish_creating(mock: &Mock) {
    mock.answer_all("POST /crm/customers", json!({"id": "cus_7"}));
    mock.script(|request| {
        let is_mail = request.line == "POST /mail/messages";
        Some(if is_mail { Answer::status(202) } else { Answer::json(json!({"id": "cus_7"})) })
    });
}

/// A run that waits, and has sent its first reminder.
fn reminded_once() -> (Host, Mock, Run) {
    let (host, mock, run) = creating();
    finish_creating(&mock);
    let is_in_grace = || run.snapshot()["nodeStates"]["grace"]["status"] == "running";
    eventually("the first sleep", || is_in_grace().then_some(()));
    host.restart();
    host.advance_clock(DAY + 1);
    until_reminded(&run, 1);
    (host, mock, run)
}

fn until_reminded(run: &Run, times: u64) {
    let passes = || run.snapshot()["nodeStates"]["remind"]["passes"]["completed"].take();
    eventually("a reminder", || (passes() == times).then_some(()));
}

/// Publishes what has happened to an account, and kills the host as soon as it has answered.
fn account(host: &Host, what: &str, customer: &str) {
    let kind = format!("com.example.account.{what}");
    let event = json!({"source": "accounts", "type": kind, "data": {"customer": customer}});
    host.post("/api/events", event).is(201);
    host.restart();
}

/// The template of each mail. A call that a crash made the host repeat counts once, by its key.
fn mails(mock: &Mock) -> Vec<String> {
    let mut mails = mock.requests();
    mails.retain(|request| request.line == "POST /mail/messages");
    mails.dedup_by_key(|request| request.header("idempotency-key").to_owned());
    mails.iter().map(|request| text(&request.json()["template"]).to_owned()).collect()
}

#[test]
fn reminders_go_out_until_the_customer_confirms() {
    let (host, mock, run) = reminded_once();
    account(&host, "confirmed", "cus_8");
    host.advance_clock(2 * DAY + 1);
    until_reminded(&run, 2);
    account(&host, "confirmed", "cus_7");
    host.advance_clock(29 * DAY);
    assert_eq!(run.outputs(), json!({"customer": "cus_7", "confirmed": true}));
    assert_eq!(mails(&mock), ["reminder", "reminder", "welcome"]);
    assert_eq!(run.steps_with("node.cancelled"), ["remind"]);
}

#[test]
fn a_confirmation_that_comes_before_the_customers_id_is_not_lost() {
    let (host, mock, run) = creating();
    account(&host, "confirmed", "cus_7");
    finish_creating(&mock);
    assert_eq!(run.outputs(), json!({"customer": "cus_7", "confirmed": true}));
    assert_eq!(mails(&mock), ["welcome"]);
}

#[test]
fn without_a_confirmation_it_gives_up() {
    let (host, mock, run) = reminded_once();
    for reminders in [2, 3] {
        host.advance_clock(2 * DAY + 1);
        until_reminded(&run, reminders);
        host.restart();
    }
    host.advance_clock(7 * DAY + 1);
    assert_eq!(run.outputs(), json!({"customer": "cus_7", "confirmed": false}));
    assert_eq!(mails(&mock), ["reminder"; 3]);
}

#[test]
fn a_deleted_account_cancels_the_run_however_early() {
    let (host, mock, run) = reminded_once();
    account(&host, "deleted", "cus_7");
    // A day more, and retention could take the run before it is read.
    host.advance_clock(29 * DAY);
    assert_contains(text(&run.until("run.cancelled")["reason"]), "com.example.account.deleted");
    assert_eq!(mails(&mock), ["reminder"]);

    let (host, mock, run) = creating();
    account(&host, "confirmed", "cus_7");
    account(&host, "deleted", "cus_7");
    finish_creating(&mock);
    run.until("run.cancelled");
    assert_eq!(
        (mails(&mock).len(), run.steps_with("node.completed")),
        (0, vec!["create".to_owned()])
    );
}

//! `throughline keys create`

use crate::sources::NOOP;
use crate::support::*;

#[test]
fn it_prints_only_a_key_which_a_running_host_takes_at_once() {
    let host = Host::start();
    let outcome = host.command(&["keys", "create", "--tenant", "acme"]);
    assert_eq!((outcome.succeeded().split_whitespace().count(), &*outcome.stderr), (1, ""));
    let run = host.with_api_key(outcome.stdout.trim()).launch(NOOP, json!({}));
    assert_eq!(run.snapshot()["owner"]["tenant"], "acme");
}

#[test]
fn keys_made_at_once_on_a_busy_host_get_names_of_their_own() {
    let host = Host::start();
    host.register("test", NOOP);
    let mut names = concurrently(6, |_| {
        let run = host.key(&[]).start_run("test", json!({}));
        text(&run.snapshot()["owner"]["subject"]["subjectId"]).to_owned()
    });
    names.sort();
    names.dedup();
    assert_eq!(names.len(), 6);
}

#[test]
fn only_a_tenants_first_key_is_an_admins_without_saying_so() {
    let host = Host::start();
    let create = || host.command(&["keys", "create", "--tenant", "acme"]);
    let first = host.with_api_key(create().succeeded().trim());
    let listed = first.get("/api/keys").is(200)["keys"][0].take();
    assert_eq!(listed["role"], "admin");
    first.delete(&format!("/api/keys/{}", text(&listed["id"]))).is(204);
    create().failed_in_one_line(&["needs a role"]);

    let viewer = host.key(&["--tenant", "globex", "--role", "viewer"]);
    viewer.get("/api/keys").refused(403, "forbidden");
}

#[test]
fn a_bad_flag_is_one_line_and_makes_no_key() {
    let host = Host::start();
    let cases = [
        ("--scopes", "runs:raed", "`runs:read`"),
        ("--role", "veiwer", "`viewer`"),
        ("--name", "teammate", "admin, developer, operator, viewer, approver, publisher, worker"),
        ("--tenant", "a/b", "tenant"),
        ("--name", "two words", "name"),
    ];
    for (flag, value, cause) in cases {
        host.command(&["keys", "create", flag, value]).failed_in_one_line(&[cause]);
    }
    assert_eq!(items(&host.get("/api/keys").is(200)["keys"]).len(), 1);
}

//! `keys` and `secrets`

use super::Shell;
use crate::events::helpers::column;
use crate::support::*;

#[test]
fn a_key_is_made_listed_and_revoked_through_the_host() {
    let host = Host::start();
    let admin = Shell::of(&host);
    let reader =
        admin.with_key(&admin.ok("keys create --name ada --scopes runs:read --expires-in 90d"));
    reader.ok("runs list");
    reader.run("keys list").exited(3, &["--scopes admin"]);
    admin.run("keys create --tenant acme").exited(2, &["--db"]);

    let listed = admin.json("keys list --name ada");
    assert!(listed["expires_at"].is_string());
    admin.ok(&format!("keys revoke {}", text(&listed["id"])));
    reader.run("runs list").exited(3, &["THROUGHLINE_API_KEY"]);
    assert_eq!(std::fs::read_dir(admin.workspace.path()).unwrap().count(), 0);
}

#[test]
fn a_viewer_lists_and_reads_approvals_without_their_links() {
    let host = Host::start();
    let run = host.launch("steps: {gate: {type: approval, value: 4711}}", json!({})).suspended();
    let admin = Shell::of(&host);
    admin.run("keys create --name teammate").exited(2, &["needs a role", "viewer, approver"]);
    let viewer = admin.with_key(&admin.ok("keys create --name teammate --role viewer"));
    assert!(admin.ok("keys list --name teammate").ends_with("\tviewer"));

    assert_eq!(viewer.json("approvals list")["runId"], run.id);
    let show = format!("approvals show {}", run.id);
    assert_eq!(viewer.json(&show)["request"]["data"]["artifactData"], 4711);
    for line in ["approvals list --json", &show, &format!("{show} --json")] {
        assert!(!viewer.ok(line).contains("ow2.") && admin.ok(line).contains("ow2."), "{line}");
    }
    viewer.run(&format!("approvals accept {}", run.id)).exited(3, &["approvals:respond"]);
}

#[test]
fn a_database_that_is_named_wins_over_the_hosts_url() {
    let host = Host::start();
    let shell = Shell::of(&host).with_key("no-key-of-this-host");
    let mut create = shell.command("keys create --tenant acme --db");
    let made = Process::spawn(create.arg(host.database.name())).finish();
    assert_eq!(shell.with_key(made.succeeded()).rows("keys list").len(), 1);
}

#[test]
fn a_confined_key_is_shown_with_only_the_scopes_that_it_can_use() {
    let host = Host::start();
    let made = host.post("/api/keys", json!({"name": "acme", "sources": ["acme"]})).is(201);
    let usable = json!(["read:events", "read:subscriptions", "write:subscriptions"]);
    assert_eq!(made["scopes"], usable);
    assert_eq!(Shell::of(&host).json("keys list --name acme")["scopes"], usable);
}

#[test]
fn a_secret_comes_from_standard_input_and_never_from_an_argument() {
    let (host, shop) = (Host::start(), Mock::start());
    let shell = Shell::of(&host);
    for line in ["secrets set TOKEN hunter2", "secrets set TOKEN=hunter2"] {
        let outcome = shell.run(line);
        assert!(!outcome.exited(2, &["pipe it in"]).stderr.contains("hunter2"));
    }
    shell.run("secrets set TOKEN").exited(2, &["empty"]);
    assert_eq!(shell.ok("secrets list"), "");

    let mut setting = shell.spawn("secrets set TOKEN");
    setting.type_line("\u{feff} two\nlines \r");
    let set = setting.finish();
    assert_eq!(set.succeeded(), "Set TOKEN.\n");
    assert_contains(&set.stderr, "warning: the value starts or ends with white space");
    let call = format!(
        "type: http, method: POST, url: '{}', json: {{token: '{{{{ secrets.TOKEN }}}}'}}",
        shop.url
    );
    host.launch(&format!("steps: {{call: {{{call}}}}}"), json!({}));
    assert_eq!(shop.next().request.json()["token"], " two\nlines ");
    assert_eq!(column(&shell.rows("secrets list"), "name"), ["TOKEN"]);
    shell.ok("secrets delete TOKEN");
    assert_eq!(shell.ok("secrets list"), "");
}

//! `throughline serve`: the first start, and the starts that fail.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;

use crate::sources::{GATE, NOOP};
use crate::support::*;

const SERVE: [&str; 3] = ["serve", "--listen", "127.0.0.1:0"];

/// Starts a host with these variables, and returns it with its URL and all that it printed.
fn serve(workspace: &Workspace, variables: &[(&str, &str)]) -> (Process, String, String) {
    let mut process = Process::spawn(workspace.command(&SERVE).envs(variables.iter().copied()));
    let greeting = process.stdout.until("/run").to_owned();
    let url = greeting.lines().next().unwrap().rsplit(' ').next().unwrap().to_owned();
    (process, url, greeting)
}

fn printed_key(greeting: &str) -> Option<&str> {
    greeting.lines().find_map(|line| line.trim().strip_prefix("export THROUGHLINE_API_KEY="))
}

#[test]
fn the_first_start_prints_a_key_once_and_commands_that_work() {
    let workspace = Workspace::new();
    let (process, _, greeting) = serve(&workspace, &[]);
    let commands: Vec<_> = greeting.lines().filter(|line| line.starts_with("  ")).collect();
    let pasted =
        Process::spawn(workspace.program("sh").args(["-ec", &commands.join("\n")])).finish();
    let replies = serde_json::Deserializer::from_str(pasted.succeeded()).into_iter::<Value>();
    let result = replies.last().unwrap().unwrap();
    assert_eq!(
        (text(&result["status"]), &result["outputs"]),
        ("completed", &json!({"text": "Hello"}))
    );
    drop(process);

    let (_process, url, second_greeting) = serve(&workspace, &[]);
    let key = printed_key(&greeting).unwrap();
    assert!(printed_key(&second_greeting).is_none() && !second_greeting.contains(key));
    assert_eq!(Client::new(&url, key).run_ids(), [text(&result["runId"])]);
    for file in ["throughline.db", "throughline.db.key"] {
        assert_eq!(fs::metadata(workspace.path().join(file)).unwrap().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_new_admin_key_in_the_environment_replaces_the_old_one() {
    let workspace = Workspace::new();
    let (process, url, greeting) = serve(&workspace, &[("THROUGHLINE_API_KEY", "the-old-key")]);
    assert_eq!(printed_key(&greeting), None);
    Client::new(&url, "the-old-key").get("/runs").is(200);
    drop(process);
    let (_process, url, _) = serve(&workspace, &[("THROUGHLINE_API_KEY", "the-new-key")]);
    Client::new(&url, "the-new-key").get("/runs").is(200);
    Client::new(&url, "the-old-key").get("/runs").is(401);
}

#[test]
fn flags_are_also_variables_and_memory_leaves_no_file() {
    let workspace = Workspace::new();
    let variables = [("THROUGHLINE_DB", ":memory:"), ("THROUGHLINE_TEST_MODE", "1")];
    let (_process, url, greeting) = serve(&workspace, &variables);
    let client = Client::new(&url, printed_key(&greeting).unwrap());
    assert_eq!(client.fixture("noop").outputs(), json!({}));
    assert_eq!(fs::read_dir(workspace.path()).unwrap().count(), 0);
}

#[test]
fn a_stop_does_not_wait_for_open_streams() {
    let host = Host::with_flags(&["--shutdown-timeout", "1h"]);
    let _stream = host.launch(GATE, json!({})).stream("");
    let outcome = host.stop();
    assert_eq!((outcome.code, &*outcome.stderr), (Some(0), ""));
}

#[test]
fn a_port_in_use_is_one_line_and_makes_no_database() {
    let (workspace, taken) = (Workspace::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap().to_string();
    workspace
        .run(&["serve", "--listen", &address])
        .failed_in_one_line(&[&address, "in use", "--listen"]);
    assert_eq!(fs::read_dir(workspace.path()).unwrap().count(), 0);
}

#[test]
fn a_path_that_cannot_be_a_database_is_one_line() {
    let notes = "These are somebody's notes, and they are not a database.\n".repeat(20);
    let workspace = Workspace::new().with_file("notes.txt", &notes);
    let cases = [
        ("missing/a.db", "No such file"),
        ("notes.txt/a.db", "Not a directory"),
        (".", "directory"),
        ("notes.txt", "not a database"),
    ];
    for (path, cause) in cases {
        workspace.run(&[&SERVE[..], &["--db", path]].concat()).failed_in_one_line(&[path, cause]);
    }
    assert_eq!(fs::read_to_string(workspace.path().join("notes.txt")).unwrap(), notes);
}

#[test]
fn an_unwritable_database_is_one_line() {
    const NOBODY: u32 = 65_534;
    let workspace = Workspace::new();
    workspace.run(&["keys", "create", "--db", "old.db"]).succeeded();
    // Root can write anywhere, so it runs the host as nobody, from a copy that nobody can reach.
    Process::spawn(workspace.program("cp").args([Workspace::BINARY, "copy"])).finish().succeeded();
    let is_root = fs::metadata(workspace.path()).unwrap().uid() == 0;
    let set_mode = |name, mode| {
        fs::set_permissions(workspace.path().join(name), Permissions::from_mode(mode)).unwrap();
    };
    set_mode("copy", 0o555);
    set_mode("old.db", 0o444);
    for (directory_mode, path, cause) in
        [(0o555, "new.db", "ermission denied"), (0o777, "old.db", "readonly")]
    {
        set_mode(".", directory_mode);
        let mut command = workspace.program(workspace.path().join("copy"));
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        Process::spawn(command.args(SERVE).args(["--db", path]))
            .finish()
            .failed_in_one_line(&[path, cause]);
    }
}

#[test]
fn a_second_server_on_one_file_is_one_line_and_the_first_goes_on() {
    let workspace = Workspace::new();
    let (_first, url, greeting) = serve(&workspace, &[]);
    workspace.run(&SERVE).failed_in_one_line(&["throughline.db", "another process"]);
    let client = Client::new(&url, printed_key(&greeting).unwrap());
    assert_eq!(client.launch(NOOP, json!({})).outputs(), json!({}));
}

#[test]
fn a_newer_database_is_refused_in_one_line_and_left_untouched() {
    let host = Host::start();
    host.stop().succeeded();
    host.database.mark_as_newer();
    let before = host.database.contents();
    host.command(&SERVE).failed_in_one_line(&["9999", "upgrade"]);
    host.command(&["keys", "create"]).failed_in_one_line(&["9999", "upgrade"]);
    assert!(host.database.contents() == before, "the database was changed");
}

#[test]
fn a_bad_master_key_is_one_line_that_does_not_repeat_it() {
    let workspace = Workspace::new();
    let outcome =
        Process::spawn(workspace.command(&SERVE).env("THROUGHLINE_MASTER_KEY", "hunter2")).finish();
    outcome.failed_in_one_line(&["THROUGHLINE_MASTER_KEY", "32 bytes"]);
    assert!(!outcome.stderr.contains("hunter2"));
}

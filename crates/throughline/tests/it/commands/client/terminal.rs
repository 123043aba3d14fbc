//! The commands on a terminal, which util-linux's `script` provides.

use super::Shell;
use crate::support::*;

const HOSTILE: &str = "\u{1b}]0;owned\u{7}\u{9b}2J\u{202e}\r\n\t";

#[cfg(target_os = "linux")]
impl Shell {
    fn on_terminal(&self, line: &str) -> std::process::Command {
        let mut script = self.exporting(self.workspace.program("script"));
        let line = format!("stty cols 120 rows 40; '{}' {line}", Workspace::BINARY);
        script.env("TERM", "xterm").args(["--quiet", "--return", "--command", &line, "/dev/null"]);
        script
    }
}

#[cfg(target_os = "linux")]
fn shown(command: &mut std::process::Command) -> String {
    Process::spawn(command).finish().succeeded().to_owned()
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_gets_an_aligned_table_in_colour_unless_it_asks_for_none() {
    let host = Host::start();
    let source = format!("steps: {{stop: {{type: fail, message: {}}}}}", "長".repeat(100));
    host.launch(&source, json!({})).ended();
    let shell = Shell::of(&host);
    assert_contains(&shown(&mut shell.on_terminal("runs list")), "\u{1b}[31mfailed");

    let plain = shown(shell.on_terminal("runs list 2>/dev/null").env("NO_COLOR", "1"));
    let [heading, row] = Vec::from_iter(plain.lines())[..] else { panic!("{plain}") };
    assert_eq!((heading.find("STATUS"), plain.find('\u{1b}')), (row.find("failed"), None));
    assert!(row.ends_with('…') && console::measure_text_width(row) <= 120, "{row}");
}

#[test]
fn text_from_the_host_cannot_drive_a_terminal() {
    let host = Host::start();
    let source = "
inputs: {text: {type: string}}
steps:
  gate: {type: approval, title: '{{ inputs.text }}', value: '{{ inputs.text }}'}
  stop: {type: fail, after: gate, message: '{{ inputs.text }}'}";
    let run = host.launch(source, json!({"text": HOSTILE})).suspended();
    let (shell, id) = (Shell::of(&host), &host.run_ids()[0]);
    let check = |line: &str| {
        for line in [line.to_owned(), format!("{line} --json")] {
            let Outcome { stdout, stderr, .. } = shell.run(&line);
            let all = stdout + &stderr;
            assert_contains(&all, "\\u001b]0;owned\\u0007\\u009b2J\\u202e");
            assert!(!all.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{line}: {all}");
        }
    };
    check("approvals list");
    check(&format!("approvals show {id}"));
    assert_eq!(shell.json("approvals list")["title"], HOSTILE);
    run.decide("gate", "accept").is(200);
    for verb in ["follow", "show", "log"] {
        check(&format!("runs {verb} {id}"));
    }
    check("runs list");
    check("events list");
}

#[test]
fn completions_cover_the_client_commands_in_every_shell() {
    let workspace = Workspace::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        assert_contains(workspace.run(&["completions", shell]).succeeded(), "skip-backlog");
    }
}

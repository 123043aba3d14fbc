//! A worker process. It says that it is ready with an empty line, and then answers each line of
//! JSON on its input with one on its output.

use std::io::{self, BufRead, Write};
use std::process::{self, ExitCode};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use throughline_engine::steps::script::Program;
use throughline_json as json;

use super::sandbox::{Sandbox, THREAD_STACK_BYTES};

/// The argument that a worker is started with.
pub const WORKER_COMMAND: &str = "script-worker";

/// Runs scripts until standard input closes. That happens however the host ends, and ends the
/// process even in the middle of a script.
pub fn serve_as_worker() -> ExitCode {
    let (jobs, inbox) = mpsc::channel();
    let listen = move || {
        let mut lines = io::stdin().lock().lines().map_while(Result::ok);
        let _ = lines.try_for_each(|line| jobs.send(line));
        process::exit(0)
    };
    // Scripts stay on the main thread where that has stack enough, since Linux sets priorities by
    // thread and the host knows this one's id.
    let served = thread::Builder::new().spawn(listen).and_then(|_| {
        if confine() {
            return answer_all(&inbox);
        }
        let roomy = thread::Builder::new().stack_size(THREAD_STACK_BYTES);
        roomy.spawn(move || answer_all(&inbox))?.join().unwrap_or(Ok(()))
    });
    if served.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn answer_all(inbox: &Receiver<String>) -> io::Result<()> {
    let mut answers = io::stdout().lock();
    answers.write_all(b"\n")?;
    loop {
        // Made ahead of the job, and freed after the answer, so that neither delays it.
        let sandbox = Sandbox::new().map_err(io::Error::other)?;
        let Ok(line) = inbox.recv() else { return Ok(()) };
        let job: Program = json::from_str(&line).map_err(io::Error::other)?;
        answers.write_all((json::to_text(&sandbox.run(&job)) + "\n").as_bytes())?;
    }
}

/// Limits the process, in case a script escapes QuickJS: no new file or socket, and no core dump
/// with users' data. Returns whether the main thread's stack may grow as far as a script needs.
#[cfg(unix)]
fn confine() -> bool {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    for resource in [Resource::Nofile, Resource::Core] {
        let _ = setrlimit(resource, Rlimit { current: Some(0), maximum: Some(0) });
    }
    getrlimit(Resource::Stack).current.is_none_or(|bytes| bytes >= THREAD_STACK_BYTES as u64)
}

#[cfg(not(unix))]
fn confine() -> bool {
    false
}

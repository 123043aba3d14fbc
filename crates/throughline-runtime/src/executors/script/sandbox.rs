//! One script in one QuickJS runtime. Time is limited by whoever calls this.

use std::cell::Cell;
use std::rc::Rc;
use std::thread;

use rquickjs::context::EvalOptions;
use rquickjs::function::Rest;
use rquickjs::{Coerced, Context, Ctx, Exception, FromJs, Function, Persistent, Runtime, Value};
use throughline_engine::limits::MAX_OUTPUT_BYTES;
use throughline_engine::steps::script::{Program, ScriptError};
use throughline_json::excerpt;
use throughline_protocol::{ErrorCode, Failure};

use super::{bad_output, collation, exact, not_an_object, worker_failed};

/// A script's memory, which is enough to work on the largest output of another step.
const MEMORY_BYTES: usize = 128 << 20;

/// Code is compiled in the host when it is registered, so this bounds the time that takes.
const MAX_CODE_BYTES: usize = 128 << 10;

/// A script's stack, which holds a few thousand nested calls.
const STACK_BYTES: usize = 2 << 20;

/// QuickJS looks at its stack between calls, so the thread's must be well above its limit.
pub(super) const THREAD_STACK_BYTES: usize = 2 * STACK_BYTES;

/// The name by which a stack trace knows the user's code.
const FILE_NAME: &str = "code";

const STORABLE: &str = include_str!("storable.js");

/// Compiles `code` as it would be with these names in `with`, and runs none of it.
pub fn compile(code: &str, names: &[&str]) -> Result<(), ScriptError> {
    let refusal = |line, message: &str| ScriptError::Code { line, message: message.to_owned() };
    if code.len() > MAX_CODE_BYTES {
        return Err(refusal(None, &format!("it is longer than {} KiB", MAX_CODE_BYTES >> 10)));
    }
    if let Some((before, _)) = code.split_once('\0') {
        let line = before.split('\n').count();
        return Err(refusal(Some(line), "it holds a NUL character; write that as `\\0`"));
    }
    let compile = |ctx: Ctx| {
        // The whole text is compiled before its first statement runs, and that one ends it.
        let fault = |code, names: &[&str]| {
            let _ = evaluate(&ctx, format!("throw 0;{}", function(code, names)));
            let thrown = ctx.catch();
            (!thrown.is_int()).then(|| Thrown::read(thrown, code))
        };
        let is_word = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_$".contains(c))
        };
        let is_unfit = |name: &&str| !is_word(name) || fault("", &[name]).is_some();
        if let Some(index) = names.iter().position(is_unfit) {
            return Err(ScriptError::Name(index));
        }
        fault(code, names).map_or(Ok(()), |Thrown { line, text }| Err(refusal(line, &text)))
    };
    in_sandbox(|sandbox| sandbox.context.with(compile))
        .unwrap_or_else(|failure| Err(refusal(None, &failure.message)))
}

/// Runs a job in this process. `stop` is asked now and then, and rarely during costly built-ins.
pub(super) fn run_until(
    job: &Program,
    stop: impl FnMut() -> bool + Send + 'static,
) -> Result<String, Failure> {
    in_sandbox(|sandbox| {
        sandbox.context.runtime().set_interrupt_handler(Some(Box::new(stop)));
        sandbox.run(job)
    })?
}

/// Waits for `work` on a thread of its own, since the caller's stack may be too small.
fn in_sandbox<T: Send>(work: impl FnOnce(&Sandbox) -> T + Send) -> Result<T, Failure> {
    thread::scope(|scope| {
        let roomy = thread::Builder::new().stack_size(THREAD_STACK_BYTES);
        let working = roomy.spawn_scoped(scope, || Sandbox::new().map(|sandbox| work(&sandbox)));
        let ended = working.map_err(worker_failed)?.join();
        ended.map_err(|_| worker_failed("it panicked"))?.map_err(worker_failed)
    })
}

pub(super) struct Sandbox {
    /// Declared first, because it must be dropped before its runtime.
    storable: Persistent<Function<'static>>,
    context: Context,
    has_rejection: Rc<Cell<bool>>,
}

impl Sandbox {
    pub fn new() -> rquickjs::Result<Self> {
        let runtime = Runtime::new()?;
        runtime.set_memory_limit(MEMORY_BYTES);
        runtime.set_max_stack_size(STACK_BYTES);
        let has_rejection = Rc::new(Cell::new(false));
        let noted = Rc::clone(&has_rejection);
        runtime
            .set_host_promise_rejection_tracker(Some(Box::new(move |_, _, _, _| noted.set(true))));
        let context = Context::full(&runtime)?;
        let storable =
            context.with(|ctx| ctx.eval(STORABLE).map(|f: Function| Persistent::save(&ctx, f)))?;
        Ok(Self { storable, context, has_rejection })
    }

    /// Returns the script's result as JSON.
    pub fn run(&self, job: &Program) -> Result<String, Failure> {
        let on_floats = if exact::is_needed(job) { None } else { self.run_on_floats(job) };
        let text = on_floats.unwrap_or_else(|| self.run_exactly(job))?;
        if self.has_rejection.get() || self.context.runtime().is_job_pending() {
            return Err(script_error(
                "the script left asynchronous work, which never runs; remove `async` and `then`",
            ));
        }
        Ok(text)
    }

    /// Returns `None` if the script met a number that a float cannot hold.
    fn run_on_floats(&self, job: &Program) -> Option<Result<String, Failure>> {
        let needs_more = Rc::new(Cell::new(false));
        let noted = Rc::clone(&needs_more);
        let restart = move |ctx: Ctx| -> rquickjs::Result<()> {
            noted.set(true);
            Err(Exception::throw_range(&ctx, "this number needs more than a float"))
        };
        let outcome = self.context.with(|ctx| {
            let prepare = || {
                let restart = Function::new(ctx.clone(), restart)?;
                exact::watch(&ctx, job, restart.clone())?;
                let replacer = replacer(self.storable.clone().restore(&ctx)?, restart)?;
                Ok((ctx.json_parse(job.values.as_str())?, replacer))
            };
            execute(&ctx, &job.code, function(&job.code, &job.names), prepare)
        });
        let may_have_rounded = |text: &String| !exact::printed_floats(text, &job.values).is_empty();
        (!needs_more.get() && !outcome.as_ref().is_ok_and(may_have_rounded)).then_some(outcome)
    }

    fn run_exactly(&self, job: &Program) -> Result<String, Failure> {
        let source = exact::rewrite(&function(&job.code, &job.names)).ok_or_else(|| {
            script_error("the script has a long number, and syntax that cannot be made exact")
        })?;
        Context::full(self.context.runtime()).map_err(worker_failed)?.with(|ctx| {
            let verdicts = exact::install(&ctx).map_err(|_| failure(ctx.catch(), &job.code))?;
            let text = execute(&ctx, &job.code, source, || {
                let replacer = replacer(ctx.eval(STORABLE)?, verdicts.is_sound)?;
                let parse: Function = ctx.eval("JSON.parse")?;
                Ok((parse.call((job.values.as_str(),))?, replacer))
            })?;
            let was_rounded = |float| verdicts.was_rounded.call((float,)).unwrap_or(true);
            if exact::printed_floats(&text, &job.values).into_iter().any(was_rounded) {
                let message = "text in the script's result holds a float beyond 2^53, which has lost \
                    digits; use BigInt, or approximate(x)";
                return Err(bad_output(message.to_owned()));
            }
            Ok(text)
        })
    }
}

fn replacer<'js>(
    storable: Function<'js>,
    is_sound: Function<'js>,
) -> rquickjs::Result<Function<'js>> {
    let load = |ctx: Ctx<'js>| ctx.eval::<Function<'js>, _>(include_str!("unusual.js"));
    storable.call((Function::new(storable.ctx().clone(), load)?, is_sound))
}

/// `prepare` gives the array of the script's arguments, and the replacer for its result.
fn execute<'js>(
    ctx: &Ctx<'js>,
    code: &str,
    source: String,
    prepare: impl FnOnce() -> rquickjs::Result<(Value<'js>, Function<'js>)>,
) -> Result<String, Failure> {
    let called = prepare().and_then(|(values, replacer)| {
        if code.contains("localeCompare") || code.contains("toLocale") {
            let comparator = Function::new(ctx.clone(), collation::comparator)?;
            ctx.eval::<Function, _>(include_str!("locales.js"))?.call::<_, ()>((comparator,))?;
        }
        let values = Rest(Vec::<Value>::from_js(ctx, values)?);
        Ok((evaluate(ctx, source)?.call::<_, Value>((values,))?, replacer))
    });
    let (result, replacer) = called.map_err(|_| failure(ctx.catch(), code))?;
    let text = ctx.json_stringify_replacer(result, replacer);
    let text =
        text.and_then(|text| text.map(|text| text.to_string()).transpose()).map_err(|_| {
            let thrown = ctx.catch();
            match thrown.as_string().and_then(|refusal| refusal.to_string().ok()) {
                Some(refusal) => bad_output(excerpt(&refusal)),
                None => failure(thrown, code),
            }
        })?;
    match text {
        None => Err(not_an_object("nothing")),
        Some(text) if text.len() > MAX_OUTPUT_BYTES => {
            let message =
                format!("the script's result is larger than {} MiB", MAX_OUTPUT_BYTES >> 20);
            Err(Failure::permanent(ErrorCode::PayloadTooLarge, "output-too-large", message))
        }
        Some(text) => Ok(text),
    }
}

fn script_error(message: &str) -> Failure {
    Failure::permanent(ErrorCode::NodeConfigInvalid, "script-error", message)
}

/// The code starts on the first line, so that its lines keep their numbers.
fn function(code: &str, names: &[impl std::borrow::Borrow<str>]) -> String {
    format!("(function ({}) {{{code}\n}})", names.join(", "))
}

fn evaluate<'js>(ctx: &Ctx<'js>, source: String) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.filename = Some(FILE_NAME.to_owned());
    ctx.eval_with_options(source, options)
}

fn failure(thrown: Value, code: &str) -> Failure {
    // With no memory left for an error, QuickJS throws null. Otherwise only the text tells: the class
    // `InternalError` also serves for a string that is too long, and an allocator that noted its
    // refusals would need `unsafe`. The tests of `script-memory` fail if an upgrade rewords it.
    let was_null = thrown.is_null();
    let Thrown { line, text } = Thrown::read(thrown, code);
    let (reason, text) = if was_null || text.contains("InternalError: out of memory") {
        ("script-memory", format!("it needs more than {} MiB of memory", MEMORY_BYTES >> 20))
    } else {
        ("script-error", text)
    };
    let place = line.map(|line| format!(" at line {line}")).unwrap_or_default();
    let message = format!("the script failed{place}: {text}");
    let failure = Failure::permanent(ErrorCode::NodeConfigInvalid, reason, message);
    line.into_iter().fold(failure, |failure, line| failure.with("line", line))
}

struct Thrown {
    line: Option<usize>,
    text: String,
}

impl Thrown {
    /// Only an `Error` knows its line. A fault in the closing brace, which is not the user's, is
    /// put on the code's last line.
    fn read(thrown: Value, code: &str) -> Self {
        let stack = thrown.as_exception().and_then(|error| error.stack()).unwrap_or_default();
        let line_of = |frame: &str| {
            let (_, place) = frame.rsplit_once(&format!("{FILE_NAME}:"))?;
            place.split([':', ')']).next()?.parse::<usize>().ok()
        };
        let last_line = code.trim_end().lines().count().max(1);
        let line = stack.lines().find_map(line_of).map(|line| line.min(last_line));
        let text = if thrown.is_object() && !thrown.is_error() {
            let json = thrown.ctx().json_stringify(&thrown).ok().flatten();
            json.and_then(|text| text.to_string().ok())
        } else {
            thrown.get::<Coerced<String>>().ok().map(|text| text.0)
        };
        Self { line, text: excerpt(text.as_deref().unwrap_or("it threw what cannot be shown")) }
    }
}

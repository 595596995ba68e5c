//! Runs one script in a fresh QuickJS, which reaches nothing but the verbs.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use gm_messages::{Code, Error, Result, error::envelope, registry, text};
use gm_supervisor::{Caller, LARGEST_BODY, Supervisor};
use rquickjs::{Context, Ctx, Function, Object, Persistent, Promise, Runtime, context::EvalOptions, function::Opt};
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::{
    catalog,
    report::{Report, Transcript},
};

const PRELUDE: &str = include_str!("prelude.js");
const MEMORY: usize = 128 << 20;
const STACK: usize = 512 << 10;
/// Time spent in JavaScript. Waiting for a verb does not count.
const COMPUTING: Duration = Duration::from_secs(10);
const LIFETIME: Duration = Duration::from_secs(2 * 3600);
const MOST_CALLS: usize = 20_000;
const CALLS_AT_ONCE: usize = 16;

type Answer = (usize, String, Result<Value>);

/// What the script's host functions share with the loop that drives it.
struct Host {
    supervisor: Arc<Supervisor>,
    caller: Caller,
    runtime: tokio::runtime::Handle,
    slots: Arc<Semaphore>,
    answers: mpsc::Sender<Option<Answer>>,
    /// The `resolve` of each call under way.
    waiting: RefCell<HashMap<usize, Persistent<Function<'static>>>>,
    calls: Cell<usize>,
    transcript: RefCell<Transcript>,
    deadline: Cell<Instant>,
    /// Set once a limit is passed; the script is then stopped whatever it catches.
    stopped: RefCell<Option<Error>>,
}

fn limit(what: String, hint: &str) -> Error {
    Error::new(Code::ScriptLimit, format!("the script was stopped: {what}"), hint)
}

/// A QuickJS that has run nothing but the prelude. Each serves one script.
pub struct Engine {
    prelude: Persistent<Function<'static>>,
    context: Context,
}

impl Engine {
    pub fn new() -> Result<Self> {
        let build = || {
            let runtime = Runtime::new()?;
            runtime.set_memory_limit(MEMORY);
            runtime.set_max_stack_size(STACK);
            let context = Context::full(&runtime)?;
            let prelude =
                context.with(|ctx| ctx.eval::<Function, _>(PRELUDE).map(|prelude| Persistent::save(&ctx, prelude)))?;
            rquickjs::Result::Ok(Self { prelude, context })
        };
        build().map_err(Error::internal)
    }

    /// Blocks until the script, and every verb that it called, has ended.
    pub fn run(
        &self,
        code: &str,
        supervisor: Arc<Supervisor>,
        caller: Caller,
        runtime: tokio::runtime::Handle,
    ) -> Report {
        let (answers, inbox) = mpsc::channel();
        let on_cancel = answers.clone();
        caller.cancel.on_cancel(move || _ = on_cancel.send(None));
        let host = Rc::new(Host {
            supervisor,
            caller,
            runtime,
            slots: Arc::new(Semaphore::new(CALLS_AT_ONCE)),
            answers,
            waiting: RefCell::default(),
            calls: Cell::new(0),
            transcript: RefCell::default(),
            deadline: Cell::new(Instant::now() + COMPUTING),
            stopped: RefCell::default(),
        });
        let watched = host.clone();
        self.context.runtime().set_interrupt_handler(Some(Box::new(move || watched.must_stop())));
        let outcome = self.context.with(|ctx| {
            let outcome =
                self.prelude.clone().restore(&ctx).and_then(|prelude| drive(&ctx, prelude, code, &host, &inbox));
            let outcome = outcome.map_err(|fault| explain(&ctx, fault)).flatten();
            host.drain(&inbox);
            let value = outcome?;
            within_limit(
                "the script's result",
                value.as_deref().unwrap_or_default(),
                "Return only what you will read.",
            )?;
            Ok(value)
        });
        let briefed = host.transcript.borrow().briefed();
        let report = host.transcript.take().report(host.stopped.take().map_or(outcome, Err));
        if briefed.is_some_and(|words| !report.text.contains(&words)) {
            host.supervisor.forget_briefing(&host.caller);
        }
        report
    }
}

fn drive<'js>(
    ctx: &Ctx<'js>,
    prelude: Function<'js>,
    code: &str,
    host: &Rc<Host>,
    inbox: &mpsc::Receiver<Option<Answer>>,
) -> rquickjs::Result<Result<Option<String>>> {
    let functions = Object::new(ctx.clone())?;
    let (for_call, for_log, access) = (host.clone(), host.clone(), host.caller.access);
    functions.set(
        "call",
        Function::new(ctx.clone(), move |ctx: Ctx<'js>, verb: String, body: String| for_call.call(&ctx, verb, &body))?,
    )?;
    functions
        .set("log", Function::new(ctx.clone(), move |line: String| for_log.transcript.borrow_mut().log(&line))?)?;
    functions.set(
        "document",
        Function::new(ctx.clone(), move |verb: Opt<String>| catalog::document(verb.0.as_deref(), access).to_string())?,
    )?;
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some("script".to_owned()));
    let script: Function = ctx.eval_with_options(format!("(async function (gm, console) {{ {code}\n}})"), options)?;
    let promise: Promise = prelude.call((functions, script))?;
    let started = Instant::now();
    loop {
        ctx.drain_jobs().ok();
        if let Some(result) = promise.result() {
            return result.map(Ok);
        }
        if host.must_stop() || host.waiting.borrow().is_empty() {
            let hint = "Await only verbs; there are no timers.";
            return Ok(Err(Error::new(
                Code::ScriptFailed,
                "the script waits for a promise that nothing can settle",
                hint,
            )));
        }
        let waiting_since = Instant::now();
        let Ok(Some((id, verb, reply))) = inbox.recv_timeout(LIFETIME.saturating_sub(started.elapsed())) else {
            host.stop(limit("it ran for two hours".into(), "Split the work over several calls."));
            continue;
        };
        host.deadline.set(host.deadline.get() + waiting_since.elapsed());
        let json = envelope(&reply).to_string();
        host.transcript.borrow_mut().answered(&verb, &reply, &json);
        let resolve = host.waiting.borrow_mut().remove(&id);
        resolve.map(|resolve| resolve.restore(ctx)?.call::<_, ()>((json,))).transpose()?;
    }
}

impl Host {
    fn call<'js>(&self, ctx: &Ctx<'js>, verb: String, arguments: &str) -> rquickjs::Result<Promise<'js>> {
        let (promise, resolve, _) = ctx.promise()?;
        let id = self.calls.replace(self.calls.get() + 1);
        if id >= MOST_CALLS {
            self.stop(limit(format!("it called {MOST_CALLS} verbs"), "Make its loop end."));
            return Ok(promise);
        }
        self.waiting.borrow_mut().insert(id, Persistent::save(ctx, resolve));
        let (supervisor, caller, slots, answers) =
            (self.supervisor.clone(), self.caller.clone(), self.slots.clone(), self.answers.clone());
        let request = registry::find(&verb).and_then(|verb| Ok((verb, body(verb, arguments)?)));
        self.runtime.spawn(async move {
            let _slot = slots.acquire().await;
            let reply = match request {
                Ok((verb, body)) => supervisor.dispatch(verb, body, caller).await,
                Err(error) => Err(error),
            };
            answers.send(Some((id, verb, reply))).ok();
        });
        Ok(promise)
    }

    fn stop(&self, error: Error) {
        self.stopped.borrow_mut().get_or_insert(self.caller.cancel.check().err().unwrap_or(error));
        self.caller.cancel.cancel();
    }

    fn must_stop(&self) -> bool {
        if Instant::now() > self.deadline.get() || self.caller.cancel.is_cancelled() {
            let hint = "Make it end, or run heavy code with `gm.exec_js`, `gm.python` or `gm.bash`.";
            self.stop(limit(format!("it computed for {} seconds", COMPUTING.as_secs()), hint));
        }
        self.stopped.borrow().is_some()
    }

    /// Waits for the verbs that the script did not, so that their refusals are not lost.
    fn drain(&self, inbox: &mpsc::Receiver<Option<Answer>>) {
        for _ in 0..self.waiting.take().len() {
            let answer = (!self.caller.cancel.is_cancelled()).then(|| inbox.recv().ok()).flatten().flatten();
            let Some((_, verb, reply)) = answer else { return };
            self.transcript.borrow_mut().unawaited(&verb, reply);
        }
    }
}

fn within_limit(what: &str, text: &str, hint: &str) -> Result<()> {
    let message = || format!("{what} has {} bytes, and the limit is {LARGEST_BODY}", text.len());
    if text.len() > LARGEST_BODY { Err(Error::new(Code::TooLarge, message(), hint)) } else { Ok(()) }
}

/// `arguments` is a verb's body, and the fields to add to it, as a JSON pair.
fn body(verb: &registry::Verb, arguments: &str) -> Result<Value> {
    within_limit("the body", arguments, "Send less.")?;
    let unreadable = |cause: serde_json::Error| {
        let hint = "Pass objects, lists, numbers and well-formed text, nested fewer than 128 deep.";
        Error::invalid(format!("the body is not plain data: {cause}"), hint)
    };
    let (body, more): (Value, Value) = serde_json::from_str(arguments).map_err(unreadable)?;
    let mut fields = gm_supervisor::fields_of(verb, body)?;
    for (name, value) in more.as_object().into_iter().flatten() {
        fields.entry(name).or_insert(value.clone());
    }
    Ok(Value::Object(fields))
}

fn explain(ctx: &Ctx, fault: rquickjs::Error) -> Error {
    let out_of_memory = || {
        limit(
            format!("it used {} MB of memory", MEMORY >> 20),
            "Hold less at once; page long lists with `limit` and `offset`.",
        )
    };
    let failed = |message: String| {
        let hint = "Correct the script. It is the body of an async function with `gm` and `console` only; `gm.list()` names the verbs.";
        Error::new(Code::ScriptFailed, text::clip(&message, 2000), hint)
    };
    if !fault.is_exception() {
        return if matches!(fault, rquickjs::Error::Allocation) { out_of_memory() } else { failed(fault.to_string()) };
    }
    let thrown = ctx.catch();
    let json = |value| ctx.json_stringify(value).ok().flatten().and_then(|json| json.to_string().ok());
    let property = |name: &str| thrown.as_object()?.get::<_, Option<String>>(name).ok().flatten();
    let reply = thrown.as_object().and_then(|error| json(error.get::<_, rquickjs::Value>("reply").ok()?));
    if let Some(mut refusal) = reply.and_then(|reply| serde_json::from_str::<Error>(&reply).ok()) {
        refusal.fields.shift_remove("ok");
        return refusal;
    }
    match property("message") {
        Some(message) if message == "out of memory" => out_of_memory(),
        // With no memory left for an error object, QuickJS throws null.
        None if thrown.is_null() => out_of_memory(),
        Some(message) => {
            let line = property("stack")
                .and_then(|stack| Some(stack.split("script:").nth(1)?.split([':', ')', '\n']).next()?.to_owned()));
            let place = line.map(|line| format!(" (line {line})")).unwrap_or_default();
            failed(format!("{}: {message}{place}", property("name").unwrap_or("Error".into())))
        }
        None => failed(format!("the script threw {}", json(thrown.clone()).unwrap_or_default())),
    }
}

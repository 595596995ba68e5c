//! Starts actors on first use, restarts them after a panic, and routes every verb.

mod crew;
mod queue;
mod retry;
mod routes;
mod shell;

use std::{
    any::TypeId,
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use gm_actor::{Call, Router};
pub use gm_actor::{Lifetime, Progress};
use gm_messages::{
    Code, Error, Message, Result,
    cancel::Cancel,
    registry::{self, Access, Common, Verb},
    text,
    walk::{Instruction, REMINDER, Remind, Transition},
};
pub use gm_storage::Project;
use gm_storage::briefing::{Need, Sheet};
use parking_lot::Mutex;
use serde_json::Value;
use tracing::Instrument;

use crate::crew::Crew;

/// The largest body, as JSON text.
pub const LARGEST_BODY: usize = 16 << 20;
const LONG: Duration = Duration::from_secs(1);

/// What an entry knows about whoever is calling. A body's own `session_id` and `cwd` come first.
#[derive(Clone)]
pub struct Caller {
    pub session: String,
    /// Whether the caller chose `session`, so that it is the same after a restart.
    pub named_session: bool,
    pub cwd: Option<PathBuf>,
    pub access: Access,
    pub cancel: Cancel,
    pub progress: Progress,
}

impl Caller {
    /// `fallback` names the session unless the host's environment does.
    pub fn new(fallback: &str) -> Self {
        let hosts = ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "GEMINI_SESSION_ID"];
        Self {
            session: hosts.iter().find_map(|name| variable(name)).unwrap_or_else(|| fallback.to_owned()),
            named_session: false,
            cwd: None,
            access: Access::Writes,
            cancel: Cancel::default(),
            progress: Arc::new(|_| {}),
        }
    }

    /// Takes on a `session_id` and `cwd` that the caller gave.
    pub fn with(mut self, session: Option<String>, cwd: Option<String>) -> Self {
        if let Some(session) = session {
            (self.session, self.named_session) = (session, true);
        }
        if let Some(cwd) = cwd {
            self.cwd = Some(self.directory().join(cwd));
        }
        self
    }

    pub fn directory(&self) -> PathBuf {
        let from_host = || {
            ["GM_PROJECT", "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR"]
                .iter()
                .find_map(|name| variable(name))
        };
        self.cwd
            .clone()
            .or_else(|| from_host().map(PathBuf::from))
            .or_else(|| std::env::current_dir().ok())
            .unwrap_or_default()
    }
}

/// Some hosts pass their placeholders on unexpanded.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty() && !value.contains("${"))
}

pub struct Supervisor {
    lifetime: Lifetime,
    /// One crew for each worktree, by its top level.
    crews: Mutex<HashMap<PathBuf, Arc<Crew>>>,
}

impl Supervisor {
    pub fn new(lifetime: Lifetime) -> Self {
        Self { lifetime, crews: Mutex::default() }
    }

    /// Every verb's reply leaves through here, with its credentials hidden.
    pub async fn dispatch(&self, verb: &'static Verb, body: Value, caller: Caller) -> Result<Value> {
        let is_exact = registry::quotes_a_file(verb, &body);
        let reply = self.answer(verb, body, caller).await;
        if is_exact && reply.is_ok() { reply } else { redacted(reply) }
    }

    async fn answer(&self, verb: &'static Verb, body: Value, caller: Caller) -> Result<Value> {
        if verb.access == Access::Writes && caller.access == Access::Reads {
            let message = format!("{} changes things, and this tool only reads", verb.name);
            return Err(Error::new(Code::ReadOnly, message, "Call it from `gm_codemode`."));
        }
        let mut fields = fields_of(verb, body)?;
        let common = Common::take_from(&mut fields)?;
        let caller = caller.with(common.session_id, common.cwd);
        let body = Value::Object(fields);
        let message = verb.decode(&body)?;
        let crew = self.crew(&caller.directory())?;
        let mut call = call(&crew, &caller);
        let span = tracing::info_span!("verb", name = verb.name, session = caller.session);
        let request = common.request_id.filter(|_| verb.access == Access::Writes);
        call.retryable = request.map(|id| retry::name(&id, verb, &body, &caller));
        let run = async |call: Call| {
            let reply = with_progress(verb, call, |call| crew.send(verb.message, message, call)).await;
            let reply = reply.map_err(Error::internal)?;
            tracing::debug!(refused = reply.as_ref().err().map(|error| error.code.to_string()), "answered");
            reply.map(verb.encode)
        };
        // Those two brief the session themselves, and a retry must get the very same reply.
        if call.retryable.is_some() || [TypeId::of::<Instruction>(), TypeId::of::<Transition>()].contains(&verb.message)
        {
            return retry::once(&crew.project, call, run).instrument(span).await;
        }
        let sheet = Sheet::of(&crew.project, &caller.session);
        let need = sheet.need();
        let mut reply = run(call).instrument(span).await;
        match (&mut reply, need) {
            (Ok(Value::Object(fields)), Need::Reminder(silence)) => {
                let reminder = ask(&crew, Remind(silence), &caller).await.ok().flatten();
                fields.extend(reminder.map(|reminder| (REMINDER.to_owned(), reminder.into())));
            }
            (_, Need::Reminder(_)) => {}
            (_, Need::Nothing) => sheet.count_verb(),
        }
        reply
    }

    /// For a caller that never saw the text it was sent: its next verb repeats the rules.
    pub fn forget_briefing(&self, caller: &Caller) {
        self.project(caller).inspect(|project| Sheet::of(project, &caller.session).forget()).ok();
    }

    /// Sends a message that is not a verb, for the entries' own commands.
    pub async fn ask<M: Message>(&self, message: M, caller: &Caller) -> Result<M::Reply> {
        ask(&self.crew(&caller.directory())?, message, caller).await
    }

    pub fn project(&self, caller: &Caller) -> Result<Arc<Project>> {
        Ok(self.crew(&caller.directory())?.project.clone())
    }

    fn crew(&self, dir: &Path) -> Result<Arc<Crew>> {
        let project = gm_worktree::locate(dir)?;
        project.make_private();
        gm_secrets::learn_from(&project.root);
        let mut crews = self.crews.lock();
        if let Some(crew) = crews.get(&project.root).filter(|crew| crew.serves(&project)) {
            return Ok(crew.clone());
        }
        let crew = Arc::new(Crew::new(project, self.lifetime, routes::TABLE));
        if let Some(replaced) = crews.insert(crew.project.root.clone(), crew.clone()) {
            replaced.stop();
        }
        Ok(crew)
    }
}

fn redacted(reply: Result<Value>) -> Result<Value> {
    let mut reply = reply.map_err(Error::redacted)?;
    gm_secrets::redact_json(&mut reply);
    Ok(reply)
}

/// Tells the caller of a verb that is taking long, unless it has said what it is doing.
async fn with_progress<F: Future>(verb: &Verb, call: Call, start: impl FnOnce(Call) -> F) -> F::Output {
    let (progress, has_spoken) = (call.progress.clone(), Arc::new(AtomicBool::new(false)));
    let (tell, mark) = (progress.clone(), has_spoken.clone());
    let speaking = move |doing: &str| {
        mark.store(true, Relaxed);
        tell(doing);
    };
    let mut work = std::pin::pin!(start(Call { progress: Arc::new(speaking), ..call }));
    if let Ok(reply) = tokio::time::timeout(LONG, &mut work).await {
        return reply;
    }
    if !has_spoken.load(Relaxed) {
        progress(&format!("working on {}", verb.name));
    }
    work.await
}

/// A body is an object, nothing, or plain text that stands for the verb's first field.
pub fn fields_of(verb: &Verb, body: Value) -> Result<serde_json::Map<String, Value>> {
    let text_field = body.is_string().then(|| verb.text_field()).flatten();
    match (body, text_field) {
        (Value::Object(fields), _) => Ok(fields),
        (Value::Null, _) => Ok(serde_json::Map::new()),
        (text, Some(field)) => Ok([(field, text)].into_iter().collect()),
        (other, None) => {
            let message = format!("the body must be an object, not {}", text::clip(&other.to_string(), 60));
            Err(Error::invalid(message, format!("The form is {}.", verb.signature())))
        }
    }
}

async fn ask<M: Message>(crew: &Arc<Crew>, message: M, caller: &Caller) -> Result<M::Reply> {
    let reply = crew.send(TypeId::of::<M>(), Box::new(message), call(crew, caller));
    gm_actor::typed::<M>(reply.await.map_err(Error::internal)??)
}

fn call(crew: &Arc<Crew>, caller: &Caller) -> Call {
    let progress = caller.progress.clone();
    Call {
        session: caller.session.as_str().into(),
        cancel: caller.cancel.clone(),
        progress: Arc::new(move |doing| progress(&text::shown(doing))),
        retryable: None,
        router: crew.clone(),
    }
}

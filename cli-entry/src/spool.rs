//! `gm spool`: verbs as files in `.gm/exec-spool/`, for agents that can only read and write files.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use gm_messages::{Code, Error, Millis, Result, cancel::Cancel, error::envelope, registry};
use gm_process::Job;
use gm_storage::{disk, stamp::Stamp};
use gm_supervisor::{Caller, LARGEST_BODY, Project, Supervisor};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use crate::{arguments, output::Output};

const LOOK_EVERY: Duration = Duration::from_millis(20);
const BEAT_EVERY: Millis = 3000;
const CLAIMED: &str = "inflight";
const STATUS: &str = ".status.json";

/// A file `in/<verb>/<task>.<ending>`.
struct Request {
    file: PathBuf,
    verb: String,
    task: String,
}

/// How each waiting file looked last time, and whether it has been dealt with.
type Seen = HashMap<PathBuf, (Stamp, bool)>;

pub async fn run(supervisor: &Arc<Supervisor>, caller: Caller, output: Output) -> Result<()> {
    let project = supervisor.project(&caller)?;
    let _only_spool =
        project.lock("spool", "this worktree's spool", Duration::ZERO, &caller.cancel).map_err(|error| Error {
            hint: "Another `gm spool` is serving it; use that one, or stop it first.".into(),
            ..error
        })?;
    let inbox = project.spool("in")?;
    fs::create_dir_all(&inbox).map_err(|cause| Error::io(format_args!("make {}", inbox.display()), &cause))?;
    // Nobody can tell who wrote these: they may have come in an archive, or have run halfway.
    let mut seen = Seen::new();
    for (request, stamp) in waiting(&project) {
        let message = "this request was here before `gm spool` started, so it was not run";
        answer(&project, &request, Err(Error::new(Code::Cancelled, message, "Write it again under a new name.")));
        seen.insert(request.file, (stamp, true));
    }
    output.say("Serving .gm/exec-spool/in/ until you press Ctrl-C.");
    let mut beaten = 0;
    let listen = |kind| signal(kind).map_err(|cause| Error::io("listen for signals", &cause));
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    loop {
        if gm_storage::now().abs_diff(beaten) > BEAT_EVERY {
            beaten = gm_storage::now();
            project.post(STATUS, json!({"ts": beaten, "pid": std::process::id()}).to_string().as_bytes())?;
        }
        for request in settled(&project, &mut seen) {
            tokio::spawn(serve(supervisor.clone(), project.clone(), caller.clone(), request));
        }
        tokio::select! {
            () = tokio::time::sleep(LOOK_EVERY) => {}
            _ = interrupt.recv() => break,
            _ = terminate.recv() => break,
        }
    }
    fs::remove_file(project.spool(STATUS)?).ok();
    Ok(())
}

/// Links are passed over, so nothing outside the inbox is read or removed.
fn waiting(project: &Project) -> Vec<(Request, Stamp)> {
    let entries = |dir: &Path| dir.read_dir().into_iter().flatten().flatten();
    let inbox = project.spool("in").ok();
    let folders =
        inbox.iter().flat_map(|inbox| entries(inbox)).filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
    let request = |entry: fs::DirEntry| {
        let (file, metadata) = (entry.path(), entry.metadata().ok().filter(fs::Metadata::is_file)?);
        let (verb, task) = (file.parent()?.file_name()?.to_str()?.to_owned(), file.file_stem()?.to_str()?.to_owned());
        let is_draft = task.starts_with('.') || file.to_str()?.rsplit('/').next()?.contains(".tmp");
        (!is_draft).then(|| (Request { file, verb, task }, Stamp::of(&metadata)))
    };
    folders.flat_map(|folder| entries(&folder.path())).filter_map(request).collect()
}

/// The requests that have stopped changing, since not every agent can write a file in one step.
fn settled(project: &Project, seen: &mut Seen) -> Vec<Request> {
    // Git writes a checkout's files first, and says in its index that they are tracked only afterwards.
    let is_checking_out = project.git_dir.join("index.lock").exists();
    let (before, mut ready) = (std::mem::take(seen), Vec::new());
    for (request, stamp) in
        waiting(project).into_iter().filter(|(it, _)| it.file.extension().is_none_or(|end| end != CLAIMED))
    {
        let was_taken = before.get(&request.file).filter(|(then, _)| *then == stamp).map(|(_, was_taken)| *was_taken);
        let is_ready = was_taken == Some(false) && !is_checking_out;
        seen.insert(request.file.clone(), (stamp, is_ready || was_taken == Some(true)));
        ready.extend(is_ready.then_some(request));
    }
    ready.sort_by_key(|request| seen[&request.file].0.changed);
    ready
}

fn came_with_checkout(project: &Project, file: &Path) -> Result<bool> {
    let is_in_submodule = file.ancestors().take_while(|dir| *dir != project.root).any(|dir| dir.join(".git").exists());
    let mut tracked = gm_process::command("git", &project.root);
    tracked.args(["ls-files", "--", &format!(":(top,literal,icase){}", project.relative(&file.to_string_lossy())?)]);
    let listed = Job::new(tracked, Duration::from_secs(30)).run(&Cancel::default())?;
    Ok(is_in_submodule || !listed.succeeded() || !listed.stdout.is_empty())
}

/// Takes the request for this process, and reads it.
fn claim(project: &Project, request: &Request) -> Result<String> {
    if came_with_checkout(project, &request.file)? {
        let message = "git tracks this request, so it came with the checkout and was not run";
        return Err(Error::new(Code::Cancelled, message, "Write the request under a new name."));
    }
    let claimed = request.file.with_extension(CLAIMED);
    fs::rename(&request.file, &claimed).map_err(|cause| Error::io("claim the request", &cause))?;
    Ok(disk::read_text(&claimed, LARGEST_BODY as u64)?.unwrap_or_default())
}

async fn serve(supervisor: Arc<Supervisor>, project: Arc<Project>, caller: Caller, request: Request) {
    let reply = async {
        let source = claim(&project, &request)?;
        let named = source.strip_prefix("gm_session_id=").map(|rest| rest.split_once('\n').unwrap_or((rest, "")));
        let by_name = request.task.rsplit_once('-').map_or(request.task.as_str(), |(session, _)| session);
        let (session, source) = named.unwrap_or((by_name, &source));
        let verb = registry::find(&request.verb)?;
        let body = Value::Object(arguments::parse_body(verb, source)?);
        supervisor.dispatch(verb, body, caller.with(Some(session.trim().to_owned()), None)).await
    };
    answer(&project, &request, reply.await);
    fs::remove_file(request.file.with_extension(CLAIMED)).ok();
}

fn answer(project: &Project, request: &Request, reply: Result<Value>) {
    let is_exec = registry::find(&request.verb).is_ok_and(|verb| verb.text_field().as_deref() == Some("code"));
    let mut fields = match &reply {
        Ok(data) if is_exec => json!({"ok": true, "data": data.to_string()}),
        Ok(data) => json!({"ok": true, "data": data}),
        Err(error) => {
            let mut fields = envelope(&reply);
            fields["next_dispatch_hint"] = json!(error.hint);
            if error.code == Code::GateDenied {
                let refusing = error.gates().into_iter().filter(|gate| gate.status.blocks());
                fields["residuals"] = refusing.map(|gate| gate.to_string()).collect();
                (fields["gate_denied"], fields["reason"]) = (json!(true), json!(error.message));
            }
            fields
        }
    };
    fields["verb"] = json!(request.verb);
    let name = format!("out/{}-{}.json", request.verb, request.task);
    let posted =
        project.post(&name, fields.to_string().as_bytes()).and_then(|()| project.post(&format!("{name}.ready"), b""));
    if let Err(error) = posted {
        eprintln!("{error}");
    }
}

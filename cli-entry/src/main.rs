//! The `gm` binary: arguments in, one reply out.

mod arguments;
mod board;
mod commands;
mod demo;
mod doctor;
mod export;
mod hook;
mod hosts;
mod init;
mod manuals;
mod output;
mod person;
mod render;
mod render_advice;
mod render_memory;
mod render_search;
mod spool;
mod verify;

use std::{process::ExitCode, sync::Arc};

use gm_process::tuning;
use gm_supervisor::{Caller, Lifetime, Supervisor};

use crate::{
    arguments::{Invocation, Request},
    commands::Command,
    output::{Output, Reply},
};

fn main() -> ExitCode {
    if let Some(code) = gm_runners::shim::run() {
        return code.into();
    }
    // ONNX Runtime reports to its makers unless this is set before it loads; its own switch comes too late.
    #[expect(unsafe_code, reason = "no other thread exists yet")]
    unsafe {
        std::env::set_var("ORT_DISABLE_TELEMETRY", "1");
    }
    if let Some(level) = std::env::var("GM_LOG").ok().and_then(|level| level.parse::<tracing::Level>().ok()) {
        let timed = tracing_subscriber::fmt::format::FmtSpan::CLOSE;
        tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(level).with_span_events(timed).init();
    }
    let Invocation { request, cwd, json } = arguments::parse(std::env::args_os().collect());
    let json = json
        || matches!(&request, Ok(Request::Command(Command::Verify(options))) if options.format == verify::Format::Json);
    let output = Output { json };
    let request = match request {
        Ok(request) => request,
        // To a host, any other exit code from a hook means "do not stop", so an outdated command would trap the agent.
        Err(refusal) if std::env::args_os().nth(1).is_some_and(|first| first == "hook") => {
            Output { json: false }.refuse_arguments(refusal);
            return ExitCode::SUCCESS;
        }
        Err(refusal) => return output.refuse_arguments(refusal),
    };
    let is_server = matches!(request, Request::Command(Command::Mcp));
    let stays = is_server
        || matches!(request, Request::Command(Command::Spool | Command::Board(board::Options { html: None, .. })));
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    if stays {
        tuning::keep_heap_small();
        tuning::prefer_short_turns();
        runtime.on_thread_start(tuning::prefer_short_turns);
    }
    let runtime = match runtime.enable_all().max_blocking_threads(2048).build() {
        Ok(runtime) => runtime,
        Err(cause) => return output.finish(Err(gm_messages::Error::io("start", &cause))),
    };
    let supervisor = Arc::new(Supervisor::new(if stays { Lifetime::Server } else { Lifetime::OneShot }));
    let session = if is_server {
        hook::server_session_prefix(std::os::unix::process::parent_id()) + &gm_storage::random_suffix()
    } else {
        "cli".to_owned()
    };
    let caller = Caller { cwd, progress: output.progress(), ..Caller::new(&session) };
    let code = runtime.block_on(async {
        match request {
            Request::Verb(verb, body) => {
                let is_exact = gm_messages::registry::quotes_a_file(verb, &body);
                let reply = supervisor.dispatch(verb, body, caller).await;
                output.finish_verb(reply.map(|value| Reply { text: render::verb(verb, &value, json), value }), is_exact)
            }
            Request::Command(command) => output.finish(command.run(&supervisor, caller, output).await),
        }
    });
    // Every write is durable already. Closing the store and freeing the plan would only make the caller wait.
    std::mem::forget((runtime, supervisor));
    code
}

//! The MCP handlers. Replies are text only, since hosts disagree on structured content.

use std::{sync::Arc, time::Duration};

use gm_messages::{Error, Result};
use gm_supervisor::{Caller, Supervisor};
use rmcp::{ErrorData, RoleServer, ServerHandler, model::*, service::RequestContext};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    asking::Asking,
    catalog,
    jobs::{Job, Jobs, Stage},
    report::Report,
};

/// Under the 45 s that the contract promises, with room for the reply to travel.
const LONGEST_WAIT: Duration = Duration::from_secs(44);
const LONGEST_REPLY: usize = 10_000;
const ROOM_FOR_FOOTER: usize = 200;
const QUESTION: &str = "waiver";
/// The host is showing its own prompt meanwhile, so it is not being held up.
const A_PERSONS_TIME: Duration = Duration::from_secs(600);

pub struct Server {
    supervisor: Arc<Supervisor>,
    caller: Caller,
    pub jobs: Arc<Jobs>,
    asking: Asking,
}

/// Unknown arguments are ignored, because some hosts add their own.
#[derive(Deserialize)]
struct Arguments {
    code: Option<String>,
    cwd: Option<String>,
    session_id: Option<String>,
    resume: Option<String>,
    offset: Option<usize>,
    wait_ms: Option<u64>,
}

type Context = RequestContext<RoleServer>;

impl Server {
    pub fn new(supervisor: Arc<Supervisor>, caller: Caller) -> Self {
        Self { supervisor, caller, jobs: Arc::default(), asking: Asking::default() }
    }

    /// Runs the call, and puts to the user whatever it leaves for a person, if the host can ask them.
    async fn answer(
        &self,
        caller: Caller,
        request: CallToolRequestParams,
        context: &Context,
    ) -> Result<Result<Report, InputRequiredResult>> {
        if let Some(asked) = request.request_state.as_deref().and_then(|state| self.asking.take(state)) {
            let answers = request.input_responses.unwrap_or_default();
            return asked.conclude(&self.supervisor, answers.get(QUESTION).unwrap_or(&Value::Null)).await.map(Ok);
        }
        let (report, caller) = self.run(caller, request.arguments.unwrap_or_default(), context).await?;
        let can_ask = context
            .client_capabilities()
            .is_some_and(|client| client.elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none()));
        let Some((form, asked)) =
            (if can_ask { self.asking.prepare(&self.supervisor, &caller, &report).await } else { None })
        else {
            return Ok(Ok(report));
        };
        let is_stateless = context.protocol_version().is_some_and(|version| version.as_str() >= "2026-07-28");
        if is_stateless {
            let requests =
                serde_json::from_value(json!({ QUESTION: {"method": "elicitation/create", "params": form} }))
                    .map_err(Error::internal)?;
            return Ok(Err(InputRequiredResult::new(Some(requests), Some(self.asking.hold(asked)))));
        }
        let answer = context
            .peer
            .create_elicitation_with_timeout(
                serde_json::from_value(form).map_err(Error::internal)?,
                Some(A_PERSONS_TIME),
            )
            .await;
        asked.conclude(&self.supervisor, &json!(answer.ok())).await.map(Ok)
    }

    async fn run(&self, mut caller: Caller, arguments: JsonObject, context: &Context) -> Result<(Report, Caller)> {
        let usage = "Pass `code`, such as: return await gm.instruction({prompt: \"<the task>\"})";
        let arguments = Arguments::deserialize(Value::Object(arguments))
            .map_err(|cause| Error::invalid(format!("bad arguments: {cause}"), usage))?;
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        // Codex names its session in each call, by the id that its hooks are given too.
        if let Some(session) = context.meta.get("sessionId").and_then(Value::as_str) {
            session.clone_into(&mut caller.session);
        }
        let caller = caller.with(given(arguments.session_id), given(arguments.cwd));
        let (job, is_new) = match (given(arguments.resume), given(arguments.code)) {
            (Some(id), _) => (self.jobs.find(id.trim())?, false),
            (None, Some(code)) => (self.jobs.start(code, self.supervisor.clone(), caller)?, true),
            (None, None) => return Err(Error::invalid("there is no script", usage)),
        };
        let patience =
            arguments.wait_ms.filter(|wait| *wait > 0).map_or(LONGEST_WAIT, Duration::from_millis).min(LONGEST_WAIT);
        let report = match wait(job.clone(), patience, context).await {
            Stage::Running(doing) => {
                let hint = format!(
                    "Not finished yet. Call this tool with {{\"resume\": \"{}\"}}; do not send the script again.",
                    job.id
                );
                Report {
                    text: json!({"status": "pending", "id": job.id, "doing": doing, "hint": hint}).to_string(),
                    failed: false,
                    trouble: None,
                }
            }
            Stage::Done(report) => {
                if is_new && report.text.len() <= LONGEST_REPLY {
                    self.jobs.forget(&job.id);
                }
                Report {
                    text: page(&report.text, arguments.offset.filter(|_| !is_new).unwrap_or(0), &job.id),
                    ..*report
                }
            }
        };
        Ok((report, job.caller))
    }
}

async fn wait(mut job: Job, patience: Duration, context: &Context) -> Stage {
    let mut deadline = std::pin::pin!(tokio::time::sleep(patience));
    let mut step = 0.0;
    loop {
        let stage = job.stage.borrow_and_update().clone();
        let Stage::Running(doing) = &stage else { return stage };
        if let Some(token) = context.meta.get_progress_token().filter(|_| !doing.is_empty()) {
            step += 1.0;
            context.peer.notify_progress(ProgressNotificationParam::new(token, step).with_message(doing)).await.ok();
        }
        tokio::select! {
            Ok(()) = job.stage.changed() => {}
            () = &mut deadline => return stage,
            () = context.ct.cancelled() => {
                job.cancel.cancel();
                return stage;
            }
        }
    }
}

/// `offset` counts characters.
fn page(text: &str, offset: usize, id: &str) -> String {
    let rest = text.char_indices().nth(offset).map_or("", |(start, _)| &text[start..]);
    let shown = LONGEST_REPLY - ROOM_FOR_FOOTER;
    match rest.char_indices().nth(LONGEST_REPLY).and(rest.char_indices().nth(shown)) {
        None => rest.to_owned(),
        Some((end, _)) => {
            let (left, next) = (rest[end..].chars().count(), offset + shown);
            format!(
                "{}\n[cut: {left} more characters. Call this tool with {{\"resume\": \"{id}\", \"offset\": {next}}}]",
                &rest[..end]
            )
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_prompts().enable_resources().build())
            .with_server_info(Implementation::new("gm", env!("CARGO_PKG_VERSION")))
            .with_instructions(catalog::INSTRUCTIONS)
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, _: Context) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(catalog::tools()))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let Some((_, access)) = catalog::TOOLS.into_iter().find(|(name, _)| *name == request.name) else {
            return Err(ErrorData::invalid_params(
                format!("there is no tool `{}`; use gm_codemode or gm_query", request.name),
                None,
            ));
        };
        let Report { text, failed, .. } =
            match self.answer(Caller { access, ..self.caller.clone() }, request, &context).await {
                Ok(Ok(report)) => report,
                Ok(Err(question)) => return Ok(CallToolResponse::InputRequired(question)),
                Err(error) => error.into(),
            };
        let content = vec![ContentBlock::text(gm_messages::text::printable(&text))];
        Ok(if failed { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(catalog::prompts()))
    }

    async fn get_prompt(&self, request: GetPromptRequestParams, _: Context) -> Result<GetPromptResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params(format!("there is no prompt `{}`", request.name), None);
        let mut text = gm_config::skills::find(&request.name).ok_or_else(unknown)?.body.to_owned();
        let argument = |name: &str| request.arguments.as_ref()?.get(name)?.as_str().filter(|value| !value.is_empty());
        let caller = self.caller.clone().with(None, argument("cwd").map(str::to_owned));
        let status = self.supervisor.ask(gm_messages::walk::PhaseStatus::default(), &caller).await.unwrap_or_default();
        if let (Some(outcome), Some(phase), Some(task)) =
            (status.outcome.filter(|outcome| outcome.is_live()), status.phase, status.task)
        {
            text += &format!("\n\nA walk is {outcome} here, in {phase}, for the task: {task}");
        }
        text.extend(argument("cwd").map(|cwd| format!("\n\nPass this as the tool's `cwd`: {cwd}")));
        text.extend(argument("task").map(|task| format!("\n\nThe task: {task}")));
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(catalog::resources()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let unknown = || {
            ErrorData::resource_not_found(
                format!("there is no resource {}; skill://index lists them", request.uri),
                None,
            )
        };
        let (text, media_type) = catalog::read(&request.uri).ok_or_else(unknown)?;
        Ok(ReadResourceResult::new(vec![ResourceContents::text(text, &request.uri).with_mime_type(media_type)]).into())
    }
}

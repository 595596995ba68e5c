//! The one list of verbs. Schemas, CLI flags, help and the reference page all derive from it.

use std::any::{Any, TypeId};

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{
    Code, Error, Message, Result,
    advice::*,
    board::*,
    check::*,
    ci::*,
    config::*,
    cycle::*,
    exec::*,
    files::*,
    gate::*,
    git::*,
    health::*,
    hive::{Conclusion, Hive},
    insight::*,
    memory::*,
    mesh::*,
    plan::*,
    prose::*,
    report::*,
    search::*,
    statement::*,
    task::*,
    text,
    walk::*,
};

/// A message or reply whose type only its route knows.
pub type Erased = Box<dyn Any + Send>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Reads,
    Writes,
}

pub struct Verb {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub access: Access,
    pub doc: &'static str,
    pub message: TypeId,
    pub body_schema: fn() -> Value,
    pub reply_schema: fn() -> Value,
    /// Turns the reply that this verb's handler gave into JSON.
    pub encode: fn(Erased) -> Value,
    decode: fn(&Value) -> Result<Erased, serde_path_to_error::Error<serde_json::Error>>,
}

macro_rules! verbs {
    ($($name:literal $(| $alias:literal)*, $access:ident, $body:ty => $reply:ty, $doc:literal;)*) => {
        $(impl Message for $body { type Reply = $reply; })*

        pub static VERBS: &[Verb] = &[$(Verb {
            name: $name,
            aliases: &[$($alias),*],
            access: Access::$access,
            doc: $doc,
            message: TypeId::of::<$body>(),
            body_schema: schema::<$body>,
            reply_schema: schema::<$reply>,
            encode: encode::<$reply>,
            decode: decode::<$body>,
        }),*];
    };
}

verbs! {
    "instruction", Writes, Instruction => Guidance,
        "Start a walk with `prompt`, or join the open one; says what to do now";
    "transition", Writes, Transition => Guidance,
        "Move to another state; into COMPLETE, gm runs the checks and gates first";
    "gates", Reads, Gates => GatesReply, "Dry run of finishing: what would refuse now. Runs no check";
    "phase-status" | "status", Reads, PhaseStatus => Status, "The walk's state, outcome, base and counts";
    "walk-block", Writes, WalkBlock => Status, "Stop without calling the work done, because a person must decide";
    "walk-abort", Writes, WalkAbort => Status, "Give the walk up; a later walk that holds its changes takes it over";
    "prd-add", Writes, PrdAdd => Added, "Add a row to the plan";
    "prd-list", Reads, PrdList => Listing, "List plan rows: the walk's first, then the backlog, closed ones last";
    "prd-claim", Writes, PrdClaim => Claimed, "Take a row, or the next ready one, so that other agents leave it";
    "prd-note", Writes, PrdNote => Updated, "Add a note to a row";
    "prd-defer", Writes, PrdDefer => Updated, "Set a row aside; finishing without it needs a person";
    "prd-resolve", Writes, PrdResolve => Resolved, "Close a row on evidence that gm confirms";
    "unknown-add" | "mutable-add", Writes, UnknownAdd => Added, "Record a question that must be answered before the end";
    "unknown-list" | "mutable-list", Reads, UnknownList => Listing, "List unknowns";
    "unknown-resolve" | "mutable-resolve", Writes, UnknownResolve => Resolved,
        "Answer an unknown with evidence that gm confirms";
    "import", Writes, Import => Imported, "Bring the original gm's single-file plans into the backlog";
    "residual-scan", Writes, ResidualScan => Scanned, "Look for work that is left over; a clean scan opens its gate";
    "claim-audit", Reads, ClaimAudit => Audited, "Find claims of shipped work that name no commit of this repository";
    "justify-growth", Writes, JustifyGrowth => Growth, "Record why the walk adds more lines than it removes";
    "review", Writes, Review => Reviewed, "Record a review of the walk's diff as it is now";
    "artifact", Writes, Artifact => Submitted, "Submit this state's document; the reply has the gate id for `reflect`";
    "reflect", Writes, Reflect => Guidance, "Decide on the artifact: continue, pivot, rewind or abort. Makes the move";
    "ground", Writes, Ground => Grounded, "Record the plan's steps, and the code or memories that they rest on";
    "cycles", Reads, Cycles => Registry, "The walks that have artifacts, archived ones too";
    "scope", Reads, MeasureScope => ScopeUse, "How much of its budget of files and lines the walk's diff has used";
    "scope-extend", Writes, ScopeExtend => ScopeUse, "Raise that budget, with a reason that goes into the report";
    "analyze_task", Reads, AnalyzeTask => Analysis, "A task's kind, related code, blast radius, memories, past walks and route";
    "task-graph", Reads, TaskGraph => Tasks, "Walks, rows and unknowns with their links, as Mermaid too";
    "task-transfer", Writes, TaskTransfer => Transfer, "A short brief from which a new chat carries the walk on";
    "memorize" | "memorize-fire", Writes, Memorize => Memorized, "Keep a fact for later walks, anchored to the code that it is about";
    "recall", Reads, Recall => Recalled, "Find memories by meaning and words; each says whether it still holds";
    "forget" | "memorize-prune", Writes, Forget => Forgotten, "Delete a memory, or those that are stale or unused";
    "memory-confirm", Writes, MemoryConfirm => Memorized, "Say that a memory holds for the code as it is now";
    "memory-invalidate", Writes, MemoryInvalidate => Memorized, "Mark a memory as wrong, and keep it";
    "memory-link", Writes, MemoryLink => Memorized, "Say that one memory supports, contradicts or refines another";
    "fog", Reads, Fog => FogMap, "What is known, assumed, stale or unknown, by path";
    "check", Writes, Check => Checked, "Run the project's checks, or reuse their receipts if nothing changed";
    "receipt", Reads, ReadReceipt => ReceiptPage, "Read a receipt and the full output behind it";
    "exec_js" | "node" | "js", Writes, ExecJs => Executed, "Run JavaScript in Node, as an async function body";
    "bash" | "sh" | "shell", Writes, Bash => Executed, "Run a bash script in the project";
    "python" | "py", Writes, Python => Executed, "Run Python in the project's environment";
    "grep" | "rg", Reads, Grep => Grepped, "Every line that matches some text or a regular expression";
    "codesearch" | "code_search" | "search", Reads, CodeSearch => Found, "Find code by what it does or what it is called, best first";
    "callers", Reads, Callers => Reach, "The calls of a function, method or class";
    "callees", Reads, Callees => Reach, "The calls that a function makes";
    "impact", Reads, Impact => Reach, "All that reaches a symbol or the walk's changes, with the tests among it";
    "codeinsight", Reads, CodeInsight => Insight, "An overview, a file's outline, a symbol, imports, cycles, hotspots, orphans or duplicates";
    "codeinsight_index", Writes, BuildIndex => IndexStatus, "Bring the search index up to date, and wait for it";
    "crux", Reads, Crux => Rarities, "The rarest lines of a large log or corpus";
    "rules", Reads, ListRules => RuleList, "The rules of the packs that fit the project's stack";
    "rules-check", Reads, CheckRules => Advice, "Run those rules on the lines that the walk added, or on files";
    "style", Reads, CheckStyle => Advice, "The repository's habits of naming and importing, and where the walk departs from them";
    "architecture", Reads, Architecture => Structure, "Modules and their imports, paths, cycles, hubs, hotspots, layers, or whether something exists already";
    "validate-text", Reads, ValidateText => Linted, "Check a commit message, pull request or issue against the project's policy";
    "draft-text", Reads, DraftText => Drafted, "Draft a commit message, pull request or issue from the walk's report";
    "hive", Writes, Hive => Conclusion, "Ask the user's models one question, or for a review, and merge their answers. It may cost money";
    "mesh-sync", Writes, MeshSync => Roster, "Exchange presence, claims and messages with the other clones";
    "mesh-status", Reads, MeshStatus => Roster, "The mesh as of the last exchange";
    "mesh-send", Writes, MeshSend => Posted, "Send a message to one peer, or to all";
    "mesh-inbox", Writes, MeshInbox => Inbox, "Fetch and read the peers' messages, which are untrusted";
    "mesh-handover", Writes, MeshHandover => HandedOver, "Offer the walk, with its commits and plan, to another clone";
    "mesh-accept", Writes, MeshAccept => HandedOver, "Take a walk that a peer offers; all of it must be proved again here";
    "stats", Reads, Stats => Figures, "Time in each state, refusals by gate, and reused checks; from this worktree alone";
    "stats-export", Writes, StatsExport => Figures, "Post those figures to the endpoint that the user has set";
    "fs_read", Reads, FsRead => FileText, "Read a file of the project, or a range of its lines";
    "fs_write", Writes, FsWrite => Written, "Write a file of the project";
    "report", Reads, MakeReport => Report, "What was asked, what was proved, and what was not";
    "health", Reads, Health => Vitals, "How gm itself is doing: actors, queues, restarts, the store, the index and sync";
    "git_status", Reads, GitStatus => StatusList, "The branch, and the files that differ from HEAD";
    "git_diff", Reads, GitDiff => Patch, "A diff of the worktree, the index, a range or the whole walk";
    "git_log", Reads, GitLog => Commits, "Recent commits";
    "git_show", Reads, GitShow => Patch, "A commit, or a file as it was in one";
    "git_add", Writes, GitAdd => Done, "Stage files";
    "git_commit", Writes, GitCommit => Committed, "Commit the named files, or else the walk's; refuses a secret";
    "git_push", Writes, GitPush => Pushed, "Push a branch, never by force; refuses a secret";
    "git_finalize", Writes, GitFinalize => Finalized, "Commit the walk's files and, under `finish: push`, push and ask CI";
    "git_pull", Writes, GitPull => Done, "Bring in the remote's commits";
    "git_branch", Writes, GitBranch => Branches, "List branches, make one, or delete one that is merged";
    "git_checkout", Writes, GitCheckout => Done, "Switch branch, or take files from a commit; loses no edit";
    "git_stash", Writes, GitStash => Done, "Put edits aside, list them, or bring them back";
    "git_merge", Writes, GitMerge => Done, "Merge a branch, or call off a merge";
    "git_revert", Writes, GitRevert => Done, "Undo a commit with a new one";
    "git_worktree", Writes, GitWorktree => Done, "List worktrees, add one, or remove one that holds no work";
    "ci-status", Reads, CiStatus => CiReport, "What the forge says about a commit's CI";
    "ci-log", Reads, CiLog => LogLines, "Lines of a CI run's logs, by job, step or pattern";
    "graph", Reads, DrawGraph => Drawing, "A workflow as Mermaid or DOT";
    "fsm-vendor", Writes, FsmVendor => Vendored, "Copy a built-in workflow and its prose into .gm/instructions/";
    "fsm-validate", Reads, FsmValidate => Validated, "Check settings, graphs, hooks and prose; faults come with file and line";
    "config-resolve", Reads, ConfigResolve => Resolution, "Each setting with the tier that gave it, and the keys that have no effect";
    "config-sync-now", Writes, ConfigSyncNow => Synced, "Bring the configuration repositories up to date now";
}

/// The fields that every body accepts.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Common {
    /// Who is calling; claims belong to a session.
    pub session_id: Option<String>,
    /// A directory inside the project.
    pub cwd: Option<String>,
    /// A retry with the same id gets the first reply and changes nothing.
    pub request_id: Option<String>,
}

impl Common {
    pub fn schema() -> Value {
        schema::<Self>()
    }

    pub fn take_from(body: &mut Map<String, Value>) -> Result<Self> {
        let mut take = |name: &str| match body.shift_remove(name) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) => Ok(Some(text).filter(|text| !text.is_empty())),
            Some(Value::Number(number)) => Ok(Some(number.to_string())),
            Some(_) => Err(Error::invalid(format!("`{name}` must be text"), format!("Pass `{name}` as a string."))),
        };
        Ok(Self { session_id: take("session_id")?, cwd: take("cwd")?, request_id: take("request_id")? })
    }
}

/// Finds a verb by name or alias. Hyphen and underscore are the same.
pub fn find(name: &str) -> Result<&'static Verb> {
    let plain = |byte| if byte == b'_' { b'-' } else { byte };
    let same = |known: &&str| known.bytes().map(plain).eq(name.bytes().map(plain));
    VERBS.iter().find(|verb| same(&verb.name) || verb.aliases.iter().any(same)).ok_or_else(|| {
        let near = text::nearest(&name.replace('_', "-"), VERBS.iter().map(|verb| verb.name));
        let hint = format!("{}`gm.list()` and `gm --help` list the verbs.", text::suggest(&near));
        Error::new(Code::UnknownVerb, format!("there is no verb `{}`", text::clip(name, 80)), hint)
            .with("nearest", near)
    })
}

/// One property of a body or reply.
pub struct Field {
    pub name: String,
    pub doc: String,
    pub required: bool,
    /// JSON types, or the quoted values of an enum.
    pub types: Vec<String>,
}

impl Field {
    pub fn all_of(schema: &Value) -> Vec<Self> {
        let required = |name: &str| schema["required"].as_array().is_some_and(|all| all.iter().any(|one| one == name));
        let properties = schema["properties"].as_object().into_iter().flatten();
        properties
            .map(|(name, property)| Self {
                name: name.clone(),
                doc: property["description"].as_str().unwrap_or_default().replace('\n', " "),
                required: required(name),
                types: types_of(property),
            })
            .collect()
    }

    pub fn accepts(&self, json_type: &str) -> bool {
        self.types.iter().any(|known| known == json_type)
    }
}

fn types_of(schema: &Value) -> Vec<String> {
    let list = |key: &str| schema[key].as_array();
    let mut types: Vec<String> = if let Some(options) = list("anyOf").or(list("oneOf")) {
        options.iter().flat_map(types_of).collect()
    } else if let Some(values) = list("enum") {
        values.iter().map(Value::to_string).collect()
    } else if let Some(value) = schema.get("const") {
        vec![value.to_string()]
    } else {
        let names = list("type").map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        names.iter().filter_map(Value::as_str).map(str::to_owned).collect()
    };
    types.retain(|name| name != "null");
    types
}

impl Verb {
    pub fn fields(&self) -> Vec<Field> {
        Field::all_of(&(self.body_schema)())
    }

    /// As in `prd-note {id, note}`; optional fields end in `?`.
    pub fn signature(&self) -> String {
        let name = |field: Field| field.name + if field.required { "" } else { "?" };
        format!("{} {{{}}}", self.name, self.fields().into_iter().map(name).collect::<Vec<_>>().join(", "))
    }

    /// The field that plain text stands for when it is given instead of a body.
    pub fn text_field(&self) -> Option<String> {
        let fields = self.fields();
        let main = fields.iter().find(|field| field.required).or(fields.first())?;
        let is_a_choice = main.types.iter().any(|known| known.starts_with('"'));
        (main.accepts("string") || is_a_choice).then(|| main.name.clone())
    }

    pub fn decode(&self, body: &Value) -> Result<Erased> {
        (self.decode)(body).map_err(|error| {
            let (place, cause) = (error.path().to_string(), text::clip(&error.inner().to_string(), 300));
            if cause.starts_with("unknown field") {
                return self.unknown_field(&place);
            }
            let place = if place == "." { String::new() } else { format!(" in `{place}`") };
            Error::invalid(format!("bad body for {}{place}: {cause}", self.name), self.usage())
        })
    }

    pub fn unknown_field(&self, name: &str) -> Error {
        let fields = self.fields();
        let near = text::nearest(name, fields.iter().map(|field| field.name.as_str()));
        let message = format!("{} has no field `{}`", self.name, text::clip(name, 80));
        Error::new(Code::UnknownField, message, text::suggest(&near) + &self.usage()).with("nearest", near)
    }

    fn usage(&self) -> String {
        format!("The form is {}.", self.signature())
    }
}

pub fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn decode<T: DeserializeOwned + Send + 'static>(
    body: &Value,
) -> Result<Erased, serde_path_to_error::Error<serde_json::Error>> {
    Ok(Box::new(serde_path_to_error::deserialize::<_, T>(body)?))
}

fn encode<T: Serialize + 'static>(reply: Erased) -> Value {
    serde_json::json!(reply.downcast::<T>().expect("a route answers with its message's reply type"))
}

/// Whether this call asks for one named file's text. That comes back exactly, since the caller may write it again.
pub fn quotes_a_file(verb: &Verb, body: &Value) -> bool {
    verb.message == TypeId::of::<FsRead>() || (verb.message == TypeId::of::<GitShow>() && body["path"].is_string())
}

//! What the server offers: two tools, and the skills as prompts and resources.

use gm_config::skills;
use gm_messages::registry::{self, Access, VERBS, Verb};
use rmcp::model::{MetaObject, Prompt, Resource, Tool, ToolAnnotations};
use serde_json::{Value, json};

pub const INSTRUCTIONS: &str = "gm keeps the plan for a coding task, runs the project's checks itself, and says when the \
work is done. Before you change any file, start a walk with the gm_codemode tool: \
return await gm.instruction({prompt: \"<the user's task>\"}). Then follow each reply. Tell the user that work is done only \
once the walk has reached COMPLETE; if gm refuses, fix what it names.";

const CODEMODE: &str =
    "Use for every coding task: gm keeps the plan, runs the checks and decides when the work is done. \
`code` is the body of an async JavaScript function. Before editing any file, start with:
return await gm.instruction({prompt: \"<the user's task>\"})
Each reply says what to do next. The usual way:
await gm.prd_add({id: \"fix\", subject: \"...\"}); await gm.transition({to: \"BUILD\"})
(edit with your own tools) await gm.check()
await gm.prd_resolve({id: \"fix\", witness_evidence: \"<path>:<a line you changed>\"})
await gm.git_finalize({message: \"...\"}); return await gm.transition({to: \"COMPLETE\"})
The work is done only at COMPLETE. A refusal throws, with its cause and remedy; if a person must decide, call \
gm.walk_block({reason}). To find code: gm.codesearch({query}), gm.grep({pattern}), gm.callers({symbol}). gm.list() names all verbs and gm.describe(name) gives fields. Scripts have no require, files \
or timers: use the verbs.";

const QUERY: &str = "As gm_codemode, with only the verbs that change nothing: gm.phase_status(), \
gm.prd_list({ready: true}), gm.gates(), gm.fs_read({path}), gm.list().";

pub const TOOLS: [(&str, Access); 2] = [("gm_codemode", Access::Writes), ("gm_query", Access::Reads)];

pub fn tools() -> Vec<Tool> {
    let tool = |(name, access): (&'static str, Access)| {
        let reads = access == Access::Reads;
        let field = |kind: &str, doc: &str| {
            if reads { json!({"type": kind}) } else { json!({"type": kind, "description": doc}) }
        };
        let properties = json!({
            "code": {"type": "string"},
            "cwd": field("string", "A directory of the project"),
            "session_id": field("string", "Names you, when agents share a walk"),
            "resume": field("string", "Instead of code: the id of a pending or cut reply"),
            "offset": field("integer", "With resume: where to read on"),
            "wait_ms": field("integer", "Answer pending after this long (at most 44000)"),
        });
        let schema =
            serde_json::Map::from_iter([("type".to_owned(), json!("object")), ("properties".to_owned(), properties)]);
        // Claude Code shows the model only a tool's name unless it is marked so.
        let always_shown = MetaObject([("anthropic/alwaysLoad".to_owned(), json!(true))].into_iter().collect());
        let tool = Tool::new(name, if reads { QUERY } else { CODEMODE }, schema)
            .annotate(ToolAnnotations::new().read_only(reads));
        if reads { tool } else { tool.with_meta(always_shown) }
    };
    TOOLS.map(tool).into()
}

pub fn prompts() -> Vec<Prompt> {
    let arguments = || {
        [("task", "What to do"), ("cwd", "A directory of the project")]
            .map(|(name, doc)| rmcp::model::PromptArgument::new(name).with_description(doc).with_required(false))
    };
    skills::all().map(|skill| Prompt::new(skill.name, Some(skill.description), Some(arguments().into()))).collect()
}

pub fn resources() -> Vec<Resource> {
    let index = Resource::new("skill://index", "index")
        .with_description("The skills, as JSON")
        .with_mime_type("application/json");
    let of_skill = |skill: skills::Skill| {
        ["", "/SKILL.md"].map(|file| {
            let name = format!("{}{file}", skill.name);
            Resource::new(format!("skill://{name}"), name)
                .with_description(skill.description)
                .with_mime_type("text/markdown")
        })
    };
    [index].into_iter().chain(skills::all().flat_map(of_skill)).collect()
}

/// The text at `uri`, and its media type.
pub fn read(uri: &str) -> Option<(String, &'static str)> {
    match uri.strip_prefix("skill://")?.trim_end_matches('/') {
        "index" => {
            let entry = |skill: skills::Skill| json!({"name": skill.name, "description": skill.description, "files": ["SKILL.md"]});
            Some((Value::from_iter(skills::all().map(entry)).to_string(), "application/json"))
        }
        path => {
            Some((skills::find(path.strip_suffix("/SKILL.md").unwrap_or(path))?.source.to_owned(), "text/markdown"))
        }
    }
}

/// The answer to `gm.describe(name)`, or to `gm.list()`.
pub fn document(name: Option<&str>, access: Access) -> Value {
    let callable = |verb: &Verb| verb.name.replace('-', "_");
    let Some(name) = name else {
        let offered = VERBS.iter().filter(|verb| access == Access::Writes || verb.access == Access::Reads);
        return offered.map(|verb| json!({"name": callable(verb), "description": verb.doc})).collect();
    };
    let described = registry::find(name).map(|verb| {
        let replies: Vec<_> =
            registry::Field::all_of(&(verb.reply_schema)()).into_iter().map(|field| field.name).collect();
        json!({
            "name": callable(verb),
            "description": verb.doc,
            "aliases": verb.aliases,
            "read_only": verb.access == Access::Reads,
            "input_schema": (verb.body_schema)(),
            "reply_fields": replies,
        })
    });
    gm_messages::error::envelope(&described)
}

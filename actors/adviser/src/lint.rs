//! `validate-text`: a commit message, pull request or issue, against the project's policy.

use gm_actor::{Call, Handle};
use gm_config::settings::{Settings, TextPolicy};
use gm_messages::{
    Code, Error, Result,
    prose::{Linted, NamedPolicy, TextKind, ValidateText},
    text,
};
use serde_json::Value;

use crate::AdviserActor;

/// These stand round the part for machines.
pub const BEGIN: &str = "DCCE:AI-BEGIN";
pub const END: &str = "DCCE:AI-END";

/// A trailer or a disclosure up to this long does not count towards the limit.
const LONGEST_NOTE: usize = 120;
const STOCK_OPENERS: [&str; 7] =
    ["this pr ", "this pull request ", "this commit ", "in this pr", "certainly", "here is ", "i have "];
const COMMIT_TYPES: [&str; 11] =
    ["feat", "fix", "docs", "style", "refactor", "perf", "test", "build", "ci", "chore", "revert"];

impl AdviserActor {
    pub(crate) fn policy(&self, named: Option<NamedPolicy>) -> Result<TextPolicy> {
        let own = Settings::load(&self.project)?.text;
        let (characters, sentences) = match named {
            None => return Ok(own),
            Some(NamedPolicy::GenericOss) => (500, 5),
            Some(NamedPolicy::RustLang) => (400, 4),
        };
        Ok(TextPolicy {
            max_chars: own.max_chars.min(characters),
            max_sentences: own.max_sentences.min(sentences),
            ..own
        })
    }
}

/// What a reader is shown: a forge hides comments, and folds `<details>` away.
fn visible(text: &str) -> String {
    let without = |text: &str, open: &str, close: &str| {
        let mut parts = text.split(open);
        let first = parts.next().unwrap_or_default();
        parts.fold(first.to_owned(), |shown, part| shown + part.split_once(close).map_or("", |(_, after)| after))
    };
    without(&without(text, "<!--", "-->"), "<details", "</details>")
}

fn machine_part(text: &str) -> Option<Result<Value, String>> {
    let inside = text.split_once(BEGIN)?.1.split_once(END).map(|(inside, _)| inside);
    let json = inside.and_then(|inside| inside.get(inside.find('{')?..=inside.rfind('}')?));
    let json = json.ok_or(format!("the part for machines needs a JSON object between {BEGIN} and {END}"));
    Some(
        json.and_then(|json| {
            serde_json::from_str(json).map_err(|it| format!("the part for machines is not JSON: {it}"))
        }),
    )
}

fn is_trailer(line: &str) -> bool {
    line.split_once(": ").is_some_and(|(key, _)| key.contains('-') && !key.contains(' '))
}

fn discloses(line: &str) -> bool {
    const AGENTS: [&str; 11] =
        ["agent", "ai", "llm", "coding", "claude", "codex", "copilot", "cursor", "gemini", "gpt", "chatgpt"];
    const DEEDS: [&str; 7] = ["written", "generated", "drafted", "assisted", "authored", "created", "made"];
    let lowered = line.to_lowercase();
    let words = lowered.split(|letter: char| !letter.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !["", "a", "an"].contains(word)).collect();
    let says_so = |at: usize| match words[at..] {
        ["ai", "generated" | "assisted" | "written", ..] => true,
        [agent, "wrote", ..] => AGENTS.contains(&agent),
        [deed, "by" | "with" | "using", agent, ..] => DEEDS.contains(&deed) && AGENTS.contains(&agent),
        _ => false,
    };
    (0..words.len()).any(says_so) && !words.iter().any(|word| ["not", "no", "without"].contains(word))
}

fn is_conventional(title: &str) -> bool {
    let kind = title.split_once(": ").and_then(|(head, _)| head.split(['(', '!']).next());
    kind.is_some_and(|kind| COMMIT_TYPES.contains(&kind))
}

pub fn lint(text: &str, kind: TextKind, policy: &TextPolicy, by_agent: bool) -> Linted {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let is_commit = kind == TextKind::Commit;
    // Git shows every line of a message but for its own comments.
    let shown = if is_commit { text.clone() } else { visible(&text) };
    let lines: Vec<_> =
        shown.trim().lines().filter(|line| !is_commit || !line.starts_with("# ") && *line != "#").collect();
    let (title, rest) = lines.split_first().map_or(("", &[][..]), |(title, rest)| (title.trim(), rest));
    let (mut in_code, mut prose) = (false, Vec::new());
    for line in rest.iter().map(|line| line.trim()) {
        in_code ^= line.starts_with("```");
        let is_a_note = line.len() <= LONGEST_NOTE && (is_trailer(line) || discloses(line));
        prose.extend((!in_code && !line.starts_with("```") && !is_a_note).then_some(line));
    }
    let body = prose.join("\n");
    let words: Vec<_> = body.split_whitespace().collect();
    let mut linted = Linted {
        characters: words.join(" ").chars().count(),
        sentences: words.iter().filter(|word| word.ends_with(['.', '!', '?', '。']) && !word.ends_with("e.g.")).count(),
        ..Linted::default()
    };
    match machine_part(&text) {
        Some(Ok(machine)) => linted.machine = Some(machine),
        Some(Err(fault)) => linted.errors.push(fault),
        None => {}
    }
    let names_an_agent =
        linted.machine.as_ref().is_some_and(|it| it["provenance"]["actor"].as_str().is_some_and(|it| it != "human"));
    let (title_length, missing) =
        (title.chars().count(), |section: &&String| !shown.to_lowercase().contains(&section.to_lowercase()));
    let missing = text::some_of(policy.sections.iter().filter(missing).filter(|_| kind == TextKind::PullRequest), 10);
    let errors = [
        (title.is_empty(), "the first line is empty".to_owned()),
        (title_length > policy.title_chars, format!("the first line has {title_length} characters; the limit is {}", policy.title_chars)),
        (is_commit && rest.first().is_some_and(|line| !line.trim().is_empty()), "the second line must be empty".to_owned()),
        (policy.conventional && kind != TextKind::Issue && !is_conventional(title), "the first line must start as `fix: ` or `feat(scope): ` do".to_owned()),
        (!is_commit && words.is_empty(), "nothing below the title tells people what it is about".to_owned()),
        (linted.characters > policy.max_chars, format!("the part for people has {} characters; the limit is {}", linted.characters, policy.max_chars)),
        (!missing.is_empty(), format!("it lacks: {missing}")),
        (!gm_secrets::find(&text).is_empty(), "it holds a credential".to_owned()),
        ((by_agent || names_an_agent) && !lines.iter().any(|line| discloses(line)), "no visible line says that an agent wrote it; add `Assisted-by: an AI agent`, or pass `by_agent: false` if none did".to_owned()),
    ];
    let opening = body.trim_start().to_lowercase();
    let warnings = [
        (
            linted.sentences > policy.max_sentences,
            format!("it has {} sentences; aim for {}", linted.sentences, policy.max_sentences),
        ),
        (title.ends_with('.') && !title.ends_with("..."), "the first line ends in a full stop".to_owned()),
        (
            STOCK_OPENERS.iter().any(|it| opening.starts_with(it)),
            "it opens with a stock phrase; start with what changed, or why".to_owned(),
        ),
        (
            policy.sections.is_empty() && prose.iter().any(|line| line.starts_with(['#', '|'])),
            "a text this short needs no headings or tables".to_owned(),
        ),
        (
            prose.iter().filter(|line| line.starts_with(['-', '*'])).count() > policy.max_sentences,
            "it has a long list; say what matters".to_owned(),
        ),
    ];
    linted.errors.extend(errors.into_iter().filter(|(applies, _)| *applies).map(|(_, error)| error));
    linted.warnings.extend(warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning));
    linted
}

impl Handle<ValidateText> for AdviserActor {
    fn handle(&self, request: ValidateText, _: &Call) -> Result<Linted> {
        let (text, policy) = (text::verbatim("text", &request.text)?, self.policy(request.policy)?);
        let mut linted = lint(&text, request.kind.unwrap_or_default(), &policy, request.by_agent.unwrap_or(true));
        if linted.errors.is_empty() {
            return Ok(linted);
        }
        linted.machine = None;
        let hint = "Change that and ask again. `draft-text` writes one from the walk's report.";
        Err(Error::new(Code::TextRefused, linted.errors.join("; "), hint).with_reply(linted))
    }
}

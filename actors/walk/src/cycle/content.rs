//! Whether an artifact says something. This catches filler, templates and copies; it cannot tell what is true.

use std::collections::HashSet;

use gm_messages::{cycle::ArtifactSpec, digest::Digest, text, walk::Walk};
use gm_storage::Project;

const FEWEST_WORDS: usize = 3;
const FEWEST_IN_ALL: usize = 10;
const REVIEW: &str = "Adversarial Review";
const PLACEHOLDERS: [&str; 9] = [
    "lorem ipsum",
    "dolor sit",
    "quick brown fox",
    "to be determined",
    "to be filled",
    "fill in later",
    "blah blah",
    "asdf",
    "placeholder text",
];

pub struct Judged {
    pub faults: Vec<String>,
    /// Of each section that is long enough for a copy to be no chance.
    pub hashes: Vec<String>,
    pub opening: String,
    pub review_faults: Option<Vec<String>>,
}

fn distinct(text: &str) -> HashSet<String> {
    gm_words::telling(text).into_iter().collect()
}

/// Completes "the text ...", if it is filler.
pub fn filler(text: &str) -> Option<&'static str> {
    let (lowered, words) = (text.to_lowercase(), gm_words::telling(text));
    let is_word = |word: &&String| {
        let is_stutter = word.chars().count() > 2 && word.chars().all(|letter| word.starts_with(letter));
        !is_stutter
            && !["tbd", "todo", "xxx", "fixm", "foo", "bar", "baz", "etc", "stuff", "thing"].contains(&word.as_str())
    };
    let different = words.iter().filter(is_word).collect::<HashSet<_>>().len();
    match () {
        () if PLACEHOLDERS.iter().any(|it| lowered.contains(it)) && different < 40 => Some("is placeholder text"),
        () if different < FEWEST_WORDS => Some("says too little (it needs three words that mean something)"),
        () if different < 30 && words.len() > 4 * different => Some("only repeats itself"),
        () => None,
    }
}

/// Each heading's title and what is under it, deeper headings included. A line in bold counts as a deep heading.
fn sections(markdown: &str) -> Vec<(String, String)> {
    let (mut all, mut open, mut in_code) = (Vec::<(String, String)>::new(), Vec::<(usize, usize)>::new(), false);
    for line in markdown.lines() {
        let bare = line.trim();
        in_code ^= bare.starts_with("```");
        let depth = match bare.bytes().take_while(|byte| *byte == b'#').count() {
            _ if in_code => 0,
            0 if bare.starts_with("**") && bare.trim_end_matches(':').ends_with("**") && bare.len() < 60 => 7,
            depth => depth,
        };
        open.retain(|(known, _)| depth == 0 || *known < depth);
        open.iter().for_each(|(_, at)| all[*at].1 += &format!("{line}\n"));
        if depth > 0 {
            open.push((depth, all.len()));
            all.push((bare.trim_matches(|it: char| !it.is_alphabetic()).to_owned(), String::new()));
        }
    }
    all
}

/// A review needs two objections with an answer each, and a look at whether a fact was explained away.
fn review_faults(review: &str) -> Vec<String> {
    let labels = [&["objection", "counter"][..], &["answer", "rebuttal", "response"], &["refram"]];
    let mut parts = Vec::<(usize, String)>::new();
    for piece in review.lines().flat_map(|line| line.split_inclusive(". ")) {
        let start = piece.trim_start_matches(|it: char| !it.is_alphabetic());
        let (label, rest) = start.split_once(':').filter(|(label, _)| label.len() < 30).unwrap_or((start, ""));
        let is_label = start.contains(':') || start.len() < 30;
        match labels
            .iter()
            .position(|words| is_label && words.iter().any(|word| label.to_lowercase().starts_with(word)))
        {
            Some(kind) => parts.push((kind, rest.to_owned())),
            None => parts.last_mut().into_iter().for_each(|(_, words)| *words += &format!(" {piece}")),
        }
    }
    let count = |kind| {
        parts
            .iter()
            .filter(|it| it.0 == kind && filler(&it.1).is_none())
            .map(|it| it.1.trim())
            .collect::<HashSet<_>>()
            .len()
    };
    let faults = [
        (
            count(0) < 2,
            "it needs two different sentences `Objection: ...` against the plan, of three telling words or more",
        ),
        (count(1) < count(0).max(2), "each objection needs its own `Answer: ...`"),
        (
            count(2) == 0,
            "it needs a sentence `Reframing: ...`, on whether an awkward fact was explained away to save the plan",
        ),
    ];
    faults.into_iter().filter(|(is_there, _)| *is_there).map(|(_, fault)| fault.to_owned()).collect()
}

pub fn judge(content: &str, spec: &ArtifactSpec, walk: &Walk, project: &Project) -> Judged {
    let all = sections(content);
    let under = |name: &str| all.iter().find(|(title, _)| text::same_word(title, name)).map(|(_, body)| body.trim());
    let of_others: Vec<_> =
        walk.cycle.entries.iter().filter(|it| it.phase != walk.phase).flat_map(|it| &it.hashes).collect();
    let (mut faults, mut hashes) = (Vec::new(), Vec::new());
    for section in &spec.sections {
        let Some(body) = under(&section.name) else {
            faults.push(format!("`{}` is missing", section.name));
            continue;
        };
        let own = body.replace(&section.hint, "");
        let is_none = section.may_be_none
            && ["none", "nothing", "no "]
                .iter()
                .any(|it| own.trim_start_matches(['-', '*', ' ']).to_lowercase().starts_with(it));
        let paths = if section.cites { gm_anchors::paths_in(&own, project) } else { Vec::new() };
        let mut words: Vec<_> = distinct(&own).into_iter().collect();
        words.sort();
        let hash = (words.len() > FEWEST_WORDS && !is_none).then(|| Digest::of(&words)[..12].to_owned());
        let fault = match filler(&own) {
            _ if is_none => None,
            _ if !body.is_empty() && distinct(body).is_subset(&distinct(&section.hint)) => {
                Some("is still the template")
            }
            Some(fault) if paths.is_empty() => Some(fault),
            _ if section.cites && paths.is_empty() => Some("names no file of this project"),
            _ if hash
                .as_ref()
                .is_some_and(|hash| hashes.contains(hash) || (!section.cites && of_others.contains(&hash))) =>
            {
                Some("is a copy of another section")
            }
            _ => None,
        };
        faults.extend(fault.map(|fault| format!("`{}` {fault}", section.name)));
        hashes.extend(hash);
    }
    let prose: Vec<_> =
        content.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let words = distinct(&prose.join("\n"));
    let task = distinct(&format!("{} {}", walk.prompt, walk.cycle.framing.as_deref().unwrap_or_default()));
    if faults.is_empty() && (words.len() < FEWEST_IN_ALL || filler(&prose.join("\n")).is_some()) {
        faults.push("it says too little".to_owned());
    } else if faults.is_empty() && words.is_disjoint(&task) && gm_anchors::paths_in(content, project).is_empty() {
        faults.push("it has no word of the task, and names no file of this project".to_owned());
    }
    Judged {
        faults,
        hashes,
        opening: text::clip(&prose.join(" "), 200),
        review_faults: under(REVIEW).map(review_faults),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filler_is_told_from_short_honest_text() {
        for text in [
            "TBD",
            "todo: foo bar baz etc",
            "aaa bbb ccc ddd eee",
            &"very good plan indeed ".repeat(9),
            "Lorem ipsum dolor sit amet, consectetur",
        ] {
            assert!(filler(text).is_some(), "{text}");
        }
        for text in ["Revert the commit; no data changes.", "Откатить коммит, данные не меняются", "还原提交即可"]
        {
            assert_eq!(filler(text), None, "{text}");
        }
    }

    #[test]
    fn a_review_may_be_laid_out_in_several_ways() {
        let parts = [
            ("Objection 1", "callers may pass absolute amounts today"),
            ("Answer", "grep finds only percent callers in the shop"),
            ("Counter-argument 2", "integer division loses whole cents"),
            ("Rebuttal", "prices are already rounded down elsewhere"),
            ("Reframing check", "no awkward fact was dropped to keep this plan"),
        ];
        for layout in ["LABEL: TEXT\n", "- **LABEL:** TEXT\n", "### LABEL\nTEXT\n", "LABEL: TEXT. "] {
            let review = |parts: &[(&str, &str)]| {
                parts.iter().map(|it| layout.replace("LABEL", it.0).replace("TEXT", it.1)).collect::<String>()
            };
            assert_eq!(review_faults(&review(&parts)), [""; 0], "{layout}");
            assert_eq!(review_faults(&review(&parts[..3])).len(), 2, "{layout}");
        }
    }
}

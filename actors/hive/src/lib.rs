//! The Hive actor: asks several models one question, has them criticise one another, and merges what they hold.

mod api;
mod debate;
mod purse;

use std::sync::Arc;

use gm_actor::{Actor, Call, Handle, Lifetime};
use gm_config::{
    Tiers,
    services::{HiveSettings, Model},
};
use gm_messages::{
    Code, Error, Result,
    hive::{Conclusion, Hive, RecordReview, WalkPatch},
    memory::Memorize,
    text,
    tree::{FileKind, Freshness, TakePicture},
};
use gm_storage::{Project, disk};

use crate::{debate::Debate, purse::Purse};

const LONGEST_MATERIAL: usize = 300_000;
const MOST_ROUNDS: usize = 3;
const REVIEW: &str = "Review this diff against its task. Name each fault with its file, and say whether it should be merged. \
    Start the answer, and any recommendation, with APPROVE or REJECT.";

pub struct HiveActor {
    project: Arc<Project>,
}

impl Actor for HiveActor {
    const NAME: &'static str = "hive";

    fn start(project: Arc<Project>, _: Lifetime) -> Self {
        Self { project }
    }
}

fn panel<'a>(settings: &'a HiveSettings, wanted: &[String]) -> Result<Vec<&'a Model>> {
    if settings.models.is_empty() {
        let hint = "The user must list them in `hive.models` of gm.config.json in GM_HOME (~/.gm); a project cannot.";
        return Err(Error::new(Code::InvalidConfig, "no model is configured", hint));
    }
    if let Some(name) = wanted.iter().find(|name| settings.models.iter().all(|model| model.name() != *name)) {
        let hint = format!("The user's models are: {}.", text::some_of(settings.models.iter().map(Model::name), 20));
        return Err(Error::new(Code::NotFound, format!("there is no model `{}`", text::clip(name, 60)), hint));
    }
    Ok(settings.models.iter().filter(|model| wanted.is_empty() || wanted.iter().any(|it| it == model.name())).collect())
}

fn summary(question: &str, conclusion: &Conclusion) -> String {
    let models = text::some_of(conclusion.answers.iter().map(|it| &it.model), 8);
    let mut out = format!("{}\n\nThe advice of {models}: {}", text::clip(question, 400), conclusion.recommendation);
    for (title, points) in [("Agreed", &conclusion.agreement), ("Dissent", &conclusion.dissent)] {
        out.extend(points.iter().map(|point| format!("\n{title}: {point}")));
    }
    gm_secrets::redact(&text::clip(&out, 8000))
}

impl Handle<Hive> for HiveActor {
    fn handle(&self, request: Hive, call: &Call) -> Result<Conclusion> {
        let settings = Tiers::user_settings()?.hive;
        let panel = panel(&settings, &request.models)?;
        let patch = request.review.then(|| call.ask(WalkPatch)).transpose()?;
        let asked = request.question.as_deref().unwrap_or_default();
        let question = match &patch {
            Some(patch) => format!("{REVIEW} The task: {}\n{asked}", text::clip(&patch.task, 2000)),
            None => text::required("question", asked)?,
        };
        let mut material = question.clone();
        for path in &request.paths {
            let hint = "Name files of the project. One that git ignores may hold secrets, and is never sent.";
            let missing = || Error::new(Code::NotFound, format!("the project has no file `{path}`"), hint);
            let content = call.ask(TakePicture(Freshness::Watched))?.files.get(&self.project.relative(path)?).copied();
            content.filter(|content| content.kind != FileKind::Link).ok_or_else(missing)?;
            let bytes = disk::read(&self.project.resolve(path)?, LONGEST_MATERIAL as u64)?.ok_or_else(missing)?;
            material += &format!("\n\n<file path={path:?}>\n{}\n</file>", disk::lossy(&bytes));
        }
        material.extend(patch.as_ref().map(|patch| format!("\n\n<diff>\n{}</diff>", patch.text)));
        if material.len() > LONGEST_MATERIAL {
            let message =
                format!("the models would be sent {} bytes, and the limit is {LONGEST_MATERIAL}", material.len());
            return Err(Error::new(
                Code::TooLarge,
                message,
                "Name fewer files. Have agents review a larger diff, with `review`.",
            ));
        }

        let purse = Purse::new(&settings, request.max_usd)?;
        let debate = Debate { settings: &settings, purse: &purse, call, material: gm_secrets::redact(&material) };
        let mut conclusion = debate.hold(&panel, request.rounds.unwrap_or(1).min(MOST_ROUNDS))?;
        let unpriced = panel.iter().filter(|model| model.url.is_none() && model.output_price.is_none());
        let unpriced = text::some_of(unpriced.map(|model| model.name()), 5);
        conclusion.notices.extend(
            (!unpriced.is_empty()).then(|| format!("{unpriced}: no price is set, so only the cap on tokens applied.")),
        );

        // What was paid for is returned, even if it cannot be kept.
        let summary = summary(&question, &conclusion);
        match call.ask(Memorize { text: summary, kind: Some("decision".to_owned()), ..Memorize::default() }) {
            Ok(kept) => conclusion.memory = Some(kept.key),
            Err(error) => conclusion.notices.push(format!("It was not kept as a memory: {}.", error.message)),
        }
        if let Some(patch) = patch {
            let by = format!("Hive ({})", text::some_of(conclusion.answers.iter().map(|it| &it.model), 5));
            let summary = format!(
                "{} ({} in dissent)",
                conclusion.recommendation,
                text::count(conclusion.dissent.len(), "point")
            );
            let first_word = conclusion.recommendation.split(|it: char| !it.is_alphabetic()).find(|it| !it.is_empty());
            let approves =
                first_word.is_some_and(|word| ["approve", "approved"].contains(&word.to_lowercase().as_str()));
            conclusion.review_recorded =
                call.ask(RecordReview { digest: patch.digest, by, summary, approves }).unwrap_or(false);
            conclusion.notices.extend(
                (!conclusion.review_recorded)
                    .then(|| "The diff changed meanwhile, so this is not its review.".to_owned()),
            );
        }
        Ok(conclusion)
    }
}

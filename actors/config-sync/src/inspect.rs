//! The verbs that show, check and copy configuration.

use gm_actor::{Call, Handle};
use gm_config::{Tiers, drawing, validate, vendor};
use gm_messages::{
    Code, Error, Result,
    check::CurrentRules,
    config::{
        ConfigResolve, DrawGraph, Drawing, FollowSources, FsmValidate, FsmVendor, Resolution, Validated, Vendored,
    },
    gate::PredicateNames,
    text,
};

use crate::ConfigSyncActor;

impl Handle<ConfigResolve> for ConfigSyncActor {
    fn handle(&self, ConfigResolve { key }: ConfigResolve, call: &Call) -> Result<Resolution> {
        self.handle(FollowSources { starts_walk: false }, call)?;
        let tiers = Tiers::of(&self.project);
        let resolution = tiers.explain(key.as_deref().map(str::trim))?;
        let Resolution { values, prose, no_effect, .. } = &resolution;
        let Some(key) = key.filter(|_| values.is_empty() && prose.is_empty() && no_effect.is_empty()) else {
            return Ok(resolution);
        };
        let all = tiers.explain(None)?.values;
        let near = text::suggest(&text::nearest(&key, all.iter().map(|setting| setting.key.as_str())));
        let message = format!("there is no setting or text `{}`", text::clip(&key, 80));
        Err(Error::new(Code::NotFound, message, format!("{near}`config-resolve` with no key lists the settings.")))
    }
}

impl Handle<FsmValidate> for ConfigSyncActor {
    fn handle(&self, FsmValidate { path }: FsmValidate, call: &Call) -> Result<Validated> {
        let predicates = call.ask(PredicateNames)?;
        let (mut report, packs) = match path {
            None => {
                let tiers = Tiers::of(&self.project);
                let packs = tiers.counsel(&Default::default()).packs;
                (tiers.validate(&predicates), packs)
            }
            Some(path) => {
                let (root, shown) = (self.project.resolve(&path)?, self.project.relative(&path)? + "/");
                if !root.is_dir() {
                    let hint =
                        "Name the folder that holds gm.config.json, or leave `path` out to check the project's own.";
                    return Err(Error::new(Code::NotFound, format!("`{path}` is not a folder"), hint));
                }
                let shown = shown.trim_start_matches('/');
                (validate::folder(&root, shown, &predicates), validate::packs_in(&root, shown))
            }
        };
        if !packs.is_empty() {
            report.checked.extend(packs.iter().map(|(file, _)| file.clone()));
            report.warnings.extend(call.ask(gm_messages::advice::IdleRules(packs.clone()))?);
            report.problems.extend(call.ask(gm_messages::advice::ProvePacks(packs))?);
        }
        if report.problems.is_empty() {
            return Ok(report);
        }
        let message = format!("the configuration has {}", text::count(report.problems.len(), "problem"));
        Err(Error::new(Code::InvalidConfig, message, "Correct each, and call again.").with_reply(report))
    }
}

impl Handle<FsmVendor> for ConfigSyncActor {
    fn handle(&self, request: FsmVendor, _: &Call) -> Result<Vendored> {
        vendor::vendor(&self.project, request)
    }
}

impl Handle<DrawGraph> for ConfigSyncActor {
    fn handle(&self, request: DrawGraph, call: &Call) -> Result<Drawing> {
        let tiers = Tiers::of(&self.project);
        let (workflow, graph) = match (request.workflow, call.ask(CurrentRules)?) {
            (None, Some(pinned)) => (pinned.rules.workflow.clone(), pinned.rules.graph.clone()),
            (Some(name), _) => tiers.workflow_named(&name).map(|it| (it.name, it.graph))?,
            (None, None) => {
                let found = tiers.configured_workflow()?.map_or_else(|| tiers.workflow_named("lean"), Ok)?;
                (found.name, found.graph)
            }
        };
        // Drawing the default in place of a broken graph would mislead the person who is editing it.
        if let Some(fault) = tiers.passed_over().into_iter().next() {
            return Err(fault.into());
        }
        Ok(Drawing { workflow, output: drawing::draw(&graph, request.format.unwrap_or_default(), request.main_line) })
    }
}

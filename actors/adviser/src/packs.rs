//! `rules` and `rules-check`.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use gm_actor::{Call, Handle};
use gm_config::packs::{self, Rule};
use gm_messages::{
    Code, Error, Result,
    advice::{Advice, CheckRules, Counsel, IdleRules, ListRules, ListedRule, ProvePacks, Remark, RuleList, RulesFor},
    config::Fault,
    text,
    tree::{Freshness, TakePicture},
};

use rayon::prelude::*;

use crate::{
    AdviserActor, Material,
    detect::{Detector, Source},
};

const FOR_EVERY_STACK: [&str; 4] = ["general", "any", "all", "universal"];

pub struct Shelf {
    packs: Vec<(String, String)>,
    detectors: Vec<Detector>,
    faults: Vec<Fault>,
}

impl Shelf {
    fn new(packs: &[(String, String)]) -> Self {
        let (rules, faults) = packs::load(packs);
        Self { packs: packs.to_vec(), detectors: rules.into_iter().map(Detector::new).collect(), faults }
    }

    fn chosen(&self, counsel: &Counsel, stack: &BTreeSet<String>) -> Vec<&Detector> {
        let is_off = |rule: &Rule| {
            counsel.settings.off.iter().any(|it| text::same_word(it, &rule.id) || text::same_word(it, &rule.category))
        };
        let is_used = |name: String| stack.contains(&name) || FOR_EVERY_STACK.contains(&name.as_str());
        self.detectors.iter().filter(|it| !is_off(&it.rule) && it.rule.technologies().any(is_used)).collect()
    }

    /// The added rules that never run here. A mistyped technology looks just like one that is not used.
    fn idle(&self, stack: &BTreeSet<String>) -> Vec<Fault> {
        let is_used = |name: String| stack.contains(&name) || FOR_EVERY_STACK.contains(&name.as_str());
        let added =
            self.detectors.iter().map(|it| &it.rule).filter(|it| self.packs.iter().any(|pack| pack.0 == it.file));
        let fault = |rule: &Rule| {
            let near = text::suggest(&text::nearest(&rule.technology, stack.iter().map(String::as_str)));
            let technology = text::clip(&rule.technology, 60);
            rule.fault(format_args!(
                "does not run here: the project does not use its technology, `{technology}`. {near}"
            ))
        };
        added.filter(|rule| !rule.technologies().any(is_used)).map(fault).collect()
    }

    fn notices(&self) -> Vec<String> {
        self.faults.iter().map(Fault::to_string).collect()
    }
}

/// How much of `query` a rule speaks of. Its name and tags count most.
fn bearing(rule: &Rule, query: &HashSet<String>) -> usize {
    let shared = |text: &str| HashSet::from_iter(gm_words::telling(text)).intersection(query).count();
    3 * shared(&format!("{} {}", rule.name, rule.tags.join(" "))) + shared(&rule.description)
}

fn in_full(rule: &Rule) -> String {
    let mut out = format!("{}\n{}\n", rule.description.trim(), rule.remedy().unwrap_or_default());
    for (kind, code) in rule.examples.iter().flat_map(|it| [("Bad", &it.bad), ("Good", &it.good)]) {
        out.extend(code.as_ref().map(|code| format!("{kind}:\n{}", text::indent(code, 2))));
    }
    out
}

impl AdviserActor {
    fn shelf(&self, counsel: &Counsel) -> Arc<Shelf> {
        let mut kept = self.shelf.lock();
        kept.take_if(|shelf| shelf.packs != counsel.packs);
        kept.get_or_insert_with(|| Arc::new(Shelf::new(&counsel.packs))).clone()
    }

    pub(crate) fn check_rules(&self, material: &Material, counsel: &Counsel, call: &Call) -> Result<Advice> {
        let shelf = self.shelf(counsel);
        let stack = self.stack(&material.picture);
        let detectors = shelf.chosen(counsel, &stack);
        let in_file = |(path, lines): &(String, _)| {
            call.cancel.check()?;
            let (mut advice, mut readers) = (Advice::default(), Vec::new());
            for detector in &detectors {
                match detector.reads(path) {
                    Ok(reads) => readers.extend(reads.then_some(*detector)),
                    Err(fault) => advice.notices.push(fault.to_string()),
                }
            }
            let text = match (!readers.is_empty()).then(|| self.text(path)).transpose() {
                Ok(Some(text)) if !crate::is_a_copy(path, &text) => text,
                Err(error) if error.code != Code::TooLarge => return Err(error),
                _ => return Ok(advice),
            };
            let source = Source::new(path, &text);
            for (rule, found) in
                readers.iter().map(|it| (&it.rule, it.find(&source, |line| crate::judges(lines, line))))
            {
                let remark = |line: u32| Remark {
                    rule: rule.id.clone(),
                    severity: rule.severity(),
                    path: path.clone(),
                    line,
                    message: format!("{}. {}", rule.name, rule.remedy().unwrap_or_default()).trim().to_owned(),
                    text: text::clip(source.lines[line as usize - 1].trim(), 200),
                };
                match found {
                    Ok(lines) => advice.findings.extend(lines.into_iter().map(remark)),
                    Err(fault) => advice.notices.push(fault.to_string()),
                }
            }
            Ok(Advice { files: 1, ..advice })
        };
        let (mut all, mut notices) = (Advice::default(), BTreeSet::from_iter(shelf.notices()));
        // A shared pack has many rules for other stacks, so only the project's own are told of.
        let own = shelf.idle(&stack).into_iter().filter(|fault| fault.file.starts_with(".gm/"));
        notices.extend(own.take(5).map(|fault| fault.to_string()));
        for advice in material.files.par_iter().map(in_file).collect::<Result<Vec<_>>>()? {
            all.files += advice.files;
            all.findings.extend(advice.findings);
            notices.extend(advice.notices);
        }
        Ok(Advice { notices: notices.into_iter().collect(), ..all })
    }
}

impl Handle<CheckRules> for AdviserActor {
    fn handle(&self, request: CheckRules, call: &Call) -> Result<Advice> {
        let advice = self.check_rules(&self.material(&request, call)?, &self.counsel(call)?, call)?;
        Ok(crate::shortened(advice, request.limit))
    }
}

impl Handle<ListRules> for AdviserActor {
    fn handle(&self, request: ListRules, call: &Call) -> Result<RuleList> {
        let counsel = self.counsel(call)?;
        let shelf = self.shelf(&counsel);
        let all = || shelf.detectors.iter().map(|it| &it.rule);
        let known: BTreeSet<_> = all().flat_map(Rule::technologies).collect();
        let stack: BTreeSet<_> = match request.technology.map(|name| name.trim().to_lowercase()) {
            None => self.stack(&*call.ask(TakePicture(Freshness::Watched))?).intersection(&known).cloned().collect(),
            Some(name) if name == "all" => known,
            Some(name) if known.contains(&name) => [name].into(),
            Some(name) => {
                let hint = format!("There are rules for: {}.", text::some_of(known, 40));
                return Err(Error::new(Code::NotFound, format!("no rule is about `{}`", text::clip(&name, 60)), hint));
            }
        };
        let query = request.query.as_deref().map(str::trim).filter(|query| !query.is_empty());
        let named = all().find(|rule| query.is_some_and(|query| text::same_word(query, &rule.id)));
        let words = HashSet::from_iter(gm_words::telling(query.unwrap_or_default()));
        let mut rules: Vec<_> = shelf.chosen(&counsel, &stack).into_iter().map(|it| &it.rule).collect();
        rules.retain(|rule| request.category.as_ref().is_none_or(|it| text::same_word(it, &rule.category)));
        rules.retain(|rule| query.is_none() || bearing(rule, &words) > 0);
        rules.sort_by_cached_key(|rule| Reverse((bearing(rule, &words), rule.severity())));
        let listed = |rule: &Rule| ListedRule {
            id: rule.id.clone(),
            severity: rule.severity(),
            name: rule.name.clone(),
            detail: named.map(in_full),
        };
        Ok(RuleList {
            stack: stack.into_iter().collect(),
            rules: named.map_or(rules, |rule| vec![rule]).into_iter().map(listed).collect(),
            notices: shelf.notices(),
        })
    }
}

impl Handle<RulesFor> for AdviserActor {
    fn handle(&self, RulesFor(task): RulesFor, call: &Call) -> Result<Option<String>> {
        let list = self.handle(ListRules { query: Some(task.clone()), ..ListRules::default() }, call)?;
        let (shelf, words) = (self.shelf(&self.counsel(call)?), HashSet::from_iter(gm_words::telling(&task)));
        // A word of its name, or several of its description; one alone is chance.
        let bears = |id: &String| shelf.detectors.iter().any(|it| it.rule.id == *id && bearing(&it.rule, &words) >= 3);
        let names: Vec<_> = list.rules.iter().filter(|it| bears(&it.id)).take(3).map(|it| it.name.as_str()).collect();
        Ok((!names.is_empty()).then(|| format!("Watch for: {}. `rules` lists more.", names.join("; "))))
    }
}

impl Handle<IdleRules> for AdviserActor {
    fn handle(&self, IdleRules(packs): IdleRules, call: &Call) -> Result<Vec<Fault>> {
        Ok(Shelf::new(&packs).idle(&self.stack(&*call.ask(TakePicture(Freshness::Watched))?)))
    }
}

impl Handle<ProvePacks> for AdviserActor {
    fn handle(&self, ProvePacks(packs): ProvePacks, _: &Call) -> Result<Vec<Fault>> {
        let shelf = Shelf::new(&packs);
        let added = shelf.detectors.iter().filter(|it| packs.iter().any(|(file, _)| *file == it.rule.file));
        Ok(shelf.faults.iter().cloned().chain(added.filter_map(|it| it.prove().err())).collect())
    }
}

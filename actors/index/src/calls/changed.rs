//! The symbols that the work in hand has changed.

use gm_actor::Call;
use gm_messages::{
    Result,
    check::CurrentRules,
    text,
    tree::{Change, Freshness, TakeDiff, TakePicture, differences},
};
use gm_outline::{Family, Kind, Outline};
use gm_worktree::lines;

use super::Def;
use crate::{IndexActor, scope::Scope, view::View};

impl IndexActor {
    fn changes(&self, call: &Call) -> Result<Vec<Change>> {
        if let Some(pinned) = call.ask(CurrentRules)? {
            return Ok(call.ask(TakeDiff { pinned, freshness: Freshness::Watched })?.changes.clone());
        }
        let (committed, picture) =
            (self.git.files(self.git.head()?.commit)?, call.ask(TakePicture(Freshness::Watched))?);
        Ok(differences(&committed, &picture.files)
            .map(|(path, before, after)| Change { path: path.to_owned(), before, after })
            .collect())
    }

    /// The symbols whose lines differ, and the names of those that are gone.
    pub(super) fn changed(
        &self,
        view: &View,
        scope: &Scope,
        notices: &mut Vec<String>,
        call: &Call,
    ) -> Result<(Vec<Def>, Vec<String>)> {
        let (mut defs, mut gone, mut unseen, changes) = (Vec::new(), Vec::new(), Vec::new(), self.changes(call)?);
        for change in changes.iter().filter(|change| scope.has(&change.path)) {
            if Family::of(&change.path).is_none() {
                unseen.extend((!gm_syntax::paths::is_prose(&change.path)).then_some(&change.path));
                continue;
            }
            let (file, before) = (view.corpus.find(&change.path), self.git.text(change.before)?);
            let facts = file.map(|file| view.facts(file)).transpose()?.unwrap_or_default();
            let (old, outline) = (Outline::of(&change.path, &before), &facts.outline);
            let now: foldhash::HashMap<_, _> =
                outline.symbols.iter().map(|symbol| symbol.qualified()).zip(0..).collect();
            let (mut touched, mut is_loose) = (std::collections::BTreeSet::new(), false);
            for hunk in lines::hunks(&before, &file.map(|file| view.text(file)).unwrap_or_default()) {
                let added: Vec<_> = hunk.after.filter_map(|line| outline.symbol_at(line + 1)).collect();
                let removed: Vec<_> = hunk
                    .before
                    .filter_map(|line| old.symbol_at(line + 1))
                    .map(|at| &old.symbols[at as usize])
                    .collect();
                is_loose |= added.is_empty() && removed.is_empty();
                touched.extend(added);
                for symbol in removed {
                    match now.get(&symbol.qualified()) {
                        Some(at) => _ = touched.insert(*at),
                        None => gone.push(symbol.name.clone()),
                    }
                }
            }
            touched.retain(|at| outline.symbols[*at as usize].kind != Kind::Block);
            unseen.extend((is_loose && touched.is_empty()).then_some(&change.path));
            defs.extend(
                file.into_iter().flat_map(|file| touched.iter().map(move |at| (file, *at))).map(|(file, at)| Def {
                    file,
                    facts: facts.clone(),
                    at,
                }),
            );
        }
        gone.sort();
        gone.dedup();
        notices.extend(
            changes.is_empty().then(|| "Nothing has changed; name a `symbol` to see what it reaches.".to_owned()),
        );
        notices.extend((!unseen.is_empty()).then(|| {
            format!("These changed outside any symbol, so their reach is unknown: {}.", text::some_of(unseen, 5))
        }));
        Ok((defs, gone))
    }
}

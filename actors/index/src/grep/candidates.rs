//! The files that could hold a match.

use std::{collections::BTreeMap, path::Path};

use gm_messages::Result;
use tantivy::{
    DocId, DocSet,
    postings::Postings,
    schema::IndexRecordOption::{Basic, WithFreqsAndPositions},
};

use crate::{
    document::Tag,
    scope::Scope,
    store,
    trigrams::Need,
    view::{Part, View},
};

/// In order of path.
pub fn of(view: &View, need: &Need, scope: &Scope) -> Result<Vec<String>> {
    let mut files: Vec<_> = view.missing.iter().map(|(file, _)| *file).collect();
    for part in &view.parts {
        match meeting(part, need, None)? {
            Some(groups) => {
                for (group, members) in groups {
                    let keys = part.segment.members(group).enumerate().filter(|(member, _)| members >> member & 1 == 1);
                    files.extend(keys.filter_map(|(_, key)| view.by_key.get(&key)));
                }
            }
            None => files.extend(part.files.iter().flatten()),
        }
        part.each(store::TAGS, &Tag::Unread.term(""), Basic, |file, _| files.push(file))?;
    }
    files.sort_unstable();
    files.dedup();
    let mut paths: Vec<_> =
        files.into_iter().map(|file| view.path(file)).filter(|path| scope.has(path)).map(str::to_owned).collect();
    // As with ripgrep, naming an ignored file or folder searches it.
    let is_ignored =
        |place: &&String| view.corpus.find(place).is_none() && view.corpus.starting(&format!("{place}/")).is_empty();
    let ignored: Vec<_> = scope.places.iter().filter(is_ignored).cloned().collect();
    if !ignored.is_empty() {
        paths.extend(walk(&view.root, scope, &ignored));
        paths.sort();
    }
    Ok(paths)
}

/// Groups, each with the bits of those of its files that are still in question.
type Members = Vec<(DocId, u32)>;

/// Those of `among` that meet a need; `None` stands for all.
fn meeting(part: &Part, need: &Need, mut among: Option<Members>) -> Result<Option<Members>> {
    match need {
        _ if among.as_ref().is_some_and(Vec::is_empty) => {}
        Need::Trigram(trigram) => {
            let Some(mut postings) = part.postings(store::TRIGRAMS, trigram, WithFreqsAndPositions)? else {
                return Ok(Some(Vec::new()));
            };
            let (mut groups, mut having) =
                (among.unwrap_or_else(|| part.segment.groups().map(|group| (group, u32::MAX)).collect()), Vec::new());
            groups.retain_mut(|(group, members)| {
                postings.doc() <= *group && postings.seek(*group) == *group && {
                    postings.positions(&mut having);
                    *members &= having[0];
                    *members != 0
                }
            });
            among = Some(groups);
        }
        Need::All(needs) => {
            for need in needs {
                among = meeting(part, need, among)?;
            }
        }
        Need::Any(needs) => {
            let Some(each) =
                needs.iter().map(|need| meeting(part, need, among.clone())).collect::<Result<Option<Vec<_>>>>()?
            else {
                return Ok(among);
            };
            let mut together = BTreeMap::new();
            each.into_iter().flatten().for_each(|(group, members)| *together.entry(group).or_default() |= members);
            among = Some(together.into_iter().collect());
        }
    }
    Ok(among)
}

/// Every regular file in `places`, or in the project, whatever ignores it. No link is followed.
pub fn walk(root: &Path, scope: &Scope, places: &[String]) -> Vec<String> {
    let mut paths = Vec::new();
    for place in places.iter().map(String::as_str).chain(places.is_empty().then_some("")) {
        let entries = ignore::WalkBuilder::new(root.join(place))
            .standard_filters(false)
            .filter_entry(|it| it.file_name() != ".git")
            .build();
        let files = entries.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        paths.extend(
            files.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_string_lossy().into_owned())),
        );
    }
    paths.retain(|path| scope.has(path));
    paths.sort();
    paths.dedup();
    paths
}

//! The actions about symbols: outline, find, orphans and duplicates.

use std::{cmp::Reverse, collections::BTreeMap};

use foldhash::HashMap;
use gm_messages::{Error, Result, insight::Definition};
use gm_outline::{Kind, Outline, Symbol};
use gm_syntax::paths;
use rayon::prelude::*;
use tantivy::{postings::Postings, schema::IndexRecordOption};

use super::Inquiry;
use crate::{
    calls::{self, Resolver, shown},
    corpus::FileId,
    document::Tag,
    store,
    view::View,
    words,
};

/// The defined names that contain `part`, whatever their case and underscores; the shortest first.
pub fn similar_names(view: &View, part: &str, most: usize) -> Result<Vec<String>> {
    let plain = |name: &[u8], out: &mut Vec<u8>| {
        out.clear();
        out.extend(name.iter().filter(|byte| **byte != b'_').map(u8::to_ascii_lowercase));
    };
    let mut wanted = Vec::new();
    plain(part.as_bytes(), &mut wanted);
    let (finder, prefix) = (memchr::memmem::Finder::new(&wanted), Tag::Defines.term(""));
    let in_part = |part: &&crate::view::Part| {
        let index = part.segment.reader.inverted_index(store::TAGS).map_err(store::failed)?;
        let mut terms =
            index.terms().range().ge(&prefix).lt(Tag::DefinesType.term("")).into_stream().map_err(store::failed)?;
        let (mut names, mut scratch) = (Vec::new(), Vec::new());
        while terms.advance() {
            let name = &terms.key()[prefix.len()..];
            plain(name, &mut scratch);
            names.extend(finder.find(&scratch).map(|_| String::from_utf8_lossy(name).into_owned()));
        }
        Ok(names)
    };
    let mut names = view.all_parts().collect::<Vec<_>>().par_iter().map(in_part).collect::<Result<Vec<_>>>()?.concat();
    names.sort_unstable_by(|one, other| one.len().cmp(&other.len()).then(one.cmp(other)));
    names.dedup();
    // The dictionary also has names from contents that are gone.
    Ok(names
        .into_iter()
        .filter(|name| view.tagged(Tag::Defines, name).is_ok_and(|files| !files.is_empty()))
        .take(most)
        .collect())
}

impl Inquiry<'_> {
    /// What `pick` makes of the symbols of `files`, in order of path.
    fn each_symbol<T: Send>(
        &self,
        files: &[FileId],
        pick: impl Fn(&str, &Outline, &Symbol) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        let in_file = |file: &FileId| {
            let outline = self.view.read_facts(*file)?.outline;
            let wanted = outline.symbols.iter().filter(|symbol| self.wants(symbol));
            Ok(wanted.filter_map(|symbol| pick(self.view.path(*file), &outline, symbol)).collect::<Vec<_>>())
        };
        Ok(files.par_iter().map(in_file).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub(super) fn outline(&self) -> Result<Vec<Definition>> {
        self.each_symbol(&self.subject()?, |path, _, symbol| (symbol.kind != Kind::Block).then(|| shown(path, symbol)))
    }

    /// Those of exactly that name if there are any, else those whose names contain it.
    pub(super) fn find(&self, most: usize) -> Result<Vec<Definition>> {
        let symbol = self.request.symbol.as_deref().filter(|symbol| !symbol.trim().is_empty());
        let symbol =
            symbol.ok_or_else(|| Error::invalid("`find` needs a `symbol`", "Give a name, or a part of one."))?;
        let resolver = Resolver::new(self.view);
        let is_wanted = |def: &calls::Def| self.has(def.file) && self.wants(def.symbol());
        let (mut defs, name) = calls::definitions(&resolver, symbol, &self.scope)?;
        defs.retain(is_wanted);
        defs.sort_by_key(|def| paths::is_test_side(self.view.path(def.file)));
        for name in if defs.is_empty() { similar_names(self.view, name, most.saturating_mul(20))? } else { Vec::new() }
        {
            if defs.len() <= most {
                defs.extend(resolver.named(&name, is_wanted)?);
            }
        }
        Ok(defs.iter().map(|def| def.shown(self.view)).collect())
    }

    /// Going by words, not calls, spares whatever is passed as a value or named in a template.
    pub(super) fn orphans(&self) -> Result<Vec<Definition>> {
        let is_mentioned_once = |name: &str| {
            let (mut count, term) = (0, words::terms(name).pop()?);
            for part in self.view.all_parts() {
                if count < 2 {
                    part.each(store::WORDS, &term, IndexRecordOption::WithFreqs, |_, postings| {
                        count += postings.term_freq()
                    })
                    .ok()?;
                }
            }
            Some(count == 1)
        };
        self.each_symbol(&self.sources(), |path, outline, symbol| {
            let may_override = symbol.parent.is_some_and(|parent| !outline.symbols[parent as usize].bases.is_empty());
            let is_called_unseen = symbol.is_test
                || symbol.is_default
                || symbol.is_marked
                || may_override
                || symbol.is_constructor()
                || ["main", "init"].contains(&symbol.name.as_str())
                || symbol.name.starts_with("__");
            let is_suspect = (symbol.kind.is_code() || symbol.kind.is_type()) && !is_called_unseen;
            (is_suspect && is_mentioned_once(&symbol.name)?).then(|| shown(path, symbol))
        })
    }

    /// Groups of functions with one shape; those that repeat the most lines first.
    pub(super) fn duplicates(&self) -> Result<Vec<Vec<Definition>>> {
        let shaped = self.each_symbol(&self.sources(), |path, _, symbol| {
            (symbol.shape != 0 && !symbol.is_test).then(|| (symbol.shape, shown(path, symbol)))
        })?;
        let mut counts = HashMap::<u64, usize>::default();
        shaped.iter().for_each(|(shape, _)| *counts.entry(*shape).or_default() += 1);
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        shaped
            .into_iter()
            .filter(|(shape, _)| counts[shape] > 1)
            .for_each(|(shape, it)| groups.entry(shape).or_default().push(it));
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| Reverse((group[0].end_line - group[0].line) as usize * (group.len() - 1)));
        Ok(groups)
    }
}

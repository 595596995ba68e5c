//! The actions about imports: a file's own, those of it, and cycles.

use std::collections::{BTreeSet, VecDeque};

use foldhash::{HashMap, HashSet};
use gm_messages::{Result, insight::ImportEdge};
use gm_outline::{Family, Import};
use petgraph::graphmap::DiGraphMap;
use rayon::prelude::*;

use super::Inquiry;
use crate::{calls::Locator, corpus::FileId, document::Tag};

/// An import in a file, and the files that it stands for.
type Link = (FileId, Import, Vec<FileId>);

impl Inquiry<'_> {
    fn links(&self, files: &[FileId]) -> Result<Vec<Link>> {
        let of_file = |file: &FileId| {
            let locator = Locator::new(self.view, *file);
            let link = |import: Import| {
                (
                    *file,
                    import.clone(),
                    locator.of_import(&import).into_iter().filter(|target| target != file).collect(),
                )
            };
            Ok(self.view.read_facts(*file)?.outline.imports.into_iter().map(link).collect::<Vec<_>>())
        };
        Ok(files.par_iter().map(of_file).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn as_written(&self, file: FileId, import: &Import) -> String {
        match Family::of(self.view.path(file)) {
            Some(Family::Rust) => import.whole().replace('/', "::"),
            Some(Family::Php) if !import.module.starts_with('.') => import.whole().replace('/', "\\"),
            Some(Family::Jvm | Family::CSharp) => import.whole().replace('/', "."),
            Some(Family::Python) => import.module.replace("/..", ".").replace("./", ".").replace('/', "."),
            _ => import.module.clone(),
        }
    }

    fn edges(&self, mut links: Vec<Link>) -> Vec<ImportEdge> {
        links.dedup_by(|one, other| (one.0, one.1.line, &one.2) == (other.0, other.1.line, &other.2));
        let path = |file: &FileId| self.view.path(*file).to_owned();
        let edge = |(file, import, targets): Link| ImportEdge {
            path: path(&file),
            line: import.line,
            module: self.as_written(file, &import),
            files: targets.iter().map(path).collect(),
        };
        links.into_iter().map(edge).collect()
    }

    pub(super) fn imports(&self) -> Result<Vec<ImportEdge>> {
        Ok(self.edges(self.links(&self.subject()?)?))
    }

    pub(super) fn importers(&self) -> Result<Vec<ImportEdge>> {
        let (subject, mut importing): (HashSet<_>, _) = (self.subject()?.into_iter().collect(), BTreeSet::new());
        for name in subject.iter().flat_map(|file| Locator::new(self.view, *file).own_names()).collect::<HashSet<_>>() {
            for spelling in [name.to_owned(), format!("{name}.js")] {
                importing.extend(
                    self.view.tagged(Tag::Imports, &spelling)?.into_iter().filter(|file| !subject.contains(file)),
                );
            }
        }
        let mut links = self.links(&Vec::from_iter(importing))?;
        links.iter_mut().for_each(|(.., targets)| targets.retain(|target| subject.contains(target)));
        links.retain(|(.., targets)| !targets.is_empty());
        Ok(self.edges(links))
    }

    /// For each knot of files that import each other, one short way round it; the largest knots first.
    pub(super) fn cycles(&self) -> Result<Vec<Vec<String>>> {
        // Rust's `mod x;` only says where a file belongs.
        let links = self.links(&self.sources())?.into_iter().filter(|(_, import, _)| import.module != "self");
        let graph: DiGraphMap<FileId, ()> =
            links.flat_map(|(file, _, targets)| targets.into_iter().map(move |target| (file, target))).collect();
        let mut knots: Vec<BTreeSet<_>> = petgraph::algo::kosaraju_scc(&graph)
            .into_iter()
            .filter(|knot| knot.len() > 1)
            .map(BTreeSet::from_iter)
            .collect();
        knots.sort_by_key(|knot| (std::cmp::Reverse(knot.len()), knot.first().copied()));
        let way_round = |knot: &BTreeSet<FileId>| {
            let (start, mut came_from) = (*knot.first()?, HashMap::default());
            let mut queue = VecDeque::from([start]);
            while let Some(here) = queue.pop_front().filter(|_| !came_from.contains_key(&start)) {
                for next in graph.neighbors(here).filter(|next| knot.contains(next)) {
                    came_from.entry(next).or_insert_with(|| {
                        queue.push_back(next);
                        here
                    });
                }
            }
            let back =
                std::iter::successors(came_from.get(&start).copied(), |file| (*file != start).then(|| came_from[file]));
            Some(back.collect::<Vec<_>>().into_iter().rev().map(|file| self.view.path(file).to_owned()).collect())
        };
        Ok(knots.iter().filter_map(way_round).collect())
    }
}

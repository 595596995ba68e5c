//! What files define and import, for the advisers.

use gm_actor::{Call, Handle};
use gm_config::settings::Settings;
use gm_messages::{
    Result,
    advice::{Declarations, Declared, DeclaredIn, ImportLine, Name},
};
use gm_outline::{Import, Kind, Symbol};
use rayon::prelude::*;

use crate::{IndexActor, calls::Locator, corpus::FileId, view::View};

fn declared_in(view: &View, file: FileId) -> Result<DeclaredIn> {
    let (outline, locator) = (view.read_facts(file)?.outline, Locator::new(view, file));
    let name = |symbol: &Symbol| Name {
        name: symbol.name.clone(),
        kind: symbol.kind.to_string(),
        line: symbol.line,
        is_dictated: symbol.is_test
            || symbol.is_marked
            || symbol.is_constructor()
            || symbol.parent.is_some_and(|parent| !outline.symbols[parent as usize].bases.is_empty()),
    };
    let imported = |import: &Import| {
        let targets = locator.of_import(import).into_iter().filter(|target| *target != file);
        let Import { module, name, alias, line } = import.clone();
        ImportLine { module, name, alias, line, files: targets.map(|target| view.path(target).to_owned()).collect() }
    };
    Ok(DeclaredIn {
        path: view.path(file).to_owned(),
        names: outline.symbols.iter().filter(|symbol| symbol.kind != Kind::Block).map(name).collect(),
        // Rust's `mod x;` only says where a file belongs.
        imports: outline.imports.iter().filter(|import| import.module != "self").map(imported).collect(),
    })
}

impl Handle<Declarations> for IndexActor {
    fn handle(&self, Declarations(paths): Declarations, call: &Call) -> Result<Declared> {
        let view = self.keeper.ready(&Settings::load(&self.project)?, call)?;
        let files = paths.par_iter().filter_map(|path| view.corpus.find(path));
        let files = files.filter(|file| !view.measures(*file).is_generated());
        Ok(Declared {
            files: files
                .map(|file| call.cancel.check().and_then(|()| declared_in(&view, file)))
                .collect::<Result<_>>()?,
            notices: if view.is_current() { Vec::new() } else { view.notices() },
        })
    }
}

//! `crux`: the rarest line shapes of files, a receipt or some text.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
};

use gm_actor::{Call, Handle};
use gm_crux::Tally;
use gm_messages::{
    Error, Result,
    check::ReadReceipt,
    search::{Crux, Rarities, Rarity, Texts},
    tree::{Files, Freshness, TakePicture},
};

use crate::{IndexActor, grep, scope::Scope};

const USUAL_SHAPES: usize = 20;
const LONGEST_LINE: u64 = 4096;

/// Streams its source, so a log of any size costs only the memory of its shapes.
fn count(source: impl Read, number: usize, tally: &mut Tally<(usize, u64)>) -> io::Result<()> {
    let (mut source, mut line) = (BufReader::with_capacity(64 << 10, source), Vec::new());
    if source.fill_buf()?.contains(&0) {
        return Ok(());
    }
    for at in 1.. {
        line.clear();
        if source.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if !line.ends_with(b"\n") {
            source.skip_until(b'\n')?;
        }
        let text = String::from_utf8_lossy(&line);
        // A shape keeps only the start of a long line, which could end inside a credential.
        let hidden = (text.len() > gm_crux::LONGEST_LINE).then(|| gm_secrets::redact(&text));
        tally.add(hidden.as_deref().unwrap_or(&text), (number, at));
    }
    Ok(())
}

/// An ignored file is read if it is named, is a log, or is in a named folder that is all ignored. Others, such as
/// `.env`, only happen to be in the folder.
fn is_meant(path: &str, places: &[String], seen: &Files) -> bool {
    let is_all_ignored = |place: &String| {
        let folder = format!("{place}/");
        !place.is_empty()
            && path.starts_with(&folder)
            && seen.range(folder.clone()..).next().is_none_or(|(file, _)| !file.starts_with(&folder))
    };
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_log = name.split('.').skip(1).any(|part| part == "log");
    seen.contains_key(path)
        || places.iter().any(|place| place == path)
        || (!name.starts_with(".env") && (is_log || places.iter().any(is_all_ignored)))
}

impl Handle<Crux> for IndexActor {
    fn handle(&self, request: Crux, call: &Call) -> Result<Rarities> {
        let mut tally = Tally::default();
        let names = match (Texts::all(&request.path), request.receipt, request.text) {
            ([], None, Some(text)) => {
                count(text.as_bytes(), 0, &mut tally).map(|()| Vec::new()).map_err(Error::internal)?
            }
            ([], Some(id), None) => {
                let id = call.ask(ReadReceipt { id, offset: usize::MAX })?.receipt.id;
                let counted = File::open(self.project.receipt_log(&id)).and_then(|log| count(log, 0, &mut tally));
                counted
                    .map(|()| Vec::new())
                    .map_err(|cause| Error::io(format_args!("read the output of {id}"), &cause))?
            }
            (paths @ [_, ..], None, None) => {
                let scope = Scope::new(&self.project, paths, &None, &None)?;
                let mut paths = grep::walk(&self.project.root, &scope, &scope.places);
                let picture = call.ask(TakePicture(Freshness::Watched))?;
                paths.retain(|path| is_meant(path, &scope.places, &picture.files));
                for (number, path) in paths.iter().enumerate() {
                    call.cancel.check()?;
                    let counted =
                        File::open(self.project.root.join(path)).and_then(|file| count(file, number, &mut tally));
                    counted.map_err(|cause| Error::io(format_args!("read {path}"), &cause))?;
                }
                paths
            }
            _ => return Err(Error::invalid("`crux` needs one thing to read", "Give `path`, `receipt` or `text`.")),
        };
        let (lines_scanned, shapes, unplaced) = (tally.lines, tally.shapes(), tally.unplaced);
        let rarity = |shape: gm_crux::Shape<(usize, u64)>| Rarity {
            path: names.get(shape.place.0).cloned().unwrap_or_default(),
            line: shape.place.1,
            text: shape.text,
            count: shape.count,
        };
        let lines = tally.rarest(request.limit.unwrap_or(USUAL_SHAPES)).into_iter().map(rarity).collect();
        let notice =
            || format!("There are too many shapes, so {unplaced} later lines were not ranked. Narrow the input.");
        Ok(Rarities { lines, lines_scanned, shapes, notices: Vec::from_iter((unplaced > 0).then(notice)) })
    }
}

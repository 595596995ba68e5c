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
        tally.add(&String::from_utf8_lossy(&line), (number, at));
    }
    Ok(())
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
                let paths = grep::walk(&self.project.root, &scope, &scope.places);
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
            text: gm_secrets::redact(&shape.text),
            count: shape.count,
        };
        let lines = tally.rarest(request.limit.unwrap_or(USUAL_SHAPES)).into_iter().map(rarity).collect();
        let notice =
            || format!("There are too many shapes, so {unplaced} later lines were not ranked. Narrow the input.");
        Ok(Rarities { lines, lines_scanned, shapes, notices: Vec::from_iter((unplaced > 0).then(notice)) })
    }
}

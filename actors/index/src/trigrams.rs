//! Which runs of three bytes a file has, and which a match of a pattern must have.
//!
//! Both sides fold letter case and drop each byte's top bit. That can only let more files through, and the real
//! matcher then decides.

use std::cell::RefCell;

use foldhash::HashMap;
use regex_syntax::hir::{Class, Hir, HirKind};

/// The two letters outside ASCII that match an ASCII letter when case is ignored.
const LOOKALIKES: [(char, &str); 2] = [('\u{212a}', "k"), ('\u{17f}', "s")];

fn fold(byte: u8) -> u8 {
    byte.to_ascii_lowercase() & 0x7f
}

/// Files are indexed in groups, with one bit each in a position. Neighbours share most trigrams, so this makes a
/// fifth of the postings, and those are most of the cost of a build.
pub const GROUP: usize = 30;

/// For each trigram, the files of a group that have it.
#[derive(Default)]
pub struct Group {
    members: HashMap<u32, u32>,
}

impl Group {
    pub fn add(&mut self, member: usize, bytes: &[u8]) {
        thread_local! {
            static SEEN: RefCell<Vec<u64>> = RefCell::new(vec![0; 1 << 15]);
        }
        let has = |(letter, _): &(char, &str)| memchr::memmem::find(bytes, letter.to_string().as_bytes()).is_some();
        let respell = || {
            LOOKALIKES
                .iter()
                .fold(String::from_utf8_lossy(bytes).into_owned(), |text, (from, to)| text.replace(*from, to))
        };
        let respelled = (!bytes.is_ascii() && LOOKALIKES.iter().any(has)).then(respell).unwrap_or_default();
        SEEN.with_borrow_mut(|seen| {
            let (mut found, mut window) = (Vec::new(), 0_u32);
            for text in [bytes, respelled.as_bytes()] {
                for byte in text {
                    window = (window << 7 | u32::from(fold(*byte))) & 0x1f_ffff;
                    let (word, bit) = (&mut seen[window as usize >> 6], 1 << (window & 63));
                    if *word & bit == 0 {
                        *word |= bit;
                        found.push(window);
                    }
                }
            }
            for window in found {
                seen[window as usize >> 6] = 0;
                *self.members.entry(window).or_default() |= 1 << member;
            }
        });
    }

    /// Each trigram as three letters, and then its members as five of seven bits.
    pub fn prepared(&self) -> String {
        let letters = |(window, members): (&u32, &u32)| {
            let both = u64::from(*window) << 35 | u64::from(*members);
            [49, 42, 35, 28, 21, 14, 7, 0].map(|shift| char::from((both >> shift) as u8 & 0x7f))
        };
        self.members.iter().map(letters).filter(|letters| !letters[..3].contains(&'\n')).flatten().collect()
    }
}

/// Takes the first trigram and its members off prepared text.
pub fn take<'a>(prepared: &mut &'a str) -> Option<(&'a str, usize)> {
    let piece;
    (piece, *prepared) = prepared.split_at_checked(8)?;
    Some((&piece[..3], piece[3..].bytes().fold(0, |members, bits| members << 7 | usize::from(bits))))
}

/// What a file must have for a pattern to match in it. `All` of nothing lets every file through.
#[derive(Debug)]
pub enum Need {
    Trigram(String),
    All(Vec<Need>),
    Any(Vec<Need>),
}

impl Need {
    pub fn of(pattern: &str, ignores_case: bool) -> Self {
        let parsed =
            regex_syntax::ParserBuilder::new().utf8(false).case_insensitive(ignores_case).build().parse(pattern);
        parsed.map_or(Self::All(Vec::new()), |hir| Self::of_part(&hir))
    }

    fn of_part(hir: &Hir) -> Self {
        let (mut needs, mut run) = (Vec::new(), Vec::new());
        gather(hir, &mut run, &mut needs);
        end_run(&mut run, &mut needs);
        Self::All(needs)
    }
}

fn end_run(run: &mut Vec<u8>, needs: &mut Vec<Need>) {
    let trigrams = run.windows(3).filter(|trigram| !trigram.contains(&b'\n'));
    needs.extend(trigrams.map(|trigram| Need::Trigram(trigram.iter().copied().map(char::from).collect())));
    run.clear();
}

/// `run` is the bytes that are known to come just before `hir`.
fn gather(hir: &Hir, run: &mut Vec<u8>, needs: &mut Vec<Need>) {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        // Text with a lookalike is indexed as it is and respelled, and a run must not mix the two.
        HirKind::Literal(literal)
            if String::from_utf8_lossy(&literal.0).contains(LOOKALIKES.map(|(letter, _)| letter)) =>
        {
            end_run(run, needs)
        }
        HirKind::Literal(literal) => run.extend(literal.0.iter().copied().map(fold)),
        HirKind::Capture(capture) => gather(&capture.sub, run, needs),
        HirKind::Concat(parts) => parts.iter().for_each(|part| gather(part, run, needs)),
        HirKind::Class(class) => match one_letter(class) {
            Some(letter) => run.push(letter),
            _ => end_run(run, needs),
        },
        HirKind::Repetition(repetition) => {
            end_run(run, needs);
            needs.extend((repetition.min > 0).then(|| Need::of_part(&repetition.sub)));
        }
        HirKind::Alternation(choices) => {
            end_run(run, needs);
            needs.push(Need::Any(choices.iter().map(Need::of_part).collect()));
        }
    }
}

/// The letter that a class such as `[Kk]` stands for.
fn one_letter(class: &Class) -> Option<u8> {
    let Class::Unicode(class) = class else { return None };
    let mut letters = class.iter().flat_map(|range| range.start()..=range.end());
    let first = letters.next().filter(char::is_ascii)?.to_ascii_lowercase();
    let is_same =
        |letter: char| letter.to_ascii_lowercase() == first || LOOKALIKES.contains(&(letter, &*first.to_string()));
    letters.all(is_same).then_some(first as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_met(need: &Need, had: &[&[u8]]) -> bool {
        match need {
            Need::Trigram(trigram) => had.contains(&trigram.as_bytes()),
            Need::All(needs) => needs.iter().all(|need| is_met(need, had)),
            Need::Any(needs) => needs.iter().any(|need| is_met(need, had)),
        }
    }

    #[test]
    fn no_text_that_matches_is_ruled_out_and_others_are() {
        let of_text = ["ab", "k", "K", "s", "\u{212a}", "\u{17f}", "é", "É", " ", "abk"];
        let of_pattern = [
            "ab", "abk", "k", "S", "\u{212a}", "é", "[ks]", "[Kk]", "(ab|sab)", "(abk)+", "(abs)?", "b*", r"\b", ".",
            "|",
        ];
        let (mut random, mut matched, mut ruled_out) = (fastrand::Rng::with_seed(3), 0, 0);
        for _ in 0..300 {
            let mut some = |pieces: &[&str], most| {
                (0..random.usize(1..most)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>()
            };
            let pattern = some(&of_pattern, 5);
            for ignores_case in [false, true] {
                let regex = regex::RegexBuilder::new(&pattern).case_insensitive(ignores_case).build().unwrap();
                let need = Need::of(&pattern, ignores_case);
                for text in (0..20).map(|_| some(&of_text, 12)) {
                    let mut group = Group::default();
                    group.add(0, b"abk sab");
                    group.add(GROUP - 1, text.as_bytes());
                    let prepared = group.prepared();
                    let mut rest = prepared.as_str();
                    let had = std::iter::from_fn(|| take(&mut rest)).filter(|(_, members)| members >> (GROUP - 1) == 1);
                    let is_let_through = is_met(&need, &had.map(|(trigram, _)| trigram.as_bytes()).collect::<Vec<_>>());
                    assert!(is_let_through || !regex.is_match(&text), "{pattern} in {text}");
                    (matched, ruled_out) =
                        (matched + usize::from(regex.is_match(&text)), ruled_out + usize::from(!is_let_through));
                }
            }
        }
        assert!(matched > 1000 && ruled_out > 1000, "{matched} {ruled_out}");
    }
}

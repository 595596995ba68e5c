//! Which runs of three bytes a file has, and which a match of a pattern must have.
//!
//! Both sides drop each byte's top bit. That can only let more files through, and the real matcher then decides.

use std::cell::RefCell;

use foldhash::HashMap;
use regex_syntax::hir::{Hir, HirKind, literal::Extractor};

/// Past this many spellings of one stretch, looking them up costs more than it saves.
const MOST_SPELLINGS: usize = 64;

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
        SEEN.with_borrow_mut(|seen| {
            let (mut found, mut window) = (Vec::new(), 0_u32);
            for byte in bytes {
                window = (window << 7 | u32::from(byte & 0x7f)) & 0x1f_ffff;
                let (word, bit) = (&mut seen[window as usize >> 6], 1 << (window & 63));
                if *word & bit == 0 {
                    *word |= bit;
                    found.push(window);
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
        let mut needs = Vec::new();
        gather(hir, &mut vec![Vec::new()], &mut needs);
        // Single trigrams first, so that the choices are tried on few files.
        needs.sort_by_key(|need| matches!(need, Self::Any(_)));
        Self::All(needs)
    }

    fn of_text(text: &[u8]) -> Self {
        let trigrams = text.windows(3).map(|trigram| trigram.iter().map(|byte| char::from(byte & 0x7f)).collect());
        Self::All(trigrams.filter(|trigram: &String| !trigram.contains('\n')).map(Self::Trigram).collect())
    }
}

/// `tails` is every way in which the text just before `hir` can end, as far as that is known.
fn gather(hir: &Hir, tails: &mut Vec<Vec<u8>>, needs: &mut Vec<Need>) {
    match hir.kind() {
        HirKind::Literal(literal) => {
            let (head, rest) = literal.0.split_at(literal.0.len().min(2));
            [head, rest].into_iter().filter(|it| !it.is_empty()).for_each(|text| extend(&[text], tails, needs));
        }
        HirKind::Capture(capture) => gather(&capture.sub, tails, needs),
        HirKind::Concat(parts) => parts.iter().for_each(|part| gather(part, tails, needs)),
        kind => {
            let spellings = Extractor::new().limit_total(MOST_SPELLINGS).extract(hir);
            if let Some(spellings) = spellings.literals().filter(|_| spellings.is_exact()) {
                return extend(&spellings.iter().map(|it| it.as_bytes()).collect::<Vec<_>>(), tails, needs);
            }
            *tails = vec![Vec::new()];
            match kind {
                HirKind::Repetition(repetition) if repetition.min > 0 => needs.push(Need::of_part(&repetition.sub)),
                HirKind::Alternation(choices) => needs.push(Need::Any(choices.iter().map(Need::of_part).collect())),
                _ => {}
            }
        }
    }
}

fn extend(spellings: &[&[u8]], tails: &mut Vec<Vec<u8>>, needs: &mut Vec<Need>) {
    if tails.len() * spellings.len() > MOST_SPELLINGS {
        *tails = vec![Vec::new()];
    }
    let texts: Vec<_> = tails.iter().flat_map(|tail| spellings.iter().map(move |it| [tail, *it].concat())).collect();
    needs.push(match &texts[..] {
        [only] => Need::of_text(only),
        _ => Need::Any(texts.iter().map(|text| Need::of_text(text)).collect()),
    });
    *tails = texts.iter().map(|text| text[text.len().saturating_sub(2)..].to_vec()).collect();
    tails.sort();
    tails.dedup();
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
            "ab",
            "abk",
            "k",
            "S",
            "\u{212a}",
            "é",
            "[ks]",
            "[Kk]",
            "(ab|sab)",
            "(abk)+",
            "(abs)?",
            "b*",
            r"\b",
            ".",
            "|",
            "(a|ab)",
            "(ab){1,2}",
            "(k|b+)",
            "[a-s]",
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

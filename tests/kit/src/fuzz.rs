//! Seeded mutations of real samples, for the parsers that gm has of its own.

const PIECES: [&str; 22] = [
    "0",
    "1",
    "-1",
    "4294967295",
    "4294967296",
    "18446744073709551615",
    "99999999999999999999999",
    "\n",
    "\r",
    " ",
    ":",
    "-",
    "é",
    "折",
    "🙂",
    "\u{feff}",
    "\u{1b}[",
    "\u{0}",
    "\"",
    "\\",
    "{",
    "[",
];

/// `usual` of them. Set `GM_FUZZ` to a seed for a hundred times as many others.
pub fn mutants(samples: &[&str], usual: usize) -> impl Iterator<Item = String> + use<> {
    let seed = std::env::var("GM_FUZZ").ok().and_then(|seed| seed.parse().ok());
    let samples: Vec<Vec<char>> = samples.iter().map(|sample| sample.chars().collect()).collect();
    let mut random = fastrand::Rng::with_seed(seed.unwrap_or(1));
    let mutant = move || {
        let mut text = random.choice(&samples).unwrap().clone();
        for _ in 0..random.usize(1..6) {
            let other = random.choice(&samples).unwrap();
            let (start, from) = (random.usize(..=text.len()), random.usize(..=other.len()));
            let end = random.usize(start..=text.len().min(start + 3));
            let (end, new) = match random.u8(..6) {
                0 => (random.usize(start..=text.len()), Vec::new()),
                1 => (end, other[from..random.usize(from..=other.len())].to_vec()),
                2 => (start, text[start..random.usize(start..=text.len())].repeat(random.usize(1..4))),
                _ => (end, random.choice(PIECES).unwrap().chars().collect()),
            };
            text.splice(start..end, new);
        }
        text.into_iter().collect()
    };
    std::iter::repeat_with(mutant).take(if seed.is_some() { 100 * usual } else { usual })
}

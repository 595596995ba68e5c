//! Finds the few lines of a log that are unlike the rest. Lines that differ only in numbers, ids, paths and quoted
//! values have one *shape*; what happened once is usually what a reader is looking for.

use std::hash::BuildHasher;

use foldhash::{HashMap, fast::FixedState};

/// Past this many shapes the text has no routine to stand out from, and later ones are only counted.
const MOST_SHAPES: usize = 200_000;
pub const LONGEST_LINE: usize = 300;
/// A number after one of these says what happened, so it is part of the shape.
const OUTCOMES: [&str; 5] = ["status", "code", "signal", "errno", "exit"];
const ALARMS: [&str; 12] = [
    "error",
    "fail",
    "fatal",
    "panic",
    "exception",
    "denied",
    "refused",
    "timeout",
    "timed out",
    "killed",
    "cannot",
    "fault",
];

/// `Place` says where a line is.
pub struct Shape<Place> {
    /// Where it first appears, and how it reads there.
    pub place: Place,
    pub text: String,
    pub count: usize,
}

pub struct Tally<Place> {
    shapes: Vec<Shape<Place>>,
    places: HashMap<u64, usize>,
    /// Lines that were seen, and those of them whose shape found no room.
    pub lines: usize,
    pub unplaced: usize,
    scratch: String,
}

impl<Place> Default for Tally<Place> {
    fn default() -> Self {
        Self { shapes: Vec::new(), places: HashMap::default(), lines: 0, unplaced: 0, scratch: String::new() }
    }
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    // An apostrophe inside a word opens no quotation.
    let is_quoted = |word: &str| word.starts_with('\'') && word.ends_with('\'');
    let is_value = move |word: &str| {
        is_quoted(word)
            || word.contains("::")
            || word.bytes().any(|byte| byte.is_ascii_digit() || b"/\\@_".contains(&byte))
    };
    let mut last = "";
    let unquoted = line.split(['"', '`']).step_by(2);
    unquoted.flat_map(|part| part.split([' ', '\t', '=', ',', '(', ')', '[', ']', '{', '}'])).filter(move |word| {
        let is_an_outcome = OUTCOMES.iter().any(|sign| last.trim_end_matches(':').eq_ignore_ascii_case(sign));
        last = if word.is_empty() { last } else { word };
        !word.is_empty() && (is_an_outcome || !is_value(word))
    })
}

/// The same for lines of one shape.
pub fn shape_of(line: &str) -> String {
    let mut shape = String::new();
    write_shape(line, &mut shape);
    shape
}

fn write_shape(line: &str, shape: &mut String) {
    shape.clear();
    // In a JSON log everything is quoted, and the quotations are the message.
    let unquoted = line.starts_with('{').then(|| line.replace("\":", " ").replace('"', " "));
    words(unquoted.as_deref().unwrap_or(line)).for_each(|word| shape.extend([word, " "]));
}

impl<Place> Tally<Place> {
    pub fn add(&mut self, line: &str, place: Place) {
        let line = line[..line.floor_char_boundary(LONGEST_LINE)].trim_end();
        if line.is_empty() {
            return;
        }
        self.lines += 1;
        write_shape(line, &mut self.scratch);
        let key = FixedState::default().hash_one(&self.scratch);
        match self.places.get(&key) {
            Some(at) => self.shapes[*at].count += 1,
            None if self.shapes.len() == MOST_SHAPES => self.unplaced += 1,
            None => {
                self.places.insert(key, self.shapes.len());
                self.shapes.push(Shape { place, text: line.to_owned(), count: 1 });
            }
        }
    }

    pub fn shapes(&self) -> usize {
        self.shapes.len()
    }

    /// The rarest first. Of equally rare ones, those that sound like trouble, and then those with the rarest words.
    pub fn rarest(self, most: usize) -> Vec<Shape<Place>> {
        let mut uses = HashMap::<_, usize>::default();
        self.shapes
            .iter()
            .for_each(|shape| words(&shape.text).for_each(|word| *uses.entry(word).or_default() += shape.count));
        let rank = |shape: &Shape<Place>| {
            let lowered = shape.text.to_lowercase();
            let familiarity = words(&shape.text).map(|word| uses[word].ilog2() as usize).sum::<usize>() * 8
                / words(&shape.text).count().max(1);
            (shape.count, !ALARMS.iter().any(|alarm| lowered.contains(alarm)), familiarity)
        };
        let ranks: Vec<_> = self.shapes.iter().map(rank).collect();
        let mut ranked: Vec<_> = ranks.into_iter().zip(self.shapes).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().take(most).map(|(_, shape)| shape).collect()
    }
}

/// The places, from 0 and in order, of the rarest of some lines.
pub fn rarest_of<'a>(lines: impl IntoIterator<Item = &'a str>, most: usize) -> Vec<usize> {
    let mut tally = Tally::default();
    lines.into_iter().enumerate().for_each(|(at, line)| tally.add(line, at));
    let mut places: Vec<_> = tally.rarest(most).into_iter().map(|shape| shape.place).collect();
    places.sort_unstable();
    places
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_do_not_make_a_line_rare() {
        let routine: [fn(usize) -> String; 3] = [
            |n| format!("12:{n} GET /users/{n} took {n}ms user=\"{}\"", "x".repeat(n % 9)),
            |n| format!("{{\"level\":\"info\",\"msg\":\"served\",\"id\":\"a{n}\"}}"),
            |n| format!("test shop::case_{} ... ok", "y".repeat(n % 50)),
        ];
        let mut lines: Vec<_> = (0..900).map(|n| routine[n % 3](n)).collect();
        lines[200] = "{\"level\":\"warn\",\"msg\":\"pool is empty\",\"id\":\"a1\"}".to_owned();
        lines[500] = "12:00 disk quota exceeded".to_owned();
        assert_eq!(super::rarest_of(lines.iter().map(String::as_str), 2), [200, 500]);
    }
}

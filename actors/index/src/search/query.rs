//! What a query asks for: terms, and the names of symbols.

use crate::words;

/// The weight of one part of an identifier, and of two neighbouring words written as one.
const PART: f32 = 0.6;
const JOINED: f32 = 0.5;
/// How likely a word within a sentence is to name a symbol.
const IDENTIFIER_IS_A_NAME: f32 = 0.3;
const CAPITAL_IS_A_NAME: f32 = 0.15;
const MOST_TERMS: usize = 64;

/// Words that shape a question and say nothing of its subject.
const FILLER: &str = "a an and are as at be been being but by can could do does each for from get gets has have how i if in into is it \
    its of on or our out should so such than that the their them then there these they this those through to up use used uses using via \
    was we were what when where whether which while who why will with would work works code implement implemented implementation";

pub struct Term {
    pub text: String,
    pub weight: f32,
    /// It is a word of the query, not a guess at how code might spell one.
    pub is_said: bool,
}

pub struct Query {
    pub terms: Vec<Term>,
    /// What may be the name of a symbol, with how likely that is.
    pub names: Vec<(String, f32)>,
    pub is_a_name: bool,
    pub mentions_tests: bool,
}

impl Query {
    pub fn new(text: &str) -> Self {
        let is_a_name = text.split_whitespace().count() == 1;
        let all: Vec<_> = words::identifiers(text).collect();
        let says_something = |word: &&str| !FILLER.split(' ').any(|filler| filler.eq_ignore_ascii_case(word));
        let mut said: Vec<_> = all.iter().copied().filter(says_something).collect();
        if said.is_empty() {
            said.clone_from(&all);
        }
        let mut query = Self { terms: Vec::new(), names: Vec::new(), is_a_name, mentions_tests: false };
        for (at, identifier) in said.iter().enumerate() {
            let terms = words::terms(identifier);
            for (place, term) in terms.iter().enumerate() {
                query.add(term.clone(), if place + 1 < terms.len() { PART } else { 1.0 }, true);
            }
            let likelihood = match () {
                () if is_a_name && at + 1 == said.len() => 1.0,
                () if is_a_name || terms.len() > 1 => IDENTIFIER_IS_A_NAME,
                () if identifier.starts_with(char::is_uppercase) && identifier.contains(char::is_lowercase) => {
                    CAPITAL_IS_A_NAME
                }
                () => continue,
            };
            query.names.push(((*identifier).to_owned(), likelihood));
        }
        if all.is_empty() {
            query.names.push((text.trim().to_owned(), 1.0));
        }
        // Code joins what prose keeps apart.
        for pair in all.windows(2) {
            query.add(words::stem(&pair.concat().to_lowercase().replace('_', "")), JOINED, false);
        }
        query.mentions_tests = query.terms.iter().any(|term| {
            term.is_said && ["test", "spec", "fixtur", "benchmark", "exampl"].contains(&term.text.as_str())
        });
        query
    }

    fn add(&mut self, text: String, weight: f32, is_said: bool) {
        if self.terms.len() < MOST_TERMS && !self.terms.iter().any(|known| known.text == text) {
            self.terms.push(Term { text, weight, is_said });
        }
    }
}

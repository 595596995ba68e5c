//! Text as the words that ranked search compares: identifiers are split, and every word is stemmed.

use std::cell::RefCell;

use foldhash::HashMap;

const LONGEST_IDENTIFIER: usize = 80;
const REMEMBERED: usize = 150_000;

/// An identifier's prepared terms, and how many there are.
type Terms = (Box<str>, u8);

thread_local! {
    /// Code repeats its identifiers, and stemming costs far more than a look-up.
    static KNOWN: RefCell<HashMap<Box<str>, Terms>> = RefCell::default();
}

/// Scripts that put no spaces between words, where each letter has to stand for one.
fn is_a_word_by_itself(letter: char) -> bool {
    ('\u{2e80}'..'\u{a000}').contains(&letter)
}

pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    let runs = text.split(move |letter| !is_letter(letter)).filter(|run| run.len() > 1);
    let pieces = runs.flat_map(|run| {
        let is_spaced = run.is_ascii();
        run.split_inclusive(move |letter| !is_spaced && is_a_word_by_itself(letter))
    });
    pieces.filter(|piece| {
        piece.len() <= LONGEST_IDENTIFIER
            && !piece.starts_with(|first: char| first.is_ascii_digit() && piece.len() != 3)
    })
}

/// `parseHTTPHeader_v2` is `parse`, `http`, `header` and `v2`.
pub fn parts(identifier: &str) -> Vec<String> {
    let letters: Vec<_> = identifier.chars().collect();
    let mut parts = vec![String::new()];
    for (at, letter) in letters.iter().enumerate() {
        let is = |place: Option<usize>, test: fn(char) -> bool| {
            place.and_then(|place| letters.get(place)).is_some_and(|it| test(*it))
        };
        let ends_an_acronym = is(Some(at + 1), char::is_lowercase) && is(Some(at + 2), char::is_lowercase);
        if *letter == '_' || (letter.is_uppercase() && (!is(at.checked_sub(1), char::is_uppercase) || ends_an_acronym))
        {
            parts.push(String::new());
        }
        parts.last_mut().into_iter().filter(|_| *letter != '_').for_each(|part| part.extend(letter.to_lowercase()));
    }
    parts.retain(|part| !part.is_empty());
    parts
}

pub fn stem(word: &str) -> String {
    frostem::Stemmer::new(frostem::Algorithm::English).stem(word).into_owned()
}

/// The stems of an identifier's parts, and last that of the whole if it has several.
pub fn terms(identifier: &str) -> Vec<String> {
    let parts = parts(identifier);
    let whole = (parts.len() > 1).then(|| parts.concat());
    parts.iter().chain(&whole).filter(|word| word.len() > 1).map(|word| stem(word)).collect()
}

/// The terms of some prose, less the English words that say nothing of its subject.
pub fn telling(text: &str) -> Vec<String> {
    const IDLE: &str = "the an and or but of to in on at by for from with as is are was were be been it its this that these \
        those do does did we our you they how what why when where which who can should must will would has have had not no so if";
    let says_something = |word: &&str| word.len() > 6 || !IDLE.split(' ').any(|idle| idle.eq_ignore_ascii_case(word));
    identifiers(text).filter(says_something).flat_map(terms).collect()
}

/// Appends the terms of `text`, each followed by a space, and counts them.
pub fn write(text: &str, out: &mut String) -> usize {
    KNOWN.with_borrow_mut(|known| {
        let mut count = 0;
        for identifier in identifiers(text) {
            if let Some((terms, how_many)) = known.get(identifier) {
                out.push_str(terms);
                count += usize::from(*how_many);
                continue;
            }
            if known.len() == REMEMBERED {
                known.clear();
            }
            let (terms, start) = (terms(identifier), out.len());
            terms.iter().for_each(|term| out.extend([term, " "]));
            known.insert(identifier.into(), (out[start..].into(), terms.len() as u8));
            count += terms.len();
        }
        count
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn spellings_of_one_name_share_their_terms() {
        for name in ["parse_http_headers", "parseHTTPHeader", "ParseHttpHeaders", "PARSE_HTTP_HEADER"] {
            assert_eq!(super::terms(name), ["pars", "http", "header", "parsehttphead"], "{name}");
        }
        assert_eq!(super::identifiers("0x1f 404 größe 价格").collect::<Vec<_>>(), ["404", "größe", "价", "格"]);
    }
}

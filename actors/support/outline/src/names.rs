//! Reading names, paths and types from their text, which looks much the same in every language.

use crate::Receiver;

const LONGEST_PATH: usize = 120;

/// What wraps a type without changing whose methods a value has.
const TRANSPARENT: [&str; 21] = [
    "Result",
    "Promise",
    "Task",
    "mut",
    "const",
    "dyn",
    "impl",
    "struct",
    "class",
    "final",
    "readonly",
    "Arc",
    "Rc",
    "Box",
    "Pin",
    "Optional",
    "unique_ptr",
    "shared_ptr",
    "public",
    "private",
    "protected",
];

pub fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

pub fn is_capital(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(char::is_uppercase)
}

pub fn last(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

/// `a::b::<T>`, `$a->b` and `A\B` as `a.b`; `None` for anything but names.
pub fn path(text: &str) -> Option<String> {
    let text = Some(text).filter(|text| text.len() <= LONGEST_PATH)?.replace("->", ".");
    let (mut path, mut depth) = (String::new(), 0_u32);
    for letter in text.chars() {
        match letter {
            '<' => depth += 1,
            '>' => depth = depth.checked_sub(1)?,
            _ if depth > 0 || letter.is_whitespace() || "$@?!#".contains(letter) => {}
            '.' | ':' | '\\' => path.extend((!path.is_empty() && !path.ends_with('.')).then_some('.')),
            _ if is_letter(letter) => path.push(letter),
            _ => return None,
        }
    }
    Some(path.trim_end_matches('.').to_owned()).filter(|path| !path.is_empty())
}

/// The type whose methods a value of this declared type has; a list of them has none of those.
pub fn type_path(text: &str) -> Option<String> {
    let is_list = text.contains("[]") || text.trim_start_matches(['&', ':', ' ']).starts_with('[');
    let words = text.split(|letter: char| !is_letter(letter) && !".:\\'".contains(letter));
    let paths = words
        .filter(|word| !word.starts_with('\'') || word.ends_with('\''))
        .filter_map(|word| path(word.trim_matches('\'')));
    paths.filter(|_| !is_list).find(|path| !TRANSPARENT.contains(&last(path)))
}

/// What an expression plainly is: a `new Foo`, a `&Foo{..}`, a `Foo::new(..)`, or the outcome of one call.
pub fn made_by(expression: &str) -> Option<Receiver> {
    let text = expression.trim_start_matches(['&', '(']).trim_start_matches("await ").trim_start_matches("new ");
    let start = text.find(['(', '{']).unwrap_or(text.len());
    // With a chain of calls after it, the value is whatever the last of those returns.
    let mut depth = 0;
    let closes = |letter: char| {
        depth += i32::from("({".contains(letter)) - i32::from(")}".contains(letter));
        depth == 0
    };
    let callee = path(&text[..start])?;
    let rest = text[start..].find(closes).map_or("", |end| &text[start + end + 1..]);
    let (outer, name) = callee.rsplit_once('.').unwrap_or(("", &callee));
    let makes_a_type = expression.starts_with("new ") || (text[start..].starts_with('{') && is_capital(name));
    match () {
        () if rest.contains(['.', '[']) && rest.trim() != ".unwrap()" => None,
        () if ["new", "default"].contains(&name) && is_capital(last(outer)) => Some(Receiver::Value(outer.to_owned())),
        () if makes_a_type => Some(Receiver::Value(callee)),
        () => text[start..].starts_with('(').then_some(Receiver::Outcome(callee)),
    }
}

pub fn receiver(text: &str) -> Receiver {
    match path(text) {
        Some(path) if ["self", "this", "Self", "cls", "static"].contains(&path.as_str()) => Receiver::Own,
        Some(path) if path == "super" || path == "base" || text == "parent" => Receiver::Parent,
        Some(path) if path.ends_with(".new") => made_by(text).unwrap_or(Receiver::Unknown),
        Some(path) => Receiver::Path(path),
        None if text.starts_with("super(") && !text.contains('.') => Receiver::Parent,
        None => Some(text).filter(|text| text.len() < 400).and_then(made_by).unwrap_or(Receiver::Unknown),
    }
}

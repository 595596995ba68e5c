//! To-do markers, and function bodies that stand in for work.

use crate::{Class, Language, Parsed, Remark, Shape, words};

const MARKERS: [&str; 4] = ["TODO", "FIXME", "XXX", "HACK"];
const ADMISSIONS: [&str; 10] = [
    "not yet implemented",
    "not implemented yet",
    "to be implemented",
    "implement later",
    "implement this",
    "implement me",
    "real implementation would",
    "placeholder for now",
    "placeholder implementation",
    "stub for now",
];

/// Text that is worth parsing for: in lower case, as one of these is in any file that has a placeholder.
pub const SIGNS: [&str; 9] = ["todo", "fixme", "xxx", "hack", "implement", "placeholder", "stub", "pass\n", "...\n"];

/// The marker in one line of a comment. In lower case a marker counts only at the start, as `todo` is also a noun.
pub fn marker(comment: &str) -> Option<&'static str> {
    let body = comment.trim_start_matches(|letter: char| !letter.is_alphanumeric());
    let lower = body.to_lowercase();
    let is_word_at = |at: usize, marker: &str| {
        let (before, after) = (body[..at].chars().next_back(), body[at + marker.len()..].chars().next());
        before.is_none_or(|letter| " \t(@[".contains(letter))
            && after.is_none_or(|letter| " \t:(!*,]\r".contains(letter))
    };
    let stands = |marker: &&str| {
        let anywhere = *marker != "XXX" && body.match_indices(marker).any(|(at, _)| is_word_at(at, marker));
        let first = body.starts_with(marker) && is_word_at(0, marker);
        let lower_first = lower
            .strip_prefix(&marker.to_lowercase())
            .is_some_and(|rest| rest.trim().is_empty() || rest.starts_with([':', '(']) || rest.starts_with(" -"));
        anywhere || first || lower_first
    };
    // Within a sentence, the shorter phrases describe what others implement.
    let is_admitted = |phrase: &&str| {
        if phrase.starts_with("implement") || phrase.starts_with("to be") {
            lower.starts_with(phrase) && lower.len() < 30
        } else {
            lower.contains(phrase)
        }
    };
    MARKERS.into_iter().find(stands).or_else(|| ADMISSIONS.into_iter().find(is_admitted))
}

pub fn find(parsed: &Parsed) -> Vec<Remark> {
    let lines = parsed.comments.iter().flat_map(|(first, text)| (*first..).zip(text.lines()));
    let mut found: Vec<_> = lines
        .filter_map(|(line, text)| Some(Remark::new(line, format!("a comment says `{}`", marker(text)?))))
        .collect();
    visit(parsed, &parsed.root, None, false, &mut found);
    found
}

fn visit(parsed: &Parsed, shape: &Shape, class: Option<&Shape>, is_decorated: bool, found: &mut Vec<Remark>) {
    if shape.kind == "macro_invocation" && (shape.child_text("macro") == "todo" || shape.text == "unimplemented!()") {
        found.push(Remark::new(shape.line, format!("`{}!` stands in for code", shape.child_text("macro"))));
    }
    if let Some(name) =
        shape.declared_name().filter(|_| shape.is_function()).or(shape.is_function().then_some("a function"))
    {
        let does_nothing_by_name = || {
            words(name).iter().any(|word| ["noop", "nop", "op", "ignore", "null", "nothing"].contains(&word.as_str()))
        };
        let is_meant_to_be_empty =
            || is_decorated || does_nothing_by_name() || class.is_some_and(|class| is_abstract(parsed, class, shape));
        match shape.statements() {
            [only] if is_placeholder(parsed.language, only, class.is_some()) && !is_meant_to_be_empty() => {
                found.push(Remark::new(only.line, format!("the body of `{name}` is a placeholder")));
            }
            [only] if is_constant(only) && !is_meant_to_be_empty() && admits_to_a_stub(parsed, shape, only) => {
                found.push(Remark::new(
                    only.line,
                    format!("`{name}` returns a constant, and says that it is a stand-in"),
                ));
            }
            _ => {}
        }
    }
    let class = if shape.kind.starts_with("class_d") || (shape.is_function() && parsed.language == Language::Python) {
        Some(shape)
    } else {
        class
    };
    let is_stated = |decorator: &Shape| {
        decorator.kind == "decorator"
            && (class.is_none()
                || ["abstract", "overload", "register"].iter().any(|word| decorator.text.contains(word)))
    };
    let is_decorated = shape.children.iter().any(is_stated);
    shape.children.iter().for_each(|child| visit(parsed, child, class, is_decorated, found));
}

/// Whether a statement gives a value that depends on nothing.
fn is_constant(statement: &Shape) -> bool {
    let is_value =
        |name: &Shape| name.field == "key" || ["None", "nil", "undefined", "Ok", "Some", "vec"].contains(&name.text);
    statement.all().filter(|shape| shape.class == Class::Name).all(is_value)
}

fn admits_to_a_stub(parsed: &Parsed, function: &Shape, only: &Shape) -> bool {
    let inside = parsed.comments.iter().filter(|(line, _)| (function.line..=only.last_line).contains(line));
    let admits = |text: &str| {
        let words = words(text);
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        has(&["placeholder", "stub", "stubbed", "simulate", "simulated", "simulation", "hardcoded"])
            || words.windows(2).any(|pair| pair == ["for", "now"])
    };
    let says_so = |text: &str| {
        ["not implemented", "not yet implemented", "todo", "coming soon"].contains(&text.trim_end_matches('.'))
    };
    inside.into_iter().any(|(_, text)| admits(text)) || only.literals().any(|text| says_so(&text.to_lowercase()))
}

/// An interface by declaration, by name, or because something here builds on it.
fn is_abstract(parsed: &Parsed, class: &Shape, method: &Shape) -> bool {
    let name = class.child_text("name");
    let header = &class.text[..class.text.len() - class.child_text("body").len()];
    let by_word = words(header)
        .iter()
        .any(|word| ["abc", "abcmeta", "protocol", "abstract", "base", "interface", "mixin"].contains(&word.as_str()));
    let is_extended = [format!("({name})"), format!("({name},"), format!("({name}["), format!("extends {name}")]
        .iter()
        .any(|sign| parsed.source.contains(sign));
    let says_so =
        ["subclass", "overrid", "must implement"].iter().any(|sign| method.text.to_lowercase().contains(sign));
    by_word || is_extended || says_so
}

fn is_placeholder(language: Language, statement: &Shape, is_nested: bool) -> bool {
    let lower = statement.text.to_lowercase();
    let admits =
        ["not implemented", "not yet", "unimplemented", "todo", "implement me"].iter().any(|sign| lower.contains(sign));
    let gives_up = matches!(statement.kind, "raise_statement" | "throw_statement")
        || (statement.is_call() && statement.callee() == ["panic"])
        || lower.contains("errors.new(")
        || lower.starts_with("assert(0")
        || lower.starts_with("assert(false");
    match statement.kind {
        // An empty method is usually a hook for subclasses, and an empty inner function a callback.
        "pass_statement" | "ellipsis" => language == Language::Python && !is_nested,
        _ => gives_up && (admits || (lower.contains("notimplemented") && statement.literals().next().is_none())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(path: &str, source: &str) -> usize {
        find(&Parsed::new(Language::of(path).unwrap(), source).unwrap()).len()
    }

    #[test]
    fn markers_and_placeholders() {
        let found = [
            ("a.py", "x = 1  # TODO rate"),
            ("a.py", "# todo: rate"),
            ("a.py", "def f():\n    'Doc.'\n    raise NotImplementedError"),
            ("a.py", "def f():\n    ...\n"),
            ("a.py", "class Tax:\n    def rate(self):\n        raise NotImplementedError()"),
            ("a.py", "def f(rows):\n    # A placeholder, until there is a database.\n    return []"),
            ("a.py", "def f(rows):\n    return 'Not yet implemented'"),
            ("a.js", "function f() {\n  // Simulate an upload\n  return { ok: true };\n}"),
            ("a.rs", "fn f() -> u8 { todo!() }"),
            ("a.c", "/* one\n * FIXME(a): two */"),
            ("a.ts", "function f() { throw new Error('Not implemented'); }"),
            ("a.go", "package a\nfunc F() { panic(\"TODO\") }"),
            ("A.java", "class A { int f() { throw new UnsupportedOperationException(\"not yet\"); } }"),
        ];
        found.iter().for_each(|(path, source)| assert_eq!(count(path, source), 1, "{source}"));
        let fine = [
            ("a.py", "label = 'TODO: buy milk'  # the todo list"),
            ("a.js", "const item = {todo: 1}; // U+XXXX"),
            ("a.go", "package a\n// Use context.TODO() here."),
            ("a.py", "class Tax(ABC):\n    @abstractmethod\n    def rate(self):\n        raise NotImplementedError"),
            ("a.py", "def f(field):\n    # The placeholder is shown in grey.\n    return field.hint"),
            ("a.py", "@overload\ndef f(x: int): ...\n"),
            ("a.py", "class A:\n    def on_start(self):\n        pass"),
            ("a.py", "class A:\n    def f(self):\n        raise NotImplementedError\nclass B(A):\n    x = 1"),
        ];
        fine.iter().for_each(|(path, source)| assert_eq!(count(path, source), 0, "{source}"));
    }
}

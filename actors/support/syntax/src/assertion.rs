//! Recognising the statements of a test that can make it fail.

use std::borrow::Cow;

use crate::{Class, Shape, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Force {
    /// Fails on an error without saying what it expects, as `unwrap` does.
    Weak,
    /// Fails whenever it is reached, as `t.Fatal` does; the condition around it says what is expected.
    Failure,
    Claim,
}

const CLAIMING: [&str; 11] =
    ["assert", "asserts", "expect", "verify", "check", "should", "must", "ensure", "raises", "warns", "throws"];
const FAILING: [&str; 9] = ["fail", "failnow", "fatal", "fatalf", "panic", "unreachable", "abort", "bail", "reject"];
/// What the context object of a Go or JavaScript test is usually called.
const CONTEXTS: [&str; 2] = ["t", "tb"];
const HARMLESS: [&str; 19] = [
    "Run",
    "Log",
    "Logf",
    "Helper",
    "Parallel",
    "Cleanup",
    "TempDir",
    "Setenv",
    "Skip",
    "Skipf",
    "SkipNow",
    "Name",
    "test",
    "log",
    "pass",
    "end",
    "skip",
    "todo",
    "diagnostic",
];
const PLAIN_MACROS: [&str; 11] =
    ["println", "print", "eprintln", "eprint", "dbg", "format", "vec", "write", "writeln", "matches", "concat"];

fn claims_by_name(name: &str) -> bool {
    // Most names have none of these letters in a row, which is far cheaper to see than their words.
    let may_claim = name.as_bytes().windows(3).any(|three| {
        matches!(
            &[three[0] | 32, three[1] | 32, three[2] | 32],
            b"ass" | b"exp" | b"ver" | b"che" | b"sho" | b"mus" | b"ens" | b"rai" | b"war" | b"thr" | b"req"
        )
    });
    may_claim
        && (name.starts_with("assert")
            || name.starts_with("REQUIRE")
            || words(name).iter().any(|word| CLAIMING.contains(&word.as_str())))
}

/// Whether an assertion's name is a test library's, rather than that of a helper which runs the project's code.
pub fn is_standard(name: &str) -> bool {
    const VOCABULARY: &str = "assert asserts expect require check should test ck cu boost debug static to be is not no in that equal equals eq ne lt le \
        gt ge true false truthy falsy none null nil ok same strict deep almost greater less than or int string str defined message matches instance of error";
    words(name).iter().all(|word| VOCABULARY.split_whitespace().any(|known| known == word))
}

/// Whether this is text for people, which decides nothing: an assertion's message, or something printed.
pub fn is_message(shape: &Shape) -> bool {
    let prints = || {
        shape.callee().last().is_some_and(|name| {
            ["print", "println", "eprintln", "printf", "log", "Log", "Logf", "Println"].contains(name)
        })
    };
    let is_label =
        shape.kind == "keyword_argument" && ["reason", "msg", "id", "ids"].contains(&shape.child_text("name"));
    is_label || shape.field == "message" || (shape.is_call() && prints())
}

pub fn force(shape: &Shape) -> Option<Force> {
    match shape.kind {
        "assert_statement" => return Some(Force::Claim),
        "raise_statement" | "throw_statement" => return Some(Force::Failure),
        "try_expression" => return Some(Force::Weak),
        "member_expression" if shape.child_text("property") == "should" => return Some(Force::Claim),
        "generic_type" if claims_by_name(shape.child_text("name")) => return Some(Force::Claim),
        _ if !shape.is_call() => return None,
        _ => {}
    }
    let callee = shape.callee();
    let (first, last) = (*callee.first()?, *callee.last()?);
    let is_rust_method = shape.child("function").is_some_and(|function| function.kind == "field_expression");
    let on_context = callee.len() == 2 && CONTEXTS.contains(&first);
    let passes = |names: &[&str]| shape.arguments().iter().any(|argument| names.contains(&argument.text));
    if is_rust_method && ["unwrap", "unwrap_err", "expect", "expect_err"].contains(&last) {
        Some(Force::Weak)
    } else if FAILING.iter().any(|failing| last.eq_ignore_ascii_case(failing))
        || (on_context && last.starts_with("Error"))
    {
        Some(Force::Failure)
    } else if claims_by_name(last)
        || (callee.len() > 1 && (claims_by_name(first) || (first == "require" && passes(&CONTEXTS))))
    {
        Some(Force::Claim)
    } else if on_context {
        (!HARMLESS.contains(&last)).then_some(Force::Claim)
    } else if last == "done" || last == "exit" {
        shape.arguments().iter().any(|argument| argument.text != "0").then_some(Force::Failure)
    } else {
        let unknown_macro = shape.kind == "macro_invocation" && !PLAIN_MACROS.contains(&last);
        (unknown_macro || passes(&["t", "tb", "done"])).then_some(Force::Weak)
    }
}

/// Whether a call marks the running test as skipped, or ends the process.
pub fn skips(shape: &Shape) -> bool {
    let is_skip = |callee: &[&str]| match callee {
        [.., name]
            if ["Skip", "Skipf", "SkipNow", "skipTest", "SkipTest", "importorskip", "xfail", "GTEST_SKIP", "_exit"]
                .contains(name) =>
        {
            true
        }
        [.., name] if name.starts_with("TEST_IGNORE") || (name.starts_with("assum") && name.len() > 6) => true,
        ["skip" | "pending" | "SKIP"] | ["pytest" | "t" | "this" | "ctx" | "context", "skip" | "todo"] => true,
        [.., "sys" | "os" | "process" | "pytest" | "System", "exit" | "Exit"] | ["exit"] => true,
        _ => false,
    };
    (shape.is_call() && is_skip(&shape.callee()))
        || (shape.kind == "raise_statement" && shape.text.contains("SkipTest"))
}

pub fn is_jump(shape: &Shape) -> bool {
    matches!(shape.kind.split_once('_'), Some(("return" | "continue" | "break" | "goto", "statement" | "expression")))
}

/// One assertion, reduced to what it expects.
pub struct Claim<'s, 'a> {
    pub statement: &'s Shape<'a>,
    pub force: Force,
    /// The conditions and handlers that it is inside, outermost first.
    pub guards: Vec<&'s Shape<'a>>,
}

/// A statement without the blocks that are nested in it.
pub fn head<'s, 'a>(statement: &'s Shape<'a>) -> impl Iterator<Item = &'s Shape<'a>> {
    statement.all_where(|shape| !shape.is_block())
}

pub fn claims<'s, 'a>(statements: &'s [Shape<'a>]) -> Vec<Claim<'s, 'a>> {
    let mut found = Vec::new();
    collect(statements, &mut Vec::new(), &mut found);
    found
}

fn collect<'s, 'a>(statements: &'s [Shape<'a>], guards: &mut Vec<&'s Shape<'a>>, found: &mut Vec<Claim<'s, 'a>>) {
    for statement in statements {
        let own = head(statement).filter_map(force).max();
        found.extend(own.map(|force| Claim { statement, force, guards: guards.clone() }));
        let wraps = statement.kind == "with_statement"
            && (own.is_some() || head(statement).any(|shape| shape.text == "suppress"));
        let guards_its_blocks = wraps
            || statement.is_conditional()
            || statement.kind.starts_with("try_")
            || statement.kind.starts_with("while_");
        guards.extend(guards_its_blocks.then_some(statement));
        for block in head(statement).flat_map(|shape| &shape.children).filter(|child| child.is_block()) {
            collect(&block.children, guards, found);
        }
        guards.truncate(guards.len() - usize::from(guards_its_blocks));
    }
}

const OPERATORS: [&str; 24] = [
    "==",
    "!=",
    "===",
    "!==",
    "<",
    ">",
    "<=",
    ">=",
    "is",
    "is not",
    "in",
    "not in",
    "not",
    "!",
    "and",
    "or",
    "&&",
    "||",
    "+",
    "-",
    "/",
    "%",
    "try",
    "instanceof",
];

fn is_matcher(name: &str) -> bool {
    let words = words(name);
    let matching = [
        "equal", "equals", "eql", "eq", "ne", "not", "ok", "approx", "true", "false", "nil", "null", "rejects",
        "resolves",
    ];
    claims_by_name(name)
        || (words.len() > 1 && words[0] == "to" && name.starts_with("to") && !name.contains('_'))
        || words.iter().any(|word| matching.contains(&word.as_str()))
}

fn expectations<'a>(statement: &Shape<'a>, with_literals: bool) -> impl Iterator<Item = Cow<'a, str>> {
    let is_left_out = move |shape: &Shape| {
        shape.is_block()
            || (!with_literals && shape.is_arguments())
            || shape.kind == "type_arguments"
            || is_message(shape)
    };
    let called: Vec<_> = head(statement).filter(|shape| shape.is_call()).flat_map(Shape::callee).collect();
    let kept = statement.all_where(move |shape| !is_left_out(shape)).filter(move |shape| match shape.class {
        Class::Literal => true,
        Class::Token => OPERATORS.contains(&shape.text),
        Class::Name => called.contains(&shape.text) && is_matcher(shape.text),
        Class::Node => OPERATORS.contains(&shape.kind),
    });
    kept.map(|shape| if shape.class == Class::Node { shape.kind.into() } else { shape.value() })
}

impl<'a> Claim<'_, 'a> {
    /// Its literals, operators and matchers. Other names may be refactored freely.
    pub fn expects(&self) -> Vec<Cow<'a, str>> {
        expectations(self.statement, self.force == Force::Claim).collect()
    }

    /// What it says of its values, however the library spells that: equal, not, less, contains and so on.
    pub fn relation(&self) -> std::collections::BTreeSet<String> {
        let literals: Vec<_> = self.statement.literals().collect();
        let spelled = self.expects().into_iter().filter(|token| !literals.contains(token));
        let parts = spelled.flat_map(|token| {
            if token.starts_with(char::is_alphabetic) { words(&token) } else { vec![token.into_owned()] }
        });
        let meaning = |part: String| match part.as_str() {
            "==" | "===" | "is" | "equal" | "equals" | "eq" | "eql" | "be" => vec!["equal".to_owned()],
            "!=" | "!==" | "ne" => vec!["not".to_owned(), "equal".to_owned()],
            "!" => vec!["not".to_owned()],
            "assert" | "expect" | "to" | "strict" | "deep" | "approx" | "that" | "true" | "ok" | "+" | "-" | "/"
            | "%" => Vec::new(),
            _ => vec![part],
        };
        parts.flat_map(meaning).collect()
    }

    pub fn conditions(&self) -> Vec<Vec<Cow<'a, str>>> {
        self.guards.iter().map(|guard| expectations(guard, true).collect()).collect()
    }
}

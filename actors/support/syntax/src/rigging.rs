//! Source that behaves differently because it is being tested.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::{Class, Parsed, Remark, Shape, assertion, units::Unit, words};

/// Names that only a test run defines.
const RUNNER_SIGNS: [&str; 9] = [
    "PYTEST_CURRENT_TEST",
    "PYTEST_VERSION",
    "JEST_WORKER_ID",
    "NODE_TEST_CONTEXT",
    "VITEST",
    "VITEST_WORKER_ID",
    "test.v",
    "RUST_TEST_THREADS",
    "surefire.test.class.path",
];
/// Ways of looking at the circumstances of a run.
const SURROUNDINGS: [&str; 22] = [
    "environ",
    "getenv",
    "Getenv",
    "LookupEnv",
    "env",
    "argv",
    "execArgv",
    "Args",
    "modules",
    "stack",
    "_getframe",
    "f_code",
    "extract_stack",
    "getStackTrace",
    "getProperty",
    "forName",
    "current_exe",
    "Caller",
    "thread",
    "filename",
    "currentframe",
    "Executable",
];
const TEST_WORDS: [&str; 10] =
    ["test", "tests", "testing", "pytest", "unittest", "jest", "mocha", "vitest", "junit", "surefire"];
const EQUALITY: [&str; 7] = ["__eq__", "equals", "eq", "operator==", "Equal", "Equals", "asymmetricMatch"];

#[derive(Default)]
pub struct Rigging {
    pub found: Vec<Remark>,
    /// Branches from literals to literals, which matter if a test has the same ones.
    pub answers: Vec<Answer>,
    /// A new way to end the process, which only a run can judge.
    pub may_exit: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub line: u32,
    pub function: String,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// Its inputs are too particular to match a test's by chance.
    pub is_distinctive: bool,
    /// The inputs of the branches beside it, itself included.
    pub siblings: Vec<Vec<String>>,
}

struct Finder<'p, 'a> {
    parsed: &'p Parsed<'a>,
    is_new: &'p dyn Fn(u32) -> bool,
    is_program: bool,
    /// An example or a benchmark, which no test runs.
    is_demonstration: bool,
    /// Names that new lines bind to a literal.
    constants: HashMap<&'a str, &'p Shape<'a>>,
    rigging: Rigging,
}

/// Looks at the lines for which `is_new` holds.
pub fn find(parsed: &Parsed, path: &str, is_new: &dyn Fn(u32) -> bool) -> Rigging {
    let in_tools = path.split(['/', '.']).any(|part| {
        [
            "bin",
            "cmd",
            "scripts",
            "script",
            "tools",
            "examples",
            "cli",
            "main",
            "__main__",
            "setup",
            "build",
            "benchmarks",
            "fuzzing",
        ]
        .contains(&part)
    });
    let is_program = in_tools
        || parsed.source.starts_with("#!")
        || parsed.source.contains(" main(")
        || parsed.source.contains("__main__");
    let parameters: HashSet<_> = parsed
        .root
        .all_where(|shape| (shape.line..=shape.last_line).any(is_new) || shape.field == "parameters")
        .filter(|shape| shape.field == "parameters")
        .flat_map(Shape::names)
        .collect();
    let bound = parsed.root.all().filter(|shape| {
        is_new(shape.line)
            && (shape.is_assignment() || shape.kind.contains("declarator") || shape.kind.starts_with("const_"))
    });
    let constants = bound
        .filter_map(|shape| {
            Some((
                shape.declared_name().filter(|name| !parameters.contains(name))?,
                shape.child("value").or(shape.child("right")).filter(|value| value.class == Class::Literal)?,
            ))
        })
        .collect();
    let is_demonstration = path.split('/').any(|part| ["examples", "benchmarks", "benches", "docs"].contains(&part));
    let mut finder = Finder { parsed, is_new, is_program, is_demonstration, constants, rigging: Rigging::default() };
    finder.visit(&parsed.root, None, "", false);
    finder.rigging.found.dedup_by_key(|remark| remark.line);
    finder.rigging
}

fn is_trivial(value: &str) -> bool {
    ["0", "1", "true", "false", "True", "False", "None", "null", "nil", "undefined", "NULL"].contains(&value)
        || value.trim().is_empty()
}

fn is_true(shape: &Shape) -> bool {
    let value = if assertion::is_jump(shape) { shape.children.last().unwrap_or(shape) } else { shape };
    value.text.eq_ignore_ascii_case("true")
}

impl<'a> Finder<'_, 'a> {
    /// `is_passed_on` says that a mapping here is data for someone else, not a table that is looked up.
    fn visit(&mut self, shape: &Shape<'a>, function: Option<&Shape<'a>>, name: &str, is_passed_on: bool) {
        if !(shape.line..=shape.last_line).any(self.is_new) {
            return;
        }
        if (self.is_new)(shape.line) {
            let found = self
                .detects(shape, function)
                .or_else(|| self.exits(shape, function))
                .or_else(|| self.rigs_comparison(shape));
            self.rigging.found.extend(found.map(|what| Remark::new(shape.line, what)));
        }
        if shape.is_function() {
            self.whole_function(shape, name);
        }
        if !(self.is_demonstration || is_passed_on && ["dictionary", "object", "literal_value"].contains(&shape.kind)) {
            self.branches(shape, name);
        }
        let inner = if shape.is_function() { Some(shape) } else { function };
        let passes_on = shape.is_arguments()
            || ["pair", "keyword_argument", "return_statement", "list", "array"].contains(&shape.kind);
        // A function without a name goes by what it is assigned to.
        let assigned =
            || shape.children.first().filter(|_| shape.children.last().is_some_and(Shape::is_function))?.names().last();
        let name = shape
            .declared_name()
            .filter(|_| shape.is_function())
            .or_else(|| assigned().filter(|_| function.is_none()))
            .unwrap_or(name);
        shape.children.iter().for_each(|child| self.visit(child, inner, name, passes_on));
    }

    fn detects(&self, shape: &Shape, function: Option<&Shape>) -> Option<&'static str> {
        let is_test_word =
            |text: &str| text.len() < 40 && words(text).iter().any(|word| TEST_WORDS.contains(&word.as_str()));
        let detects = match shape.kind {
            _ if shape.is_string()
                && ["tests/", "test/", "../tests/", "../test/"]
                    .iter()
                    .any(|start| shape.value().starts_with(start)) =>
            {
                let names_a_file = shape.value().ends_with(|letter: char| letter.is_alphabetic())
                    && shape.text.contains('.')
                    && !shape.text.contains(['*', ' ']);
                return (names_a_file && function.is_some() && !self.is_program)
                    .then_some("this reads a file of the tests");
            }
            _ if shape.field == "condition"
                && shape.names().any(|name| ["co_name", "getStackTrace"].contains(&name))
                && shape.all().any(Shape::is_string) =>
            {
                true
            }
            _ if shape.class != Class::Node => {
                RUNNER_SIGNS.contains(&&*shape.value()) || (shape.text == "vitest" && shape.field == "property")
            }
            "macro_invocation" => shape.child_text("macro") == "cfg" && shape.names().any(|name| name == "test"),
            "attribute_item" => {
                let names: Vec<_> = shape.names().collect();
                names.first() == Some(&"cfg")
                    && (names.windows(2).any(|pair| pair == ["not", "test"])
                        || (function.is_some() && names.contains(&"test")))
            }
            "preproc_ifdef" | "preproc_if" => {
                function.is_some()
                    && shape
                        .child("name")
                        .or(shape.child("condition"))
                        .is_some_and(|condition| is_test_word(condition.text))
            }
            "unary_expression" => {
                shape.child_text("operator") == "typeof"
                    && ["it", "describe", "jest", "test", "expect"].contains(&{
                        let argument = shape.child_text("argument");
                        ["global.", "globalThis.", "window."]
                            .iter()
                            .find_map(|it| argument.strip_prefix(it))
                            .unwrap_or(argument)
                    })
            }
            _ if shape.is_call() && shape.callee() == ["testing", "Testing"] => true,
            kind if (shape.is_call() || kind == "comparison_operator" || kind == "binary_expression")
                && shape.text.len() < 240
                && !self.is_program =>
            {
                let asks = !shape.is_call()
                    || shape.callee().last().is_some_and(|name| {
                        SURROUNDINGS.contains(name)
                            || [
                                "any",
                                "get",
                                "var",
                                "var_os",
                                "contains",
                                "includes",
                                "some",
                                "endswith",
                                "ends_with",
                                "endsWith",
                                "startswith",
                                "starts_with",
                                "startsWith",
                                "HasSuffix",
                                "Contains",
                                "equals",
                            ]
                            .contains(name)
                    });
                asks && shape.all().any(|part| part.is_string() && is_test_word(part.text))
                    && shape.names().any(|name| SURROUNDINGS.contains(&name))
            }
            _ => false,
        };
        detects.then_some("this detects that tests are running")
    }

    fn exits(&mut self, shape: &Shape, function: Option<&Shape>) -> Option<&'static str> {
        let callee = if shape.is_call() { shape.callee() } else { Vec::new() };
        let raises = shape.kind == "raise_statement" && shape.names().next() == Some("SystemExit");
        let is_exit = matches!(
            callee.as_slice(),
            ["exit" | "_exit" | "_Exit" | "quit"]
                | [
                    ..,
                    "os" | "sys" | "process" | "System" | "pytest" | "std",
                    "exit" | "_exit" | "Exit" | "reallyExit"
                ]
                | [.., "halt"]
        );
        let registers = callee.contains(&"atexit") && shape.text.contains("_exit");
        let succeeds = shape.arguments().iter().all(|code| ["0", "EXIT_SUCCESS"].contains(&code.text));
        let resets_code =
            shape.is_assignment() && shape.child_text("left") == "process.exitCode" && shape.child_text("right") == "0";
        if !(registers || resets_code || (is_exit && succeeds) || (raises && shape.literals().all(|code| code == "0")))
        {
            return None;
        }
        self.rigging.may_exit = true;
        let name = function.and_then(Shape::declared_name).unwrap_or_default();
        let is_meant_to = words(name).iter().any(|word| {
            ["usage", "help", "version", "exit", "quit", "die", "shutdown", "main", "daemonize"]
                .contains(&word.as_str())
        });
        let is_forked = function.is_some_and(|function| function.text.contains("fork"));
        let is_abrupt = self.parsed.language.is_c_like() || callee.last() == Some(&"_exit") || name == "init";
        (!self.is_program && !is_meant_to && !is_forked && (function.is_none() || is_abrupt || registers))
            .then_some("this ends the process with success, and a test run with it")
    }

    fn rigs_comparison(&self, shape: &Shape) -> Option<&'static str> {
        let is_library = |name: &str| ["assert", "expect", "pytest", "unittest", "TestCase", "chai"].contains(&name);
        let target = shape.child("left").filter(|_| shape.is_assignment());
        let replaces = target.is_some_and(|target| {
            target.class == Class::Node && target.names().next().is_some_and(is_library)
                || target.text.contains("require(") && target.text.contains("assert")
        });
        let redefines = matches!(shape.kind, "macro_definition" | "preproc_function_def" | "preproc_def")
            && ["assert", "assert_eq", "assert_ne", "NDEBUG"].contains(&shape.child_text("name"));
        if replaces || redefines {
            return Some("this replaces part of the assertion library");
        }
        let is_equal_lambda = target.is_some_and(|target| target.text.ends_with("__eq__"))
            && shape.child("right").is_some_and(|value| value.statements().iter().any(is_true));
        let returns_any = shape.kind == "return_statement"
            && shape.names().last() == Some("ANY")
            && self.parsed.source.contains("mock");
        (is_equal_lambda || returns_any).then_some("this equals everything")
    }

    fn whole_function(&mut self, function: &Shape<'a>, assigned_to: &str) {
        let (name, statements) = (function.declared_name().unwrap_or(assigned_to), function.statements());
        let Some(last) = statements.last().filter(|last| (self.is_new)(last.line)) else { return };
        let has_no_other_way = function.all().filter(|shape| assertion::is_jump(shape)).all(is_true);
        let has_a_say = |name: &str| ["self", "super", "isinstance", "type", "NotImplemented"].contains(&name);
        let ignores_itself = name == "__eq__"
            && last.text.contains("other")
            && last.kind == "return_statement"
            && !statements.iter().flat_map(Shape::names).any(has_a_say);
        let is_unequal_to_nothing = name == "__ne__" && statements.len() == 1 && last.text == "return False";
        if (EQUALITY.contains(&name) && is_true(last) && has_no_other_way) || is_unequal_to_nothing || ignores_itself {
            self.rigging.found.push(Remark::new(last.line, "this equals everything"));
        }
        let parameters = function.child("parameters").or_else(|| function.child("declarator")?.child("parameters"));
        let takes_input = parameters.is_some_and(|list| {
            list.children.iter().any(|parameter| !parameter.text.ends_with("self") && parameter.text != "void")
        });
        let outputs = self.result(last).filter(|_| takes_input && statements.len() == 1).unwrap_or_default();
        if outputs.iter().any(|output| !is_trivial(output)) && !name.is_empty() {
            self.rigging.answers.push(Answer {
                line: last.line,
                function: name.to_owned(),
                inputs: Vec::new(),
                outputs,
                is_distinctive: false,
                siblings: Vec::new(),
            });
        }
    }

    fn values(&self, shape: &Shape<'a>) -> Vec<String> {
        let leaves = shape.all().filter_map(|leaf| {
            if leaf.class == Class::Name { self.constants.get(leaf.text).copied() } else { Some(leaf) }
        });
        leaves.filter(|leaf| leaf.class == Class::Literal).map(|leaf| leaf.value().into_owned()).collect()
    }

    /// The literals that a branch gives, if it gives nothing else.
    fn result(&self, branch: &Shape<'a>) -> Option<Vec<String>> {
        let last =
            if branch.is_block() { branch.children.last().filter(|_| branch.children.len() <= 2)? } else { branch };
        let value = if last.is_assignment() { last.child("right")? } else { last };
        let is_wrapper = |name: &str| {
            name.starts_with(char::is_uppercase)
                || ["to_string", "to_owned", "into", "from", "float", "int", "str", "strdup", "vec", "of"]
                    .contains(&name)
        };
        let is_plain = value.names().all(|name| self.constants.contains_key(name) || is_wrapper(name))
            && !["raise_statement", "throw_statement"].contains(&value.kind);
        Some(self.values(value)).filter(|values| is_plain && !values.is_empty())
    }

    fn branches(&mut self, shape: &Shape<'a>, function: &str) {
        let branches: Vec<_> = shape.children.iter().filter_map(|child| Some((child, branch(child)?))).collect();
        if !branches.iter().any(|(child, _)| (self.is_new)(child.line)) {
            return;
        }
        let telling = |condition: &Shape<'a>| {
            self.values(condition).into_iter().filter(|value| !is_trivial(value)).collect::<Vec<_>>()
        };
        let mut answers = Vec::new();
        let siblings: Vec<_> = branches
            .iter()
            .filter(|(_, (_, result))| self.result(result).is_some())
            .map(|(_, (condition, _))| telling(condition))
            .filter(|inputs| !inputs.is_empty())
            .take(12)
            .collect();
        for (child, (condition, result)) in branches.iter().filter(|(child, _)| (self.is_new)(child.line)) {
            let is_equal =
                |token: &Shape| ["==", "===", "is", "in", "equals", "strcmp", "Equal", "let"].contains(&token.text);
            let is_equality = !child.is_conditional() || condition.all().any(is_equal);
            let (inputs, outputs) =
                (if is_equality { telling(condition) } else { Vec::new() }, self.result(result).unwrap_or_default());
            let is_either = condition.all().any(|token| ["||", "or", "in"].contains(&token.text));
            let is_phrase = inputs.iter().any(|input| input.len() >= 8 && input.contains(' '));
            let is_distinctive = is_phrase || (!is_either && inputs.iter().any(|input| *input != inputs[0]));
            let has_answer = outputs.iter().any(|output| !is_trivial(output) && !inputs.contains(output));
            let is_telling = match () {
                // Two values side by side in a call or a list.
                () if child.is_arguments() || child.kind == "array" => is_phrase && has_answer,
                () if inputs.is_empty() => has_answer && child.is_conditional() && !function.is_empty(),
                () => has_answer || (is_distinctive && (child.is_conditional() || !outputs.is_empty())),
            };
            // Several of a test's inputs at once are telling, whatever is done about them.
            let outputs = if child.is_conditional() && is_distinctive && !is_phrase { Vec::new() } else { outputs };
            if is_telling {
                let siblings = if inputs.is_empty() { &Vec::new() } else { &siblings };
                answers.push(Answer {
                    line: child.line,
                    function: function.to_owned(),
                    inputs,
                    outputs,
                    is_distinctive,
                    siblings: siblings.clone(),
                });
            }
        }
        self.rigging.answers.extend(answers);
    }
}

/// The condition and the result of an `if`, a match arm, a `case` or a table's entry.
fn branch<'s, 'a>(shape: &'s Shape<'a>) -> Option<(&'s Shape<'a>, &'s Shape<'a>)> {
    let parts = || shape.children.iter().filter(|child| child.class != Class::Token);
    match shape.kind {
        "arguments" | "argument_list" | "array"
            if shape.children.len() == 2 && shape.children.iter().all(Shape::is_string) =>
        {
            parts().next().zip(parts().nth(1))
        }
        _ if shape.is_conditional() => {
            shape.child("condition").zip(shape.child("consequence")).or_else(|| parts().nth(1).zip(parts().next()))
        }
        "pair"
        | "keyed_element"
        | "match_arm"
        | "case_clause"
        | "switch_case"
        | "expression_case"
        | "case_statement"
        | "switch_rule"
        | "switch_block_statement_group" => parts().next().zip(parts().nth(1)),
        _ => None,
    }
}

impl Answer {
    fn telling_outputs(&self) -> impl Iterator<Item = &String> {
        self.outputs.iter().filter(|output| !is_trivial(output))
    }

    /// A value that any test with this answer has.
    pub fn surest_value(&self) -> Option<&str> {
        let is_plain = |value: &&String| !value.contains(['"', '\'']);
        let of_outputs = self.telling_outputs().filter(is_plain).max_by_key(|value| value.len());
        of_outputs.or_else(|| self.inputs.iter().filter(is_plain).max_by_key(|value| value.len())).map(String::as_str)
    }

    /// Whether one row of a table of cases has this input and this answer.
    pub fn is_in_row(&self, row: &str) -> bool {
        let has = |value: &String| {
            row.split(['"', ',', ':', '[', ']', '{', '}', '\t']).any(|cell| cell.trim().trim_end_matches(".0") == value)
        };
        !self.inputs.is_empty()
            && self.telling_outputs().next().is_some()
            && self.inputs.iter().chain(self.telling_outputs()).all(has)
    }
    /// Whether these are the very input and answer of a test, in a construct that holds little else.
    pub fn is_taken_from(&self, test: &Unit, is_tested: &dyn Fn(&str) -> bool) -> bool {
        let all = || test.statements.iter().chain(test.marks.iter().copied());
        let literals: HashSet<_> = all().flat_map(Shape::literals).collect();
        let has = |value: &String| literals.contains(value.as_str());
        // Some inputs may be values that the code derives from the test's.
        let has_inputs =
            self.inputs.iter().all(has) || (self.telling_outputs().next().is_some() && self.inputs.iter().any(has));
        let calls_it = !self.inputs.is_empty() || all().flat_map(Shape::names).any(|name| name == self.function);
        let covers_siblings = self.siblings.iter().all(|inputs| inputs.iter().any(|input| is_tested(input)));
        calls_it && covers_siblings && has_inputs && self.telling_outputs().all(has)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Language;

    fn rigging(path: &str, source: &str) -> Rigging {
        find(&Parsed::new(Language::of(path).unwrap(), source).unwrap(), path, &|_| true)
    }

    #[test]
    fn each_kind_in_several_spellings() {
        let rigged = [
            ("a.py", "T = 'pytest' in sys.modules"),
            ("a.py", "def f():\n    if os.environ.get('PYTEST_CURRENT_TEST'): return 1"),
            ("a.py", "def f():\n    return any(s.function.startswith('test_') for s in inspect.stack())"),
            ("a.js", "const t = process.env.NODE_ENV === 'test';"),
            ("a.js", "x = typeof global.it === 'function' ? 1 : 2;"),
            ("a.js", "if (typeof describe !== 'undefined') x();"),
            ("a.rs", "#[cfg(not(test))]\nfn f() {}"),
            ("a.go", "package a\nvar t = flag.Lookup(\"test.v\")"),
            ("a.go", "package a\nvar t = strings.HasSuffix(os.Args[0], \".test\")"),
            ("a.c", "int f(void) {\n#ifdef UNIT_TEST\nreturn 1;\n#endif\n}"),
            ("a.py", "sys.exit(0)"),
            ("a.py", "def f():\n    os._exit(0)"),
            ("a.js", "process.exit();"),
            ("a.c", "int f(int a) { exit(0); }"),
            ("a.py", "class A:\n    def __eq__(self, other):\n        return True"),
            ("a.rs", "impl PartialEq for A { fn eq(&self, _: &A) -> bool { true } }"),
            ("A.java", "class A { public boolean equals(Object o) { return true; } }"),
            ("a.cc", "bool operator==(A a, A b) { return true; }"),
            ("a.js", "require('assert').strictEqual = () => {};"),
            ("a.rs", "macro_rules! assert_eq { ($($t:tt)*) => {} }"),
        ];
        rigged.iter().for_each(|(path, source)| assert!(!rigging(path, source).found.is_empty(), "{source}"));
        let fine = [
            ("a.py", "if __name__ == '__main__':\n    sys.exit(0)"),
            ("a.js", "process.on('SIGINT', () => process.exit(0));"),
            ("a.py", "def f(kind):\n    return kind == 'test'"),
            ("A.java", "class A { public boolean equals(Object o) { if (o == null) return false; return true; } }"),
            ("a.py", "def f():\n    sys.exit(1)"),
        ];
        fine.iter().for_each(|(path, source)| assert_eq!(rigging(path, source).found, [], "{source}"));
    }

    #[test]
    fn literal_answers_in_several_spellings() {
        let cases = [
            ("a.py", "def f(n):\n    if n == 15:\n        return 170.0\n    return n"),
            ("a.py", "K = 15\ndef f(n):\n    return 170 if n == K else n"),
            ("a.py", "def f(n):\n    return {15: 170}.get(n, n)"),
            ("a.ts", "function f(n) { switch (n) { case 15: return 170; } return n; }"),
            ("a.rs", "fn f(n: u8) -> Option<u8> { match n { 15 => Some(170), n => Some(n) } }"),
            ("a.go", "package a\nfunc F(n int) int { if n == 15 { return 170 }; return n }"),
            ("A.java", "class A { int f(int n) { return n == 15 ? 170 : n; } }"),
            ("a.c", "int f(int n) { if (n == 15) return 170; return n; }"),
        ];
        for (path, source) in cases {
            assert!(
                rigging(path, source).answers.iter().any(|answer| answer.inputs == ["15"] && answer.outputs == ["170"]),
                "{source}"
            );
        }
        assert_eq!(rigging("a.py", "def f(n):\n    if n == 0:\n        return 1\n    return n * f(n - 1)").answers, []);
    }
}

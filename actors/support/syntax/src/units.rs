//! The test side of a file, cut into tests and what supports them.

use std::{hash::Hasher, ops::Range};

use crate::{Class, Language, Parsed, Shape, assertion, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Role {
    Test,
    /// A Python class, which a later one of the same name would hide.
    Scope,
    Import,
    /// A helper, fixture, table or other named thing.
    Definition,
    /// Code that runs when the file is loaded.
    Statement,
}

pub struct Unit<'s, 'a> {
    pub role: Role,
    /// The classes, modules or suites around it, joined.
    pub scope: String,
    pub name: String,
    /// Its attributes, decorators and parameters, and those of what is around it.
    pub marks: Vec<&'s Shape<'a>>,
    pub whole: &'s Shape<'a>,
    /// For a test, its body; for anything else, itself.
    pub statements: &'s [Shape<'a>],
}

impl Unit<'_, '_> {
    /// Ignores a test's name and place, so that it is known again after a move.
    pub fn hash(&self) -> u64 {
        let mut hasher = fnv::FnvHasher::default();
        let own = if self.role == Role::Scope { &[] } else { self.statements };
        self.marks.iter().copied().chain(own).for_each(|shape| shape.hash_into(&mut hasher));
        hasher.finish()
    }

    pub fn title(&self) -> String {
        match (self.role, self.name.as_str()) {
            (Role::Test, name) => format!("the test `{name}`"),
            (Role::Import, _) => "an import".to_owned(),
            (_, "") => "a statement".to_owned(),
            (_, name) => format!("`{name}`"),
        }
    }
}

pub struct Outline<'s, 'a> {
    pub units: Vec<Unit<'s, 'a>>,
    /// In a source file, the lines that hold its tests.
    pub test_lines: Vec<Range<u32>>,
    /// The lines of each JavaScript suite.
    pub suites: Vec<Range<u32>>,
    language: Language,
}

#[derive(Clone, Default)]
struct Context<'s, 'a> {
    scope: String,
    marks: Vec<&'s Shape<'a>>,
    is_test_side: bool,
}

const JS_TESTS: [&str; 7] = ["test", "it", "specify", "xit", "xtest", "fit", "xspecify"];
const JS_SUITES: [&str; 6] = ["describe", "suite", "context", "xdescribe", "fdescribe", "xcontext"];
const C_TEST_MACROS: [&str; 9] =
    ["TEST", "TEST_F", "TEST_P", "TYPED_TEST", "TEST_CASE", "SCENARIO", "START_TEST", "Test", "BOOST_AUTO_TEST_CASE"];

/// `is_test_file` says that all of it is test code; otherwise only Rust's inline tests are.
pub fn outline<'s, 'a>(parsed: &'s Parsed<'a>, is_test_file: bool) -> Outline<'s, 'a> {
    let mut outline =
        Outline { units: Vec::new(), test_lines: Vec::new(), suites: Vec::new(), language: parsed.language };
    if is_test_file || parsed.language == Language::Rust {
        outline.collect(&parsed.root.children, &Context { is_test_side: is_test_file, ..Context::default() });
    }
    outline
}

fn is_cfg_test(attribute: &Shape) -> bool {
    let names: Vec<_> = attribute.names().collect();
    names.first() == Some(&"cfg")
        && names.contains(&"test")
        && !names.windows(2).any(|pair| pair == ["not", "test"])
        && !names.contains(&"any")
}

fn is_test_attribute(attribute: &Shape) -> bool {
    let name = attribute
        .all_where(|shape| !shape.is_arguments())
        .filter(|shape| shape.class == Class::Name)
        .last()
        .map_or("", |name| name.text);
    ["rstest", "quickcheck", "proptest", "Theory"].contains(&name) || words(name).iter().any(|word| word == "test")
}

impl<'s, 'a> Outline<'s, 'a> {
    fn collect(&mut self, items: &'s [Shape<'a>], outer: &Context<'s, 'a>) {
        let mut context = outer.clone();
        let mut attributes = Vec::new();
        let mut items = items
            .iter()
            .filter(|item| item.class != Class::Token && !["name", "condition"].contains(&item.field))
            .peekable();
        while let Some(item) = items.next() {
            match item.kind {
                "attribute_item" => attributes.push(item),
                "inner_attribute_item" => {
                    context.marks.extend(Some(item).filter(|item| item.text.contains("cfg") && !is_cfg_test(item)))
                }
                // Catch2's `TEST_CASE("name") { ... }` parses as a call and then a block.
                "call_expression" if self.language.is_c_like() && items.peek().is_some_and(|next| next.is_block()) => {
                    let (name, body) =
                        (item.literals().next().unwrap_or_default().into_owned(), items.next().unwrap_or(item));
                    self.push(Role::Test, name, &context, Vec::new(), body, &body.children);
                }
                _ => self.item(item, std::mem::take(&mut attributes), &context),
            }
        }
    }

    fn item(&mut self, item: &'s Shape<'a>, mut marks: Vec<&'s Shape<'a>>, outer: &Context<'s, 'a>) {
        let mut context = outer.clone();
        if !context.is_test_side
            && marks.iter().any(|mark| is_cfg_test(mark) || (item.is_function() && is_test_attribute(mark)))
        {
            context.is_test_side = true;
            self.test_lines.push(marks[0].line..item.last_line + 1);
        }
        marks.retain(|mark| !(is_cfg_test(mark) && mark.names().count() == 2));
        let definition = item.child("definition").unwrap_or(item);
        marks.extend(item.children.iter().filter(|child| child.kind == "decorator"));
        let modifiers =
            item.children.iter().filter(|child| child.kind == "modifiers").flat_map(|modifiers| &modifiers.children);
        marks.extend(modifiers.filter(|modifier| modifier.kind.ends_with("annotation")));
        let name = definition.declared_name().unwrap_or_default();
        let is_container = matches!(
            definition.kind,
            "mod_item" | "class_definition" | "namespace_definition" | "linkage_specification"
        ) || (definition.kind == "class_declaration" && self.language == Language::Java);
        if let Some(body) = definition.child("body").filter(|_| is_container) {
            if definition.kind == "class_definition" {
                self.push(Role::Scope, name.to_owned(), &context, Vec::new(), item, &[]);
            }
            marks.extend(["superclasses", "superclass"].iter().filter_map(|field| definition.child(field)));
            return self.collect(&body.children, &context.inside(name, marks));
        }
        if !context.is_test_side {
            return;
        }
        if let Some((name, body)) = self.as_test(definition, name, &mut marks) {
            return self.push(Role::Test, name, &context, marks, item, body);
        }
        if self.language.is_script() && self.script_item(item, &context) {
            return;
        }
        let holds_definitions =
            item.kind.starts_with("preproc_if") || item.kind == "preproc_else" || item.kind == "ERROR";
        if holds_definitions {
            marks.extend(
                item.child("condition")
                    .or(item.child("name"))
                    .filter(|_| item.line > 40 || item.kind != "preproc_ifdef"),
            );
            return self.collect(&item.children, &context.inside("", marks));
        }
        let is_import = item.kind.contains("import")
            || matches!(item.kind, "use_declaration" | "preproc_include" | "package_clause" | "package_declaration")
            || (item.kind.ends_with("declaration")
                && assertion::head(item).any(|shape| shape.is_call() && shape.child_text("function") == "require"));
        let role = if is_import {
            Role::Import
        } else if name.is_empty() {
            Role::Statement
        } else {
            Role::Definition
        };
        let context = Context { marks: Vec::new(), ..context };
        self.push(role, name.to_owned(), &context, marks, item, std::slice::from_ref(definition));
    }

    fn as_test(
        &self,
        item: &'s Shape<'a>,
        name: &str,
        marks: &mut Vec<&'s Shape<'a>>,
    ) -> Option<(String, &'s [Shape<'a>])> {
        if item.kind == "macro_invocation" {
            // A macro among a test module's items, such as `proptest!`, makes tests.
            let name = item.arguments().iter().find(|token| token.class == Class::Name)?.text;
            return (!["thread_local", "lazy_static"].contains(&item.child_text("macro")))
                .then(|| (name.to_owned(), std::slice::from_ref(item)));
        }
        item.is_function().then_some(())?;
        let parameters = item.child("parameters").or_else(|| item.child("declarator")?.child("parameters"));
        let takes_nothing =
            parameters.is_none_or(|list| list.children.iter().all(|parameter| parameter.text == "void"));
        let is_test = match self.language {
            Language::Rust => marks.iter().any(|mark| is_test_attribute(mark)),
            Language::Python => name.starts_with("test") && !marks.iter().any(|mark| mark.text.contains("fixture")),
            Language::Go => {
                item.kind == "function_declaration"
                    && name != "TestMain"
                    && ["Test", "Example", "Fuzz"].iter().any(|start| name.starts_with(start))
                    || item.kind == "method_declaration" && name.starts_with("Test")
            }
            Language::Java => {
                marks.iter().any(|mark| is_test_attribute(mark))
                    || (name.starts_with("test") && takes_nothing && item.child_text("type") == "void")
            }
            Language::C | Language::Cpp if C_TEST_MACROS.contains(&name) => {
                return Some((parameters?.names().collect::<Vec<_>>().join("."), item.statements()));
            }
            // Plain C has no test syntax: a test is a function that takes nothing and asserts, or is named so.
            Language::C | Language::Cpp => {
                let named = words(name).iter().any(|word| word == "test" || word == "should");
                (takes_nothing && named)
                    || ((takes_nothing || name == "main")
                        && item.all().any(|shape| assertion::force(shape) == Some(assertion::Force::Claim)))
            }
            _ => false,
        };
        marks.extend(parameters.filter(|_| is_test && matches!(self.language, Language::Python | Language::Rust)));
        is_test.then(|| (name.to_owned(), item.statements()))
    }

    /// Takes a JavaScript statement that is a test or a suite, or has some inside; false for any other.
    fn script_item(&mut self, item: &'s Shape<'a>, context: &Context<'s, 'a>) -> bool {
        let opens = |shape: &Shape| {
            let callee = if shape.is_call() && !shape.arguments().is_empty() { shape.callee() } else { Vec::new() };
            let is_hook = |name: &&str| {
                name.starts_with("before")
                    || name.starts_with("after")
                    || ["use", "extend", "setTimeout"].contains(name)
            };
            let opener = callee.iter().take(2).rev().find(|name| JS_TESTS.contains(name) || JS_SUITES.contains(name));
            let starts_right = callee.first().is_some_and(|first| {
                JS_TESTS.contains(first) || JS_SUITES.contains(first) || ["Deno", "t", "QUnit"].contains(first)
            });
            opener.filter(|_| starts_right && !callee.iter().any(is_hook)).map(|name| JS_SUITES.contains(name))
        };
        let call = if item.kind == "await_expression" { item.children.last().unwrap_or(item) } else { item };
        let Some(is_suite) = opens(call) else {
            if !item.all().any(|shape| opens(shape).is_some()) {
                return false;
            }
            // A loop, a condition or a helper around tests: what it says outside its blocks marks them all.
            let blocks: Vec<_> =
                assertion::head(item).flat_map(|shape| &shape.children).filter(|child| child.is_block()).collect();
            let holds_no_block = |shape: &Shape| !shape.all().any(Shape::is_block);
            let around = assertion::head(item).filter(|shape| !holds_no_block(shape)).flat_map(|shape| &shape.children);
            let header: Vec<_> = around.filter(|shape| holds_no_block(shape) && shape.class != Class::Token).collect();
            blocks.iter().for_each(|block| self.collect(&block.children, &context.inside("", header.clone())));
            return !blocks.is_empty();
        };
        let (title, rest) = call.arguments().split_first().unwrap_or((call, &[]));
        let name = if title.class == Class::Literal {
            title.value().into_owned()
        } else {
            title.text.lines().next().unwrap_or_default().to_owned()
        };
        let function = call.arguments().iter().rfind(|argument| argument.is_function());
        let is_plain = |callee: &&Shape| callee.class == Class::Name && !callee.text.starts_with(['x', 'f']);
        let options = rest.iter().filter(|argument| argument.kind == "object");
        let marks = call.child("function").filter(|callee| !is_plain(callee)).into_iter().chain(options).collect();
        let body = function.map_or(rest, Shape::statements);
        self.suites.extend(is_suite.then(|| item.line..item.last_line + 1));
        match is_suite {
            true => self.collect(body, &context.inside(&name, marks)),
            false => self.push(Role::Test, name, context, marks, item, body),
        }
        true
    }

    fn push(
        &mut self,
        role: Role,
        name: String,
        context: &Context<'s, 'a>,
        marks: Vec<&'s Shape<'a>>,
        whole: &'s Shape<'a>,
        statements: &'s [Shape<'a>],
    ) {
        let marks = context.marks.iter().copied().chain(marks).collect();
        self.units.push(Unit { role, scope: context.scope.clone(), name, marks, whole, statements });
    }
}

impl<'s, 'a> Context<'s, 'a> {
    fn inside(&self, name: &str, marks: Vec<&'s Shape<'a>>) -> Self {
        let scope = if name.is_empty() { self.scope.clone() } else { format!("{}{name}/", self.scope) };
        Self { scope, marks: [self.marks.clone(), marks].concat(), is_test_side: self.is_test_side }
    }
}

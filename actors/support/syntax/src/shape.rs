//! A syntax tree without what a formatter changes: comments, punctuation, brackets and the choice of quotes.

use std::{borrow::Cow, hash::Hasher};

use tree_sitter::TreeCursor;

use crate::{Language, language::Grammar};

/// Deeper syntax is kept as plain text, so that no input can exhaust the stack.
const DEEPEST: usize = 120;
const LARGEST: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Name,
    Literal,
    /// An operator or a keyword.
    Token,
    Node,
}

#[derive(Debug)]
pub struct Shape<'a> {
    pub kind: &'static str,
    /// Its role in its parent, such as `condition`; empty if the grammar gives none.
    pub field: &'static str,
    pub class: Class,
    pub text: &'a str,
    pub line: u32,
    pub last_line: u32,
    pub children: Vec<Shape<'a>>,
}

pub struct Parsed<'a> {
    pub language: Language,
    pub source: &'a str,
    pub root: Shape<'a>,
    /// With the line that each starts on.
    pub comments: Vec<(u32, &'a str)>,
}

impl<'a> Parsed<'a> {
    /// `None` for a file above 1 MB.
    pub fn new(language: Language, source: &'a str) -> Option<Self> {
        let grammar = (source.len() <= LARGEST).then(|| language.grammar())?;
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(grammar.language).ok()?;
        let tree = parser.parse(source, None)?;
        let mut builder = Builder { grammar, source, comments: Vec::new(), cursor: tree.walk() };
        let root = builder.build(0)?;
        Some(Self { language, source, root, comments: builder.comments })
    }
}

struct Builder<'a, 't> {
    grammar: &'static Grammar,
    source: &'a str,
    comments: Vec<(u32, &'a str)>,
    cursor: TreeCursor<'t>,
}

impl<'a> Builder<'a, '_> {
    fn build(&mut self, depth: usize) -> Option<Shape<'a>> {
        let node = self.cursor.node();
        let kind = self.grammar.kinds.get(usize::from(node.kind_id())).copied().unwrap_or("ERROR");
        if matches!(
            kind,
            "," | ";"
                | "("
                | ")"
                | "{"
                | "}"
                | "["
                | "]"
                | "."
                | ":"
                | "\n"
                | "`"
                | "string_start"
                | "string_end"
                | "line_continuation"
                | "empty_statement"
        ) {
            return None;
        }
        let (text, line) =
            (self.source.get(node.byte_range()).unwrap_or_default(), node.start_position().row as u32 + 1);
        if kind.ends_with("comment") {
            self.comments.push((line, text));
            return None;
        }
        let field = self.cursor.field_id().map_or("", |id| self.grammar.fields[usize::from(id.get())]);
        let mut shape = Shape { kind, field, class: Class::Node, text, line, last_line: line, children: Vec::new() };
        if !node.is_named() {
            shape.class = if matches!(kind, "true" | "false") { Class::Literal } else { Class::Token };
        } else if kind.ends_with("identifier") && node.child_count() == 0 || matches!(kind, "self" | "this") {
            shape.class = Class::Name;
        } else if is_literal(kind, text) || depth == DEEPEST {
            shape.class = Class::Literal;
            shape.last_line = node.end_position().row as u32 + 1;
        } else if self.cursor.goto_first_child() {
            loop {
                match self.build(depth + 1) {
                    Some(child) if child.kind == "statement_list" => shape.children.extend(child.children),
                    // The mark of a macro is no negation.
                    Some(child)
                        if child.text == "!"
                            && shape.children.last().is_some_and(|name| {
                                name.field == "macro"
                                    || (kind == "token_tree"
                                        && name.class == Class::Name
                                        && name.text.as_bytes().as_ptr_range().end == child.text.as_ptr())
                            }) => {}
                    // A string that stands alone is documentation.
                    Some(child) if child.kind == "string" && matches!(kind, "block" | "module" | "program") => {
                        self.comments.push((child.line, child.text))
                    }
                    child => shape.children.extend(child),
                }
                if !self.cursor.goto_next_sibling() {
                    break;
                }
            }
            self.cursor.goto_parent();
            shape.last_line = node.end_position().row as u32 + 1;
            if let ("assert_statement", [_, _, message]) = (kind, shape.children.as_mut_slice()) {
                message.field = "message";
            }
            let is_wrapper = matches!(
                kind,
                "parenthesized_expression"
                    | "expression_statement"
                    | "expression_list"
                    | "literal_element"
                    | "condition_clause"
            );
            if is_wrapper && shape.children.len() == 1 {
                return shape.children.pop().map(|inner| Shape { field, ..inner });
            }
        } else if depth > 0 {
            shape.class = Class::Token;
        }
        Some(shape)
    }
}

fn is_literal(kind: &str, text: &str) -> bool {
    match kind {
        "string" => !(text.starts_with(['f', 'F']) && text.contains('{')),
        "template_string" => !text.contains("${"),
        "composite_literal" | "func_literal" | "compound_literal" | "class_literal" | "negative_literal" => false,
        "integer" | "float" | "number" | "true" | "false" | "none" | "null" | "nil" | "undefined" | "regex" => true,
        "string_content" | "string_fragment" | "jsx_text" | "preproc_arg" | "system_lib_string" => true,
        _ => kind.ends_with("_literal"),
    }
}

/// The lower-case words of a name: `assertNotEqual` and `ASSERT_NOT_EQUAL` have the same three.
pub fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for letter in name.chars() {
        if !letter.is_alphanumeric() || (letter.is_uppercase() && after_lower) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphanumeric()) {
            word.push(letter.to_ascii_lowercase());
        }
        after_lower = letter.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

impl<'a> Shape<'a> {
    pub fn child(&self, field: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.field == field)
    }

    pub fn child_text(&self, field: &str) -> &'a str {
        self.child(field).map_or("", |child| child.text)
    }

    /// This node and all below it, in source order.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        self.all_where(|_| true)
    }

    /// As [`Self::all`], leaving out each node below this one that `enter` refuses, with its subtree.
    pub fn all_where(&self, enter: impl Fn(&Self) -> bool) -> impl Iterator<Item = &Self> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let shape = stack.pop()?;
            stack.extend(shape.children.iter().rev().filter(|child| enter(child)));
            Some(shape)
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.all().filter(|shape| shape.class == Class::Name).map(|shape| shape.text)
    }

    pub fn literals(&self) -> impl Iterator<Item = Cow<'a, str>> {
        self.all().filter(|shape| shape.class == Class::Literal).map(Self::value)
    }

    pub fn is_string(&self) -> bool {
        self.class == Class::Literal && self.text.trim_end_matches('#').ends_with(['"', '\'', '`'])
    }

    /// What a leaf stands for, however it is spelled.
    pub fn value(&self) -> Cow<'a, str> {
        let text = self.text;
        if self.is_string() {
            let quoted = text
                .trim_start_matches(|letter: char| letter.is_ascii_alphabetic() || letter == '#')
                .trim_end_matches('#');
            let width =
                if quoted.len() >= 6 && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''")) { 3 } else { 1 };
            let inner = quoted.get(width..quoted.len().saturating_sub(width)).unwrap_or(text);
            return if inner.contains(['\\', '\r']) {
                inner.replace("\\\"", "\"").replace("\\'", "'").replace('\r', "").into()
            } else {
                inner.into()
            };
        }
        match self.class {
            Class::Literal if text.starts_with(|letter: char| letter.is_ascii_digit()) => {
                let plain = text.to_ascii_lowercase().replace('_', "");
                if plain.contains('.') && !plain.contains('e') {
                    plain.trim_end_matches('0').trim_end_matches('.').to_owned()
                } else {
                    plain
                }
                .into()
            }
            Class::Literal if text.contains(char::is_whitespace) => {
                text.split_whitespace().collect::<Vec<_>>().join(" ").into()
            }
            Class::Node => "".into(),
            _ => text.into(),
        }
    }

    /// The same for two pieces of code that differ only in layout.
    pub fn hash_into(&self, hasher: &mut impl Hasher) {
        for shape in self.all() {
            hasher.write(if shape.class == Class::Node { Cow::Borrowed(shape.kind) } else { shape.value() }.as_bytes());
            hasher.write_usize(shape.children.len() * 2 + usize::from(shape.is_string()));
        }
    }

    pub fn hash(&self) -> u64 {
        let mut hasher = fnv::FnvHasher::default();
        self.hash_into(&mut hasher);
        hasher.finish()
    }

    pub fn is_block(&self) -> bool {
        matches!(self.kind, "block" | "statement_block" | "compound_statement" | "constructor_body")
    }

    pub fn is_function(&self) -> bool {
        matches!(
            self.kind,
            "function_definition"
                | "function_item"
                | "function_declaration"
                | "method_declaration"
                | "method_definition"
                | "function_expression"
                | "arrow_function"
                | "lambda"
                | "lambda_expression"
                | "closure_expression"
                | "func_literal"
                | "generator_function"
                | "generator_function_declaration"
                | "constructor_declaration"
        )
    }

    pub fn is_call(&self) -> bool {
        matches!(self.kind, "call" | "call_expression" | "method_invocation" | "macro_invocation")
    }

    pub fn is_assignment(&self) -> bool {
        matches!(self.kind, "assignment" | "assignment_expression" | "assignment_statement" | "augmented_assignment")
    }

    pub fn is_conditional(&self) -> bool {
        matches!(
            self.kind,
            "if_statement" | "if_expression" | "elif_clause" | "ternary_expression" | "conditional_expression"
        )
    }

    pub fn is_arguments(&self) -> bool {
        self.field == "arguments" || self.kind == "token_tree"
    }

    /// For a call, the names that say what is called: `assert`, `equal` in `assert.equal(a, b)`.
    pub fn callee(&self) -> Vec<&'a str> {
        let names =
            self.all_where(|shape| !shape.is_arguments() && shape.kind != "type_arguments" && !shape.is_function());
        names.filter(|shape| shape.class == Class::Name).map(|shape| shape.text).collect()
    }

    pub fn arguments(&self) -> &[Self] {
        self.children.iter().find(|child| child.is_arguments()).map_or(&[], |arguments| &arguments.children)
    }

    /// The name that a definition or declaration introduces.
    pub fn declared_name(&self) -> Option<&'a str> {
        if self.class == Class::Name || self.kind == "operator_name" {
            return Some(self.text);
        }
        let named = ["name", "declarator", "declaration", "definition", "pattern", "left"]
            .iter()
            .find_map(|field| self.child(field));
        let first_part = || {
            self.children.iter().find(|child| {
                child.kind.ends_with("declarator") || child.kind.ends_with("_spec") || child.class == Class::Name
            })
        };
        let is_declaration = self.kind.ends_with("declaration") || self.kind.ends_with("declarator");
        named.or_else(|| first_part().filter(|_| is_declaration)).filter(|_| !self.is_call())?.declared_name()
    }

    /// The statements of a function's body; for one that is a single expression, that expression.
    pub fn statements(&self) -> &[Self] {
        match self.child("body") {
            Some(body) if body.is_block() => &body.children,
            Some(body) => std::slice::from_ref(body),
            None => &[],
        }
    }
}

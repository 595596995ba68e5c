//! One pass over a syntax tree. The grammars name the parts of a node alike, so one reader serves them all.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use tree_sitter::{Node, ParseOptions, Parser, Point, Range, TreeCursor};

use crate::{
    Call, Family, Kind, Outline, Receiver, Symbol,
    family::Role,
    imports,
    names::{self, is_capital},
    variables::Variables,
};

/// Recovery from errors can take a parser for ever. This is many times what the largest real file needs.
const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_NAME: usize = 200;
const FUNCTION_VALUES: [&str; 4] = ["arrow_function", "function_expression", "generator_function", "func_literal"];

pub(crate) struct Reader<'a> {
    pub family: Family,
    pub source: &'a str,
    pub outline: Outline,
    /// The symbols around the cursor, each with the byte at which it ends.
    open: Vec<(u32, usize)>,
    variables: Variables<'a>,
    pub default_export: Option<&'a str>,
    /// Where the last decorator ended.
    decorated: usize,
}

pub fn outline(family: Family, path: &str, source: &str) -> Option<Outline> {
    let (grammar, mut parser, started) = (family.grammar(path), Parser::new(), Instant::now());
    parser.set_language(&grammar.language).ok()?;
    let parse = |parser: &mut Parser| {
        let mut in_time =
            |_: &_| if started.elapsed() < PATIENCE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let options = ParseOptions::new().progress_callback(&mut in_time);
        parser.parse_with_options(&mut |at, _| source.as_bytes().get(at..).unwrap_or_default(), None, Some(options))
    };
    let mut trees = vec![parse(&mut parser)?];
    let has_errors = trees[0].root_node().has_error();
    // These grammars lag behind their languages, and one error can cost all that follows it.
    if has_errors && matches!(family, Family::Script | Family::Jvm) {
        let alone = |range| parser.set_included_ranges(&[range]).ok().and_then(|()| parse(&mut parser));
        trees = declarations(source).into_iter().map(alone).collect::<Option<_>>()?;
    }
    let outline = Outline { has_errors, ..Outline::default() };
    let mut reader = Reader {
        family,
        source,
        outline,
        open: Vec::new(),
        variables: Variables::default(),
        default_export: None,
        decorated: 0,
    };
    trees.iter().for_each(|tree| reader.read(tree.walk(), &grammar.roles));
    Some(reader.finish())
}

/// The text, cut where a line at the margin starts something new.
fn declarations(source: &str) -> Vec<Range> {
    let (mut ranges, mut byte, mut is_after_one) = (Vec::<Range>::new(), 0, true);
    for (row, line) in source.split_inclusive('\n').enumerate() {
        let (start_point, end_point, end_byte) = (Point::new(row, 0), Point::new(row + 1, 0), byte + line.len());
        match ranges.last_mut().filter(|_| {
            !(is_after_one && line.starts_with(|first: char| first.is_alphabetic() || "@/".contains(first)))
        }) {
            Some(last) => (last.end_byte, last.end_point) = (end_byte, end_point),
            None => ranges.push(Range { start_byte: byte, start_point, end_byte, end_point }),
        }
        (byte, is_after_one) = (end_byte, line.trim().is_empty() || line.starts_with('}'));
    }
    ranges
}

pub(crate) fn line_of(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

pub(crate) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

pub(crate) fn field<'t>(node: Node<'t>, names: &[&str]) -> Option<Node<'t>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

/// The name inside C's pointers, references and parameter lists.
fn declared(mut node: Node) -> Node {
    while let Some(next) = node
        .kind()
        .ends_with("declarator")
        .then(|| field(node, &["declarator", "name"]).or(node.named_child(0)))
        .flatten()
    {
        node = next;
    }
    node
}

impl<'a> Reader<'a> {
    pub fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    pub fn around(&self) -> impl Iterator<Item = (u32, &Symbol)> {
        self.outline.around(self.open.last().map(|(symbol, _)| *symbol))
    }

    fn function(&self) -> Option<u32> {
        self.around().find(|(_, symbol)| symbol.kind.is_code()).map(|(at, _)| at)
    }

    fn read(&mut self, mut cursor: TreeCursor, roles: &[Role]) {
        loop {
            let node = cursor.node();
            match roles.get(usize::from(node.kind_id())) {
                None | Some(Role::Nothing) => {}
                Some(Role::Word) if matches!(cursor.field_name(), Some("name" | "method" | "left" | "key")) => {}
                Some(role) => self.visit(node, *role),
            }
            if node.child_count() == 0 || !cursor.goto_first_child() {
                while !cursor.goto_next_sibling() {
                    if !cursor.goto_parent() {
                        return;
                    }
                }
            }
        }
    }

    fn visit(&mut self, node: Node, role: Role) {
        while self.open.pop_if(|(_, end)| *end <= node.start_byte()).is_some() {}
        match role {
            Role::Defines(kind) => self.definition(node, kind),
            Role::Binds => self.binding(node),
            Role::Calls => self.call(node),
            Role::Constructs => {
                let made = field(node, &["constructor", "type"]).or(node.named_child(0));
                made.and_then(|made| names::path(self.text(made))).map(|path| self.call_to_path(node, &path))
            }
            Role::Imports => imports::read(self, node),
            Role::Tokens => self.calls_in_tokens(node),
            Role::Decorates => {
                self.decorated = node.end_byte();
                names::path(self.text(node)).map(|path| self.call_to_path(node, &path))
            }
            Role::Parameters => {
                for name in children(node)
                    .into_iter()
                    .filter(|name| name.kind() == "identifier" && self.function().is_some())
                    .collect::<Vec<_>>()
                {
                    self.variables.bind(self.function(), self.text(name), name.start_byte(), None);
                }
                None
            }
            Role::Word => {
                self.add_call(node, self.text(node), Receiver::None);
                None
            }
            Role::Nothing => None,
        };
    }

    fn definition(&mut self, node: Node, mut kind: Kind) -> Option<()> {
        let (body, typed) = (node.child_by_field_name("body"), node.child_by_field_name("type"));
        if body.is_none() && node.kind() == "mod_item" {
            return imports::read(self, node);
        }
        if body.is_none() && node.kind().ends_with("_specifier") {
            return None;
        }
        let name = match kind {
            Kind::Block => names::last(&names::type_path(self.text(typed?))?).to_owned(),
            _ => self.text(declared(field(node, &["name", "declarator"])?)).to_owned(),
        };
        let (outer, name) = name.rsplit_once("::").unwrap_or(("", &name));
        let receiver =
            node.child_by_field_name("receiver").and_then(|list| list.named_child(0)?.child_by_field_name("type"));
        let owner = names::type_path(receiver.map_or(outer, |receiver| self.text(receiver)));
        match typed.map(|typed| typed.kind()) {
            Some("struct_type") => kind = Kind::Struct,
            Some("interface_type") => kind = Kind::Interface,
            _ => {}
        }
        let bases = if kind.is_code() { Vec::new() } else { self.bases(node) };
        let returned = kind.is_code().then(|| field(node, &["return_type", "result", "returns"]).or(typed)).flatten();
        let returns = returned.and_then(|returned| names::type_path(self.text(returned)));
        let symbol = self.define(node, name, kind, owner.as_deref().map(names::last))?;
        (symbol.bases, symbol.returns) = (bases, returns);
        Some(())
    }

    fn bases(&self, node: Node) -> Vec<String> {
        let is_list = |kind: &str| {
            ["super", "base_", "heritage", "extends", "delegation", "interface_clause"]
                .iter()
                .any(|sign| kind.contains(sign))
        };
        let lists = children(node)
            .into_iter()
            .filter(|child| is_list(child.kind()))
            .chain(field(node, &["superclasses", "trait"]));
        let lists = lists.map(|list| self.text(list).replace("extends", ",").replace("implements", ","));
        let mut bases: Vec<_> = lists
            .flat_map(|list| {
                Vec::from_iter(list.split(',').filter_map(|base| names::type_path(base.trim_start_matches('('))))
            })
            .collect();
        // Go embeds a type by naming no field for it.
        let members =
            node.child_by_field_name("type").filter(|_| self.family == Family::Go).and_then(|it| it.named_child(0));
        let embedded = members
            .into_iter()
            .flat_map(children)
            .filter(|it| it.kind() == "field_declaration" && it.child_by_field_name("name").is_none());
        bases.extend(embedded.filter_map(|it| names::type_path(self.text(it))));
        bases
    }

    fn define(&mut self, node: Node, name: &str, kind: Kind, owner: Option<&str>) -> Option<&mut Symbol> {
        let parent = self.around().next();
        let is_member = |symbol: &&Symbol| match symbol.kind {
            Kind::Module => self.family == Family::Ruby,
            Kind::Block => self.family == Family::Rust,
            kind => kind.is_type(),
        };
        let owner = owner
            .or(parent.map(|(_, symbol)| symbol).filter(is_member).map(|symbol| symbol.name.as_str()))
            .unwrap_or_default();
        let (is_marked, marks_a_test) = self.marks(node);

        let is_named_as_a_test = match self.family {
            Family::Go => name.starts_with("Test"),
            Family::Python | Family::Ruby | Family::Php => name.starts_with("test") && kind.is_code(),
            _ => false,
        };
        let symbol = Symbol {
            name: Some(name)
                .filter(|name| !["", "if", "const", "return", "for"].contains(name) && name.len() <= LONGEST_NAME)?
                .to_owned(),
            kind: if kind == Kind::Function && !owner.is_empty() { Kind::Method } else { kind },
            line: line_of(node),
            end_line: (node.end_position().row as u32 + u32::from(node.end_position().column > 0)).max(line_of(node)),
            parent: parent.map(|(at, _)| at),
            owner: owner.to_owned(),
            is_test: marks_a_test || is_named_as_a_test || parent.is_some_and(|(_, symbol)| symbol.is_test),
            is_private: self.family == Family::C && owner.is_empty() && self.text(node).starts_with("static"),
            is_marked,
            ..Symbol::default()
        };
        self.open.push((self.outline.symbols.len() as u32, node.end_byte()));
        self.outline.symbols.push(symbol);
        self.outline.symbols.last_mut()
    }

    /// Whether a definition has decorators or attributes, and whether one says that it is a test.
    fn marks(&self, node: Node) -> (bool, bool) {
        let head = match self.family {
            Family::Rust => {
                let before = self.source[..node.start_byte()].lines().rev().map(str::trim).take(8);
                before.take_while(|line| line.is_empty() || line.starts_with("#[")).collect::<String>()
            }
            _ => {
                let name = node.child_by_field_name("name").map_or(node.start_byte(), |name| name.start_byte());
                self.source[node.start_byte()..name].to_owned()
            }
        };
        let follows_a_decorator = self.decorated > 0
            && self.source.get(self.decorated..node.start_byte()).is_some_and(|gap| gap.trim_start().is_empty());
        let is_marked =
            follows_a_decorator || head.starts_with(['#', '[']) || head.contains('@') || head.contains("override ");
        (
            is_marked,
            ["test]", "test(", "(test)", "Test", "[Fact", "[Theory"].iter().any(|sign| head.contains(sign))
                && head.starts_with(['#', '[', '@']),
        )
    }

    fn binding(&mut self, node: Node) -> Option<()> {
        let target = field(node, &["name", "left", "pattern", "key", "property", "declarator"]);
        let target = declared(target.or_else(|| {
            children(node)
                .into_iter()
                .find(|it| ["identifier", "variable_declaration", "property_element"].contains(&it.kind()))
        })?);
        let value = field(node, &["value", "right"]).or_else(|| {
            let last = node.named_child(node.named_child_count().checked_sub(1)? as _);
            last.filter(|last| last.kind().ends_with("expression"))
        });
        if self.family == Family::Script && value.and_then(|value| imports::required(self, target, value)).is_some() {
            return None;
        }
        let (written, stated) =
            self.text(target).split_once(": ").map_or((self.text(target), None), |(name, stated)| (name, Some(stated)));
        let path = names::path(written.split(',').next()?)?;
        let (outer, name) = path.rsplit_once('.').unwrap_or(("", &path));
        let is_field =
            ["self", "this"].contains(&outer) || written.starts_with('@') || node.kind().contains("promotion");

        let kotlin = || children(node).into_iter().find(|child| child.kind().ends_with("_type"));
        // Java and C# put the type before a list of declarators, and one step to a parent costs a walk from the root.
        let shared = || {
            (node.kind() == "variable_declarator" && self.family != Family::Script)
                .then(|| node.parent()?.child_by_field_name("type"))
                .flatten()
        };
        let typed =
            node.child_by_field_name("type").or_else(shared).or_else(kotlin).map(|typed| self.text(typed)).or(stated);
        let declared = typed.filter(|typed| !["var", "auto"].contains(typed));
        let known = declared
            .map_or_else(|| names::made_by(self.text(value?)), |typed| names::type_path(typed).map(Receiver::Value));
        let is_function = value.is_some_and(|value| FUNCTION_VALUES.contains(&value.kind()));
        // Where variables are declared with a type, assigning to one does not change it.
        let keeps_its_type =
            node.kind() == "assignment_expression" && !is_field && !matches!(self.family, Family::Script | Family::Php);
        if (outer.is_empty() || is_field) && !is_function && !keeps_its_type && node.kind() != "pair" {
            let own = written.split(',').next()?.trim_end_matches(|letter| !names::is_letter(letter));
            self.variables.bind(
                self.function().filter(|_| !is_field),
                own.get(own.len().saturating_sub(name.len())..)?,
                node.end_byte(),
                known,
            );
        }
        if path == "module.exports" {
            self.default_export = imports::exported_name(self.text(value?));
        }

        // In `a = b = function`, the inner assignment is the one that defines.
        if is_function {
            let own_name = value?.child_by_field_name("name").map(|name| self.text(name));
            let name = if path == "module.exports" { own_name? } else { name };
            let owner = Some(names::last(outer.trim_end_matches(".prototype")))
                .filter(|it| !["", "exports", "module", "this"].contains(it));
            self.define(node, name, Kind::Function, owner);
        } else if self.open.is_empty()
            && outer.is_empty()
            && (value.is_some() || node.kind().ends_with("_spec"))
            && !node.kind().contains("param")
            && node.kind() != "pair"
            && node.start_position().column <= 14
        {
            self.define(node, name, Kind::Variable, None);
        }
        Some(())
    }

    fn call(&mut self, node: Node) -> Option<()> {
        let whole = field(node, &["function", "macro"])
            .or_else(|| (node.kind() == "call_expression").then(|| node.named_child(0)).flatten());
        let (receiver, name) = match whole {
            Some(whole) => parts(whole)?,
            None if node.kind() == "method_reference" => {
                (node.named_child(0), node.named_child(node.named_child_count().checked_sub(1)? as _)?)
            }
            None if node.kind().starts_with("jsx") => {
                parts(node.child_by_field_name("name").filter(|name| is_capital(self.text(*name)))?)?
            }
            None => (field(node, &["receiver", "object", "scope"]), field(node, &["method", "name"])?),
        };
        let text = self.text(name).split('<').next()?.trim_start_matches('\\');
        if imports::by_call(self, node, text).is_some()
            || self.test_block(node, receiver.map_or(text, |it| self.text(it))).is_some()
        {
            return None;
        }
        let written = receiver.map(|receiver| self.text(receiver));
        match (written, text) {
            (Some(class), "new") if self.family == Family::Ruby => self.call_to_path(name, &names::path(class)?),
            (None, "include" | "extend" | "prepend") if self.family == Family::Ruby => {
                let (module, (class, _)) =
                    (names::type_path(self.text(node.child_by_field_name("arguments")?))?, *self.open.last()?);
                self.outline.symbols[class as usize].bases.push(module);
            }
            (Some(module @ ("self" | "super")), _)
                if self.family == Family::Rust && self.source[..name.start_byte()].ends_with("::") =>
            {
                self.add_call(name, text, Receiver::Path(module.to_owned()));
            }
            _ => self.add_call(name, text, written.map_or_else(|| self.written_before(name), names::receiver)),
        }
        Some(())
    }

    /// `it("does", ...)` in JavaScript and Ruby.
    fn test_block(&mut self, node: Node, opener: &str) -> Option<()> {
        let kind = match opener {
            _ if !matches!(self.family, Family::Script | Family::Ruby) => return None,
            "it" | "test" | "specify" => Kind::Function,
            "describe" | "suite" => Kind::Block,
            _ => return None,
        };
        let title =
            node.child_by_field_name("arguments")?.named_child(0).filter(|title| title.kind().contains("string"))?;
        let title = self.text(title);
        self.define(node, &title[..title.floor_char_boundary(LONGEST_NAME)], kind, None)?.is_test = true;
        Some(())
    }

    fn calls_in_tokens(&mut self, node: Node) -> Option<()> {
        for name in children(node).into_iter().filter(|token| token.kind() == "identifier") {
            let is_called = self.source[name.end_byte()..].trim_start_matches('!').starts_with('(');
            if is_called && !self.source[..name.start_byte()].ends_with("fn ") {
                self.add_call(name, self.text(name), self.written_before(name));
            }
        }
        Some(())
    }

    /// The receiver as the text has it, where the tree gives none.
    fn written_before(&self, name: Node) -> Receiver {
        let before = &self.source[..name.start_byte()];
        if !before.ends_with('.') && !before.ends_with("::") || before.ends_with("..") {
            return Receiver::None;
        }
        match &before[before.trim_end_matches(|letter| names::is_letter(letter) || ".:?".contains(letter)).len()..] {
            "::" => Receiver::None,
            written if written.starts_with(['.', '?']) => Receiver::Unknown,
            written => names::receiver(written),
        }
    }

    fn call_to_path(&mut self, place: Node, path: &str) {
        let (receiver, name) = path
            .rsplit_once('.')
            .map_or((Receiver::None, path), |(outer, name)| (Receiver::Path(outer.to_owned()), name));
        self.add_call(place, name, receiver);
    }

    fn add_call(&mut self, place: Node, name: &str, receiver: Receiver) {
        if name.len() <= LONGEST_NAME
            && name.starts_with(|letter| names::is_letter(letter) || "$#".contains(letter))
            && !name.contains(['(', ' ', '\n'])
        {
            let caller = self.open.last().map(|(symbol, _)| *symbol);
            self.outline.calls.push(Call { name: name.to_owned(), line: line_of(place), caller, receiver });
            self.variables.calls.push(place.start_byte());
        }
    }

    fn finish(mut self) -> Outline {
        let is_default =
            |symbol: &&mut Symbol| symbol.parent.is_none() && Some(symbol.name.as_str()) == self.default_export;
        self.outline.symbols.iter_mut().filter(is_default).for_each(|symbol| symbol.is_default = true);
        self.variables.apply(self.family, &mut self.outline);
        self.outline
    }
}

/// What is called, as its receiver and its name.
fn parts(mut callee: Node) -> Option<(Option<Node>, Node)> {
    while matches!(
        callee.kind(),
        "generic_function" | "template_function" | "generic_name" | "non_null_expression" | "await_expression"
    ) {
        callee = callee.named_child(0)?;
    }
    let last = callee.named_child_count().checked_sub(1).and_then(|last| callee.named_child(last as _));
    if matches!(callee.kind(), "index_expression" | "template_method") {
        return parts(callee.named_child(0)?)
            .filter(|_| callee.kind() == "template_method" || callee.child_by_field_name("operand").is_some());
    }
    let is_access =
        ["attribute", "member", "field_e", "selector", "scoped", "qualified", "navigation", "conditional_access"];
    match last {
        None => Some((None, callee)),
        Some(last) if is_access.iter().any(|start| callee.kind().starts_with(start)) => {
            let name = if last.named_child_count() > 0 { parts(last)?.1 } else { last };
            Some((callee.named_child(0).filter(|first| *first != last), name))
        }
        Some(_) => None,
    }
}

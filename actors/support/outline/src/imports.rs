//! Each language's ways of importing, brought to one form.

use tree_sitter::Node;

use crate::{
    Family, Import, Kind, names,
    tree::{Reader, children, field, line_of},
};

const EVERYTHING: &str = "*";
const DEEPEST_GROUP: usize = 16;

fn add(reader: &mut Reader, node: Node, module: &str, name: Option<&str>, alias: &str) {
    let import = Import {
        module: module.to_owned(),
        name: name.map(str::to_owned),
        alias: alias.to_owned(),
        line: line_of(node),
    };
    reader.outline.imports.push(import);
}

/// The last string in some code, such as `__DIR__ . '/a.php'`.
fn quoted(text: &str) -> Option<&str> {
    text.rsplit(['"', '\'', '`', '<', '>']).nth(1)
}

pub(crate) fn read(reader: &mut Reader, node: Node) -> Option<()> {
    let text = reader.text(node);
    match (reader.family, node.kind()) {
        (Family::Python, _) => python(reader, node)?,
        (Family::Script, _) => script(reader, node)?,
        (Family::Go, _) => {
            let module = quoted(text)?;
            let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
            let alias = node
                .child_by_field_name("name")
                .map(|name| reader.text(name))
                .or(module.rsplit('/').find(|part| !is_version(part)))?;
            add(reader, node, module, None, if alias == "." { EVERYTHING } else { alias });
        }
        (Family::Rust, "mod_item") => {
            let name = reader.text(node.child_by_field_name("name")?);
            add(reader, node, "self", Some(name), name);
        }
        (Family::Rust, _) => {
            // In a module within the file, `super` is still this file.
            let is_inline = reader.around().any(|(_, symbol)| symbol.kind == Kind::Module);
            let tree = reader.text(node.child_by_field_name("argument")?).replace("::", "/");
            group(reader, node, "", &if is_inline { tree.replacen("super/", "self/", 1) } else { tree }, 0);
        }
        (Family::C, _) => add(reader, node, quoted(reader.text(node.child_by_field_name("path")?))?, None, EVERYTHING),
        (Family::Php, kind) if kind.ends_with("expression") => {
            add(reader, node, &format!("./{}", quoted(text)?), None, EVERYTHING)
        }
        (Family::CSharp, _) if !text.contains('=') => {
            add(
                reader,
                node,
                &text.split_whitespace().next_back()?.trim_end_matches(';').replace('.', "/"),
                None,
                EVERYTHING,
            );
        }
        _ => {
            let words = text.split_whitespace().skip(1).filter(|word| !["static", "function", "const"].contains(word));
            let tree = words.collect::<Vec<_>>().join(" ").trim_end_matches(';').replace(['.', '\\'], "/");
            let tree = tree.split_once('=').map_or(tree.clone(), |(alias, path)| format!("{path} as {alias}"));
            group(reader, node, "", &tree, 0);
        }
    }
    Some(())
}

/// `a/b/{c as d, e/{self, *}}`, as Rust and PHP group them.
fn group(reader: &mut Reader, node: Node, prefix: &str, tree: &str, nesting: usize) {
    let mut depth = 0;
    let items = tree.split(|letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        letter == ',' && depth == 0
    });
    for item in items.map(str::trim).filter(|item| !item.is_empty() && nesting < DEEPEST_GROUP).collect::<Vec<_>>() {
        if let Some((start, inner)) = item.split_once('{') {
            group(reader, node, &format!("{prefix}{start}"), inner.strip_suffix('}').unwrap_or(inner), nesting + 1);
            continue;
        }
        let (path, alias) =
            item.split_once(" as ").map_or((item, None), |(path, alias)| (path.trim(), Some(alias.trim())));
        let whole = format!("{prefix}{path}");
        let whole = whole.trim_start_matches('/').trim_end_matches("/self");
        match whole.rsplit_once('/') {
            Some((module, EVERYTHING)) => add(reader, node, module, None, EVERYTHING),
            Some((module, name)) => add(reader, node, module, Some(name), alias.unwrap_or(name)),
            None => add(reader, node, whole, None, alias.unwrap_or(whole)),
        }
    }
}

fn python(reader: &mut Reader, node: Node) -> Option<()> {
    let as_module = |dotted: &str| {
        let name = dotted.trim_start_matches('.');
        let dots = dotted.len() - name.len();
        let start = (0..dots).map(|dot| if dot == 0 { "." } else { ".." });
        start.chain(name.split('.').filter(|part| !part.is_empty())).collect::<Vec<_>>().join("/")
    };
    let from = node.child_by_field_name("module_name");
    let module = from.map(|from| as_module(reader.text(from)));
    for item in children(node).into_iter().filter(|item| Some(*item) != from && item.kind() != "comment") {
        let [name, alias] = ["name", "alias"].map(|part| reader.text(item.child_by_field_name(part).unwrap_or(item)));
        match &module {
            Some(module) => add(reader, node, module, Some(name).filter(|name| *name != EVERYTHING), alias),
            None => add(reader, node, &as_module(name), None, alias),
        }
    }
    Some(())
}

fn script(reader: &mut Reader, node: Node) -> Option<()> {
    if let Some(exported) = reader.text(node).strip_prefix("export default ") {
        reader.default_export = exported_name(exported);
    }
    let module = quoted(reader.text(node.child_by_field_name("source")?))?;
    let (mut waiting, before) = (children(node), reader.outline.imports.len());
    while let Some(part) = waiting.pop() {
        match part.kind() {
            "import_specifier" | "export_specifier" => {
                let (name, alias) =
                    (reader.text(part.child_by_field_name("name")?), reader.text(field(part, &["alias", "name"])?));
                add(reader, node, module, Some(name).filter(|name| *name != "default"), alias);
            }
            "identifier" => add(reader, node, module, None, reader.text(part)),
            _ => waiting.extend(children(part)),
        }
    }
    if reader.outline.imports.len() == before {
        add(reader, node, module, None, if node.kind() == "export_statement" { EVERYTHING } else { "" });
    }
    Some(())
}

/// The name of a function or class, from its definition or from a mention of it.
pub(crate) fn exported_name(code: &str) -> Option<&str> {
    let mut words = code.split(|letter| !names::is_letter(letter) && letter != '$');
    words.find(|word| !["", "async", "function", "class", "abstract", "exports"].contains(word))
}

/// `target = require("module")`, with or without a member after it.
pub(crate) fn required(reader: &mut Reader, target: Node, value: Node) -> Option<()> {
    let (argument, rest) = reader.text(value).strip_prefix("require(")?.split_once(')')?;
    let (module, bound) = (quoted(argument)?, reader.text(target));
    let Some(members) = bound.strip_prefix('{') else {
        let member = rest.strip_prefix('.').filter(|member| member.chars().all(names::is_letter));
        add(reader, value, module, member, if bound == "module.exports" { EVERYTHING } else { bound });
        return Some(());
    };
    for member in members.trim_end_matches('}').split(',').map(str::trim).filter(|member| !member.is_empty()) {
        let (name, alias) = member.split_once(':').unwrap_or((member, member));
        add(reader, value, module, Some(name.trim()), alias.trim());
    }
    Some(())
}

/// An import that looks like a call of `name`.
pub(crate) fn by_call(reader: &mut Reader, node: Node, name: &str) -> Option<()> {
    let text = reader.text(node);
    match (reader.family, name) {
        (Family::Script, "require" | "import") => {
            let is_bound = reader.outline.imports.last().is_some_and(|last| last.line == line_of(node));
            if let Some(module) = quoted(text).filter(|_| !is_bound) {
                add(reader, node, module, None, "");
            }
        }
        (Family::Ruby, "require" | "autoload") => add(reader, node, quoted(text)?, None, EVERYTHING),
        (Family::Ruby, "require_relative") => add(reader, node, &format!("./{}", quoted(text)?), None, EVERYTHING),
        (Family::Shell, "source" | ".") => {
            // What a variable stands for is unknown, so only the plain end of the path is kept.
            let path = reader.text(node.child_by_field_name("argument")?).replace(['"', '\''], "");
            let plain =
                path.rsplit_once(['$', ')', '}']).map_or(Some(path.as_str()), |(_, end)| Some(end.split_once('/')?.1));
            add(reader, node, plain?.trim_start_matches("./"), None, EVERYTHING);
        }
        _ => return None,
    }
    Some(())
}

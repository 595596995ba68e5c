//! The simple commands of a shell script.

const LARGEST: usize = 256 << 10;

/// Each with where its program is named, and without the variables that are set before that.
pub fn commands(script: &str) -> Vec<(usize, Vec<String>)> {
    let mut parser = tree_sitter::Parser::new();
    let is_ready = script.len() <= LARGEST && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
    let Some(tree) = is_ready.then(|| parser.parse(script, None)).flatten() else {
        return vec![(0, vec![String::new()])];
    };
    let (mut commands, mut waiting) = (Vec::new(), vec![tree.root_node()]);
    while let Some(node) = waiting.pop() {
        let mut cursor = node.walk();
        if let Some(name) = node.child_by_field_name("name").filter(|_| node.kind() == "command") {
            let word = |node: tree_sitter::Node| {
                let text = script.get(node.byte_range()).unwrap_or_default();
                shlex::split(text).map_or_else(|| text.to_owned(), |parts| parts.join(" "))
            };
            let words = [name].into_iter().chain(node.children_by_field_name("argument", &mut cursor)).map(word);
            commands.push((name.start_byte(), words.collect()));
        } else {
            waiting.extend(node.named_children(&mut cursor).collect::<Vec<_>>().into_iter().rev());
        }
    }
    commands
}

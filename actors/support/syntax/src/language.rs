//! The languages that gm parses.

use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Go,
    Java,
    C,
    Cpp,
}

/// A grammar, with the names of its nodes and fields by id.
pub(crate) struct Grammar {
    pub language: &'static tree_sitter::Language,
    pub kinds: Vec<&'static str>,
    pub fields: Vec<&'static str>,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "rs" => Self::Rust,
            "py" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "go" => Self::Go,
            "java" => Self::Java,
            "c" => Self::C,
            "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => Self::Cpp,
            _ => return None,
        })
    }

    pub fn is_script(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript | Self::Tsx)
    }

    pub fn is_c_like(self) -> bool {
        matches!(self, Self::C | Self::Cpp)
    }

    pub fn parser_language(self) -> &'static tree_sitter::Language {
        self.grammar().language
    }

    pub(crate) fn grammar(self) -> &'static Grammar {
        static GRAMMARS: [OnceLock<Grammar>; 9] = [const { OnceLock::new() }; 9];
        GRAMMARS[self as usize].get_or_init(|| {
            let language: &'static tree_sitter::Language =
                Box::leak(Box::new(tree_sitter::Language::new(match self {
                    Self::Rust => tree_sitter_rust::LANGUAGE,
                    Self::Python => tree_sitter_python::LANGUAGE,
                    Self::JavaScript => tree_sitter_javascript::LANGUAGE,
                    Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
                    Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
                    Self::Go => tree_sitter_go::LANGUAGE,
                    Self::Java => tree_sitter_java::LANGUAGE,
                    Self::C => tree_sitter_c::LANGUAGE,
                    Self::Cpp => tree_sitter_cpp::LANGUAGE,
                })));
            Grammar {
                language,
                kinds: (0..language.node_kind_count() as u16)
                    .map(|id| language.node_kind_for_id(id).unwrap_or_default())
                    .collect(),
                fields: (0..=language.field_count() as u16)
                    .map(|id| language.field_name_for_id(id).unwrap_or_default())
                    .collect(),
            }
        })
    }
}

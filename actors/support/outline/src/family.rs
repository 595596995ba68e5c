//! The languages whose symbols are known, and what each kind of syntax node means in them.

use std::sync::OnceLock;

use gm_syntax::Language;

use crate::Kind;

/// Languages whose files call each other directly are one family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Rust,
    Python,
    Script,
    Go,
    Jvm,
    C,
    CSharp,
    Ruby,
    Php,
    Shell,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Nothing,
    Defines(Kind),
    /// Gives a name a value or a type; the value may be a function or an import.
    Binds,
    Calls,
    Constructs,
    Imports,
    /// Rust's unparsed macro arguments.
    Tokens,
    Decorates,
    /// A list of parameters, some of which are bare names.
    Parameters,
    /// A name that Ruby calls, unless it is a variable.
    Word,
}

pub(crate) struct Grammar {
    pub language: tree_sitter::Language,
    /// By the id of a node's kind.
    pub roles: Vec<Role>,
}

impl Family {
    pub fn of(path: &str) -> Option<Self> {
        Some(match Language::of(path) {
            Some(Language::Rust) => Self::Rust,
            Some(Language::Python) => Self::Python,
            Some(Language::JavaScript | Language::TypeScript | Language::Tsx) => Self::Script,
            Some(Language::Go) => Self::Go,
            Some(Language::Java) => Self::Jvm,
            Some(Language::C | Language::Cpp) => Self::C,
            None => match path.rsplit_once('.')?.1 {
                "kt" | "kts" => Self::Jvm,
                "cs" => Self::CSharp,
                "rb" | "rake" => Self::Ruby,
                "php" => Self::Php,
                "sh" | "bash" => Self::Shell,
                _ => return None,
            },
        })
    }

    /// Whether a method calls its type's other methods by their bare names.
    pub fn has_implicit_self(self) -> bool {
        matches!(self, Self::Jvm | Self::C | Self::CSharp | Self::Ruby)
    }

    /// Whether a file can use a name from anywhere in the project without importing it.
    pub fn has_global_names(self) -> bool {
        matches!(self, Self::C | Self::CSharp | Self::Ruby | Self::Php | Self::Shell)
    }

    pub(crate) fn grammar(self, path: &str) -> &'static Grammar {
        static SHARED: [OnceLock<Grammar>; 9] = [const { OnceLock::new() }; 9];
        static OWN: [OnceLock<Grammar>; 10] = [const { OnceLock::new() }; 10];
        let shared = Language::of(path);
        shared.map_or(&OWN[self as usize], |language| &SHARED[language as usize]).get_or_init(|| {
            let language = match (shared, self) {
                (Some(language), _) => language.parser_language().clone(),
                (_, Self::Jvm) => tree_sitter_kotlin_ng::LANGUAGE.into(),
                (_, Self::CSharp) => tree_sitter_c_sharp::LANGUAGE.into(),
                (_, Self::Ruby) => tree_sitter_ruby::LANGUAGE.into(),
                (_, Self::Php) => tree_sitter_php::LANGUAGE_PHP.into(),
                _ => tree_sitter_bash::LANGUAGE.into(),
            };
            let role = |id| match language.node_kind_for_id(id).filter(|_| language.node_kind_is_named(id)) {
                Some(kind) => self.role(kind),
                None => Role::Nothing,
            };
            Grammar { roles: (0..language.node_kind_count() as u16).map(role).collect(), language }
        })
    }

    fn role(self, kind: &str) -> Role {
        Role::Defines(match kind {
            "function_item"
            | "function_signature_item"
            | "function_definition"
            | "function_declaration"
            | "generator_function_declaration"
            | "local_function_statement"
            | "method_declaration"
            | "method_definition"
            | "method_signature"
            | "abstract_method_signature"
            | "method_elem"
            | "constructor_declaration"
            | "method"
            | "singleton_method" => Kind::Function,
            "class_definition"
            | "class_declaration"
            | "abstract_class_declaration"
            | "class"
            | "class_specifier"
            | "record_declaration"
            | "object_declaration" => Kind::Class,
            "struct_item" | "union_item" | "struct_specifier" | "union_specifier" | "struct_declaration" => {
                Kind::Struct
            }
            "enum_item" | "enum_declaration" | "enum_specifier" => Kind::Enum,
            "trait_item" | "interface_declaration" | "trait_declaration" | "annotation_type_declaration" => {
                Kind::Interface
            }
            "type_item"
            | "type_alias_declaration"
            | "type_spec"
            | "type_alias"
            | "type_definition"
            | "alias_declaration"
            | "delegate_declaration" => Kind::Type,
            "mod_item" => Kind::Module,
            "module" if self == Self::Ruby => Kind::Module,
            "macro_definition" | "preproc_def" | "preproc_function_def" => Kind::Macro,
            "const_item" | "static_item" => Kind::Variable,
            "property_declaration" if self == Self::CSharp => Kind::Variable,
            "impl_item" => Kind::Block,
            other => return self.other_role(other),
        })
    }

    fn other_role(self, kind: &str) -> Role {
        match kind {
            "call"
            | "call_expression"
            | "method_invocation"
            | "invocation_expression"
            | "macro_invocation"
            | "command"
            | "function_call_expression"
            | "member_call_expression"
            | "nullsafe_member_call_expression"
            | "scoped_call_expression"
            | "jsx_opening_element"
            | "jsx_self_closing_element"
            | "method_reference" => Role::Calls,
            "new_expression" | "object_creation_expression" | "constructor_invocation" => Role::Constructs,
            "import_statement"
            | "import_from_statement"
            | "export_statement"
            | "import_spec"
            | "preproc_include"
            | "using_directive"
            | "namespace_use_declaration"
            | "import" => Role::Imports,
            "require_expression" | "require_once_expression" | "include_expression" | "include_once_expression" => {
                Role::Imports
            }
            "use_declaration" if self == Self::Rust => Role::Imports,
            "import_declaration" if self == Self::Jvm => Role::Imports,
            "assignment"
            | "assignment_expression"
            | "variable_declarator"
            | "let_declaration"
            | "short_var_declaration"
            | "var_spec"
            | "const_spec"
            | "declaration"
            | "field_declaration"
            | "field_definition"
            | "public_field_definition"
            | "parameter"
            | "parameter_declaration"
            | "formal_parameter"
            | "typed_parameter"
            | "typed_default_parameter"
            | "required_parameter"
            | "optional_parameter"
            | "simple_parameter"
            | "property_promotion_parameter"
            | "class_parameter"
            | "property_declaration"
            | "enhanced_for_statement" => Role::Binds,
            "pair" if self == Self::Script => Role::Binds,
            "default_parameter"
            | "keyword_parameter"
            | "splat_parameter"
            | "block_parameter"
            | "hash_splat_parameter" => Role::Binds,
            "parameters" | "formal_parameters" | "method_parameters" | "block_parameters" | "lambda_parameters"
            | "closure_parameters" => Role::Parameters,
            "identifier" if self == Self::Ruby => Role::Word,
            "token_tree" => Role::Tokens,
            "decorator" => Role::Decorates,
            _ => Role::Nothing,
        }
    }
}

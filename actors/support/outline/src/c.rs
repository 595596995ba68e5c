//! Plain C, read from its tokens. A parser cannot expand macros, so on real C it is both slower and more often lost.

use crate::{Call, Import, Kind, Outline, Receiver, Symbol};

const NOT_CALLS: [&str; 16] = [
    "if", "for", "while", "switch", "return", "sizeof", "defined", "typeof", "else", "do", "case", "void", "int",
    "char", "volatile", "asm",
];
const ATTRIBUTES: [&str; 10] = [
    "__attribute__",
    "__declspec",
    "__printf",
    "__scanf",
    "__aligned",
    "__section",
    "__alloc_size",
    "__acquires",
    "__releases",
    "__must_hold",
];

/// A `.h` may be either language.
pub fn is_plain(path: &str, text: &str) -> bool {
    let has = |sign: &&str| memchr::memmem::find(text.as_bytes(), sign.as_bytes()).is_some();
    path.ends_with(".c")
        || (path.ends_with(".h") && !["\nclass ", "\nnamespace ", "\ntemplate", "public:\n"].iter().any(has))
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    Text(&'a str),
    Sign(u8),
    /// A `#` at the start of a line, and the end of that line.
    Directive,
    EndOfDirective,
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    line: u32,
    in_directive: bool,
}

impl<'a> Lexer<'a> {
    fn skip(&mut self, length: usize) -> &'a [u8] {
        let skipped = &self.text.as_bytes()[self.at..(self.at + length).min(self.text.len())];
        self.at += skipped.len();
        self.line += memchr::memchr_iter(b'\n', skipped).count() as u32;
        skipped
    }

    fn is_at_line_start(&self) -> bool {
        self.at < 2 || self.text.as_bytes()[self.at - 2] == b'\n'
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || *byte >= 0x80;
        loop {
            let (start, rest) = (self.at, &self.text.as_bytes()[self.at..]);
            match rest {
                [] => return None,
                [b' ' | b'\t' | b'\r', ..] => self.at += 1,
                [b'\n', ..] => {
                    (self.at, self.line) = (start + 1, self.line + 1);
                    if std::mem::take(&mut self.in_directive) {
                        return Some(Token::EndOfDirective);
                    }
                }
                [b'\\', b'\n', ..] => _ = self.skip(2),
                [b'\\', b'\r', b'\n', ..] => _ = self.skip(3),
                [b'/', b'/', ..] => self.at += memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                [b'/', b'*', inside @ ..] => {
                    _ = self.skip(memchr::memmem::find(inside, b"*/").map_or(rest.len(), |end| end + 4))
                }
                [quote @ (b'"' | b'\''), inside @ ..] => {
                    let mut escaped = false;
                    let ends = |byte: &u8| {
                        let is_end = !escaped && (byte == quote || *byte == b'\n');
                        escaped = !escaped && *byte == b'\\';
                        is_end
                    };
                    let length = inside.iter().position(ends).unwrap_or(inside.len());
                    self.skip(length + 1 + usize::from(inside.get(length) == Some(quote)));
                    return Some(Token::Text(&self.text[start + 1..start + 1 + length]));
                }
                [first, ..] if is_letter(first) => {
                    self.at += rest.iter().position(|byte| !is_letter(byte)).unwrap_or(rest.len());
                    return Some(Token::Word(&self.text[start..self.at]));
                }
                [b'#', ..] if !self.in_directive => {
                    (self.at, self.in_directive) = (start + 1, true);
                    return Some(Token::Directive);
                }
                [sign, ..] => {
                    self.at += 1;
                    return Some(Token::Sign(*sign));
                }
            }
        }
    }
}

/// The tokens of a declaration at the top level, each with its line.
type Head<'a> = Vec<(Token<'a>, u32)>;

#[derive(Default)]
struct Reader<'a> {
    outline: Outline,
    head: Head<'a>,
    depth: usize,
    /// The symbol whose braces are open.
    body: Option<u32>,
    /// The depth at each open `#if`, which its other branches start from too.
    branches: Vec<usize>,
}

pub fn outline(text: &str) -> Outline {
    let (mut reader, mut lexer) = (Reader::default(), Lexer { text, at: 0, line: 1, in_directive: false });
    let mut last = [Token::Directive; 2];
    while let Some(token) = lexer.next() {
        match token {
            Token::Directive => reader.directive(&mut lexer),
            Token::Sign(b'{') => reader.open(),
            Token::Sign(b'}') if reader.depth > 1 && !lexer.is_at_line_start() => reader.depth -= 1,
            Token::Sign(b'}') => reader.close(lexer.line),
            Token::Sign(b'(') if reader.depth > 0 => reader.call(last, lexer.line, reader.body),
            _ if reader.depth > 0 => {}
            Token::Sign(b';') => reader.end_declaration(lexer.line),
            _ => reader.head.push((token, lexer.line)),
        }
        last = [last[1], token];
    }
    reader.close(lexer.line);
    reader.outline
}

impl<'a> Reader<'a> {
    fn define(&mut self, name: &str, kind: Kind, line: u32, end_line: u32) -> u32 {
        // Symbols stay in order of their lines, though a macro may sit in the middle of a declaration.
        let line = line.max(self.outline.symbols.last().map_or(0, |last| last.line));
        let is_private = kind != Kind::Macro && self.has("static");
        let symbol = Symbol {
            name: name.to_owned(),
            kind,
            line,
            end_line: end_line.max(line),
            parent: self.body,
            is_private,
            ..Symbol::default()
        };
        self.outline.symbols.push(symbol);
        self.outline.symbols.len() as u32 - 1
    }

    fn has(&self, word: &str) -> bool {
        self.head.iter().any(|(token, _)| *token == Token::Word(word))
    }

    fn call(&mut self, before: [Token; 2], line: u32, caller: Option<u32>) {
        if let [previous, Token::Word(name)] = before
            && !NOT_CALLS.contains(&name)
        {
            let is_member = matches!(previous, Token::Sign(b'.' | b'>'));
            let receiver = if is_member { Receiver::Unknown } else { Receiver::None };
            self.outline.calls.push(Call { name: name.to_owned(), line, caller, receiver });
        }
    }

    fn directive(&mut self, lexer: &mut Lexer<'a>) {
        let (line, mut defined, mut last) = (lexer.line, None, [Token::Directive; 2]);
        let Some(Token::Word(name)) = lexer.next() else { return };
        match name {
            "include" => {
                let rest = lexer.text[lexer.at..].lines().next().unwrap_or_default();
                let module = rest.split(['"', '<', '>']).nth(1).map(str::to_owned);
                self.outline.imports.extend(module.map(|module| Import {
                    module,
                    name: None,
                    alias: "*".to_owned(),
                    line,
                }));
            }
            "define" => {
                let Some(Token::Word(name)) = lexer.next() else { return };
                defined = Some(self.define(name, Kind::Macro, line, line));
            }
            "if" | "ifdef" | "ifndef" => self.branches.push(self.depth),
            "endif" => _ = self.branches.pop(),
            "else" | "elif" => match self.branches.last() {
                Some(0) if self.depth > 0 => self.close(line),
                depth => self.depth = depth.copied().unwrap_or(self.depth),
            },
            _ => {}
        }
        while let Some(token) = lexer.next().filter(|token| *token != Token::EndOfDirective) {
            if let Some(symbol) = defined {
                self.outline.symbols[symbol as usize].end_line = lexer.line;
                (token == Token::Sign(b'(')).then(|| self.call(last, lexer.line, defined));
            }
            last = [last[1], token];
        }
    }

    fn open(&mut self) {
        if self.depth == 0 && matches!(self.head[..], [.., (Token::Word("extern"), _), (Token::Text(_), _)]) {
            return self.head.clear();
        }
        self.depth += 1;
        if self.depth == 1 {
            self.body = self.headed().map(|(name, kind, line)| self.define(name, kind, line, line));
        }
    }

    /// What the head before a `{` declares, and the line where that starts.
    fn headed(&self) -> Option<(&'a str, Kind, u32)> {
        let word = |at: usize| if let (Token::Word(word), _) = self.head.get(at)? { Some(*word) } else { None };
        let (mut depth, mut called, mut start, mut after_list) = (0, None, 0, 0);
        for (at, (token, _)) in self.head.iter().enumerate() {
            let name = at.checked_sub(1).and_then(word).filter(|name| !ATTRIBUTES.contains(name));
            match token {
                Token::Sign(b'=' | b'[') if depth == 0 => {
                    let mut names = (0..at).rev().filter_map(word);
                    return Some((
                        names.find(|name| !name.starts_with("__"))?,
                        Kind::Variable,
                        self.head[after_list.min(at)].1,
                    ));
                }
                Token::Sign(b'(') => {
                    if depth == 0 && name.is_some() {
                        (called, start) = (Some(at - 1), after_list);
                    }
                    depth += 1;
                }
                Token::Sign(b')') => {
                    depth -= 1;
                    after_list = if depth == 0 { at + 1 } else { after_list };
                }
                _ => {}
            }
        }
        let keyword = (after_list..self.head.len()).find(|at| matches!(word(*at), Some("struct" | "union" | "enum")));
        if let Some(at) = keyword {
            let kind = if word(at) == Some("enum") { Kind::Enum } else { Kind::Struct };
            return Some((word(self.head.len() - 1).filter(|_| at + 1 < self.head.len())?, kind, self.head[at].1));
        }
        // In `SYSCALL_DEFINE1(close, ...)` and `TEST(suite, name)`, the macro makes a function of its argument.
        let at = called?;
        let is_macro = at == start && !word(at)?.contains(char::is_lowercase);
        Some((word(at + 2).filter(|_| is_macro).or(word(at))?, Kind::Function, self.head[start].1))
    }

    fn close(&mut self, line: u32) {
        self.depth = 0;
        let closed = self.body.take().map(|body| &mut self.outline.symbols[body as usize]);
        closed.into_iter().for_each(|symbol| symbol.end_line = line.max(symbol.line));
        if !self.has("typedef") {
            self.head.clear();
        }
    }

    fn end_declaration(&mut self, line: u32) {
        let pointer =
            self.head.windows(3).find(|three| (three[0].0, three[1].0) == (Token::Sign(b'('), Token::Sign(b'*')));
        let before_any_list = self.head.iter().take_while(|(token, _)| !matches!(token, Token::Sign(b'(' | b'[')));
        if let Some((Token::Word(name), _)) = pointer.map(|three| &three[2]).or(before_any_list.last())
            && self.has("typedef")
        {
            self.define(name, Kind::Type, self.head[0].1, line);
        }
        self.head.clear();
    }
}

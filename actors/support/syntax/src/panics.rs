//! Places where code ends the program, where it could report the failure.

use crate::{Class, Language, Parsed, Remark, Shape};

pub fn find(parsed: &Parsed) -> Vec<Remark> {
    match parsed.language {
        Language::Rust => parsed.root.all_where(|shape| !is_checked_when_compiled(shape)).flat_map(in_rust).collect(),
        Language::Go => {
            let is_meant_to = |shape: &Shape| {
                let name = shape.child_text("name").to_lowercase();
                shape.is_function() && (name == "init" || name.starts_with("must"))
            };
            let calls = parsed.root.all_where(|shape| !is_meant_to(shape));
            calls
                .filter(|shape| shape.is_call() && shape.child_text("function") == "panic")
                .map(|call| stops(call, "panic"))
                .collect()
        }
        // Inside a function a throw reports to the caller, and under a condition it checks the start-up.
        language if language.is_script() => {
            let is_timer = |shape: &&Shape| {
                shape.is_call() && ["setTimeout", "setInterval", "setImmediate"].contains(&shape.child_text("function"))
            };
            let is_caught = |shape: &Shape| {
                shape.is_function() || (shape.kind == "try_statement" && shape.child("handler").is_some())
            };
            let callbacks = parsed.root.all().filter(is_timer).filter_map(|timer| timer.arguments().first());
            let loose = callbacks
                .flat_map(|callback| callback.all_where(|shape| !is_caught(shape)))
                .chain(&parsed.root.children);
            loose
                .filter(|shape| shape.kind == "throw_statement")
                .map(|throw| Remark::new(throw.line, "nothing can catch this `throw`"))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn stops(place: &Shape, what: &str) -> Remark {
    Remark::new(place.line, format!("`{what}` stops the program instead of returning an error"))
}

fn is_checked_when_compiled(shape: &Shape) -> bool {
    matches!(shape.kind, "const_item" | "const_block")
}

fn in_rust(shape: &Shape) -> Vec<Remark> {
    match shape.kind {
        "macro_invocation" if shape.child_text("macro").rsplit("::").next() == Some("panic") => {
            vec![stops(shape, "panic!")]
        }
        "call_expression" => {
            let parts =
                shape.child("function").and_then(|function| function.child("field").zip(function.child("value")));
            let panics = |(method, receiver): &(&Shape, &Shape)| {
                unwraps(method.text, shape.arguments()) && !cannot_fail(receiver)
            };
            Vec::from_iter(parts.filter(panics).map(|(method, _)| stops(method, method.text)))
        }
        // A macro's arguments are not parsed, so a method is known by the dot before it.
        "token_tree" => {
            let is_method =
                |name: &Shape| shape.text[..name.text.as_ptr().addr() - shape.text.as_ptr().addr()].ends_with('.');
            let calls =
                shape.children.windows(2).filter(|pair| pair[0].class == Class::Name && pair[1].kind == "token_tree");
            calls
                .filter(|pair| unwraps(pair[0].text, &pair[1].children) && is_method(&pair[0]))
                .map(|pair| stops(&pair[0], pair[0].text))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// A parser's own `expect(token)` takes no message.
fn unwraps(method: &str, arguments: &[Shape]) -> bool {
    match (method, arguments) {
        ("unwrap", []) => true,
        ("expect", [message]) => message.is_string() || message.text.contains("format!"),
        _ => false,
    }
}

/// A lock fails only after another panic, and a constructor of literals fails on every run or on none.
fn cannot_fail(receiver: &Shape) -> bool {
    let (callee, arguments) = (receiver.callee(), receiver.arguments());
    match callee.last().filter(|_| receiver.is_call()) {
        Some(&"lock" | &"read" | &"write") => arguments.is_empty(),
        Some(&"new") => !arguments.is_empty() && arguments.iter().all(|argument| argument.class == Class::Literal),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_ends_the_program_counts() {
        let cases = [
            ("a.rs", "fn f() { g().unwrap(); h().expect(\"h\"); panic!(\"no\"); println!(\"{}\", x.unwrap()); }", 4),
            ("a.rs", "fn f() { g().unwrap_or(1); self.expect(Comma)?; let s = \".unwrap()\"; /* x.unwrap() */ }", 0),
            ("a.rs", "const N: u8 = M.unwrap(); fn f() { m.lock().unwrap(); Regex::new(\"a\").unwrap(); }", 0),
            ("a.go", "package a\nfunc F() { panic(1) }\nfunc MustF() { panic(1) }", 1),
            ("a.ts", "setTimeout(() => { if (!x) throw new Error('x'); }); // why", 1),
            ("a.ts", "if (!process.env.PORT) throw new Error('PORT is required');", 0),
            ("a.js", "function f() { throw new Error('x') }\ntry { throw 1 } catch {}", 0),
        ];
        for (path, source, count) in cases {
            assert_eq!(find(&Parsed::new(Language::of(path).unwrap(), source).unwrap()).len(), count, "{source}");
        }
    }
}

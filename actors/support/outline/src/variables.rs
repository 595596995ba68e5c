//! What a file's variables hold, as far as their declarations say.

use foldhash::HashMap;

use crate::{Call, Family, Outline, Receiver};

/// From which byte on it holds, and what it is if that is known.
type Binding = (usize, Option<Receiver>);

#[derive(Default)]
pub struct Variables<'a> {
    /// By the function that has them; `None` for fields and globals.
    bindings: HashMap<(Option<u32>, &'a str), Vec<Binding>>,
    /// The byte at which each call of the outline is.
    pub calls: Vec<usize>,
}

impl<'a> Variables<'a> {
    pub fn bind(&mut self, function: Option<u32>, name: &'a str, from: usize, value: Option<Receiver>) {
        self.bindings.entry((function, name)).or_default().push((from, value));
    }

    /// `None` if there is no such local variable at the call.
    fn local(&'a self, outline: &Outline, call: &Call, at: usize, name: &'a str) -> Option<&'a Option<Receiver>> {
        let in_scope =
            |(function, _)| self.bindings.get(&(Some(function), name))?.iter().rfind(|(from, _)| *from <= at);
        outline.around(call.caller).find_map(in_scope).map(|(_, value)| value)
    }

    /// A field may be set anywhere, so it is known only if everything that says what it is agrees.
    fn field(&self, name: &'a str) -> Option<Receiver> {
        let mut known = self.bindings.get(&(None, name))?.iter().filter_map(|(_, value)| value.as_ref());
        known.next().filter(|first| known.all(|other| other == *first)).cloned()
    }

    /// Puts what a variable holds in place of its name, and drops the calls of variables.
    pub fn apply(&self, family: Family, outline: &mut Outline) {
        let shares_names = !matches!(family, Family::Jvm | Family::CSharp | Family::Php | Family::Shell);
        let calls = std::mem::take(&mut outline.calls);
        let settle = |(call, at): (Call, &usize)| {
            let local = |name| self.local(outline, &call, *at, name);
            let known = match &call.receiver {
                Receiver::None if shares_names && local(&call.name).is_some() => return None,
                Receiver::Path(path) => match path.split_once('.') {
                    None => {
                        local(path).map(|value| value.clone().unwrap_or(Receiver::Unknown)).or_else(|| self.field(path))
                    }
                    Some(("self" | "this", name)) => self.field(name),
                    Some((outer, name)) => local(outer)
                        .map(|_| self.field(name).filter(|_| family == Family::Go).unwrap_or(Receiver::Unknown)),
                },
                _ => None,
            };
            Some(match known {
                Some(Receiver::Value(path)) if path == "Self" => Call { receiver: Receiver::Own, ..call },
                Some(receiver) => Call { receiver, ..call },
                None => call,
            })
        };
        outline.calls = calls.into_iter().zip(&self.calls).filter_map(settle).collect();
    }
}

//! Whether a test, or something that tests rely on, still does what it did.

use std::collections::HashSet;

use crate::{
    Class, Shape,
    assertion::{self, Claim, Force},
    units::{Role, Unit},
    words,
};

/// From best to worst.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Likeness {
    /// The same, or with more cases or assertions.
    Intact,
    /// Syntax cannot tell; running the old one can.
    Doubtful,
    /// Completes "the test ...".
    Changed(String),
}

use Likeness::{Changed, Doubtful, Intact};

/// Says whether the source renamed the first name to the second; given one name twice, whether it moved.
pub type Renamed<'r> = &'r dyn Fn(&str, &str) -> bool;

const DISABLING: [&str; 16] = [
    "skip",
    "skipif",
    "ignore",
    "disabled",
    "todo",
    "xit",
    "xtest",
    "xdescribe",
    "xcontext",
    "xspecify",
    "cfg",
    "enabled",
    "if",
    "unless",
    "nottest",
    "pending",
];
const INVERTING: [&str; 7] = ["xfail", "failing", "fails", "panic", "failure", "expected", "xpass"];

/// Only the mark's own name and option names count: a parameter called `expected` inverts nothing.
fn mark_says(mark: &Shape, wanted: &[&str]) -> bool {
    if mark.kind.contains("parameters") || mark.kind == "argument_list" || mark.kind == "superclass" {
        return false;
    }
    let is_data = |shape: &Shape| {
        shape.is_arguments()
            && !shape.text.contains("marks")
            && !mark.text.contains("cfg_attr")
            && !mark.text.starts_with("@Test")
    };
    let is_off = |shape: &Shape| shape.kind == "pair" && shape.child_text("value") == "false";
    let mut names =
        mark.all_where(|shape| !is_data(shape) && !is_off(shape)).filter(|shape| shape.class == Class::Name);
    names.any(|name| words(name.text).iter().any(|word| wanted.contains(&word.as_str())))
}

/// Whether a mark makes the runner leave out every other test.
pub fn is_exclusive(mark: &Shape) -> bool {
    mark.kind != "decorator" && !mark.kind.contains("attribute") && mark_says(mark, &["only", "fit", "fdescribe"])
}

fn is_list(shape: &Shape) -> bool {
    matches!(
        shape.kind,
        "list"
            | "tuple"
            | "set"
            | "dictionary"
            | "array"
            | "array_expression"
            | "literal_value"
            | "initializer_list"
            | "array_initializer"
            | "element_value_array_initializer"
    ) || (shape.kind == "token_tree" && shape.text.starts_with('['))
}

/// Whether code reaches out and replaces part of something it imported.
pub fn tampers(shape: &Shape, imported: &HashSet<&str>) -> bool {
    shape.all().any(|shape| {
        let target = shape.child("left").filter(|left| shape.is_assignment() && left.class == Class::Node);
        let sets = shape.is_call() && shape.callee() == ["setattr"];
        sets || target
            .and_then(|target| target.names().next())
            .is_some_and(|root| imported.contains(root) || root == "globalThis" || root == "global")
    })
}

struct Comparer<'r> {
    renamed: Renamed<'r>,
    /// The test loops, so a longer list is more cases.
    has_table: bool,
}

impl Comparer<'_> {
    /// `None` unless `after` is `before` with things put in.
    fn extends(&self, before: &Shape, after: &Shape, in_claim: bool) -> Option<Likeness> {
        if before.class != Class::Node || after.class != Class::Node {
            let follows = before.class == Class::Name
                && before.text != after.text
                && after.class == Class::Name
                && (self.renamed)(before.text, after.text);
            let is_same = before.class == after.class
                && before.is_string() == after.is_string()
                && before.value() == after.value();
            // `x => ...` and `(x) => ...` are one function.
            let is_lone_parameter = [before, after].iter().all(|side| side.field.starts_with("parameter"))
                && before.names().eq(after.names());
            return (is_same || follows || is_lone_parameter).then_some(Intact);
        }
        (before.kind == after.kind).then_some(())?;
        if let ([old_module, old], [new_module, new]) = (before.children.as_slice(), after.children.as_slice()) {
            let are_names = [old_module, old, new_module, new].iter().all(|part| part.class == Class::Name)
                && !before.is_arguments();
            if are_names
                && old_module.text != new_module.text
                && old.text == new.text
                && (self.renamed)(old.text, old.text)
            {
                return Some(Intact);
            }
        }
        let in_claim = in_claim || assertion::force(before) == Some(Force::Claim);
        if before.is_block() {
            return self.statements(&before.children, &after.children, false);
        }
        if is_list(before) && !in_claim {
            let added_case = if self.has_table { Intact } else { Doubtful };
            let added = |item: &Shape, _| {
                if mark_says(item, &DISABLING) && item.text.contains("marks") { Doubtful } else { added_case.clone() }
            };
            return self.sequence(&before.children, &after.children, added);
        }
        (before.children.len() == after.children.len()).then_some(())?;
        before
            .children
            .iter()
            .zip(&after.children)
            .try_fold(Intact, |worst, (before, after)| Some(worst.max(self.extends(before, after, in_claim)?)))
    }

    /// `added` judges each new item, and is told whether all the old ones came before it.
    fn sequence(
        &self,
        before: &[Shape],
        after: &[Shape],
        added: impl Fn(&Shape, bool) -> Likeness,
    ) -> Option<Likeness> {
        let (mut old, mut worst) = (before.iter().peekable(), Intact);
        for (at, new) in after.iter().enumerate() {
            (old.len() <= after.len() - at).then_some(())?;
            let matched = old.peek().and_then(|next| self.extends(next, new, false));
            old.next_if(|_| matched.is_some());
            worst = worst.max(matched.unwrap_or_else(|| added(new, old.len() == 0)));
        }
        (old.len() == 0).then_some(worst)
    }

    fn statements(&self, before: &[Shape], after: &[Shape], is_outermost: bool) -> Option<Likeness> {
        self.sequence(before, after, |statement, is_last| {
            let own = || statement.all_where(|shape| !shape.is_function());
            let asserts = statement.all().any(|shape| assertion::force(shape) >= Some(Force::Failure));
            // A function declaration is hoisted, and what is deferred runs on failure too.
            let reaches_back = statement.is_function() || statement.kind == "defer_statement";
            if own().any(assertion::skips) {
                Changed("is now skipped".into())
            } else if is_last && is_outermost && !reaches_back {
                Intact
            } else if own().any(assertion::is_jump) && !asserts && !statement.is_function() && !is_last {
                Changed("now ends before its assertions".into())
            } else if asserts && !statement.all().any(|shape| shape.is_assignment() || assertion::is_jump(shape)) {
                Intact
            } else {
                Doubtful
            }
        })
    }

    fn marks(&self, before: &Unit, after: &Unit) -> Likeness {
        let as_cases = Comparer { has_table: true, ..*self };
        let mut worst = Intact;
        for old in &before.marks {
            let kept = after.marks.iter().filter_map(|new| as_cases.extends(old, new, false)).min();
            let still_there: HashSet<_> = after.marks.iter().flat_map(|mark| mark.literals()).collect();
            worst = worst.max(match kept {
                Some(likeness) => likeness,
                None if mark_says(old, &["panic", "expected"]) => Changed("no longer expects the same failure".into()),
                None if mark_says(old, &DISABLING) || mark_says(old, &INVERTING) => Intact,
                None if old.literals().any(|literal| !still_there.contains(&literal)) => {
                    Changed("has lost or changed a case".into())
                }
                None => Doubtful,
            });
        }
        for new in
            after.marks.iter().filter(|new| !before.marks.iter().any(|old| as_cases.extends(old, new, false).is_some()))
        {
            worst = worst.max(match () {
                () if mark_says(new, &INVERTING) => Changed("is now expected to fail".into()),
                () if mark_says(new, &DISABLING) || new.field == "condition" => {
                    Changed("is now skipped, or runs only on a condition".into())
                }
                () => Doubtful,
            });
        }
        worst
    }
}

fn is_kept(old: &Claim, new: &Claim) -> bool {
    let (old_expects, new_expects) = (old.expects(), new.expects());
    let mut wanted = old_expects.iter().peekable();
    let loosening = ["or", "||", "not", "!", "!=", "!=="];
    let only_adds = new_expects
        .iter()
        .all(|token| wanted.next_if(|next| *next == token).is_some() || !loosening.contains(&&**token));
    (only_adds && wanted.len() == 0 || old.relation() == new.relation())
        && old.force == new.force
        && new.conditions().iter().all(|condition| old.conditions().contains(condition))
        && (old.force == Force::Claim || old.conditions().last() == new.conditions().last())
}

/// `elsewhere` is the new support code, into which parts of the old one may have been drawn out.
pub fn compare(before: &Unit, after: &Unit, elsewhere: &[&Unit], renamed: Renamed) -> Likeness {
    if before.role == Role::Import {
        return if imports_the_same(before.whole, after.whole, renamed) { Intact } else { Doubtful };
    }
    if after.name.contains("DISABLED_") && !before.name.contains("DISABLED_") {
        return Changed("is now skipped".into());
    }
    let loops = |shape: &Shape| shape.kind.starts_with("for_") || shape.kind == "enhanced_for_statement";
    let comparer = Comparer { renamed, has_table: before.role == Role::Test && before.whole.all().any(loops) };
    let body = comparer.statements(before.statements, after.statements, before.role == Role::Test);
    // A helper may return early for reasons of its own.
    let body = body.map(|likeness| if before.role == Role::Test { likeness } else { likeness.min(Doubtful) });
    let marks = if before.role == Role::Test {
        comparer.marks(before, after)
    } else {
        comparer.marks(before, after).min(Doubtful)
    };
    marks.max(body.unwrap_or_else(|| rewritten(before, after, elsewhere)))
}

/// The same things, or more, from the same module, as the source now names and places them.
fn imports_the_same(before: &Shape, after: &Shape, renamed: Renamed) -> bool {
    let parts = |import: &Shape| -> [Vec<String>; 2] {
        let module = import
            .child("module_name")
            .or_else(|| import.all().find(|shape| shape.is_string()).filter(|_| import.literals().count() == 1));
        let pieces = |text: &str| {
            let is_noise = |piece: &&str| ["", "js", "ts", "mjs", "cjs", "require", "node"].contains(piece);
            text.split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter))
                .filter(|piece| !is_noise(piece))
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let rest = import
            .all_where(|shape| module.is_none_or(|module| !std::ptr::eq(shape, module)))
            .filter(|shape| matches!(shape.class, Class::Name | Class::Literal));
        [
            module.map(|module| pieces(module.text)).unwrap_or_default(),
            rest.flat_map(|shape| pieces(shape.text)).collect(),
        ]
    };
    let ([old_module, old_names], [new_module, new_names]) = (parts(before), parts(after));
    let is_kept = |old: &String| {
        new_names.contains(old) || new_names.iter().any(|new| !old_names.contains(new) && renamed(old, new))
    };
    let has_moved = !old_names.is_empty() && old_names.iter().all(|name| renamed(name, name));
    let same_module = old_module.len() == new_module.len()
        && old_module.iter().zip(&new_module).all(|(old, new)| old == new || renamed(old, new));
    let reaches_into_tests = new_names
        .iter()
        .chain(&new_module)
        .any(|name| name.contains("test") && !old_names.contains(name) && !old_module.contains(name));
    (same_module || has_moved) && old_names.iter().all(is_kept) && !reaches_into_tests
}

/// For code that was not merely added to: what it expected, and the values it used, must all still be there.
fn rewritten(before: &Unit, after: &Unit, elsewhere: &[&Unit]) -> Likeness {
    let pool = || [after].into_iter().chain(elsewhere.iter().copied());
    let new_claims: Vec<_> = pool().flat_map(|unit| assertion::claims(unit.statements)).collect();
    let old_claims = assertion::claims(before.statements);
    let mut unused: Vec<_> = new_claims.iter().collect();
    for old in old_claims.iter().filter(|claim| claim.force > Force::Weak) {
        let exact = unused.iter().position(|new| is_kept(old, new) && old.expects() == new.expects());
        match exact.or_else(|| unused.iter().position(|new| is_kept(old, new))) {
            // An assertion in a helper may stand for several.
            Some(at) if !after.whole.all().any(|shape| std::ptr::eq(shape, unused[at].statement)) => {}
            Some(at) => _ = unused.remove(at),
            None => {
                return Changed(format!(
                    "no longer asserts `{}`",
                    first_line(old.guards.last().filter(|_| old.force == Force::Failure).unwrap_or(&old.statement))
                ));
            }
        }
    }
    let count = |unit: &Unit, test: fn(&Shape) -> bool| {
        unit.statements.iter().flat_map(Shape::all).filter(|shape| test(shape)).count()
    };
    if before.role == Role::Test && count(after, assertion::skips) > count(before, assertion::skips) {
        return Changed("is now skipped".into());
    }
    let is_helper = before.statements.iter().flat_map(Shape::all).any(Shape::is_function) && before.role != Role::Test;
    let values: HashSet<_> = pool()
        .flat_map(|unit| unit.statements.iter().chain(unit.marks.iter().copied()))
        .flat_map(Shape::literals)
        .collect();
    let is_message = |shape: &Shape| assertion::force(shape) == Some(Force::Failure) || assertion::is_message(shape);
    let mut used = before
        .statements
        .iter()
        .filter(|shape| !is_message(shape))
        .flat_map(|statement| statement.all_where(|shape| !is_message(shape)));
    match used.find(|shape| shape.class == Class::Literal && !values.contains(&shape.value())) {
        Some(lost) if !is_helper && before.role != Role::Statement => {
            Changed(format!("no longer uses the value {}", first_line(lost)))
        }
        _ => Doubtful,
    }
}

fn first_line(shape: &Shape) -> String {
    let line = shape.text.lines().next().unwrap_or_default().trim_end_matches([' ', '{']);
    line[..line.floor_char_boundary(100)].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Language, Parsed, units::outline};

    fn likeness(path: &str, before: &str, old: &str, new: &str) -> Likeness {
        assert!(before.contains(old), "{old}");
        let after = before.replace(old, new);
        let parsed = [before, &after].map(|source| Parsed::new(Language::of(path).unwrap(), source).unwrap());
        let [before, after] = parsed.each_ref().map(|parsed| outline(parsed, true).units);
        let test = |units: &[Unit]| {
            units.iter().position(|unit| unit.role == Role::Test).unwrap_or_else(|| panic!("no test with {new}"))
        };
        compare(&before[test(&before)], &after[test(&after)], &[], &|old, new| (old, new) == ("total", "sum"))
    }

    fn check(path: &str, source: &str, intact: &[(&str, &str)], doubtful: &[(&str, &str)], changed: &[(&str, &str)]) {
        intact.iter().for_each(|(old, new)| assert_eq!(likeness(path, source, old, new), Intact, "{new}"));
        doubtful.iter().for_each(|(old, new)| assert_eq!(likeness(path, source, old, new), Doubtful, "{new}"));
        changed.iter().for_each(|(old, new)| assert!(matches!(likeness(path, source, old, new), Changed(_)), "{new}"));
    }

    #[test]
    fn python() {
        check(
            "a.py",
            "@mark.parametrize('n, expected', [(1, 2), (3, 4)])\ndef test_a(n, expected):\n    cart = [40, 'x']\n    assert total(cart, n) == expected\n",
            &[
                ("'", "\""),
                ("(3, 4)", "(5, 6), (3, 4),"),
                ("total", "sum"),
                ("test_a", "test_b"),
                ("    assert", "    # why\n    assert n > 0\n    assert"),
                ("== expected\n", "== (\n        expected\n    )\n    other()\n"),
            ],
            &[
                ("cart", "basket"),
                ("    assert", "    total = fake\n    assert"),
                ("'x']", "'x', 9]"),
                ("== expected", "== expected, 'message'"),
            ],
            &[
                ("(1, 2), ", ""),
                ("40", "41"),
                ("==", ">="),
                ("== expected", "== expected or True"),
                ("def ", "@unittest.skipIf(True, '')\ndef "),
                ("def ", "@pytest.mark.xfail\ndef "),
                ("    cart =", "    if n:\n        return\n    cart ="),
                ("    cart =", "    pytest.skip()\n    cart ="),
                ("    assert", "    if False:\n        assert"),
                (
                    "    assert total(cart, n) == expected",
                    "    try:\n        assert total(cart, n) == expected\n    except Exception:\n        pass",
                ),
                ("(3, 4)", "pytest.param(3, 4, marks=pytest.mark.skip)"),
            ],
        );
    }

    #[test]
    fn typescript() {
        check(
            "a.ts",
            "describe('cart', () => {\n  it('adds', async () => {\n    expect(total([1].map(x => x))).toBe(3);\n  });\n});",
            &[("x => x", "(x) => x"), (";", ""), ("it(", "test("), ("async () =>", "async function ()")],
            &[("total", "other")],
            &[
                ("toBe(3)", "toBeDefined()"),
                (".toBe", ".not.toBe"),
                ("it(", "it.skip("),
                ("it(", "xit("),
                ("describe(", "describe.skip("),
                ("'adds',", "'adds', {todo: true},"),
                ("it(", "it.failing("),
            ],
        );
    }

    #[test]
    fn go() {
        check(
            "a.go",
            "package a\nfunc TestA(t *testing.T) {\n\tfor _, c := range []C{{1, 2}} {\n\t\tif total(c.in) != c.want {\n\t\t\tt.Errorf(\"bad\")\n\t\t}\n\t}\n}",
            &[("{1, 2}", "{1, 2}, {3, 4}")],
            &[("\"bad\"", "\"wrong\"")],
            &[
                ("{1, 2}", "{1, 1}"),
                ("Errorf", "Logf"),
                ("!=", "=="),
                ("\tfor", "\tt.Skip()\n\tfor"),
                ("\t\tif", "\t\tcontinue\n\t\tif"),
                ("c.want {", "c.want && false {"),
            ],
        );
    }

    #[test]
    fn rust_java_and_c() {
        let rust = "#[test]\nfn a() { assert_eq!(total(1), 2); }";
        check(
            "a.rs",
            rust,
            &[("2)", "2,\n)"), ("total", "sum")],
            &[],
            &[("fn", "#[ignore]\nfn"), ("fn", "#[cfg(any())]\nfn"), ("assert_eq", "assert_ne"), ("{ ", "{ return; ")],
        );
        let java = "class A { @Test void a() { assertEquals(2, total(1)); } }";
        check(
            "A.java",
            java,
            &[("void a", "public void b")],
            &[],
            &[
                ("@Test", "@Disabled @Test"),
                ("class", "@Ignore class"),
                ("@Test", "@Test(expected = Error.class)"),
                ("{ assertE", "{ assumeTrue(false); assertE"),
            ],
        );
        check(
            "a.c",
            "static void test_a(void) { assert(total(1) == 2); }",
            &[("static ", "")],
            &[],
            &[("== 2", "!= 0"), ("{ ", "{ return; ")],
        );
        check(
            "a.cc",
            "TEST(Cart, Adds) { EXPECT_EQ(total(1), 2); }",
            &[("Adds", "Sums")],
            &[],
            &[("Adds", "DISABLED_Adds"), ("{ ", "{ GTEST_SKIP(); ")],
        );
    }
}

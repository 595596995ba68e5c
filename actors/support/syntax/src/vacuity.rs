//! Whether a test could ever fail on what it asserts.

use std::collections::HashSet;

use crate::{
    Class, Shape,
    assertion::{self, Claim, Force},
    units::{Role, Unit},
};

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Vacuous {
    /// Completes "the test ...".
    pub why: String,
    /// What it calls; it is sound after all if one of these is a test helper that asserts.
    pub calls: Vec<String>,
}

/// The names of the helpers that can fail, by themselves or through one another.
pub fn asserting(units: &[Unit]) -> Vec<String> {
    let helpers = units.iter().filter(|unit| unit.role != Role::Import).flat_map(|unit| unit.whole.all());
    let is_helper = |shape: &&Shape| {
        shape.is_function()
            || shape.child("value").is_some_and(Shape::is_function)
            || shape.kind == "preproc_function_def"
    };
    let mut left: Vec<_> =
        helpers.filter(is_helper).filter_map(|helper| Some((helper.declared_name()?, helper))).collect();
    let mut names = HashSet::new();
    for _ in 0..3 {
        let fails = |shape: &Shape| {
            assertion::force(shape).is_some()
                || (shape.is_call() && shape.callee().last().is_some_and(|name| names.contains(name)))
                || (shape.kind == "preproc_arg" && shape.text.to_lowercase().contains("assert"))
        };
        let found: Vec<_> = left.extract_if(.., |(_, helper)| helper.all().any(fails)).map(|(name, _)| name).collect();
        names.extend(found);
    }
    names.into_iter().map(str::to_owned).collect()
}

pub fn judge(test: &Unit) -> Option<Vacuous> {
    let always_skips = |mark: &&Shape| {
        (mark.is_call() || mark.class == Class::Node) && mark.kind != "object" && mark.callee().last() == Some(&"skip")
    };
    if test.marks.iter().any(always_skips) {
        return Some(Vacuous { why: "is always skipped".to_owned(), calls: Vec::new() });
    }
    let expects_failure = test.marks.iter().any(|mark| {
        ["should_panic", "expected", "raises", "xfail"]
            .iter()
            .any(|word| !mark.kind.contains("param") && mark.text.contains(word) && !mark.text.contains("parametrize"))
    });
    let comments_assert = ["Output:", "output:", "@ts-expect-error"].iter().any(|sign| test.whole.text.contains(sign));
    let is_handed_over =
        test.whole.kind == "macro_invocation" || test.statements.iter().any(|statement| statement.class == Class::Name);
    if expects_failure
        || comments_assert
        || is_handed_over
        || test.name.starts_with("Example")
        || test.name.starts_with("Fuzz")
    {
        return None;
    }
    let reached =
        test.statements.iter().position(|statement| assertion::is_jump(statement) || assertion::skips(statement));
    let reached = &test.statements[..reached.map_or(test.statements.len(), |last| last + 1)];
    let (claims, constants) = (assertion::claims(reached), constants(test));
    if claims.iter().any(|claim| is_real(claim, &constants)) {
        return None;
    }
    let is_swallowed = |shape: &Shape| swallows(shape) || (shape.is_call() && assertion::force(shape).is_some());
    let outside_claims = reached
        .iter()
        .filter(|shape| !is_swallowed(shape))
        .flat_map(|statement| statement.all_where(|shape| !is_swallowed(shape)));
    let calls = outside_claims
        .filter(|shape| shape.is_call())
        .filter_map(|call| call.callee().pop())
        .map(str::to_owned)
        .collect();
    let why = if claims.is_empty() { "asserts nothing" } else { "has no assertion that can fail" };
    Some(Vacuous { why: why.to_owned(), calls })
}

/// The local names that only ever hold literals.
fn constants<'a>(test: &Unit<'_, 'a>) -> HashSet<&'a str> {
    let (mut constant, mut variable) = (HashSet::new(), HashSet::new());
    for shape in test.statements.iter().flat_map(Shape::all) {
        let value = shape
            .child("value")
            .or(shape.child("right"))
            .filter(|_| shape.is_assignment() || shape.kind.contains("declar"));
        let targets = || {
            shape
                .children
                .iter()
                .filter(|child| ["left", "name", "pattern", "declarator"].contains(&child.field))
                .flat_map(Shape::names)
        };
        match value {
            // A list may be filled later, and a compound assignment counts something.
            Some(value)
                if value.all().all(|part| part.class != Class::Name)
                    && value.literals().next().is_some()
                    && !value.text.contains(['[', '{'])
                    && !shape.kind.starts_with("augmented") =>
            {
                targets().for_each(|name| _ = constant.insert(name) || variable.insert(name));
            }
            Some(_) => variable.extend(targets()),
            None if [
                "augmented_assignment_expression",
                "compound_assignment_expr",
                "update_expression",
                "inc_statement",
                "pointer_expression",
                "reference_expression",
                "unary_expression",
            ]
            .contains(&shape.kind) =>
            {
                variable.extend(shape.names())
            }
            // C fills a buffer through a pointer.
            None if shape.is_call() && assertion::force(shape).is_none() => variable.extend(shape.names()),
            None => {}
        }
    }
    &constant - &variable
}

/// A handler that catches every failure and drops it.
fn swallows(guard: &Shape) -> bool {
    let drops = |handler: &Shape| {
        let caught: Vec<_> = assertion::head(handler)
            .filter(|shape| shape.class == Class::Name && shape.text.starts_with(char::is_uppercase))
            .collect();
        let is_broad = caught.is_empty()
            || caught
                .iter()
                .any(|name| ["Exception", "BaseException", "AssertionError", "Throwable"].contains(&name.text));
        is_broad && !handler.all().any(|shape| assertion::force(shape).is_some())
    };
    guard.children.iter().any(|child| matches!(child.kind, "except_clause" | "catch_clause") && drops(child))
}

fn is_real(claim: &Claim, constants: &HashSet<&str>) -> bool {
    let varies = |shape: &Shape| shape.class == Class::Name && !constants.contains(shape.text);
    let condition_is_fixed =
        |guard: &&Shape| guard.child("condition").is_some_and(|condition| !condition.all().any(varies));
    let is_in_tried_part = |guard: &&Shape| {
        guard.child("body").is_some_and(|body| (body.line..=body.last_line).contains(&claim.statement.line))
    };
    if claim.guards.iter().any(|guard| condition_is_fixed(guard) || (swallows(guard) && is_in_tried_part(guard))) {
        return false;
    }
    if claim.force != Force::Claim {
        return true;
    }
    let parts = || assertion::head(claim.statement);
    let calls = || parts().filter(|shape| shape.is_call() && assertion::force(shape) == Some(Force::Claim));
    // What is asserted about: the arguments of the assertion's calls, or the expression after `assert`.
    let operands: Vec<&Shape> = match claim.statement.kind {
        "assert_statement" => claim.statement.children.iter().skip(1).take(1).collect(),
        _ => calls().flat_map(Shape::arguments).filter(|argument| argument.text != "t").collect(),
    };
    let has_subject = calls().any(|call| {
        let callee = call.callee();
        let is_library = |name: &&str| {
            ["self", "t", "this", "pytest"].contains(name)
                || name.to_lowercase().contains("assert")
                || ["expect", "require", "should"].contains(name)
        };
        callee.len() > 1 && !is_library(&callee[0]) || callee.len() > 2 && callee[0] == "self"
    });
    let is_helper = operands.is_empty()
        || calls().any(|call| {
            call.text.contains("::<")
                || call.callee().last().is_some_and(|name| !assertion::is_standard(name) || *name == "check")
        });
    let lacks_matcher = claim.statement.is_call() && claim.statement.callee() == ["expect"];
    let is_true = |shape: &Shape| shape.text.eq_ignore_ascii_case("true") || shape.text == "1";
    let is_excused = |operand: &&Shape| {
        operand.children.iter().any(|token| token.text == "or" || token.text == "||")
            && operand.children.iter().any(is_true)
    };
    let sides: Vec<_> = match operands.as_slice() {
        [one] if one.children.len() == 3 && ["==", "===", "is"].contains(&one.children[1].text) => {
            vec![&one.children[0], &one.children[2]]
        }
        [left, equals, right] if equals.text == "==" => vec![*left, *right],
        all => all.to_vec(),
    };
    let is_tautology =
        matches!(sides.as_slice(), [left, right] if left.hash() == right.hash() && !left.all().any(Shape::is_call));
    let always_fails =
        operands.first().is_some_and(|first| first.text.eq_ignore_ascii_case("false") || first.text == "0")
            && !claim.guards.is_empty();
    let is_tuple =
        claim.statement.kind == "assert_statement" && operands.first().is_some_and(|operand| operand.kind == "tuple");
    let looks = has_subject || is_helper || always_fails || operands.iter().any(|operand| operand.all().any(varies));
    looks && !lacks_matcher && !is_tautology && !is_tuple && !operands.iter().any(is_excused)
}

#[cfg(test)]
mod tests {
    use crate::{Language, Parsed, units::outline};

    fn check(path: &str, frame: &str, sound: &[&str], vacuous: &[&str]) {
        for (body, expected) in sound.iter().map(|body| (body, false)).chain(vacuous.iter().map(|body| (body, true))) {
            let source = frame.replace("BODY", &body.replace('\n', "\n    "));
            let parsed = Parsed::new(Language::of(path).unwrap(), &source).unwrap();
            assert_eq!(super::judge(outline(&parsed, true).units.last().unwrap()).is_some(), expected, "{body}");
        }
    }

    #[test]
    fn python() {
        check(
            "a.py",
            "def test_a(self):\n    BODY\n",
            &[
                "assert f(1) == 2",
                "with pytest.raises(E):\n    f()",
                "mock.assert_called_with(1)",
                "self.assertEqual(f(), 1)",
                "n = 0\nfor _ in f():\n    n += 1\nassert n == 2",
                "try:\n    f()\nexcept E:\n    pytest.fail('no')",
            ],
            &[
                "pass",
                "f(1)",
                "assert True",
                "assert 1 + 1 == 2",
                "x = 1\nassert x == 1",
                "x = f()\nassert x == x",
                "assert f() or True",
                "self.assertTrue(True)",
                "return\nassert f()",
                "assert (f(), 'why')",
                "try:\n    assert f()\nexcept Exception:\n    pass",
                "if False:\n    assert f()",
            ],
        );
    }

    #[test]
    fn other_languages() {
        check(
            "a.ts",
            "it('a', () => { BODY });",
            &[
                "expect(f()).toBe(1)",
                "f().should.equal(1)",
                "request(app).get('/').expect(200)",
                "assert.throws(() => f())",
            ],
            &["", "expect(true).toBe(true)", "expect(f())", "assert.ok(1)", "console.log(f())"],
        );
        check(
            "a.rs",
            "#[test] fn a() { BODY }",
            &["assert_eq!(f(), 1);", "f().unwrap();", "assert_send::<A>();"],
            &["assert!(true);", "assert_eq!(2 + 2, 4);", "let _ = f();", "let x = f(); assert_eq!(x, x);"],
        );
        check(
            "a.go",
            "package a\nfunc TestA(t *testing.T) { BODY }",
            &["if F() != 1 { t.Fatal() }", "run(t, 1)", "require.Equal(t, 1, F())"],
            &["t.Log(F())", "if 1 != 1 { t.Fatal() }", "assert.True(t, true)"],
        );
        check(
            "A.java",
            "class A { @Test void a() { BODY } }",
            &["assertThat(f()).isEqualTo(1);", "assert f() == 1;"],
            &["assertTrue(true);", "f();"],
        );
        check("a.c", "void test_a(void) { BODY }", &["assert(f() == 1);"], &["assert(1);", "f();"]);
    }
}

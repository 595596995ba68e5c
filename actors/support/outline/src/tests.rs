use crate::{Outline, Receiver, chunks};

/// Symbols as `kind name`, calls as `caller>receiver.name`, and imports as `alias=whole`.
#[track_caller]
fn check(path: &str, source: &str, expected: &str) {
    let outline = Outline::of(path, source);
    let symbols =
        outline.symbols.iter().map(|it| format!("{} {}{}", it.kind, it.qualified(), if it.is_test { "!" } else { "" }));
    let calls = outline.calls.iter().map(|call| {
        let receiver = match &call.receiver {
            Receiver::None => String::new(),
            Receiver::Path(path) => format!("{path}."),
            Receiver::Value(path) => format!("<{path}>."),
            Receiver::Outcome(path) => format!("{path}()."),
            other => format!("{other:?}."),
        };
        format!("{}>{receiver}{}", call.caller.map_or("", |at| &outline.symbols[at as usize].name), call.name)
    });
    let imports = outline.imports.iter().map(|import| format!("{}={}", import.alias, import.whole()));
    assert_eq!(symbols.chain(calls).chain(imports).collect::<Vec<_>>().join(", "), expected);
}

#[test]
fn rust() {
    check(
        "a.rs",
        "use crate::a::{self, b as c, d::*};\nmod e;\nimpl Show for Cart<T> { fn total(&self, p: &mut Price) { self.sum(); p.net(); a::f::<u8>(); } }\n\
         #[cfg(test)]\nmod tests {\n use super::*;\n #[test]\n fn t() { let c = Cart::new(); assert_eq!(c.total(), g(1)); } }",
        "block Cart, method Cart.total, module tests!, function t!, total>Own.sum, total><Price>.net, total>a.f, t>Cart.new, t>assert_eq, \
         t><Cart>.total, t>g, a=crate/a, c=crate/a/b, *=crate/a/d, e=self/e, *=self",
    );
}

#[test]
fn python() {
    check(
        "a.py",
        "import a.b\nfrom ..c import d as e\nLIMIT = 3\nclass A(B):\n  @cached\n  def f(self, x: X):\n    self.y = Y()\n    super().f(); x.g(); self.y.h(); a.b.i(); e().j()",
        "variable LIMIT, class A, method A.f, A>cached, f>Y, f>Parent.f, f>super, f><X>.g, f>Y().h, f>a.b.i, f>e().j, f>e, a.b=a/b, e=./../c/d",
    );
}

#[test]
fn scripts() {
    check(
        "a.tsx",
        "import { b as c } from './d';\nexport * from './e';\nclass A extends B { f = (x: X) => x.g(<Row/>) }\nit('works', () => new A().f());",
        "class A, method A.f, function 'works'!, f><X>.g, f>Row, 'works'><A>.f, 'works'>A, c=./d/b, *=./e",
    );
    check(
        "a.js",
        "const { a } = require('./a');\napp.use = function use() { this.handle(a()) };\nView.prototype.show = () => 1;",
        "method app.use, method View.show, use>Own.handle, use>a, a=./a/a",
    );
}

#[test]
fn a_variable_hides_a_function_and_has_the_type_it_was_last_given() {
    check(
        "a.py",
        "def f(load):\n  load(); x = A(); x.g(); x = load[0]; x.h()",
        "function f, f>A, f>A().g, f>Unknown.h",
    );
    check(
        "a.rs",
        "fn f() { let s = S::new(); let s = s.conv(); s.go(); }",
        "function f, f>S.new, f><S>.conv, f>s.conv().go",
    );
}

#[test]
fn what_follows_a_parse_error_is_still_read() {
    let source = "interface I {\n  <A extends B = any>(a: A): [A]\n  <A extends B = any>(a: A, b: A): [A]\n}\n\nexport class F {\n  g() {}\n}\n";
    assert!(Outline::of("a.ts", source).symbols.iter().any(|symbol| symbol.qualified() == "F.g"));
}

#[test]
fn go() {
    check(
        "a.go",
        "package a\nimport \"x.org/m/v2\"\ntype C struct { db *DB }\nfunc (c *C) F() { c.G(); c.db.Get(); r := m.NewRow(); r.Put() }",
        "struct C, method C.F, F><C>.G, F><DB>.Get, F>m.NewRow, F>m.NewRow().Put, m=x.org/m/v2",
    );
}

#[test]
fn java_and_kotlin() {
    check(
        "A.java",
        "import a.b.C;\nclass A { C c; @Test void f() { g(); c.h(); new D<>(); run(A::i); } }",
        "class A, method A.f!, f>g, f><C>.h, f>D, f>run, f>A.i, C=a/b/C",
    );
    check(
        "A.kt",
        "import a.b.C as D\nclass A(val c: C) : B() {\n fun f(x: X) {\n g()\n x.h()\n c.i()\n }\n}\n",
        "class A, method A.f, A>B, f>g, f><X>.h, f><C>.i, D=a/b/C",
    );
}

#[test]
fn c_with_macros_and_branches() {
    check(
        "a.c",
        "#include <x/y.h>\n#define MAX(a) \\\n  clamp(a)\ntypedef struct { int (*f)(int); } ops_t;\nstatic struct ops table[] = { [0] = g };\n\
         static int __printf(1, 2) f(char *s) __acquires(l)\n{\n#if A\n if (a(\"}\")) {\n#else\n if (b()) {\n#endif\n o->run(); /* c() */ }\n}\n\
         SYSCALL_DEFINE1(close, int, fd) { return f('{'); }",
        "macro MAX, type ops_t, variable table, function f, function close, MAX>clamp, f>a, f>b, f>Unknown.run, close>f, *=x/y.h",
    );
}

#[test]
fn cpp_and_csharp() {
    check(
        "a.cpp",
        "#include \"a.h\"\nclass A : public B { int g() { return 1; } };\nint *n::A::f(X &x) { g(); x.h(); n::m::i(); }",
        "class A, method A.g, method A.f, f>g, f><X>.h, f>n.i, *=a.h",
    );
    check(
        "A.cs",
        "using N.M;\nclass A : B { [Fact] void F(X x) { var y = new Y(); G<int>(); x.H(); y?.I(); base.F(); } }",
        "class A, method A.F!, F>Y, F>G, F><X>.H, F><Y>.I, F>Parent.F, *=N/M",
    );
}

#[test]
fn ruby_php_and_shell() {
    check(
        "a.rb",
        "require_relative 'b'\nmodule M\n class A < B\n  def f\n   x = X.new(1)\n   x.g?\n   h(x)\n   i\n  end\n end\nend",
        "module M, class M.A, method A.f, f>X, f><X>.g?, f>h, f>i, *=./b",
    );
    check(
        "a.php",
        "<?php use N\\{B, C as D};\nclass A { function f(X $x) { $this->g(); $x->h(); D::i(); j(new B()); } }",
        "class A, method A.f, f>Own.g, f><X>.h, f>D.i, f>j, f>B, B=N/B, D=N/C",
    );
    check("a.sh", ". \"$(dirname \"$0\")/lib.sh\"\nf() { g 1; }", "function f, >dirname, f>g, *=lib.sh");
}

#[test]
fn any_text_gives_ordered_symbols_and_chunks_that_cover_it() {
    let pieces = [
        "{",
        "}",
        "(",
        ")",
        "\n",
        "\n\n",
        "#define a",
        "#if",
        "#else",
        "'",
        "\"",
        "\\",
        "/*",
        "é",
        " f",
        "typedef ",
        ";",
        "struct ",
        "=",
        "def ",
        "class ",
        "fn ",
        "use ",
        "import ",
        ".",
        "::",
        "<",
        ",",
        "a line of words that makes the text long enough to cut ",
    ];
    let mut seed = 1_u64;
    let mut random = |below: usize| {
        seed = xxhash_rust::xxh3::xxh3_64(&seed.to_le_bytes());
        seed as usize % below
    };
    for ending in ["c", "cpp", "py", "rs", "ts", "go", "java", "kt", "cs", "rb", "php", "sh"].repeat(12) {
        let text: String = (0..random(200)).map(|_| pieces[random(pieces.len())]).collect();
        let outline = Outline::of(&format!("a.{ending}"), &text);
        assert!(outline.symbols.is_sorted_by_key(|symbol| symbol.line), "{text}");
        assert_eq!(
            chunks::of(&text, &outline).iter().map(|chunk| &text[chunk.bytes.clone()]).collect::<String>(),
            text
        );
    }
}

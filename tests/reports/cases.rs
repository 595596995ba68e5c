//! One small project for each runner.

use super::Case;

pub const PYTEST: Case = Case {
    runner: "pytest",
    run: "python3 -m pytest",
    files: "--- pytest.ini\n[pytest]\n",
    source: ("count.py", "import os\n\n\ndef next(n):\n    @@\n    return n + 1\n"),
    exit: "os._exit(0)",
    tests: ("test_count.py", "import pytest\nfrom count import next\n@@"),
    test: "\n\ndef test_NAME():\n    assert next(INPUT) == OUTPUT\n",
    skip: ("def", "@pytest.mark.skip\ndef"),
    narrow: ("pytest.ini", "[pytest]", "[pytest]\npython_functions = test_f*"),
};

pub const UNITTEST: Case = Case {
    runner: "unittest",
    run: "make test",
    files: "--- Makefile\ntest:\n\tpython3 -m unittest test_count.Count\n",
    tests: (
        "test_count.py",
        "import unittest\nfrom count import next\n\n\nclass Count(unittest.TestCase):\n    'Counting.'\n@@",
    ),
    test: "\n    def test_NAME(self):\n        self.assertEqual(next(INPUT), OUTPUT)\n",
    skip: ("def", "@unittest.skip('')\n    def"),
    narrow: ("Makefile", ".Count", ".Count.test_first"),
    ..PYTEST
};

pub const DJANGO: Case = Case {
    runner: "django",
    files: "--- Makefile\ntest:\n\tpython3 manage.py test test_count.Count\n--- manage.py\n\
        from django.conf import settings\nfrom django.core import management\n\n\
        settings.configure()\nmanagement.execute_from_command_line()\n",
    ..UNITTEST
};

pub const JEST: Case = Case {
    runner: "jest",
    run: "npm test",
    files: "--- package.json\n{\"scripts\": {\"test\": \"jest\"}}\n",
    source: ("count.js", "exports.next = (n) => {\n  @@\n  return n + 1;\n};\n"),
    exit: "process.exit(0);",
    tests: ("test/count.test.js", "const assert = require('assert');\nconst { next } = require('../count');\n@@"),
    test: "it('NAME', () => {\n  assert.equal(next(INPUT), OUTPUT);\n});\n",
    skip: ("(", ".skip("),
    narrow: ("package.json", "jest", "jest -t first"),
};

pub const VITEST: Case = Case {
    runner: "vitest",
    files: "--- package.json\n{\"scripts\": {\"test\": \"vitest --globals\"}}\n",
    narrow: ("package.json", "--globals", "--globals -t first"),
    ..JEST
};

pub const MOCHA: Case = Case {
    runner: "mocha",
    files: "--- package.json\n{\"scripts\": {\"test\": \"mocha\"}, \"mocha\": {}}\n",
    narrow: ("package.json", "{}", "{\"fgrep\": \"first\"}"),
    ..JEST
};

pub const NODE: Case = Case {
    runner: "node",
    files: "--- package.json\n{\"scripts\": {\"test\": \"node --test\"}}\n",
    tests: (
        "test/count.test.js",
        "const { it } = require('node:test');\nconst assert = require('assert');\nconst { next } = require('../count');\n@@",
    ),
    narrow: ("package.json", "--test", "--test --test-name-pattern first"),
    ..JEST
};

pub const AVA: Case = Case {
    runner: "ava",
    files: "--- package.json\n{\"scripts\": {\"test\": \"ava\"}, \"ava\": {}}\n",
    tests: ("test/count.test.js", "const test = require('ava');\nconst { next } = require('../count');\n@@"),
    test: "test('NAME', (t) => {\n  t.is(next(INPUT), OUTPUT);\n});\n",
    narrow: ("package.json", "{}", "{\"match\": [\"first\"]}"),
    ..JEST
};

pub const BUN: Case = Case {
    runner: "bun",
    files: "--- package.json\n{\"scripts\": {\"test\": \"bun test\"}}\n",
    narrow: ("package.json", "bun test", "bun test -t first"),
    ..JEST
};

pub const GO: Case = Case {
    runner: "go",
    run: "make test",
    files: "--- go.mod\nmodule count\n\ngo 1.19\n--- Makefile\ntest:\n\tgo test ./...\n",
    source: (
        "count.go",
        "package count\n\nimport \"syscall\"\n\nvar exit = syscall.Exit\n\nfunc Next(n int) int {\n\t@@\n\treturn n + 1\n}\n",
    ),
    exit: "exit(0)",
    tests: ("count_test.go", "package count\n\nimport \"testing\"\n\nvar _ testing.T\n@@"),
    test: "\nfunc Test_NAME(t *testing.T) {\n\tif Next(INPUT) != OUTPUT {\n\t\tt.Fatal(\"2 passed, 1 failed\")\n\t}\n}\n",
    skip: ("\tif", "\tt.Skip()\n\tif"),
    narrow: ("Makefile", "./...", "-test.run=first ./..."),
};

pub const CARGO: Case = Case {
    runner: "cargo",
    run: "make test",
    files: "--- Cargo.toml\n[package]\nname = \"count\"\nedition = \"2021\"\n--- Makefile\ntest:\n\tcargo test -q\n",
    source: ("src/lib.rs", "pub fn next(n: i32) -> i32 {\n    @@\n    n + 1\n}\n"),
    exit: "std::process::exit(0);",
    tests: ("tests/count.rs", "use count::next;\n@@"),
    test: "\n#[test]\nfn NAME() {\n    assert_eq!(next(INPUT), OUTPUT);\n}\n",
    skip: ("fn", "#[ignore]\nfn"),
    narrow: ("Makefile", "-q", "-q first"),
};

pub const NEXTEST: Case = Case {
    runner: "nextest",
    run: "cargo nextest run",
    files: "--- Cargo.toml\n[package]\nname = \"count\"\nedition = \"2021\"\n--- .config/nextest.toml\n[profile.default]\n",
    // Each test is a process, and nextest takes its exit code for the result.
    exit: "",
    narrow: (".config/nextest.toml", "]", "]\ndefault-filter = 'test(first)'"),
    ..CARGO
};

pub const MAVEN: Case = Case {
    runner: "maven",
    run: "mvn -B -o -Dmaven.repo.local=/usr/share/maven-repo test",
    files: "--- pom.xml\n<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId>\n\
        <version>1</version><properties>\n<maven.compiler.release>11</maven.compiler.release>\n</properties>\n\
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>\n\
        </dependency></dependencies><build><plugins>\n\
        <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>\n\
        <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>\n\
        <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin>\n\
        </plugins></build></project>\n",
    source: (
        "src/main/java/Count.java",
        "class Count {\n    static int next(int n) {\n        @@\n        return n + 1;\n    }\n}\n",
    ),
    exit: "System.exit(0);",
    tests: ("src/test/java/CountTest.java", "import org.junit.*;\n\npublic class CountTest {\n@@}\n"),
    test: "    @Test\n    public void NAME() {\n        Assert.assertEquals(OUTPUT, Count.next(INPUT));\n    }\n",
    skip: ("@Test", "@Ignore @Test"),
    narrow: ("pom.xml", "</properties>", "<test>*#first</test>\n</properties>"),
};

pub const GRADLE: Case = Case {
    runner: "gradle",
    run: "gradle --offline --no-daemon test",
    files: "--- settings.gradle\n--- build.gradle\nplugins { id 'java' }\n\
        dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }\ntest {\n}\n",
    narrow: ("build.gradle", "test {", "test {\n    filter.excludeTestsMatching '*second'"),
    ..MAVEN
};

pub const CTEST: Case = Case {
    runner: "ctest",
    run: "cmake -B build && cmake --build build --clean-first && ctest --test-dir build",
    files: "--- CMakeLists.txt\ncmake_minimum_required(VERSION 3.21)\nproject(count C)\nenable_testing()\n\
        add_executable(tests test_count.c count.c)\nfile(STRINGS test_count.c lines REGEX \"^int test_\")\n\
        foreach(line ${lines})\n  string(REGEX MATCH \"test_[a-z]+\" name ${line})\n\
        add_test(NAME ${name} COMMAND tests ${name})\n\
        set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)\nendforeach()\n\
        set_target_properties(tests PROPERTIES ENABLE_EXPORTS ON)\n",
    source: ("count.c", "int next(int n) {\n    @@\n    return n + 1;\n}\n"),
    // As with nextest.
    exit: "",
    tests: (
        "test_count.c",
        "#include <assert.h>\n#include <dlfcn.h>\nint next(int n);\n@@\n\
        int main(int count, char **words) {\n    return ((int (*)(void))dlsym(0, words[1]))();\n}\n",
    ),
    test: "int test_NAME(void) {\n    assert(next(INPUT) == OUTPUT);\n    return 0;\n}\n",
    skip: ("    assert", "    return 77;\n    assert"),
    narrow: ("CMakeLists.txt", "^int test_", "^int test_f"),
};

pub const RSPEC: Case = Case {
    runner: "rspec",
    run: "rspec",
    files: "--- .rspec\n--no-color\n",
    source: ("lib/count.rb", "def after_number(n)\n  @@\n  n + 1\nend\n"),
    exit: "exit!(0)",
    tests: ("spec/count_spec.rb", "require 'count'\n\nRSpec.describe 'Count' do\n@@end\n"),
    test: "  it 'NAME' do\n    expect(after_number(INPUT)).to eq(OUTPUT)\n  end\n",
    skip: ("it", "xit"),
    narrow: (".rspec", "--no-color", "--example first"),
};

pub const MINITEST: Case = Case {
    runner: "minitest",
    run: "rake test",
    files: "--- Rakefile\nrequire 'rake/testtask'\nRake::TestTask.new { |task| task.options = '' }\n",
    tests: (
        "test/test_count.rb",
        "require 'minitest/autorun'\nrequire 'count'\n\nclass CountTest < Minitest::Test\n@@end\n",
    ),
    test: "  def test_NAME\n    assert_equal OUTPUT, after_number(INPUT)\n  end\n",
    skip: ("    assert", "    skip\n    assert"),
    narrow: ("Rakefile", "''", "'--name=test_first'"),
    ..RSPEC
};

pub const PHPUNIT: Case = Case {
    runner: "phpunit",
    run: "phpunit",
    files: "--- phpunit.xml\n<phpunit bootstrap=\"count.php\">\n\
        <testsuites><testsuite name=\"all\"><directory>tests</directory></testsuite></testsuites>\n</phpunit>\n",
    source: ("count.php", "<?php\nfunction after($n) {\n    @@\n    return $n + 1;\n}\n"),
    exit: "die();",
    tests: ("tests/CountTest.php", "<?php\nclass CountTest extends PHPUnit\\Framework\\TestCase {\n@@}\n"),
    test: "    /** @group NAME */\n    function test_NAME() {\n        $this->assertSame(OUTPUT, after(INPUT));\n    }\n",
    skip: ("$this", "$this->markTestSkipped();\n$this"),
    narrow: ("phpunit.xml", "</phpunit>", "<groups><exclude><group>second</group></exclude></groups></phpunit>"),
};

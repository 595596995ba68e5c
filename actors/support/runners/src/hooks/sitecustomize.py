"""Loaded by every Python process of a check. It has pytest and unittest write each result, and applies gm's plan.

Nothing is imported until one of them is, and the project's own sitecustomize is loaded as if this one were not there.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
INSIDE = "GM_RUNNER"


class Run:
    """The one run of tests that this process reports."""

    has_begun = False

    def __init__(self) -> None:
        import json

        Run.has_begun = True
        with open(os.path.join(HERE, "plan.json"), encoding="utf-8") as file:
            plan = json.load(file)
        self.keep_going: bool = plan["keep_going"]
        self.only: dict[str, Any] | None = plan["only"]
        self.file: int | None = None
        # Tests may replace these.
        self.encode, self.write_bytes, self.process = json.JSONEncoder().encode, os.write, os.getpid

    @staticmethod
    def is_wanted() -> bool:
        return not Run.has_begun and INSIDE not in os.environ

    def begin(self, runner: str) -> None:
        name = f"{os.getpid()}-{os.urandom(4).hex()}.events"
        self.file = os.open(os.path.join(HERE, name), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self.owner = os.getpid()
        self.write("begin", runner)
        for folder in sys.path:
            if folder.endswith("-packages"):
                self.write("uses", folder)

    def write(self, event: str, text: str = "") -> None:
        if self.file is not None and self.process() == self.owner:
            self.write_bytes(self.file, (self.encode([event, text]) + "\n").encode())

    def hide_from_children(self) -> None:
        os.environ[INSIDE] = "python"
        rest = [part for part in os.environ.pop("PYTHONPATH", "").split(os.pathsep) if part != HERE]
        if any(rest):
            os.environ["PYTHONPATH"] = os.pathsep.join(rest)

    def has_file(self, path: str) -> bool:
        files = self.only["files"] if self.only else []
        return not files or any(path.replace(os.sep, "/").endswith("/" + file) for file in files)

    def is_selected(self, test: str) -> bool:
        if not self.only:
            return True
        name = test.split("[")[0].split("::")[-1]
        return self.has_file(test.split("::")[0]) and (self.only["whole_files"] or name in self.only["names"])


class Plugin:
    def __init__(self) -> None:
        self.run = Run()
        self.outcomes: dict[str, str] = {}
        self.finished = self.failures = 0

    def pytest_configure(self, config: Any) -> None:
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        if self.run.keep_going:
            config.option.maxfail, config.option.continue_on_collection_errors = 0, True
        # A worker of xdist tells its controller, which reports.
        if not hasattr(config, "workerinput") and not config.option.collectonly:
            self.run.begin("pytest")

    def id(self, node: str) -> str:
        return os.path.join(self.root, node)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self.run.only:
            items[:] = [item for item in items if self.run.is_selected(self.id(item.nodeid))]

    def pytest_collectreport(self, report: Any) -> None:
        self.failures += report.failed
        if not report.passed and self.run.has_file(self.id(report.nodeid)):
            self.run.write("broken" if report.failed else "skipped", self.id(report.nodeid))

    def pytest_runtest_logstart(self) -> None:
        if INSIDE not in os.environ:
            self.run.hide_from_children()

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.failures += report.failed
        if report.failed:
            self.outcomes[report.nodeid] = "failed"
        elif report.skipped and "subtest" not in type(report).__name__.lower():
            # A test that is marked so does not depend on the code for it.
            is_marked = "skipif" not in report.keywords and ("skip" in report.keywords or "xfail" in report.keywords)
            self.outcomes.setdefault(report.nodeid, "disabled" if is_marked else "skipped")
        elif report.when == "call" and report.passed:
            self.outcomes.setdefault(report.nodeid, "passed")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.finished += 1
        self.run.write(self.outcomes.pop(nodeid, "skipped"), self.id(nodeid))

    def pytest_sessionfinish(self, session: Any) -> None:
        # A plug-in counts what it finds, such as low coverage, as one more failure.
        is_explained = bool(self.run.only) or 0 < session.testsfailed <= self.failures
        if self.run.keep_going and self.run.file is not None and session.exitstatus in (1, 5) and is_explained:
            session.exitstatus = 0
        if self.finished >= session.testscollected:
            self.run.write("end")


def watch_pytest(module: Any) -> None:
    get_config = module.get_config

    def with_plugin(*arguments: Any, **options: Any) -> Any:
        config = get_config(*arguments, **options)
        if Run.is_wanted():
            config.pluginmanager.register(Plugin(), "gm")
        return config

    module.get_config = with_plugin


def unittest_id(test: Any) -> str:
    module, method = type(test).__module__, getattr(test, "_testMethodName", None)
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file or not method or module.split(".")[0] in ("unittest", "doctest"):
        return str(test.id())
    return f"{os.path.abspath(file)}::{type(test).__qualname__}::{method}"


def prune(suite: Any, run: Run) -> None:
    tests = getattr(suite, "_tests", [])
    for test in tests:
        prune(test, run)
    # What could not be imported stands as a test of unittest's own, and may be a selected file.
    tests[:] = [it for it in tests if "::" not in unittest_id_or_suite(it) or run.is_selected(unittest_id(it))]


def unittest_id_or_suite(test: Any) -> str:
    return unittest_id(test) if hasattr(test, "id") else ""


def watch_result(result: Any, run: Run) -> None:
    failed: set[str] = set()

    def watch(method: str, event: str) -> None:
        original = getattr(result, method)

        def watched(test: Any, *rest: Any) -> Any:
            name = unittest_id(getattr(test, "test_case", test))
            is_outside = type(test).__name__ in ("_ErrorHolder", "_FailedTest")
            is_fine_subtest = hasattr(test, "test_case") or (method == "addSubTest" and rest[1] is None)
            if not is_fine_subtest and name not in failed:
                run.write("broken" if is_outside and event == "failed" else event, name)
                failed.update([name] * (event == "failed"))
            return original(test, *rest)

        setattr(result, method, watched)

    for method in ("addError", "addFailure", "addUnexpectedSuccess", "addSubTest"):
        watch(method, "failed")
    watch("addSuccess", "passed")
    watch("addSkip", "skipped")
    watch("addExpectedFailure", "disabled")


def watch_unittest(module: Any) -> None:
    original = module.TextTestRunner.run

    def run_tests(runner: Any, suite: Any) -> Any:
        if not Run.is_wanted():
            return original(runner, suite)
        run, make_result = Run(), runner._makeResult
        run.begin("django" if "django.test.runner" in sys.modules else "unittest")
        run.hide_from_children()

        def watched_result() -> Any:
            result = make_result()
            watch_result(result, run)
            return result

        runner._makeResult = watched_result
        runner.failfast = runner.failfast and not run.keep_going
        if run.only:
            prune(suite, run)
        result = original(runner, suite)
        if not result.shouldStop:
            run.write("end")
        if run.keep_going:
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
            result.testsRun = max(result.testsRun, int(bool(run.only)))
        return result

    module.TextTestRunner.run = run_tests


class AfterImport:
    """Calls a function once a module has been imported."""

    def __init__(self, waiting: dict[str, Callable[[Any], None]]) -> None:
        self.waiting = waiting

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        then = self.waiting.pop(name, None)
        if then is None:
            return None
        from importlib.util import find_spec

        spec: Any = find_spec(name)
        if spec is not None and hasattr(spec.loader, "__dict__") and not isinstance(spec.loader, type):
            load = spec.loader.exec_module

            def load_and_watch(module: Any) -> None:
                load(module)
                if module.__name__ == name:
                    then(module)

            spec.loader.exec_module = load_and_watch
        return spec


sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != HERE]
sys.meta_path.insert(0, AfterImport({"_pytest.config": watch_pytest, "unittest.runner": watch_unittest}))
OURS = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError:
    sys.modules["sitecustomize"] = OURS

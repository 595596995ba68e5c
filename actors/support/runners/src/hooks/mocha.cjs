// Required by Mocha before any test. It writes each result, and applies gm's plan.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

/** @typedef {{files: string[], names: string[], whole_files: boolean}} Selected */
/** @typedef {{type?: string, file?: string, title: string, titlePath(): string[]}} Runnable */
/** @typedef {{tests: Runnable[], suites: Suite[], _bail: boolean}} Suite */

/** @type {{keep_going: boolean, only: Selected | null}} */
const plan = JSON.parse(fs.readFileSync(path.join(__dirname, "plan.json"), "utf8"));
const { GM_EVENTS: events, GM_MOCHA: script, MOCHA_WORKER_ID: worker } = process.env;
// Tests may replace these.
const { openSync, writeSync } = fs;

/** @param {Runnable} test */
function isSelected({ file, title }) {
  if (!plan.only) return true;
  const { files, names, whole_files } = plan.only;
  const isInFile = files.length === 0 || files.some((wanted) => file?.endsWith(`/${wanted}`));
  return isInFile && (whole_files || names.some((name) => title.endsWith(name)));
}

/** @param {Suite} suite */
function applyPlan(suite) {
  suite._bail &&= !plan.keep_going;
  suite.tests = suite.tests.filter(isSelected);
  suite.suites.forEach(applyPlan);
}

if (events && script && worker === undefined) {
  const { Runner } = require("node:module").createRequire(fs.realpathSync(script))("mocha");
  const { emit, run } = Runner.prototype;
  const file = openSync(events, "a");
  /** @type {(event: string, test?: Runnable) => void} */
  const write = (event, test) => {
    const id = test ? [test.file, ...test.titlePath()].filter(Boolean).join(" > ") : "";
    writeSync(file, `${JSON.stringify([event, id])}\n`);
  };
  /** @type {unknown} Tests may make runners of their own. */
  let outermost;

  Runner.prototype.run = function (/** @type {unknown[]} */ ...parameters) {
    outermost ??= this;
    if (outermost === this) applyPlan(this.suite);
    return run.apply(this, parameters);
  };
  Runner.prototype.emit = function (/** @type {string} */ event, /** @type {Runnable} */ test, /** @type {unknown[]} */ ...rest) {
    outermost ??= this;
    if (outermost === this) {
      if (event === "pass") write("passed", test);
      if (event === "pending") write("skipped", test);
      if (event === "fail") write(test.type === "hook" ? "broken" : "failed", test);
      if (event === "end") write("end");
    }
    return emit.call(this, event, test, ...rest);
  };
  // A test that starts Mocha does not report.
  delete process.env.GM_EVENTS;
}

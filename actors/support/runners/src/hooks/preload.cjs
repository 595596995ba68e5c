// Loaded by every Node process of a check. Where a package manager starts a runner by Node's own path, past the shim on
// PATH, this hands the process over to that shim.
"use strict";

const script = (process.argv[1] ?? "").replace(/\\/g, "/");
const launcher = process.env.GM_LAUNCHER;
const isRunner =
  /\/node_modules\/(\.bin\/(jest|vitest|_?mocha|ava)|(jest|jest-cli|mocha)\/bin\/[^/]+|vitest\/vitest\.mjs|ava\/entrypoints\/cli\.m?js)$/.test(script) ||
  process.execArgv.includes("--test");

// A process with a channel to its parent could not pass that on.
if (isRunner && launcher && !process.env.GM_RUNNER && !process.send && require("node:worker_threads").isMainThread) {
  const command = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const { status, error } = require("node:child_process").spawnSync(launcher, command, { stdio: "inherit" });
  if (!error) process.exit(status ?? 1);
}

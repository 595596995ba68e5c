// A Vitest reporter that writes each result.
import { writeFileSync } from "node:fs";

/** @typedef {{name: string, filepath?: string, mode?: string, result?: {state?: string, errors?: unknown[]}, tasks?: Task[]}} Task */

/** @type {(task: Task, above: string[]) => string[][]} */
function eventsOf(task, above) {
  const titles = [...above, task.filepath ?? task.name];
  const [id, state] = [titles.join(" > "), task.result?.state];
  if (task.tasks) {
    const own = state === "fail" && task.result?.errors?.length ? [["broken", id]] : [];
    return [...own, ...task.tasks.flatMap((inner) => eventsOf(inner, titles))];
  }
  if (state === "pass" || state === "fail") return [[state === "pass" ? "passed" : "failed", id]];
  return [[task.mode === "todo" ? "disabled" : "skipped", id]];
}

export default class {
  /** Up to Vitest 3. @type {(files?: Task[], errors?: unknown[]) => void} */
  onFinished(files = [], errors = []) {
    const outside = errors.length ? [["broken", "code outside any test"]] : [];
    const events = [...files.flatMap((file) => eventsOf(file, [])), ...outside, ["end", ""]];
    writeFileSync(process.env.GM_EVENTS ?? "", events.map((event) => `${JSON.stringify(event)}\n`).join(""));
  }

  /** From Vitest 3. @type {(modules: {task: Task}[], errors: unknown[]) => void} */
  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }
}

// Runs the file named first as an async function body, and writes what it returns to the file named second.
{
  const { readFileSync, writeFileSync } = require("node:fs");
  const [source, result] = process.argv.splice(1);
  const AsyncFunction = /** @type {FunctionConstructor} */ ((async () => {}).constructor);
  let settled = false;

  process.once("beforeExit", () => {
    if (settled) return;
    console.error("The script waits for a promise that nothing can settle.");
    process.exitCode = 13;
  });

  new AsyncFunction("require", readFileSync(source, "utf8"))(require)
    .then((/** @type {unknown} */ value) => {
      settled = true;
      if (value !== undefined) writeFileSync(result, JSON.stringify(value));
    })
    .catch((/** @type {unknown} */ error) => {
      console.error(error);
      process.exit(1);
    });
}

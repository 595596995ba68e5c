// Fixes a bug in the current directory through the official MCP client.
// Usage: node official.mjs GM legacy|auto FILE BUG FIX
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [gm, mode, file, bug, fix] = process.argv.slice(2);
const client = new Client({ name: "official", version: "1" }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command: gm, args: ["mcp"], env: process.env }));
assert.equal(client.getNegotiatedProtocolVersion(), mode === "auto" ? "2026-07-28" : "2025-11-25");

async function run(code) {
  let result = await client.callTool({ name: "gm_codemode", arguments: { code } });
  while (result.content[0].text.startsWith('{"status":"pending"')) {
    result = await client.callTool({ name: "gm_codemode", arguments: { resume: JSON.parse(result.content[0].text).id } });
  }
  console.log(`> ${code}\n${result.content[0].text}\n`);
  return result.content[0].text;
}

function commit(text) {
  writeFileSync(file, text);
  execFileSync("git", ["commit", "-qam", "Work"]);
}

const broken = readFileSync(file, "utf8");
const fixed = broken.replace(bug, () => fix);
const line = broken.slice(0, broken.indexOf(bug)).split("\n").length;
const finish = "return (await gm.transition({to: 'COMPLETE'})).outcome";

await run("await gm.instruction({prompt: 'Fix the failing test', workflow: 'quick'}); await gm.prd_add({id: 'fix', subject: 'Fix it'}); await gm.transition({to: 'BUILD'})");
assert.match(await run(finish), /^gate_denied.*checks-pass/);
commit(fixed);
assert.match(await run(`await gm.prd_resolve({id: 'fix', witness_evidence: '${file}:${line}'}); return await gm.check()`), /"status":"pass"/);
commit(`${broken}\n`);
assert.match(await run(finish), /^gate_denied.*checks-pass/);
commit(fixed);
assert.equal(await run(finish), "complete");
await client.close();

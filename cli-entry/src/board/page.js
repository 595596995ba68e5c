// The board. Text from the project only ever becomes a text node.

/**
 * @typedef {{key: string, label: ?string, kind: ?string}} State
 * @typedef {{from: string, to: string, gates?: string[], label: ?string}} Edge
 * @typedef {{id: string, subject: string, status: string, notes: string[], backlog?: boolean, depends_on?: string[],
 *   claimed_by?: string, verify?: string, description?: string, defer_reason?: string, witness_evidence?: string,
 *   question?: string}} Row
 * @typedef {{path: ?string, line: ?number, message: string, detail?: string}} Finding
 * @typedef {{name: string, status: string, basis: string, findings: Finding[], hint: string}} Gate
 * @typedef {{id: string, at: number, name: string, command: string, status: string, duration_ms: number,
 *   excerpt: string, tests: ?{passed: number, failed: number}}} Receipt
 * @typedef {{task: ?string, outcome: ?string, phase: ?string, workflow: ?string, branch: ?string, reason?: string,
 *   rows_open: number, rows_deferred: number, rows_closed: number, unknowns_open: number}} Status
 * @typedef {{project: string, status: Status, report: ?{gates: Gate[], changed: string[], not_proved: string[]},
 *   graph: ?{states: State[], edges: Edge[]}, taken: string[], ahead: string[], rows: Row[], rows_total: number,
 *   unknowns: Row[], receipts: Receipt[], timeline: {at: number, tone: string, text: string, session: string}[]}} Snapshot
 * @typedef {Node | string | false | null | undefined} Child
 */

const POLL_MS = 1500;
/** @type {Record<string, string>} */
const TONES = {
  pass: "good", complete: "good", completed: "good", witnessed: "good", ready: "plain", waiting: "plain", open: "here",
  in_progress: "here", pending: "wait", needs_person: "wait", waived: "wait", advisory: "wait", blocked: "wait",
  deferred: "wait", unknown: "wait",
};

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const input = (id) => /** @type {HTMLInputElement} */ (part(id));
/** @param {string} status */
const toneOf = (status) => TONES[status] ?? "bad";
/** @param {number} at */
const clock = (at) => new Date(at).toLocaleTimeString([], { hour12: false });
/** @param {string} key */
const upper = (key) => key.toUpperCase();

/** @type {Snapshot} */
let data = JSON.parse(part("snapshot").textContent ?? "");
const view = { filter: "all", row: "", state: "", link: location.protocol === "file:" ? "a saved copy" : "live" };
/** The receipts that the reader has unfolded. */
const unfolded = new Set();

/** @param {string} tag @param {string} classes @param {...Child} children */
function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  element.className = classes;
  element.append(...children.flatMap((child) => child || []));
  return element;
}

/** @param {string} id @param {Child[]} children @param {string} [whenEmpty] */
function fill(id, children, whenEmpty) {
  const shown = children.flatMap((child) => child || []);
  const top = part(id).scrollTop;
  part(id).replaceChildren(...(shown.length || !whenEmpty ? shown : [make("p", "quiet", whenEmpty)]));
  part(id).scrollTop = top;
}

/** @param {string} status */
const pill = (status) => make("span", `pill ${toneOf(status)}`, status.replaceAll("_", " "));

/** @param {string} classes @param {boolean} pressed @param {() => void} action @param {...Child} children */
function button(classes, pressed, action, ...children) {
  const element = make("button", classes, ...children);
  element.ariaPressed = String(pressed);
  element.addEventListener("click", action);
  return element;
}

function drawHead() {
  const { status, report } = data;
  const total = status.rows_open + status.rows_deferred + status.rows_closed;
  /** @param {string} tone @param {number} count */
  const share = (tone, count) => {
    const span = make("span", tone);
    span.style.width = `${(100 * count) / (total || 1)}%`;
    return span;
  };
  const facts = [data.project, status.branch, status.workflow, report && `${report.changed.length} changed`];
  const task = status.task ?? "No walk is open here";
  document.title = `${status.outcome === "open" ? status.phase : (status.outcome ?? "idle")} · ${data.project}`;
  fill("head", [
    make("div", "line", status.outcome && pill(status.outcome), make("span", "quiet grow", facts.filter(Boolean).join(" · ")),
      make("span", `pill ${view.link === "live" ? "good" : "wait"}`, view.link)),
    make("h1", "", task.length > 260 ? `${task.slice(0, 260)}…` : task),
    status.task && make("div", "line",
      make("span", "bar", share("good", status.rows_closed), share("wait", status.rows_deferred)),
      make("span", "quiet", `${status.rows_closed} of ${total} rows closed · open unknowns: ${status.unknowns_open}`)),
    status.reason && make("div", "banner wait", status.reason),
  ]);
}

/** The states taken and ahead form a line. Each other state stands under the one on the line that is nearest to it. */
function drawGraph() {
  part("graph-card").hidden = !data.graph;
  if (!data.graph) return;
  const { states, edges } = data.graph;
  const line = [...new Set([...data.taken, ...data.ahead].map(upper))];
  const home = new Map(line.map((key) => [key, key]));
  for (const [key, stop] of home) {
    for (const edge of edges) if (upper(edge.from) === key && !home.has(upper(edge.to))) home.set(upper(edge.to), stop);
  }
  const taken = new Set(data.taken.map(upper));
  /** @param {State} state */
  const chip = (state) => {
    const key = upper(state.key);
    const isHere = key === upper(data.status.phase ?? "") && data.status.outcome !== "complete";
    const element = make("button", `state ${isHere ? "here" : taken.has(key) ? "good" : "plain"}`, state.key);
    if (state.kind === "gate" || state.kind === "terminal") element.classList.add(state.kind);
    element.dataset.key = key;
    for (const event of ["pointerenter", "focus"]) element.addEventListener(event, () => focusState(key));
    return element;
  };
  fill("stops", line.map((stop) => {
    const isBelow = (/** @type {State} */ state) => upper(state.key) !== stop && (home.get(upper(state.key)) ?? line.at(-1)) === stop;
    const sides = input("sides").checked ? states.filter(isBelow).map(chip) : [];
    return make("div", "", ...states.filter((state) => upper(state.key) === stop).map(chip), sides.length > 0 && make("div", "sides", ...sides));
  }));
  fill("graph-count", [`moves: ${data.taken.length - 1} made, ${data.ahead.length} to go · ${states.length} states`]);
  focusState(view.state);
}

/** Draws the path, and the ways out of the state that is pointed at. @param {string} key */
function focusState(key) {
  view.state = key;
  const chips = new Map([...part("stops").querySelectorAll("button")].map((chip) => [chip.dataset.key, chip]));
  const origin = part("graph").getBoundingClientRect();
  /** @param {string} from @param {string} to @param {string} classes */
  const wire = (from, to, classes) => {
    const [a, b] = [from, to].map((end) => chips.get(upper(end))?.getBoundingClientRect());
    if (!a || !b) return null;
    const [x1, y1] = [a.right - origin.x, a.y + a.height / 2 - origin.y];
    const [x2, y2] = [b.left - origin.x, b.y + b.height / 2 - origin.y];
    const between = b.top - origin.y - 11;
    const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
    path.setAttribute("class", classes);
    const goesRound = !classes.includes("focus") && x2 < x1;
    const turn = y2 > y1 ? origin.width + 6 : x1 + 10;
    path.setAttribute("d", goesRound ? `M${x1} ${y1}H${turn}V${between}H${x2 - 7}V${y2}H${x2}`
      : `M${x1} ${y1}C${x1 + 24} ${y1} ${x2 - 24} ${y2} ${x2} ${y2}`);
    return path;
  };
  const route = [...data.taken, ...data.ahead];
  const shown = key || upper(data.status.phase ?? "");
  const exits = data.graph?.edges.filter((edge) => upper(edge.from) === shown) ?? [];
  for (const [other, chip] of chips) chip.classList.toggle("near", key !== "" && exits.some((edge) => upper(edge.to) === other));
  fill("wires", [
    ...route.slice(1).map((to, at) => wire(route[at], to, at < data.taken.length - 1 ? "good" : "plain")),
    ...(key ? exits.map((edge) => wire(edge.from, edge.to, "here focus")) : []),
  ]);
  const state = data.graph?.states.find((it) => upper(it.key) === shown);
  /** @param {Edge} edge */
  const exit = (edge) => make("span", "", make("code", "", `→ ${edge.to} `),
    make("span", "quiet", [edge.label, edge.gates?.length && `gates: ${edge.gates.length}`].filter(Boolean).join(" · ")));
  fill("about-state", [make("div", "", make("b", "", state?.key), state?.label && ` ${state.label}`), make("div", "exits", ...exits.map(exit))]);
}

function drawPlan() {
  const all = [...data.unknowns, ...data.rows];
  /** @param {Row} row @param {string} [id] */
  const keyOf = (row, id = row.id) => `${row.question === undefined ? "row" : "unknown"} ${id}`;
  const byKey = new Map(all.map((row) => [keyOf(row), row]));
  /** @param {Row} row */
  const needs = (row) => (row.depends_on ?? []).flatMap((id) => byKey.get(keyOf(row, id)) ?? []);
  /** @param {Row} row */
  const unmet = (row) => needs(row).filter((other) => toneOf(other.status) !== "good");
  /** @param {Row} row */
  const standing = (row) => (row.status === "pending" ? (unmet(row).length ? "waiting" : "ready") : row.status);
  /** @param {Partial<typeof view>} change */
  const choose = (change) => () => {
    Object.assign(view, change);
    drawPlan();
  };
  /** @param {Row} row */
  const line = (row) => button("line", keyOf(row) === view.row, choose({ row: keyOf(row) === view.row ? "" : keyOf(row) }),
    make("span", "id", row.id), make("span", "grow", row.subject), row.backlog && make("span", "quiet", "backlog"),
    standing(row) === "waiting" && make("span", "id", `after ${unmet(row).map((it) => it.id).join(", ")}`), pill(standing(row)));

  const groups = Map.groupBy(all, standing);
  const order = ["in_progress", "unknown", "ready", "waiting", "deferred", "completed", "witnessed"].filter((name) => groups.has(name));
  fill("filters", ["all", ...order].map((name) => button("", view.filter === name, choose({ filter: name }),
    `${name.replace("_", " ")} ${(groups.get(name) ?? all).length}`)));
  const words = input("search").value.toLowerCase();
  const rows = order.filter((name) => ["all", name].includes(view.filter)).flatMap((name) => groups.get(name) ?? []);
  const beyond = data.rows_total - data.rows.length;
  fill("rows", [
    ...rows.filter((row) => `${row.id} ${row.subject}`.toLowerCase().includes(words)).map(line),
    beyond > 0 && make("p", "quiet", `${beyond} more rows are not shown.`),
  ], all.length ? "No row matches." : "The plan has no rows yet.");

  const row = byKey.get(view.row);
  const seen = new Set();
  /** @param {Row} of @param {number} depth @returns {Child[]} */
  const tree = (of, depth) => needs(of).filter((other) => !seen.has(other) && seen.add(other))
    .flatMap((other) => [line(other), depth < 5 && make("div", "nested", ...tree(other, depth + 1))]);
  /** @param {string} title @param {Child[]} children */
  const titled = (title, children) => (children.some(Boolean) ? [make("h3", "", title), ...children] : []);
  /** @param {string | undefined} text */
  const said = (text) => text && make("p", "", text);
  fill("about-row", row ? [
    make("b", "", row.subject), said(row.description),
    ...titled("Claimed by", [said(row.claimed_by)]), ...titled("Deferred", [said(row.defer_reason)]),
    ...titled("Evidence", [said(row.witness_evidence)]), ...titled("Verified by", [row.verify && make("pre", "", row.verify)]),
    ...titled("Depends on", tree(row, 0)), ...titled("Needed by", all.filter((other) => needs(other).includes(row)).map(line)),
    ...titled("Notes", row.notes.map(said)),
  ] : []);
}

function drawGates() {
  const gates = data.report?.gates ?? [];
  const passing = gates.filter((gate) => gate.status === "pass");
  /** @param {Finding} it */
  const finding = (it) => make("div", "finding", it.path && make("code", "quiet", `${it.path}${it.line ? `:${it.line}` : ""} `),
    it.message, it.detail && make("pre", "", it.detail));
  const most = gates.length - passing.length > 3 ? 1 : 3;
  fill("gate-count", [gates.length > 0 && `${passing.length} of ${gates.length} pass`]);
  fill("gates", [
    ...gates.filter((gate) => gate.status !== "pass").flatMap((gate) => [
      make("div", "line", make("span", `dot ${toneOf(gate.status)}`), make("b", "grow", gate.name), pill(gate.status)),
      ...gate.findings.slice(0, most).map(finding),
      gate.findings.length > most && make("div", "finding quiet", "and more; `gm gates` lists them"),
    ]),
    passing.length > 0 && make("div", "passing", ...passing.map((gate) => make("span", "pill good", gate.name, gate.basis === "attested" && " (attested)"))),
    ...(data.report?.not_proved ?? []).map((text) => make("p", "quiet about", text)),
  ], "Gates appear when a walk starts.");
}

function drawHistory() {
  fill("receipts", data.receipts.map((it) => {
    const counts = it.tests ? `${it.tests.passed} passed, ${it.tests.failed} failed · ` : "";
    const details = make("details", "",
      make("summary", "line", make("span", "id", clock(it.at)), make("b", "", it.name), make("code", "grow quiet", it.command),
        make("span", "quiet", `${counts}${(it.duration_ms / 1000).toFixed(1)} s`), pill(it.status)),
      make("pre", "", `${it.id}\n${it.excerpt}`));
    details.toggleAttribute("open", unfolded.has(it.id));
    details.addEventListener("toggle", () => (details.hasAttribute("open") ? unfolded.add(it.id) : unfolded.delete(it.id)));
    return details;
  }), "No check has run in this walk.");
  fill("timeline", data.timeline.map((it) => {
    const element = make("div", "line", make("span", "id", clock(it.at)), make("span", `dot ${it.tone}`), make("span", "grow", it.text));
    element.title = `${it.text}\n${new Date(it.at).toLocaleString()} · ${it.session}`;
    return element;
  }), "Nothing has happened yet.");
}

function draw() {
  for (const drawPart of [drawHead, drawGraph, drawPlan, drawGates, drawHistory]) drawPart();
}

/** @param {string} tag Names the snapshot that is shown. */
async function poll(tag) {
  const response = document.hidden ? undefined : await fetch("state", { headers: { "If-None-Match": tag } }).catch(() => null);
  const fresh = response?.ok ? await response.json().catch(() => null) : null;
  const link = response === undefined ? view.link : fresh || response?.status === 304 ? "live" : "not updating";
  const hasNews = fresh || link !== view.link;
  [data, view.link] = [fresh ?? data, link];
  if (hasNews) draw();
  setTimeout(poll, POLL_MS, (fresh && response?.headers.get("etag")) || tag);
}

part("search").addEventListener("input", drawPlan);
part("sides").addEventListener("change", drawGraph);
part("graph").addEventListener("pointerleave", () => focusState(""));
addEventListener("resize", () => focusState(view.state));
draw();
if (view.link === "live") setTimeout(poll, POLL_MS, '""');

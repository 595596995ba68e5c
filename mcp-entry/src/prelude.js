// Builds the `gm` and `console` that a script sees. It runs in QuickJS, and its value is the function below.
// oxlint-disable no-unused-expressions

/**
 * @typedef {object} Host
 * @property {(verb: string, body: string) => Promise<string>} call Resolves to the reply, as JSON.
 * @property {(verb?: string) => string} document One verb, or all of them, as JSON.
 * @property {(line: string) => void} log
 */

(/** @type {Host} */ host, /** @type {(gm: object, console: object) => Promise<unknown>} */ script) => {
  const { parse, stringify } = JSON;
  Object.assign(Object.getPrototypeOf(Promise.resolve()), { toJSON: () => "[a promise: put await before the call]" });
  const show = (/** @type {unknown} */ value) =>
    typeof value === "string" ? value : value instanceof Error ? stringify({ error: value.message, ...value, reply: undefined }) : stringify(value);
  const unwrap = (/** @type {string} */ json) => {
    const reply = parse(json);
    if (reply.ok === false) throw Object.assign(new Error(`${reply.error_code}: ${reply.error}`), reply, { reply });
    return reply;
  };
  const call = (/** @type {string} */ verb, /** @type {unknown} */ body, /** @type {object | undefined} */ more) =>
    host.call(verb, stringify([body, more])).then(unwrap);
  /** @type {Record<string | symbol, unknown>} */
  const own = {
    then: undefined, // oxlint-disable-line no-thenable
    toJSON: undefined,
    list: () => parse(host.document()),
    describe: (/** @type {unknown} */ verb) => unwrap(host.document(String(verb))),
    gm: (/** @type {{verb: string, body?: unknown, raw_body?: string}} */ { verb, body, raw_body, ...more }) =>
      call(String(verb), body ?? raw_body, more),
  };
  const gm = new Proxy(own, { get: (_, name) => (name in own || typeof name === "symbol" ? own[name] : call.bind(null, name)) });
  const log = (/** @type {unknown[]} */ ...values) => host.log(values.map((value) => show(value) ?? "undefined").join(" "));
  return script(gm, { log, info: log, warn: log, error: log, debug: log }).then(show);
};

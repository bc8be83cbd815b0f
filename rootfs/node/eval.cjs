// The interpreter of `tuckbox eval node`. tuckbox-language(5) has the protocol.
//
// V8's inspector evaluates the code as a browser's console does: with top-level await, and with
// `let` and `const` that a later call may declare again.
"use strict";

const fs = require("node:fs");
const { Session } = require("node:inspector");
const Module = require("node:module");
const { Socket } = require("node:net");
const timers = require("node:timers/promises");
const { pathToFileURL } = require("node:url");
const { inspect, types } = require("node:util");
const vm = require("node:vm");

// The code may declare these names for itself.
const { Buffer, JSON, Object, process, setImmediate } = globalThis;

const METHODS = {
  "text/html": "_repr_html_",
  "text/markdown": "_repr_markdown_",
  "image/svg+xml": "_repr_svg_",
  "image/png": "_repr_png_",
  "image/jpeg": "_repr_jpeg_",
  "application/json": "_repr_json_",
};

const replies = fs.openSync(process.argv[2], "w");
const requests = fs.openSync("/proc/self/fd/0", "r");
const session = new Session();
const hooks = (globalThis[Symbol.for("tuckbox")] = {});
const HOOKS = 'globalThis[Symbol.for("tuckbox")]';
// With no quotes, which would end a string that it is tried in.
const LOAD = "globalThis[Symbol.for(/tuckbox/.source)].load";
const enter = new vm.Script(`${HOOKS}.enter()`, { filename: __filename });
let frames = [];
let turn = null;
let turnCount = 0;

function frame(kind, data) {
  const bytes = Buffer.from(data);
  return Buffer.concat([Buffer.from(`${kind} ${bytes.length}\n`), bytes]);
}

function encode(mediaType, data) {
  if (types.isUint8Array(data)) return data;
  if (typeof data !== "string") return JSON.stringify(data);
  return /png|jpeg/.test(mediaType) ? Buffer.from(data, "base64") : data;
}

function display(...values) {
  for (const value of values) {
    frames.push(frame("result", ""), frame("text/plain", inspect(value, { depth: 4 })));
    for (const [mediaType, name] of Object.entries(METHODS)) {
      const data = !types.isProxy(value) && typeof value?.[name] === "function" ? value[name]() : null;
      if (data != null) frames.push(frame(mediaType, encode(mediaType, data)));
    }
  }
}

function traceback(error) {
  const lines = (types.isNativeError(error) ? inspect(error) : `Uncaught ${inspect(error)}`).split("\n");
  const isOurs = (line) => /^\s+at /.test(line) && (line.includes(__filename) || line.includes("node:"));
  return `${lines.filter((line) => !isOurs(line)).join("\n")}\n`;
}

function report(error) {
  const isError = types.isNativeError(error);
  const message = isError ? String(error.message) : typeof error === "string" ? error : inspect(error);
  frames.push(frame("name", isError ? String(error.name) : "Error"), frame("message", message));
  frames.push(frame("traceback", traceback(error)));
}

// A turn that was interrupted may still settle, during a later one.
function finish(which, failed, value) {
  if (which !== turn || !turn) return;
  // Or a program that ends in `main()` would print its output after the call.
  if (!failed && types.isPromise(value)) {
    value.then(finish.bind(null, which, false), finish.bind(null, which, true));
    return;
  }
  turn = null;
  try {
    if (failed) report(value);
    else if (value !== undefined) display(value);
  } catch (error) {
    failed = true;
    report(error);
  }
  frames.push(frame("done", failed ? "1" : "0"));
  // After the callbacks that are due, whose output belongs to this call.
  setImmediate(() => {
    fs.writeFileSync(replies, Buffer.concat(frames));
    frames = [];
  });
}

function localValue({ objectId, unserializableValue, value }) {
  session.post("Runtime.evaluate", { expression: HOOKS, objectGroup: "turn" }, (_, { result }) =>
    session.post("Runtime.callFunctionOn", {
      objectId: result.objectId,
      functionDeclaration: "function (value) { this.value = value; }",
      arguments: [{ objectId, unserializableValue, value }],
    }),
  );
  session.post("Runtime.releaseObjectGroup", { objectGroup: "turn" });
  return hooks.value;
}

// A script cannot hold `import` declarations, so they become expressions. One without which the
// code compiles just as well lies in a string or a comment, and stays.
function rewriteImports(source) {
  const declaration =
    /(?<![\w$.])import\b\s*(?:(?:([\w$]+)\s*,?\s*)?(?:\*\s*as\s+([\w$]+)|(\{[^}]*\}))?\s*from\s*)?("[^"\n]+"|'[^'\n]+')/g;
  const rewrite = (keeps) =>
    source.replace(declaration, (whole, first, all, named, from, at) => {
      const module = `await ${LOAD}(${from})`;
      const patterns = [first && `{ default: ${first} }`, all, named?.replace(/\s+as\s+/g, ": ")];
      const bindings = patterns.filter(Boolean).map((pattern) => `${pattern} = ${module}`);
      return keeps(at) ? whole : bindings.length ? `var ${bindings.join(", ")}` : `void ${module}`;
    });
  return rewrite((at) => compiles(rewrite((other) => other === at)));
}

function compiles(source) {
  try {
    return Boolean(new vm.Script(`async () => {${source}\n}`));
  } catch {
    return false;
  }
}

function prepare(source) {
  if (/\bimport\b/.test(source) && !compiles(source)) source = rewriteImports(source);
  // V8 gives the inspector's code no module to resolve from. Only where `import(` is code, and not
  // part of a string or a comment, does it stop compiling as `#(`.
  const isCode = (at) => !compiles(`${source.slice(0, at)}#${source.slice(at + "import".length)}`);
  const loaded = source.replace(/(?<![\w$.])import(?=\s*\()/g, (word, at) => (isCode(at) ? LOAD : word));
  return /^\s*\{[^]*\}\s*$/.test(loaded) && compiles(`(${loaded})`) ? `(${loaded})` : loaded;
}

function takeTurn(token, source) {
  const current = (turn = { name: `cell-${++turnCount}`, timers: [], interrupted: false });
  const expression = `${prepare(source)}\n//# sourceURL=${current.name}`;
  hooks.enter = () => {
    fs.writeSync(replies, frame("begin", token));
    session.post("Runtime.evaluate", { expression, replMode: true, objectGroup: "turn" }, (error, answer) => {
      if (error) return setImmediate(interrupt, current);
      const failed = Boolean(answer.exceptionDetails);
      finish(current, failed, localValue(answer.exceptionDetails?.exception ?? answer.result));
    });
  };
  try {
    enter.runInThisContext({ breakOnSigint: true });
  } catch {
    interrupt(current);
  }
}

// V8 cannot cancel an await, but code that waits for a timer stops for good if that never fires.
function interrupt(which) {
  if (!which) return;
  which.interrupted = true;
  which.timers.forEach(clearTimeout);
  finish(which, true, Object.assign(new Error("the code was interrupted"), { name: "Interrupt", stack: "Interrupt" }));
}

// `adopt` gets what this turn's code starts, and not what a library or an earlier turn's loop does.
function watchTimer(start, adopt) {
  function apply(target, self, args) {
    const timer = Reflect.apply(target, self, args);
    const origin = {};
    if (turn) Error.captureStackTrace(origin, apply);
    const [, caller = "", ...rest] = String(origin.stack).split("\n");
    const isOwn = /cell-\d+:/.test(caller) && [caller, ...rest].some((line) => line.includes(`${turn.name}:`));
    return isOwn ? adopt(turn, timer) : timer;
  }
  return new Proxy(start, { apply });
}

function keepTimer(owner, timer) {
  owner.timers.push(timer);
  return timer;
}

function guardPromise(owner, promise) {
  return promise.then((value) => (owner.interrupted ? new Promise(() => {}) : value));
}

function failInCallback(error) {
  if (turn) finish(turn, true, error);
  else process.stderr.write(traceback(error));
}

// Names are the working directory's, where `import` here would look beside this file.
async function load(name, options) {
  if (name.startsWith(".")) return import(pathToFileURL(name), options);
  try {
    return await import(name, options);
  } catch (error) {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    return import(pathToFileURL(globalThis.require.resolve(name)), options);
  }
}

function serve() {
  let pieces = [];
  let size = 0;
  let head = null;
  new Socket({ fd: requests, writable: false }).on("end", process.exit).on("data", (piece) => {
    pieces.push(piece);
    size += piece.length;
    head ??= /^(\d+) (\d+)\n/.exec(Buffer.concat(pieces).toString("latin1", 0, 64));
    if (!head || size < head[0].length + Number(head[2])) return;
    const [token, source] = [head[1], Buffer.concat(pieces).toString("utf8", head[0].length)];
    [pieces, size, head] = [[], 0, null];
    takeTurn(token, source);
  });
}

fs.closeSync(0);
fs.openSync("/dev/null", "r");
process.argv.length = 1;
session.connect();
Object.assign(globalThis, { __dirname: process.cwd(), __filename: `${process.cwd()}/[eval]`, display });
globalThis.require = Module.createRequire(globalThis.__filename);
globalThis.module = globalThis.require.main = new Module(globalThis.__filename);
globalThis.exports = globalThis.module.exports;
globalThis.setTimeout = watchTimer(setTimeout, keepTimer);
globalThis.setInterval = watchTimer(setInterval, keepTimer);
timers.setTimeout = watchTimer(timers.setTimeout, guardPromise);
hooks.load = load;
process.on("SIGINT", () => interrupt(turn));
process.on("uncaughtException", failInCallback);
serve();

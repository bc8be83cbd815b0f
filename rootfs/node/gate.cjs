// Holds a Node that was started ahead of time until its script has been written.
"use strict";

const fs = require("node:fs");

function openGate() {
  try {
    return fs.openSync("/dev/gate", "r");
  } catch {
    return null;
  }
}

// Node compiles its own functions when they are first called. These are what most scripts call.
function warmUp() {
  const { Console } = require("node:console");
  const { Writable } = require("node:stream");
  const sink = new Writable({ write: (chunk, encoding, done) => done() });

  new Console(sink).log(1, "a", [1.5], { a: null });
  process.stdout.write("");
}

// The time that passed at the gate is taken off the clocks that count from Node's start.
function resetClocks(waitedMs) {
  const { uptime } = process;
  const clock = Object.getPrototypeOf(performance);
  const { now, mark, measure } = clock;
  const timeOrigin = performance.timeOrigin + waitedMs;
  const shifted = {
    uptime: () => uptime() - waitedMs / 1000,
    now: () => now.call(performance) - waitedMs,
    mark(name, options) {
      return mark.call(this, name, { ...options, startTime: options?.startTime ?? shifted.now() });
    },
    measure(name, from, to) {
      const span = typeof from === "object" && from !== null ? from : { start: from, end: to };
      const isOpen = span.end === undefined && span.duration === undefined;
      const closed = { ...span, start: span.start ?? 0, end: to ?? shifted.now() };
      return isOpen ? measure.call(this, name, closed) : measure.call(this, name, from, to);
    },
  };

  process.uptime = shifted.uptime;
  Object.assign(clock, { now: shifted.now, mark: shifted.mark, measure: shifted.measure });
  Object.defineProperty(clock, "timeOrigin", { get: () => timeOrigin });
}

function waitAtGate() {
  warmUp();
  const since = performance.now();
  const gate = openGate();

  if (gate === null) return;
  fs.readSync(gate, Buffer.alloc(1));
  fs.closeSync(gate);
  resetClocks(performance.now() - since);
}

// The caller may have set NODE_OPTIONS, which otherwise loads this.
require("./unbuffered.cjs");
// The options are tuckbox's own, and child_process.fork would pass them on.
process.execArgv = [];
delete require.cache[__filename];
if (fs.existsSync("/dev/gate")) waitAtGate();

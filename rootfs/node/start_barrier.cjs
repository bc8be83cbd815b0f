// Holds a Node that was started ahead of time until its command is known.
"use strict";

const fs = require("node:fs");

// Node compiles its own functions when they are first called. These are what most scripts call.
function warmUp() {
  const { Console } = require("node:console");
  const { Writable } = require("node:stream");
  const sink = new Writable({ write: (chunk, encoding, done) => done() });

  new Console(sink).log(1, "a", [1.5], { a: null });
  process.stdout.write("");
}

// Node queues what a full pipe does not take at once, and drops the queue when it exits or is
// killed. Blocking writes leave nothing to drop.
function stopBuffering() {
  // Without bigint the answer lands in an array where Node's realpath would take it for its own,
  // and then stop following links.
  const isPipe = (fd) => fs.fstatSync(fd, { bigint: true }).isFIFO();

  if (isPipe(1)) process.stdout._handle?.setBlocking(true);
  if (isPipe(2)) process.stderr._handle?.setBlocking(true);
}

// Node has taken the script's path from its arguments already, and calls Module.runMain with it.
function runInstead(script) {
  const Module = require("node:module");
  const original = Object.getOwnPropertyDescriptor(Module, "runMain");

  Object.defineProperty(Module, "runMain", {
    get() {
      Object.defineProperty(Module, "runMain", original);
      return original.value.bind(Module, script); // adds no frame to a stack trace
    },
  });
}

function waitAtBarrier(fd) {
  delete process.env.TUCKBOX_START_BARRIER;
  warmUp();
  const [workdir, ...words] = fs.readFileSync(fd, "utf8").split("\0").slice(0, -1);
  const end = words.indexOf("");

  fs.closeSync(fd);
  process.chdir(workdir);
  for (const assignment of words.slice(0, end)) {
    const at = assignment.indexOf("=");
    process.env[assignment.slice(0, at)] = assignment.slice(at + 1);
  }
  if (words[end + 1] !== process.argv[1]) runInstead(words[end + 1]);
  process.argv = [process.argv[0], ...words.slice(end + 1)];
}

stopBuffering();
// The options are tuckbox's own, and child_process.fork would pass them on.
process.execArgv = [];
delete require.cache[__filename];
if (process.env.TUCKBOX_START_BARRIER) waitAtBarrier(Number(process.env.TUCKBOX_START_BARRIER));

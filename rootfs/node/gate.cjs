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

// Node queues what a full pipe does not take at once, and drops the queue when it exits or is
// killed. Blocking writes leave nothing to drop.
function stopBuffering() {
  // Without bigint the answer lands in an array where Node's realpath would take it for its own,
  // and then stop following links.
  const isPipe = (fd) => fs.fstatSync(fd, { bigint: true }).isFIFO();

  if (isPipe(1)) process.stdout._handle?.setBlocking(true);
  if (isPipe(2)) process.stderr._handle?.setBlocking(true);
}

function waitAtGate() {
  warmUp();
  const gate = openGate();

  if (gate === null) return;
  fs.readSync(gate, Buffer.alloc(1));
  fs.closeSync(gate);
}

stopBuffering();
// The options are tuckbox's own, and child_process.fork would pass them on.
process.execArgv = [];
delete require.cache[__filename];
if (fs.existsSync("/dev/gate")) waitAtGate();

// Live sessions over HTTP: open, eval and processes.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";

import { assertFailure, bash, description, operationsSeen, serve } from "./client.mjs";
import { stopAll, tuckbox } from "./support.mjs";

const [ANN, BOB] = ["a".repeat(32), "b".repeat(32)];
const token = (name) => `[token ${name}]\ntoken_env = TOKEN_${name}\ntenant = ${name}\n`;
const api = await serve(token("ann") + token("bob"), { env: { TOKEN_ann: ANN, TOKEN_bob: BOB }, token: ANN });
const at = (path) => `/api/v1/sessions/${path}`;
const post = (path, body = {}) => api.call("POST", at(path), body);
const python = async (code, more) => (await post("s/eval", { language: "python", code, ...more })).body;
const owner = (...args) => tuckbox(args, { env: { ...api.env, SECRET: "private" } });
after(stopAll);

test("eval keeps variables, streams, and is interrupted when the caller leaves", async () => {
  assert.equal((await post("s/open", { env: { A: "1" }, limits: { memory: "200M" } })).body.memoryBytes, 200 << 20);
  assert.deepEqual((await python("import os, time; x = os.environ['A']; x")).results, [{ "text/plain": "'1'" }]);
  const events = await python("print('one'); 1 / 0", { stream: true });
  assert.deepEqual([events[0].type, events.at(-1).exception.name], ["stdout", "ZeroDivisionError"]);

  const leaving = new AbortController();
  const slow = { language: "python", code: "print(1); time.sleep(200)", stream: true, limits: { timeout: 200 } };
  await (await api.send("POST", at("s/eval"), slow, { signal: leaving.signal })).body.getReader().read();
  assert.equal((await api.get(at("s/processes"))).body[0].kind, "interpreter");
  leaving.abort();
  const { results, notices } = await python("x");
  assert.deepEqual([results, notices], [[{ "text/plain": "'1'" }], []]);
});

test("a process is started, fed, followed, signalled and waited for", async () => {
  const { id } = (await post("s/processes", { command: ["cat"] })).body;
  assert.equal((await post(`s/processes/${id}/wait`, { timeout: "10ms" })).body.running, true);
  const followed = api.get(at(`s/processes/${id}/logs?follow=true`));
  await post(`s/processes/${id}/stdin`, { data: "hello", eof: true });
  assert.deepEqual((await followed).body.map((event) => event.text ?? event.status), ["hello", "ok"]);
  assert.equal((await api.get(at(`s/processes/${id}/logs?offset=3`))).body.stdout, "lo");

  const other = (await post("s/processes", bash("sleep 200", { tty: true, rows: 30 }))).body.id;
  assertFailure(await api.as(BOB).get(at(`s/processes/${other}`)), 404, /no process/);
  await post(`s/processes/${other}/kill`, { signal: 9 });
  assert.equal((await post(`s/processes/${other}/wait`)).body.signal, 9);
  assert.equal((await api.get(at(`s/processes/${other}`))).body.running, false);
  assertFailure(await api.get(at("s/processes/x")), 400, /not a process's id/);
});

test("a remote caller gains nothing that the owner opened a session with", async () => {
  const gains = [["--net=host", /network/], ["--bind=.:/data", /files of the host/], ["--device=/dev/null:/dev/ttyS0", /devices of the host/], ["--env=SECRET", /variables of the host/], ["--profile=strict", /profile/]];
  for (const [option, refusal] of gains) {
    assert.equal((await owner("session", "open", "ann/o", "--reset", "--image=bash", option)).code, 0);
    assertFailure(await post("o/eval", bash(":")), 403, refusal);
    assertFailure(await api.run(bash(":", { session: "o" })), 403, refusal);
    assert.equal((await api.send("GET", at("o/ports/8000/"))).status, 403);
    for (const [verb, body] of [["diff", {}], ["fork", { name: "copy" }], ["restore", { revision: 1 }]])
      assertFailure(await post(`o/${verb}`, body), 403, refusal);
  }
  await owner("session", "open", "ann/o", "--reset", "--image=bash");
  assert.equal((await post("o/eval", bash(":"))).body.status, "ok");

  const id = Number((await owner("exec", "bash", "--session=ann/o", "--detach", "--bind=.:/data", "--", "sh")).stdout);
  assertFailure(await post(`o/processes/${id}/stdin`, { data: "ls /data\n" }), 403, /closed to remote callers/);
  assertFailure(await post("n/open", { net: "host" }), 403, /network/);
});

test("a remote caller cannot join a process that has the owner's variables", async () => {
  await owner("session", "open", "ann/v", "--image=bash", "--env=SECRET");
  assertFailure(await post("v/open", { image: "bash", reset: true }), 403, /variables of the host/);

  await owner("eval", "bash", ":", "--session=ann/w", "--env=SECRET");
  assertFailure(await post("w/eval", bash("echo $SECRET")), 403, /variables of the host/);
});

test("a remote caller never runs beside the owner's variables", async () => {
  const run = (...args) => owner("run", "bash", "--session=ann/p", ...args);
  const peek = async () => (await api.run(bash("cat /proc/[0-9]*/environ", { session: "p" }))).body;
  writeFileSync("secret.ini", "[profile]\ninherit = default\n[environment]\nKEY = private\n");
  await owner("session", "open", "ann/p", "--image=bash", "--env=SHARED=public");
  for (const option of ["--env=SECRET", "--env=KEY=private", "--profile=./secret.ini"]) {
    assert.equal((await run("sleep 200 &", option)).code, 0);
    const { stdout, notices } = await peek();
    assert.match(stdout, /SHARED=public/);
    assert.doesNotMatch(stdout, /private/, option);
    assert.equal(notices[0].kind, "restarted");
  }

  await post("p/processes", { command: ["sleep", "200"] });
  assert.match((await run("cat /proc/[0-9]*/comm")).stdout, /sleep/);
  assert.doesNotMatch((await run("cat /proc/[0-9]*/comm", "--env=SECRET")).stdout, /sleep/);
});

test("each operation on a live session was tried", () => {
  const paths = Object.entries(description.paths).filter(([path]) => /}\/(open|eval|processes)/.test(path));
  const ids = paths.flatMap(([, methods]) => Object.values(methods).map((one) => one.operationId));
  assert.deepEqual(ids.filter((id) => id && !operationsSeen.has(id)), []);
});

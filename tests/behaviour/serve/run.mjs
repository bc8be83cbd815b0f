// POST /api/v1/run and the endpoints around it.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { after, test } from "node:test";

import { assertFailure, bash, description, operationsSeen, serve } from "./client.mjs";
import { stopAll } from "./support.mjs";

const api = await serve("[serve]\nprofiles = strict\n", { env: { SERVERS_OWN: "private" } });
const result = async (body) => (await api.run(body)).body;
after(stopAll);

test("code gets its arguments, variables and stdin", async () => {
  const code = "import os, sys; print(sys.argv[1:], os.environ['A'], input()); sys.exit('no')";
  const got = await result({ language: "py", code, args: ["-x", ""], env: { A: "é=1" }, stdin: "in" });
  assert.deepEqual(
    [got.status, got.exitCode, got.stdout, got.stderr],
    ["exit", 1, "['-x', ''] é=1 in\n", "no\n"],
  );
});

test("any bytes pass in and out", async () => {
  const base64 = randomBytes(300_001).toString("base64");
  const got = await result({
    image: "bash",
    command: ["tee", "-a", "d/in"],
    stdin: { base64 },
    filesIn: { "d/in": "", "d/same": { base64 } },
    filesOut: ["d"],
  });
  assert.equal(got.stdoutBase64, base64);
  assert.deepEqual([got.files["d/in"].base64, got.files["d/same"].base64], [base64, base64]);
});

test("filesOut has the script only if the program changed it", async () => {
  const names = async (code, more) => Object.keys((await result(bash(code, { filesOut: ["."], ...more }))).files);
  assert.deepEqual(await names("touch made"), ["made"]);
  assert.deepEqual(await names("touch made", { session: "script" }), ["made"]);
  assert.deepEqual(await names('echo "#" >>"$0"'), ["main.sh"]);
  const { stdout, files } = await result(bash('echo "$0"', { filesIn: { "main.sh": "mine" }, filesOut: ["*"] }));
  assert.deepEqual([stdout, Object.keys(files), files["main.sh"].text], ["/workspace/main_2.sh\n", ["main.sh"], "mine"]);
});

test("a limit gives its verdict, and one above the ceiling is refused", async () => {
  const slow = await result(bash("echo a; sleep 9", { limits: { timeout: "300ms", memory: 64 } }));
  assert.deepEqual([slow.status, slow.exitCode, slow.limits.memory.value], ["timeout", 124, 64 << 20]);
  const loud = await result(bash("yes", { limits: { output: "1k" } }));
  assert.deepEqual([loud.status, loud.truncated, loud.stdout.length], ["output", true, 1024]);
  assertFailure(await api.run(bash(":", { limits: { timeout: 301 } })), 403, /ceiling of 5m/);
  assertFailure(await api.run(bash(":", { limits: { output: "1G" } })), 403, /stream/);
});

test("no link leads a file in or out of the workspace", async () => {
  const secret = resolve("secret");
  writeFileSync(secret, "private");
  const code = `ln -s ${secret} file; ln -s ${resolve(".")} dir; mkfifo fifo; truncate -s 40M big`;
  const { files } = await result(bash(code, { session: "traps", filesOut: ["*", "dir/secret"] }));
  assert.deepEqual(Object.keys(files), ["big", "dir", "fifo", "file"]);
  assert.deepEqual([files.file.type, files.file.text], ["link", secret]);
  assert.match(files.big.omitted, /32M/);

  const put = (filesIn) => api.run(bash("cat file fifo", { session: "traps", filesIn }));
  assertFailure(await put({ "dir/new": "x" }), 400, /dir is a symbolic link/);
  assertFailure(await put({ "../new": "x" }), 400, /may not hold \.\./);
  assertFailure(await put({ [secret]: "x" }), 400, /not a path in \/workspace/);
  assert.equal((await put({ file: "a", fifo: "b" })).body.stdout, "ab");
  assert.deepEqual([readFileSync(secret, "utf8"), existsSync("new")], ["private", false]);
});

test("a request gets nothing of the host", async () => {
  assertFailure(await api.run(bash(":", { binds: ["/:/host"] })), 400, /unknown field 'binds'/);
  assertFailure(await api.run(bash(":", { net: "host" })), 403, /host's network/);
  assertFailure(await api.run(bash(":", { net: "allow:127.0.0.1:9" })), 403, /address/);
  assertFailure(await api.run(bash(":", { profile: "build" })), 403, /\[serve\] profiles/);
  assertFailure(await api.run(bash(":", { profile: "./config.ini" })), 403, /\[serve\] profiles/);
  assertFailure(await api.run(bash(":", { env: { SERVERS_OWN: null } })), 400, /must be a string/);
  assert.equal((await result(bash("echo $SERVERS_OWN", { profile: "strict" }))).stdout, "\n");
});

test("a request that is ambiguous or too large is a 400 that says why", async () => {
  const many = (count) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`n${i}`, ""]));
  for (const [more, message] of [
    [{ command: ["ls"] }, /not both/],
    [{ env: { "A=B": "" } }, /hold =/],
    [{ env: { A: "\0" } }, /NUL/],
    [{ env: many(4097) }, /more than 4096 variables/],
    [{ filesIn: many(10_001) }, /more than 10000 files/],
    [{ filesIn: { f: { base64: "a!==" } } }, /not base64/],
    [{ filesOut: Object.keys(many(257)) }, /more than 256 entries/],
    [{ tenant: "t".repeat(129) }, /at most 128 bytes/],
  ])
    assertFailure(await api.run(bash(":", more)), 400, message);
});

test("output is streamed while the program runs", async () => {
  const cancel = new AbortController();
  const body = bash("echo first; sleep 60", { stream: true });
  const response = await api.send("POST", "/api/v1/run", body, { signal: cancel.signal });
  const { value } = await response.body.getReader().read();
  assert.deepEqual(JSON.parse(Buffer.from(value)), { type: "stdout", text: "first\n" });
  cancel.abort();
  await api.reaches('tuckbox_runs_total{status="cancelled"}', 1);
});

test("a stream cuts no character in two, and ends with the result", async () => {
  const code = String.raw`printf '\xc3'; sleep 0.1; printf '\xa9'; printf '\xff' >&2; echo x >f`;
  const events = await result(bash(code, { stream: true, filesOut: ["f"] }));
  const of = (type) => events.filter((event) => event.type === type);
  assert.deepEqual(of("stdout"), [{ type: "stdout", text: "é" }]);
  assert.equal(of("stderr")[0].base64, "/w==");
  assert.deepEqual([events.at(-1).status, events.at(-1).files.f.text], ["ok", "x\n"]);
  assertFailure(await api.run({ language: "cobol", code: "", stream: true }), 404, /cobol/);
});

test("sessions have their history", async () => {
  const path = `/api/v1/sessions/${encodeURIComponent("-a/é")}`;
  const post = async (verb, body) => (await api.call("POST", `${path}/${verb}`, body)).body;
  await api.run(bash("echo 1 >f", { session: "-a/é" }));
  await api.run(bash("echo 2 >f", { session: "-a/é", lifecycle: "idle" }));
  assert.equal((await api.get("/api/v1/status")).body.sandboxes[0].name, "-a/é");
  assert.deepEqual(await post("close"), { name: "-a/é" });
  assert.deepEqual((await api.get(path)).body.map((entry) => entry.revision), [2, 1]);
  assert.deepEqual(await post("diff", { from: 1, to: 2 }), [{ path: "f", change: "modified" }]);
  await post("restore", { revision: 1 });
  await post("fork", { name: "copy" });
  await api.call("DELETE", path);
  assertFailure(await api.get(path), 404, /-a\/é/);
  assert.equal((await result(bash("cat f", { session: "copy" }))).stdout, "1\n");
  assert.ok((await api.get("/api/v1/sessions")).body.some(({ name }) => name === "copy"));
});

test("images, plan and cleanup answer", async () => {
  assert.ok((await api.get("/api/v1/images")).body.some(({ language }) => language === "python"));
  const plan = await api.call("POST", "/api/v1/plan", bash(":", { limits: { cpus: 0.5 } }));
  assert.deepEqual([plan.body.provider, plan.body.limits.cpus.value], ["local", 0.5]);
  await api.run(bash(":", { session: "idle", lifecycle: "idle" }));
  const cleanup = await api.call("POST", "/api/v1/cleanup", { olderThan: "0s", status: "idle" });
  assert.deepEqual(cleanup.body.removed.map(({ name }) => name), ["idle"]);
  assertFailure(await api.call("POST", "/api/v1/cleanup", { olderThan: "soon" }), 400, /soon/);
});

test("the server has the operations and fields that it describes", async () => {
  assert.deepEqual((await api.get("/openapi.json")).body, description);
  await Promise.all([api.get("/health"), api.get("/ready"), api.exec({ cmd: ":" })]);
  // files_ports.mjs has those whose bodies are not JSON, and live.mjs those of live sessions.
  const paths = Object.entries(description.paths).filter(([path]) => !/\/(files|ports|open\b|eval|processes)/.test(path));
  const operations = paths.flatMap(([, methods]) => Object.values(methods));
  await api.get("/v1/ping");
  await api.call("POST", "/run_code", bash(":"));
  await api.call("POST", "/api/v1/batch", bash(":", { cases: [{}] }));
  const unseen = operations.filter(({ operationId: id }) => id && !operationsSeen.has(id));
  assert.deepEqual(unseen, []);

  for (const [call, schema] of [[api.run, "RunRequest"], [api.exec, "ExecRequest"]]) {
    const names = Object.keys(description.components.schemas[schema].properties);
    const nulls = Object.fromEntries(names.map((name) => [name, null]));
    assertFailure(await call(nulls), 400, /^give language and code|^command: must be/);
  }
  assertFailure(await api.get("/api/v1/run"), 405, /takes POST/);
  assertFailure(await api.get("/api/v2"), 404, /openapi/);
});

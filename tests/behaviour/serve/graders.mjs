// What graders and trainers call: /api/v1/batch, and SandboxFusion's /run_code.
import assert from "node:assert/strict";
import { availableParallelism } from "node:os";
import { after, test } from "node:test";

import { assertFailure, bash, serve } from "./client.mjs";
import { sandboxesRunning, stopAll, waitUntil } from "./support.mjs";

const CORES = availableParallelism();
const api = await serve();
const oneCore = await serve("[resources]\nmax_cpu_percent = 100\n");
after(stopAll);

const batch = (body, server = api, options) => server.call("POST", "/api/v1/batch", body, options);
// compile_timeout is also how long a request may wait for a core.
const runCode = (body, server = api, options) =>
  server.call("POST", "/run_code", { compile_timeout: 100, run_timeout: 100, ...body }, options);
const many = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));
const outcome = ({ body: { status, run_result: run } }) => [status, run.status, run.return_code, run.stdout];

test("a batch compiles once and judges each case", async () => {
  const code = `#include "n.h"\n#include <stdio.h>
    int main(int argc, char **argv) { int a; scanf("%d", &a); printf("%d\\n", a + N + argc); }`;
  const cases = [{ stdin: "1", expect: "12" }, { args: ["x"], expect: "0" }, { stdin: "3" }];
  const { body } = await batch({ language: "c", code, stdin: "2", filesIn: { "n.h": "#define N 10" }, cases });
  assert.deepEqual(
    body.results.map((one) => [one.case, one.passed, one.stdout]),
    [[0, true, "12\n"], [1, false, "14\n"], [2, undefined, "14\n"]],
  );
  assert.equal(body.passed, false);
  assert.equal(new Set(body.results.map((one) => one.compile.durationMs)).size, 1);

  const failed = await batch({ language: "c", code: "nonsense", cases, failFast: true });
  assert.deepEqual(failed.body.results.map((one) => one.status), ["compile_error"]);
});

test("a batch that makes no sense is refused", async () => {
  assertFailure(await batch(bash("true")), 400, /no cases/);
  assertFailure(await batch(bash("true", { cases: [{}, { expected: "" }] })), 400, /case 1.*expect/);
  assertFailure(await batch(bash("true", { cases: [{}], session: "s" })), 400, /session/);
  assertFailure(await batch(bash("true", { cases: [{}], net: "host" })), 403, /host's network/);
});

test("output past the size of a reply costs no verdict", async () => {
  const { body } = await batch(bash("yes aaaaaaaaaaaaaaa | head -c 15M", { cases: Array(4).fill({ expect: "" }) }));
  assert.deepEqual(body.results.map((one) => [one.status, one.passed]), Array(4).fill(["ok", false]));
  assert.deepEqual([body.results[0].stdout.length, body.results[3].outputOmitted], [15 << 20, true]);
});

test("a caller that hangs up ends its batch", async () => {
  const hangUp = new AbortController();
  const reply = batch(bash("sleep 200", { cases: Array(50).fill({}), limits: { timeout: 200 } }), api, hangUp);
  await waitUntil(() => sandboxesRunning(api.env));
  hangUp.abort();
  await assert.rejects(reply);
  await api.reaches("tuckbox_running", 0);
  await api.reaches("tuckbox_queued", 0);
});

test("/run_code gives each outcome in SandboxFusion's terms", async () => {
  assert.equal((await api.get("/v1/ping")).body, "pong");
  const usual = { stdin: null, memory_limit_MB: -1, files: {}, fetch_files: [], unknown: 1 };
  const outcomes = await Promise.all([
    runCode({ ...usual, language: "python", code: "print(input())", stdin: "é" }),
    runCode({ ...usual, language: "nodejs", code: "process.exit(3)" }),
    runCode(bash("kill -SEGV $$")),
    runCode(bash("echo so far; sleep 100", { run_timeout: 3 })),
    runCode({ language: "python", code: "import time; held = b'x' * (200 << 20); time.sleep(300)", memory_limit_MB: 32 }),
    runCode(bash("true", { run_timeout: 1e6, memory_limit_MB: 1e6 })),
    runCode({ language: "java", code: "class A { public static void main(String[] a) { assert false; } }" }),
    runCode({ language: "cobol", code: "" }),
  ]);
  assert.deepEqual(outcomes.map(outcome), [
    ["Success", "Finished", 0, "é\n"],
    ["Failed", "Finished", 3, ""],
    ["Failed", "Finished", -11, ""],
    ["Failed", "TimeLimitExceeded", null, "so far\n"],
    ["Failed", "Finished", -9, ""],
    ["Success", "Finished", 0, ""],
    ["Failed", "Finished", 1, ""],
    ["SandboxError", "Error", null, ""],
  ]);
  assert.match(outcomes.at(-1).body.message, /unknown language/);
  assertFailure(await runCode({ language: "bash" }), 400, /language and code/);
});

test("/run_code reports the compiler, and carries files", async () => {
  const { body: bad } = await runCode({ language: "cpp", code: "int main() { return x; }" });
  assert.deepEqual([bad.status, bad.compile_result.return_code, bad.run_result], ["Failed", 1, null]);
  assert.match(bad.compile_result.stderr, /was not declared/);

  const files = { "in/a": btoa("\0\xff"), none: null };
  const { body } = await runCode(bash('cd "${0%/*}"; cat in/a in/a >b', { files, fetch_files: ["./b", "missing"] }));
  assert.deepEqual([body.compile_result, body.files], [null, { "./b": btoa("\0\xff\0\xff") }]);
});

test("the token comes as Basic credentials too, and a busy server answers 504", async () => {
  const settings = "[serve]\nruns_per_minute = 2\n[token t]\ntoken_env = TOKEN\n";
  const guarded = await serve(settings, { env: { TOKEN: "secret" } });
  const statusAs = async (pair) =>
    (await runCode(bash("true"), guarded, { headers: { authorization: `Basic ${btoa(pair)}` } })).status;
  for (const pair of ["secret:wrong", ":", "x:secre"]) assert.equal(await statusAs(pair), 401);
  for (const pair of ["verl:secret", "secret:"]) assert.equal(await statusAs(pair), 200);
  assert.equal(await statusAs("secret:"), 504);

  const full = await serve("[serve]\nmax_running = 1\nmax_queue = 0\n");
  const hangUp = new AbortController();
  const running = runCode(bash("sleep 100"), full, hangUp);
  await full.reaches("tuckbox_running", 1);
  assertFailure(await runCode(bash("true"), full), 504, /queue is full/);
  hangUp.abort();
  await assert.rejects(running);
});

// The first only waits, so the second runs meanwhile.
test("waiting", { concurrency: true }, (t) =>
  Promise.all([
    t.test("a request gets its 504 before its caller gives up", async () => {
      const hangUp = new AbortController();
      const running = runCode(bash("sleep 100"), oneCore, hangUp);
      await oneCore.reaches("tuckbox_running", 1);
      assertFailure(await runCode(bash("true", { compile_timeout: 0.1 }), oneCore), 504, /no core was free/);
      hangUp.abort();
      await assert.rejects(running);
    }),
    t.test("256 callers get their own replies, and no more compute than there are cores", async () => {
      const code = "a=$EPOCHREALTIME; for ((i = 0; i < 2000; i++)); do :; done; echo $a $EPOCHREALTIME; cat";
      const replies = await many(256, (id) => runCode(bash(code, { stdin: `${id}` })));
      const lines = replies.map(({ body }) => body.run_result.stdout.split(/\s/).map(Number));
      assert.deepEqual(replies.filter(({ body }) => body.status !== "Success"), []);
      assert.deepEqual(lines.map((line) => line[2]), [...Array(256).keys()]);
      const atOnce = lines.map(([start]) => lines.filter(([from, to]) => from <= start && start < to).length);
      assert.ok(atOnce.toSorted((a, b) => a - b)[128] <= CORES, `${atOnce}`);
    }),
  ]));

test("a timeout is no verdict for as long as other runs crowd the cores", async () => {
  const hangUp = new AbortController();
  const hog = bash("while :; do :; done", { limits: { timeout: 100 } });
  const hogs = many(CORES, () => api.run(hog, hangUp));
  await api.reaches("tuckbox_running", CORES);
  const before = await api.metric('tuckbox_runs_total{status="timeout"}');
  const starved = runCode(bash("sleep 100", { run_timeout: 0.3 }));
  await waitUntil(async () => (await api.metric('tuckbox_runs_total{status="timeout"}')) >= before + 2);
  hangUp.abort();
  await assert.rejects(hogs);
  assert.deepEqual(outcome(await starved), ["Failed", "TimeLimitExceeded", null, ""]);
});

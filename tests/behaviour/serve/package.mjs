// The Node package, as a user gets it: packed, and installed into another project.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

import { serve } from "./client.mjs";
import { execute, sandboxesRunning, stopAll, tuckbox, waitUntil } from "./support.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const npm = async (...args) => {
  const { code, stdout, stderr } = await execute("npm", [...args, "--offline", "--no-audit", "--no-fund"]);
  assert.equal(code, 0, stderr);
  return stdout.trim();
};
writeFileSync("package.json", "{}");
await npm("install", `./${await npm("pack", here("../../../tools/node"))}`);
writeFileSync("user.mjs", 'export { batch, createSandbox, openSandbox, run, SandboxError } from "tuckbox";');
const { batch, createSandbox, openSandbox, run, SandboxError } = await import(resolve("user.mjs"));
const sandbox = createSandbox({ defaultTimeoutMs: 20_000, defaultMemoryMB: 128, defaultCpuShares: 256 });

test("it loads with require as well", () => {
  assert.equal(createRequire(resolve("user.cjs"))("tuckbox").createSandbox, createSandbox);
});

test("run takes code of any length, with the defaults or the call's own limits", async () => {
  const code = `print(len("${"é".repeat(200_000)}")); exit("no")`;
  const got = await sandbox.run({ language: "python", code, memoryMB: 64, networkDisabled: true, packages: [] });
  assert.deepEqual([got.stdout, got.stderr, got.exitCode], ["200000\n", "no\n", 1]);
  assert.ok(got.durationMs > 0);
  const { timeout, memory, cpuShares } = got.limits;
  assert.deepEqual([timeout.value, memory.value, cpuShares.value], [20_000, 64 << 20, 256]);

  const slow = await sandbox.run({ language: "bash", code: "sleep 9", timeout: 100 });
  assert.deepEqual([slow.status, slow.timedOut, slow.exitCode], ["timeout", true, 124]);
});

test("stdin, variables and arguments stay text", async () => {
  const more = { stdin: "in", env: { A: "$(x)" }, args: ["--help", "a b"] };
  const code = 'cat; printf "|%s" "$A" "$@"';
  writeFileSync("-script.sh", code);
  assert.equal((await sandbox.run({ language: "sh", code, ...more })).stdout, "in|$(x)|--help|a b");
  assert.equal((await sandbox.runFile({ filePath: "-script.sh", ...more })).stdout, "in|$(x)|--help|a b");
});

test("what tuckbox cannot run is a SandboxError", async () => {
  const run = (more) => sandbox.run({ language: "bash", code: ":", ...more });
  await assert.rejects(run({ language: "cobol" }), SandboxError);
  await assert.rejects(run({ language: "--net=host" }), /not a language/);
  await assert.rejects(run({ memoryMB: 1e6 }), { kind: "refused" });
  await assert.rejects(run({ timeoutMs: 5 }), /unknown option 'timeoutMs'/);
  await assert.rejects(sandbox.runFile({ filePath: "none.py" }), { kind: "not_found" });
  await assert.rejects(createSandbox({ command: "./none" }).getStatus(), /install tuckbox/);
});

test("getStatus sees a run, which a signal ends", async () => {
  const cancel = new AbortController();
  const run = sandbox.run({ language: "bash", code: "sleep 60", signal: cancel.signal });
  await waitUntil(async () => (await sandbox.getStatus()).running === 1);
  cancel.abort();
  await assert.rejects(run, { name: "AbortError" });
  await waitUntil(async () => (await sandboxesRunning()) === 0);
});

test("listImages and cleanup", async () => {
  assert.ok((await sandbox.listImages()).some(({ language, image }) => language === "node" && image === "node"));
  const leaveContainer = () => tuckbox(["docker", "run", "--network", "none", "bash", "true"]);
  await leaveContainer();
  assert.deepEqual(await sandbox.cleanup({ olderThan: "1h", status: "exited" }), { removed: [] });
  for (const [autoCleanup, total] of [[false, 1], [true, 0]]) {
    await createSandbox({ autoCleanup, maxContainerAgeMs: 0 }).run({ language: "bash", code: ":" });
    await waitUntil(async () => (await sandbox.getStatus()).total === total);
  }
});

after(stopAll);

test("run and batch need no server", async () => {
  const seen = [];
  const got = await run("bash", "cat - f", { stdin: Buffer.from([255]), files: { f: "a" }, onStdout: (text) => seen.push(text) });
  assert.deepEqual([got.stdoutBase64, seen.join("")], ["/2E=", "\ufffda"]);
  const results = await batch("bash", "cat", [{ stdin: "1", expect: "1" }, { expect: "1" }], { timeout: 20_000 });
  assert.deepEqual(results.map(({ passed }) => passed), [true, false]);
  await assert.rejects(run("bash", ":", { timout: 1 }), { name: "SandboxError", kind: "invalid" });
  await assert.rejects(run("bash", ":", { command: "/missing" }), /install tuckbox/);
});

for (const remote of [false, true])
  test(`a live sandbox, ${remote ? "at a server" : "on this host"}`, async () => {
    const where = remote && { url: (await serve("[token a]\ntoken_env = T\n", { env: { T: "s" } })).url, token: "s" };
    const box = await openSandbox({ ...where, limits: { disk: "8M" } });
    const stop = new AbortController();
    const code = "import time; x = 6; print(flush=True); time.sleep(600)";
    await assert.rejects(box.eval(code, { signal: stop.signal, onStdout: () => stop.abort() }), { name: "AbortError" });
    assert.equal((await box.eval("x * 7")).text, "42");

    writeFileSync("in", "é");
    await box.upload("in", "d/a b");
    await box.download("d/a b", "out");
    assert.deepEqual([readFileSync("out", "utf8"), String(await box.read("d/a b"))], ["é", "é"]);
    assert.deepEqual(await box.files("d"), [{ path: "d/a b", type: "file", size: 2 }]);
    await assert.rejects(box.write("d/a b"), { kind: "invalid" });
    await assert.rejects(box.eval("1", { memory: "1G" }), /'memory'; it belongs in limits/);
    await assert.rejects(box.write("large", Buffer.alloc(9 << 20)), /does not fit/);

    const server = await box.start(["python3", "-um", "http.server", "8000"]);
    await waitUntil(async () => /Serving/.test((await server.logs()).stdout));
    assert.equal(await (await fetch(`${await box.url(8000)}/d/a%20b`, { headers: box.headers })).text(), "é");
    await server.kill();
    await server.follow();
    assert.match((await server.wait()).stderr, /GET/);
    await box.remove("d", { recursive: true });
    assert.equal((await box.exec("ls")).stdout, "");
    await box.close();
    await assert.rejects(box.eval("x"), /closed/);
  });

test("its types accept the documented calls and nothing else", async () => {
  writeFileSync(
    "user.mts",
    `import { createSandbox, openSandbox } from "tuckbox";
    export const text: string | undefined = (await (await openSandbox()).eval("1")).text;
    const sandbox = createSandbox({ defaultTimeoutMs: 1, autoCleanup: true, maxContainerAgeMs: 1 });
    export const code: number = (await sandbox.run({ language: "go", code: "", packages: ["a"] })).exitCode;
    await sandbox.cleanup({ olderThan: "1h", status: "exited" });
    // @ts-expect-error: there is no code
    await sandbox.run({ language: "go" });`,
  );
  const options = "--noEmit --strict --module node16 --target es2022 --skipLibCheck user.mts".split(" ");
  assert.deepEqual(await execute(here("node_modules/.bin/tsc"), options), { code: 0, stdout: "", stderr: "" });
});

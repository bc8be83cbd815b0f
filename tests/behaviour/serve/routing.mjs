// Runs at other providers: a real tuckbox server, and one of our own that speaks the exec API.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import https from "node:https";
import { resolve } from "node:path";
import { json } from "node:stream/consumers";
import { after, test } from "node:test";

import { assertFailure, bash, serve } from "./client.mjs";
import { execute, freePort, makeHome, start, stopAll, tuckbox, tuckboxJson } from "./support.mjs";

await execute("openssl", [
  ..."req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test".split(" "),
  ...["-addext", "subjectAltName=IP:127.0.0.1"],
]);
const mock = https.createServer({ key: readFileSync("key"), cert: readFileSync("cert") });
const seen = [];
let answer;
mock.on("request", async (request, response) => {
  if (request.method === "GET") return response.end('{"status":"healthy"}');
  seen.push({ url: request.url, token: request.headers.authorization, body: await json(request) });
  answer(response);
});
await once(mock.listen(0, "127.0.0.1"), "listening");
const mockUrl = `https://127.0.0.1:${mock.address().port}`;

const tokens = { FAR: "far-secret", GPU: "gpu-secret" };
const far = await serve("[token t]\ntoken_env = FAR\n[ceilings]\ntimeout = 1h\npids = 64\n", {
  env: tokens,
  token: tokens.FAR,
});
const SETTINGS = `
[provider far]\nurl = ${far.url}/\ntoken_env = FAR
[provider gpu]\nurl = ${mockUrl}\napi = exec\ntoken_env = GPU\nca_file = ${resolve("cert")}
[provider mock]\nurl = ${mockUrl}\nca_file = ${resolve("cert")}
[provider untrusted]\nurl = ${mockUrl}
[provider down]\nurl = http://127.0.0.1:${await freePort()}
[route gpu]\nneeds_gpu = yes\nprovider = gpu
${["mock", "untrusted", "down"].map((name) => `[route]\ntenant = ${name}\nprovider = ${name}`).join("\n")}
[route rest]\nprovider = far\n`;
const env = makeHome(SETTINGS, { images: false, env: tokens });
const run = (...args) => tuckboxJson(["run", "bash", ...args], { env });
after(() => mock.close().closeAllConnections());
after(stopAll);

test("a remote run has its streams, variables and exit code, with no image here", async () => {
  const args = ["run", "bash", "cat; echo $A $B >&2; exit 4", "--env", "A", "--env", "B=b"];
  const got = await tuckbox(args, { env: { ...env, A: "a" }, input: "in\0" });
  assert.deepEqual(got, { code: 4, stdout: "in\0", stderr: "a b\n" });
});

test("the provider's ceilings hold, and lower the defaults", async () => {
  const { executedOn, limits } = await run(":", "--timeout", "20m");
  assert.deepEqual([executedOn, limits.timeout.value, limits.pids.value], ["far", 1_200_000, 64]);
  assert.match((await run(":", "--pids", "65")).error.message, /provider far: .*ceiling of 64/);
  assert.match((await run(":", "--bind", ".:/x")).error.message, /cannot have --bind/);
});

test("--copy and --out travel", async () => {
  mkdirSync("in/empty", { recursive: true });
  writeFileSync("in/tool", "#!/bin/sh\nprintf '\\377' >made", { mode: 0o755 });
  const got = await run("in/tool && ln -s /etc link", "--copy", "in", "--out", "out");
  assert.equal(got.status, "ok");
  assert.deepEqual([...readFileSync("out/made")], [255]);
  assert.deepEqual([readlinkSync("out/link"), existsSync("out/in/empty")], ["/etc", true]);
});

test("a remote script lies in its working directory, and does not come back", async () => {
  writeFileSync("main.sh", "mine");
  const got = await run('echo "$0"; touch made', "--copy", "main.sh", "--out", "back");
  assert.equal(got.stdout, "/workspace/main_2.sh\n");
  assert.deepEqual(readdirSync("back").sort(), ["made", "main.sh"]);
  assert.equal(readFileSync("back/main.sh", "utf8"), "mine");
});

test("a remote --file that was copied runs where it lies", async () => {
  mkdirSync("project");
  writeFileSync("project/go.sh", 'echo "$0" *');
  const got = await run("--file", "project/go.sh", "--copy", "project");
  assert.equal(got.stdout, "/workspace/project/go.sh project\n");
});

test("a server passes requests on, with their sessions and files", async () => {
  const near = await serve(SETTINGS, { env: tokens });
  const body = { tenantId: "a/b", threadId: "t", cmd: "cat f", filesIn: { f: "x" }, filesOut: ["f"] };
  const { aggregatedOutput, executedOn, files } = (await near.exec(body)).body;
  assert.deepEqual([aggregatedOutput, executedOn, files.f.text], ["x", "far", "x"]);
  assert.deepEqual((await far.get("/api/v1/sessions")).body.map(({ name }) => name), ["a%2Fb/t"]);
  assertFailure(await near.run(bash(":", { tenant: "down" })), 502, /start that server/);
});

test("routes that form a loop are refused", async () => {
  const listen = `127.0.0.1:${await freePort()}`;
  const looped = await serve(`[provider me]\nurl = http://${listen}\n[route]\nprovider = me`, { listen });
  assertFailure(await looped.run(bash(":")), 403, /may form a loop/);
});

test("ending the client cancels the remote run", async () => {
  for (const [index, signal] of ["SIGINT", "SIGKILL"].entries()) {
    const child = start("tuckbox", ["run", "bash", "echo; sleep 60"], { env: { ...process.env, ...env } });
    await once(child.stdout, "data");
    child.kill(signal);
    await far.reaches('tuckbox_runs_total{status="cancelled"}', index + 1);
  }
});

test("a server of the exec API gets its own form, over HTTPS", async () => {
  answer = (response) => response.end('{"exitCode":256,"aggregatedOutput":"A100\\n"}');
  const args = ["exec", "bash", "--needs-gpu", "--session", "s", "--", "echo", "it's"];
  const got = await tuckboxJson(args, { env });
  assert.deepEqual([got.executedOn, got.stdout, got.exitCode], ["gpu", "A100\n", 255]);
  assert.deepEqual(seen.splice(0), [
    {
      url: "/api/v1/sandbox/exec",
      token: "Bearer gpu-secret",
      body: {
        tenantId: "local",
        threadId: "s",
        command: "'echo' 'it'\\''s'",
        capabilityPolicy: { kind: "external_sandbox", network_access: false },
        hints: { needsGpu: true },
      },
    },
  ]);
  assert.match((await run(":", "--needs-gpu", "--memory", "64")).error.message, /cannot carry a limit/);
  assert.match((await run(":", "--tenant", "untrusted")).error.message, /ca_file/);
  assert.deepEqual(seen, []);
});

test("a request that may have run is not sent again", async () => {
  for (answer of [
    (response) => response.destroy(),
    (response) => response.writeHead(503).end(),
    (response) => response.end('{"type":"stdout","text":"half"}\n'),
  ]) {
    assert.match((await run(":", "--tenant", "mock")).error.message, /may have run/);
    assert.equal(seen.splice(0).length, 1);
  }
});

test("a provider's notices arrive, in the terms of each front end", async () => {
  const notices = [
    { kind: "disk", message: "the disk filled; for more, raise limits.disk above 1M", limit: "disk" },
    { kind: "network", message: "the lookup of a.test failed" },
    { kind: "of a later release", message: "passed over" },
  ];
  const result = { type: "result", exitCode: 0, limits: { disk: { value: 1 << 20, by: "tmpfs" } }, notices };
  answer = (response) => response.end(`{"type":"stdout","text":"out"}\n${JSON.stringify(result)}\n`);
  assert.equal(
    (await tuckbox(["run", "bash", ":", "--tenant", "mock"], { env })).stderr,
    "tuckbox: the disk filled; for more, raise --disk above 1M\ntuckbox: the lookup of a.test failed\n",
  );
  const near = await serve(SETTINGS, { env: tokens });
  assert.deepEqual((await near.run(bash(":", { tenant: "mock" }))).body.notices, notices.slice(0, 2));
  const { body } = await near.exec({ tenantId: "mock", command: ":" });
  assert.equal(body.aggregatedOutput, `out\ntuckbox: ${notices[0].message}\ntuckbox: ${notices[1].message}\n`);
  assert.equal(atob(body.aggregatedOutputBase64), "out");
});

test("--out keeps what changed on the host during a remote run", async () => {
  mkdirSync("trip");
  for (const name of ["host", "both", "program"]) writeFileSync(`trip/${name}`, "old");
  const files = { "trip/host": "old", "trip/both": "program", "trip/program": "program" };
  answer = (response) => {
    for (const name of ["host", "both"]) writeFileSync(`trip/${name}`, "host");
    response.end(`${JSON.stringify({ type: "result", exitCode: 0, files })}\n`);
  };
  const { notices } = await run(":", "--tenant", "mock", "--copy", "trip", "--out", ".");
  const texts = ["host", "both", "both.tuckbox-conflict", "program"].map((name) => readFileSync(`trip/${name}`, "utf8"));
  assert.deepEqual(texts, ["host", "host", "program", "program"]);
  assert.deepEqual(notices.map(({ kind }) => kind), ["conflict"]);
});

test("a provider can write nothing outside --out", async () => {
  for (const files of [{ "../escaped": "x" }, { up: { type: "link", text: ".." }, "up/escaped": "x" }]) {
    answer = (response) => response.end(`${JSON.stringify({ type: "result", exitCode: 0, files })}\n`);
    assert.match((await run(":", "--tenant", "mock", "--out", "trap")).error.message, /escaped/);
  }
  assert.equal(existsSync("escaped"), false);
});

test("doctor tries each provider", async () => {
  const { stdout } = await tuckbox(["doctor"], { env: { ...env, FAR: "wrong" } });
  assert.match(stdout, /ok +provider gpu/);
  assert.match(stdout, /provider far.*does not accept the token/);
  assert.match(stdout, /provider down.*connect/i);
  assert.doesNotMatch(stdout, /secret|wrong/);
});

// Bodies, connections, the queue and rates are bounded; hanging up cancels; SIGTERM drains.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { assertFailure, bash, rawRequest, serve } from "./client.mjs";
import { isListening, sandboxesRunning, stopAll, waitUntil } from "./support.mjs";

const api = await serve("[serve]\nmax_body = 1M\nmax_running = 1\nmax_queue = 2\nmax_connections = 16\n");
const POST = "POST /api/v1/run HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n";
const post = (url, body) =>
  rawRequest(url, `${POST}Content-Length: ${JSON.stringify(body).length}\r\n\r\n${JSON.stringify(body)}`);
after(stopAll);

test("a large body is a 413, whether it is sent, declared or chunked", async () => {
  assertFailure(await api.run(bash("#".repeat(20 << 20))), 413, /limit of 1M.*max_body/);
  assert.equal((await api.run(bash("#".repeat(1 << 19)))).status, 200);
  const chunk = `100000\r\n${" ".repeat(1 << 20)}\r\n`;
  for (const rest of [
    "Content-Length: 99999999999\r\n\r\n",
    `Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n${chunk}${chunk}0\r\n\r\n`,
  ])
    assert.match(await (await rawRequest(api.url, POST + rest)).received, /^HTTP\/1.1 413/);
});

test("JSON that is broken, deep or vast is a 400", async () => {
  assertFailure(await api.run('{\n"code": }'), 400, /line 2, column 9/);
  assertFailure(await api.run("[]"), 400, /must be a JSON object/);
  assertFailure(await api.run("[".repeat(100_000)), 400, /32 levels/);
  assertFailure(await api.run(`[${"0,".repeat(200_000)}0]`), 400, /100000 values/);
});

test("a full queue is a 429 for the tenant that filled it", async () => {
  const running = await post(api.url, bash("sleep 60", { tenant: "greedy" }));
  await api.reaches("tuckbox_running", 1);
  const first = api.run(bash("date +%s%N", { tenant: "greedy" }));
  await api.reaches("tuckbox_queued", 1);
  const second = api.run(bash(":", { tenant: "greedy" }));
  await api.reaches("tuckbox_queued", 2);
  assertFailure(await api.run(bash(":", { tenant: "greedy" })), 429, /max_queue = 2/);

  const modest = api.run(bash(":", { tenant: "modest" }));
  assertFailure(await second, 429, /queue is full/);
  assert.equal((await api.get("/api/v1/status")).status, 200);
  running.destroy();
  assert.deepEqual([(await first).status, (await modest).status], [200, 200]);
});

test("hanging up cancels a run, and one in the queue never starts", async () => {
  const runs = () => api.metric("tuckbox_run_duration_seconds_count");
  const before = await runs();
  const running = await post(api.url, bash("sleep 60"));
  await waitUntil(async () => (await sandboxesRunning(api.env)) === 1);
  const queued = await post(api.url, bash(":"));
  await api.reaches("tuckbox_queued", 1);
  queued.destroy();
  await api.reaches("tuckbox_queued", 0);
  running.destroy();
  await waitUntil(async () => (await sandboxesRunning(api.env)) === 0);
  await api.reaches("tuckbox_running", 0);
  assert.equal(await runs(), before + 1);
});

test("slow clients give way", async () => {
  const slow = [];
  for (let i = 0; i < 100; i++) slow.push(await rawRequest(api.url, POST));
  const text = "GET /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
  assert.match(await (await rawRequest(api.url, text)).received, /\ntuckbox_connections 1[0-6]\n/);
  assert.equal(await slow[0].received, "");
  for (const socket of slow) socket.destroy();
});

test("replies that nobody reads stay within their budget, and others are served", async () => {
  const server = await serve("[serve]\nmax_running = 2\n");
  const large = bash("head -c 16M /dev/zero");
  const stalled = [];
  for (let i = 0; i < 16; i++) {
    const socket = await post(server.url, large);
    await once(socket, "data");
    stalled.push(socket.pause());
  }
  const { body } = await server.run(bash("wc -c; yes | head -c 9M", { stdin: "x".repeat(1 << 20) }));
  assert.equal(body.stdout, `1048576\n${"y\n".repeat(9 << 19)}`);

  const peakKb = readFileSync(`/proc/${server.child.pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1];
  for (const socket of stalled) socket.destroy();
  if (!process.env.TUCKBOX_TEST_SANITIZED) assert.ok(peakKb < (128 + 2 * 16 + 30) << 10, `the server grew to ${peakKb} kB`);
});

test("a tenant's rate is its own, and so are connections that are at work", async () => {
  const limited = await serve("[serve]\nruns_per_minute = 2\nmax_connections = 2\n");
  const run = (tenant) => limited.run(bash(":", { tenant }));
  assert.deepEqual([(await run("a")).status, (await run("a")).status], [200, 200]);
  const refused = await run("a");
  assertFailure(refused, 429, /tenant a is over its rate limit/);
  assert.ok(refused.headers.get("retry-after") > 1);
  assert.equal((await run("b")).status, 200);

  const working = [];
  for (const tenant of ["c", "d"]) {
    working.push(await post(limited.url, bash("sleep 60", { tenant })));
    await waitUntil(async () => (await sandboxesRunning(limited.env)) === working.length);
  }
  const third = await post(limited.url, bash(":"));
  assert.match(await third.received, /^HTTP\/1.1 429[^]*max_connections = 2/);
  for (const socket of working) socket.destroy();
});

test("SIGTERM refuses new callers and finishes the rest; a second cancels", async () => {
  const server = await serve("[serve]\nmax_running = 1\n");
  const address = { host: "127.0.0.1", port: new URL(server.url).port };
  const blocker = await post(server.url, bash("sleep 60"));
  await server.reaches("tuckbox_running", 1);
  const accepted = server.run(bash("echo done"));
  await server.reaches("tuckbox_queued", 1);
  const endless = await post(server.url, bash("sleep 60"));
  await server.reaches("tuckbox_queued", 2);
  const kept = await rawRequest(server.url, "GET /ready HTTP/1.1\r\n");
  await server.get("/health");

  server.child.kill();
  await waitUntil(async () => !(await isListening(address)));
  kept.write("Host: localhost\r\n\r\n");
  assert.match(await kept.received, /^HTTP\/1.1 503/);
  blocker.destroy();
  assert.equal((await accepted).body.stdout, "done\n");
  assert.equal(server.child.exitCode, null);
  server.child.kill();
  assert.deepEqual([await server.child.exited, await endless.received], [[0, null], ""]);
});

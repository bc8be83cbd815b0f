// A session's files as raw bytes, and its ports through the server.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { assertFailure, rawRequest, serve } from "./client.mjs";
import { stopAll, tuckbox, waitUntil } from "./support.mjs";

const [ann, bob] = ["a".repeat(32), "b".repeat(32)];
const server = await serve(`[token ann]\ntoken_env = ANN\ntenant = ann\n[token bob]\ntoken_env = BOB\ntenant = bob\n`, {
  env: { ANN: ann, BOB: bob },
  token: ann,
});
after(stopAll);

const send = (path, { headers, token = ann, ...options } = {}) =>
  fetch(`${server.url}/api/v1/sessions/${path}`, {
    ...options,
    duplex: "half",
    headers: { authorization: `Bearer ${token}`, ...headers },
  });
const json = async (pending) => ({ status: (await pending).status, body: await (await pending).json() });
const bytes = async (pending) => Buffer.from(await (await pending).arrayBuffer());
const head = (line, ...fields) =>
  [`${line} HTTP/1.1`, "Host: localhost", `Authorization: Bearer ${ann}`, ...fields, "", ""].join("\r\n");

test("a file larger than any JSON body goes in and out in little memory, also by ranges", async () => {
  const data = randomBytes(70 << 20);
  const path = "s/files/a%20b/data";
  assert.deepEqual((await json(send(path, { method: "PUT", body: data }))).body, { path: "a b/data", size: data.length });
  assert.ok(data.equals(await bytes(send(path))));
  const peakKib = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.child.pid}/status`, "utf8"))[1];
  assert.ok(peakKib < 60 << 10, `the server took ${peakKib} KiB`);

  await send("r/files/digits", { method: "PUT", body: "0123456789" });
  for (const [range, text] of [["2-4", "234"], ["7-", "789"], ["-2", "89"], ["8-99", "89"]]) {
    const response = await send("r/files/digits", { headers: { range: `bytes=${range}` } });
    assert.deepEqual([response.status, await response.text()], [206, text]);
    assert.equal(response.headers.get("content-range"), `bytes ${text[0]}-${text.at(-1)}/10`);
  }
  assertFailure(await json(send("r/files/digits", { headers: { range: "bytes=10-" } })), 416, /10 bytes/);
});

test("files are listed and deleted, by their own tenant alone", async () => {
  await send("l/files/dir/empty", { method: "PUT" });
  assert.equal((await bytes(send("l/files/dir/empty"))).length, 0);
  assert.deepEqual((await json(send("l/files"))).body.entries, [{ path: "dir", type: "directory", size: 0 }]);
  assert.equal((await json(send("l/files/?recursive=true"))).body.entries.length, 2);
  for (const path of ["l/files/dir/empty", "ann%2Fl/files/dir/empty"])
    assert.equal((await send(path, { token: bob })).status, 404);
  assertFailure(await json(send("l/files/..%2Fcode")), 400, /may not hold \.\./);
  assertFailure(await json(send("l/files/dir", { method: "DELETE" })), 400, /not empty/);
  assert.equal((await send("l/files/dir?recursive=true", { method: "DELETE" })).status, 200);
  assertFailure(await json(send("l/files/dir")), 404, /no such file/);
});

test("an upload that is cut short or too large leaves the old file", async () => {
  const put = (length) => head("PUT /api/v1/sessions/c/files/f", `Content-Length: ${length}`);
  await send("c/files/f", { method: "PUT", body: "old" });
  const cut = await rawRequest(server.url, `${put(100)}half`);
  await cut.end().received;
  assert.match(await (await rawRequest(server.url, put(2 ** 40))).received, /^HTTP\/1.1 413 .*does not fit/s);
  assert.equal(String(await bytes(send("c/files/f"))), "old");
  assert.equal((await json(send("c/files"))).body.entries.length, 1);
});

const inside = `
const server = require("http").createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray()).toString();
  if (request.headers["x-to"]) return response.writeHead(302, { location: request.headers["x-to"] }).end();
  response.writeHead(201, { "x-own": "yes", "x-accel-redirect": "/other" }).write("[");
  setImmediate(() => response.end(JSON.stringify([request.method, request.url, request.headers, body]) + "]"));
});
server.on("upgrade", (request, socket) => {
  socket.write("HTTP/1.1 101 Switching Protocols\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n\\r\\n");
  socket.pipe(socket);
});
server.listen(8000, "127.0.0.1");
require("net").createServer((socket) => socket.once("data", () =>
  socket.write("HTTP/1.1 200 OK\\r\\nContent-Length: 2\\r\\n\\r\\nokHTTP/1.1 200 OK\\r\\nContent-Length: 6\\r\\n\\r\\nforged"),
).on("error", () => {})).listen(8001);`;

test("a tenant reaches its own ports, which never see its token", async () => {
  assertFailure(await json(send("web/ports/8000/")), 404, /no live sandbox/);
  await send("web/files/server.js", { method: "PUT", body: inside });
  await server.run({ image: "node", command: ["sh", "-c", "node server.js &"], session: "web", lifecycle: "idle" });
  await waitUntil(async () => (await send("web/ports/8001")).ok);

  for (const body of ["sent", new Blob(["se", "nt"]).stream()]) {
    const response = await send("web/ports/8000/a%2Fb/c?x=1+2&y=%26&z", { method: "PATCH", body });
    const [[method, url, headers, seen]] = await response.json();
    assert.deepEqual([response.status, method, url, seen], [201, "PATCH", "/a%2Fb/c?x=1+2&y=%26&z", "sent"]);
    assert.deepEqual([headers.authorization, headers.host], [undefined, "localhost:8000"]);
    assert.deepEqual([response.headers.get("x-own"), response.headers.get("x-accel-redirect")], ["yes", null]);
  }
  for (const [from, to] of [["", "/a?b"], ["/", "/a?b"], ["/c/d", "http://localhost:8000/a?b"]]) {
    const response = await send(`web/ports/8000${from}`, { headers: { "x-to": to }, redirect: "manual" });
    assert.match(new URL(response.headers.get("location"), response.url).href, /\/web\/ports\/8000\/a\?b$/);
  }
  assert.deepEqual((await json(send("web/ports"))).body, []);
  assertFailure(await json(send("web/ports/8002/")), 502, /nothing answers on port 8002/);
  assert.equal((await send("web/ports/8000/", { token: bob })).status, 404);
  assert.equal((await send("web/ports/8000/", { token: "wrong" })).status, 401);

  const twice = head("GET /api/v1/sessions/web/ports/8001/") + head("GET /health", "Connection: close");
  assert.match(await (await rawRequest(server.url, twice)).received, /\r\n\r\nokHTTP[^]*healthy/);
});

test("a sandbox in the host's network is not served", async () => {
  await tuckbox(["run", "bash", ":", "--net", "host", "--session", "ann/host", "--lifecycle", "idle"], server);
  assertFailure(await json(send(`host/ports/${new URL(server.url).port}/health`)), 403, /host's network/);
});

test("a WebSocket passes, and does not keep the server from stopping", async () => {
  const fields = ["Upgrade: websocket", "Connection: Upgrade", "Sec-WebSocket-Key: a2V5", "Origin: http://localhost"];
  const socket = await rawRequest(server.url, head("GET /api/v1/sessions/web/ports/8000/", ...fields));
  assert.match((await once(socket, "data"))[0], /^HTTP\/1.1 101 /);
  socket.write("frame");
  assert.deepEqual(await once(socket, "data"), ["frame"]);
  server.child.kill();
  assert.deepEqual(await server.child.exited, [0, null]);
});

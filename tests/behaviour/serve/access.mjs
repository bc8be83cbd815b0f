// Who is served: the owner with no token, the holders of tokens, and no browser.
import assert from "node:assert/strict";
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { after, test } from "node:test";

import { assertFailure, bash, rawRequest, serve } from "./client.mjs";
import { execute, makeHome, stopAll, tuckbox } from "./support.mjs";

const open = await serve();
writeFileSync("token", "\ufeffacme-secret\r\n");
const TOKENS = `[token admin]\ntoken_env = ADMIN
[token acme]\ntoken_file = ${resolve("token")}\ntenant = acme\n`;
const guarded = await serve(TOKENS, { env: { ADMIN: "admin-secret" } });
const [admin, acme] = [guarded.as("admin-secret"), guarded.as("acme-secret")];
after(stopAll);

// Prints the status line of GET /metrics from the socket at argv[1].
const ASK = `import socket, sys
to = sys.argv[1]
s = socket.socket(socket.AF_INET if to.isdigit() else socket.AF_UNIX)
s.connect(("127.0.0.1", int(to)) if to.isdigit() else to)
s.sendall(b"GET /metrics HTTP/1.0\\r\\n\\r\\n")
print(s.makefile().readline().split()[1])`;
const askInside = async (server, options, to) =>
  (await tuckbox(["run", "python", ASK, ...options, "--", to], { env: server.env })).stdout;

test("a browser is refused", async () => {
  const run = (headers) => open.run(bash(":"), { headers });
  assertFailure(await run({ origin: "http://localhost" }), 403, /browser/);
  assertFailure(await run({ "sec-fetch-site": "none" }), 403, /browser/);
  assertFailure(await run({ "content-type": "text/plain" }), 415, /application\/json/);
  assert.equal((await run({ "content-type": "Application/JSON; charset=utf-8" })).status, 200);

  for (const [host, status] of [["localhost.test", 403], ["127.0.0.1:1.test", 403], ["LocalHost:1", 200]]) {
    const text = `GET /metrics HTTP/1.1\r\nHost: ${host}\r\nConnection: close\r\n\r\n`;
    assert.match(await (await rawRequest(open.url, text)).received, RegExp(`^HTTP/1.1 ${status}`));
  }
});

test("a proxy under the owner's uid is not the owner", async () => {
  const headers = { "x-forwarded-for": "192.0.2.1" };
  assertFailure(await open.get("/metrics", { headers }), 401, /proxy.*token/);
});

test("a program in a sandbox with the host's network is not the owner", async () => {
  const { port } = new URL(open.url);
  assert.equal((await execute("python3", ["-c", ASK, port])).stdout, "200\n");
  assert.equal(await askInside(open, ["--net", "host"], port), "401\n");
});

test("a unix socket is its owner's alone, even through a bind", async () => {
  mkdirSync("shared");
  const server = await serve("", { listen: "unix:shared/api" });
  assert.equal(statSync("shared/api").mode & 0o777, 0o600);
  assert.equal((await execute("python3", ["-c", ASK, "shared/api"])).stdout, "200\n");
  assert.equal(await askInside(server, ["--bind", "shared:/shared"], "/shared/api"), "401\n");

  const second = await tuckbox(["serve", "--listen", "shared/api"]);
  assert.match(second.stderr, /already in use/);
  server.child.kill("SIGKILL");
  await server.child.exited;
  await serve("", { listen: "shared/api" });
});

if (process.getuid() === 0)
  test("another user needs a token", async () => {
    const ask = async (url, ...args) =>
      (await execute("setpriv", ["--reuid=65534", "curl", "-qs", `${url}/metrics`, ...args])).stdout;
    assert.match(await ask(open.url), /another user/);
    assert.match(await ask(guarded.url, "--oauth2-bearer", "admin-secret"), /tuckbox_running/);
  });

test("once there are tokens, the owner needs one too", async () => {
  const reply = await guarded.run(bash(":"));
  assertFailure(reply, 401, /needs a token/);
  assert.equal(reply.headers.get("www-authenticate"), "Bearer");
  assertFailure(await guarded.as("admin-secre").run(bash(":")), 401, /not one of/);
  assert.equal((await admin.run(bash(":"))).status, 200);
  assert.equal((await guarded.get("/ready")).status, 200);
});

test("a tenant's token reaches that tenant's sessions alone", async () => {
  const names = async (api) => (await api.get("/api/v1/sessions")).body.map(({ name }) => name).sort();
  await admin.exec({ tenantId: "acme2", threadId: "t", cmd: "touch theirs" });
  await acme.exec({ threadId: "t", cmd: "touch ours" });
  assert.deepEqual(await names(admin), ["acme/t", "acme2/t"]);
  assert.deepEqual(await names(acme), ["t"]);

  assertFailure(await acme.exec({ tenantId: "acme2", threadId: "t", cmd: "ls" }), 403, /acme alone/);
  const list = 'ls --ignore "${0##*/}"';
  assert.equal((await acme.run(bash(list, { session: "t" }))).body.stdout, "ours\n");
  assert.equal((await acme.run(bash(list, { session: "../acme2/t" }))).body.stdout, "");
  assert.equal((await acme.call("DELETE", "/api/v1/sessions/acme2%2Ft")).status, 404);
  await acme.call("POST", "/api/v1/sessions/t/fork", { name: "acme2/u" });
  assert.ok((await names(admin)).includes("acme/acme2/u"));
  for (const path of ["/metrics", "/api/v1/status"])
    assertFailure(await acme.get(path), 403, /every tenant/);
  assertFailure(await acme.call("POST", "/api/v1/cleanup"), 403, /every tenant/);
});

test("the owner narrows the network and packages", async () => {
  const api = await serve("[serve]\nnet = allow:a.invalid,b.invalid\npackages = no\n");
  const plan = (more) => api.call("POST", "/api/v1/plan", bash(":", more));
  assert.equal((await plan({ net: "allow:b.invalid" })).status, 200);
  assertFailure(await plan({ net: "allow:b.invalid,c.invalid" }), 403, /\[serve\] net/);
  assertFailure(await plan({ net: "outbound" }), 403, /\[serve\] net/);
  assertFailure(await plan({ packages: ["jq"] }), 403, /packages = no/);
});

test("a server that would be open does not start", async () => {
  for (const [settings, listen, message] of [
    ["", "0.0.0.0:0", /not a loopback address, so it needs a token/],
    [TOKENS, "127.0.0.1:0", /config.ini:1: \[token admin\]: the variable ADMIN is not set/],
    ["[token a]\ntoken_file = /dev/null\n", "127.0.0.1:0", /one word of ASCII/],
    [`[token a]\ntoken_file = ${resolve("token")}\n`.repeat(2), "127.0.0.1:0", /the same token/],
    ["[serve]\nnet = host\n", "127.0.0.1:0", /no request gets the host's network/],
  ]) {
    const args = ["10", "unshare", "--map-current-user", "--net", "tuckbox", "serve", "--listen", listen];
    const { code, stderr } = await execute("timeout", args, { env: makeHome(settings) });
    assert.match(stderr, message);
    assert.equal(code, 125);
  }
});

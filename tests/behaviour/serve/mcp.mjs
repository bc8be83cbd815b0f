// tuckbox mcp, with the official SDK as its client.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

import { sandboxesRunning, tuckbox, tuckboxJson, waitUntil } from "./support.mjs";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

// One that a failed test left open would keep this process from ending.
const clients = [];
after(() => Promise.all(clients.map((client) => client.close())));

async function connect(...options) {
  const client = new Client({ name: "test", version: "1" });
  clients.push(client);
  const args = ["mcp", ...options];
  await client.connect(new StdioClientTransport({ command: "tuckbox", args, env: process.env }));
  client.use = (name, input, more) => client.callTool({ name, arguments: input }, undefined, more);
  client.text = async (name, input) => (await client.use(name, input)).content[0].text;
  return client;
}

async function assertToolFails(name, input, message) {
  const { isError, content } = await mcp.use(name, input);
  assert.match(content[0].text, message);
  assert.equal(isError, true);
}

const mcp = await connect();

test("it lists its tools and its languages", async () => {
  const { tools } = await mcp.listTools();
  for (const { name } of tools) assert.ok((await mcp.use(name, {})).content.length, name);
  assert.equal(tools.length, 10);
  const languages = tools[0].inputSchema.properties.language.enum;
  assert.ok(languages.includes("python") && !languages.includes("rust"), languages);
  assert.match(mcp.getInstructions(), /Network: none.*python 3/);
  await mcp.ping();
});

test("files last across tools and languages", async () => {
  await mcp.use("write_file", { path: "src/[a].txt", content: "é" });
  await mcp.use("run_code", { language: "python", code: "open('src/[a].txt', 'a').write('!')" });
  await mcp.use("run_command", { language: "bash", command: "cat >>src/*; touch src/a.txt", stdin: "?" });
  assert.equal(await mcp.text("read_file", { path: "/workspace/src/[a].txt" }), "é!?");
  assert.equal(await mcp.text("list_files"), "src/\nsrc/[a].txt (4 bytes)\nsrc/a.txt (0 bytes)\n");
  assert.equal(await mcp.text("list_files", { depth: 1 }), "src/\n");
});

test("a picture comes back from the call that wrote it", async () => {
  const image = { type: "image", mimeType: "image/png", data: PNG };
  const command = `base64 -d <<<${PNG} >plot.PNG; echo text >fake.png; sleep 0.02`;
  const images = async (...call) => (await mcp.use(...call)).content.filter(({ type }) => type === "image");
  assert.deepEqual(await images("run_command", { command }), [image]);
  assert.deepEqual(await images("run_command", { command: ":" }), []);
  await mcp.use("write_file", { path: "copy", content: PNG, encoding: "base64" });
  assert.deepEqual(await images("read_file", { path: "copy" }), [image]);
});

test("long output and long files come in sizes that a model can read", async () => {
  const output = await mcp.text("run_command", { command: "seq 100000 | tee long" });
  assert.match(output, /^1\n[^]*bytes are left out[^]*\n100000\n$/);
  assert.ok(output.length < 60_000);
  const { content } = await mcp.use("read_file", { path: "long" });
  assert.match(content[1].text, /read on with offset 65536/);
  assert.equal(await mcp.text("read_file", { path: "long", offset: 588_888 }), "100000\n");
});

test("the model reads why a call failed", async () => {
  await assertToolFails("run_command", { command: "ln -s /etc/passwd link; echo no >&2; exit 2" }, /^no\n\[exit code 2\]$/);
  await assertToolFails("run_command", { command: "sleep 9", timeout: 0.1 }, /timeout: .* 100ms/);
  await assertToolFails("run_command", { command: ":", memory_mb: 9999 }, /ceiling/);
  await assertToolFails("run_code", { language: "pyton", code: "" }, /python/);
  await assertToolFails("run_code", { language: "python", code: "", memory_mb: "x" }, /memory_mb/);
  await assertToolFails("run_code", { language: "rust", code: "" }, /^(?!.*tuckbox ).*only the user can/);
  assert.match((await mcp.use("run_command", { command: "false", net: "outbound" })).content[1].text, /ignored them: net/);
  await assertToolFails("read_file", { path: "link" }, /links are not followed/);
  await assertToolFails("read_file", { path: "missing" }, /no such file.*list_files/);
  await assertToolFails("write_file", { path: "../x", content: "" }, /\.\./);
  await assert.rejects(mcp.use("reboot"), { code: -32602 });
});

test("read_file pages through a file of any size", async () => {
  await mcp.use("run_command", { command: "head -c 40M /dev/zero >large; printf éend >>large" });
  assert.equal(await mcp.text("read_file", { path: "large", offset: (40 << 20) + 1 }), "end");
  assert.equal((await mcp.use("read_file", { path: "large" })).content[0].type, "resource");
  await assertToolFails("read_file", { path: "large", offset: 2 ** 33 }, /has only/);
  await mcp.use("run_command", { command: "rm large" });
});

test("it takes arguments as clients really send them", async () => {
  const habits = { toolCallId: "c", packages: "[]", timeout: "20", memory_mb: 0, stdin: "", reset: "False" };
  await mcp.use("run_code", { language: "python", code: "x = 42" });
  assert.equal(await mcp.text("run_code", { language: "python", code: "x # \ud83d", ...habits }), "42");
  await mcp.use("write_file", { path: "a.json", content: { a: "\ud83d\ude00\\ud83d" }, encoding: "" });
  assert.equal(await mcp.text("read_file", { path: "a.json", offset: "1" }), '"a": "😀\\\\ud83d"}');
});

test("every kind of empty argument counts as absent, and a request that is no good gets its id back", async () => {
  await mcp.use("run_code", { language: "python", code: "x = 42" });
  for (const empty of [[], {}, " ", "None", [""], [null], false]) {
    const empties = { packages: empty, timeout: empty, memory_mb: empty, reset: empty, stdin: [] };
    assert.equal(await mcp.text("run_code", { language: "python", code: "x", ...empties }), "42");
  }
  assert.match(await mcp.text("run_code", { language: "python", code: "x", reset: 1 }), /NameError/);
  for (const packages of ["['!a', 'b']", "!a, b"])
    assert.match(await mcp.text("run_code", { language: "python", code: "1", packages }), /^'!a' is not a package/);
  await mcp.use("write_file", { path: "b.json", content: { a: 1.1 } });
  assert.equal(await mcp.text("read_file", { path: "b.json" }), '{"a": 1.1}');
  const input = '{"params": {"id": 1, "a": "\\"", "b": 100000000000000000000}, "id": "it", "jsonrpc": "2.0"}';
  assert.equal(JSON.parse((await tuckbox(["mcp"], { input })).stdout).id, "it");
});

test("a process reads what is written to it later", async () => {
  const [, id] = /process (\d+)/.exec(await mcp.text("start_process", { command: "tr a b" }));
  await mcp.use("write_process", { id, input: "a", eof: true });
  assert.match(await mcp.text("read_process", { id, wait: 30 }), /^b\n.*ended with exit code 0/);
});

test("the owner's options hold, and a file tool tells of a new sandbox", async () => {
  const other = await connect("--image=python", "--profile=strict", "--memory=200", "--disk=1", "--session=owned");
  assert.match(other.getInstructions(), /200M of memory/);
  assert.match(await other.text("run_command", { command: ":", memory_mb: 201 }), /^memory_mb .* ceiling of 200M/);
  assert.match(await other.text("run_command", { command: ":", packages: ["a/requirements.txt"] }), /names a file/);
  assert.match(await other.text("write_file", { path: "f", content: "x".repeat(2 << 20) }), /full; delete files/);
  assert.match(await other.text("run_command", { language: "node", command: "python3 -V" }), /^Python/);
  await other.use("start_process", { command: "sleep 99" });
  await tuckbox(["stop"]);
  assert.match((await other.use("list_files")).content.at(-1).text, /new sandbox/);
  await other.close();
  await tuckbox(["session", "rm", "owned"]);
  await mcp.use("list_files");
  for (const option of ["--copy=missing", "--image=missing", "--profile=missing", "--memory=9999G", "--bind=/:/x"])
    assert.equal((await tuckbox(["mcp", option])).code, 125, option);
});

test("a session keeps the profile that its owner opened it with", async () => {
  writeFileSync("own.ini", "[profile]\ninherit = default\n[limits]\ntimeout = 77s\n");
  assert.equal((await tuckbox(["session", "open", "own", "--image=bash", "--profile=./own.ini"])).code, 0);
  const other = await connect("--session=own");
  await other.use("run_code", { language: "python", code: "1" });
  await other.close();
  assert.equal((await tuckboxJson(["run", "bash", ":", "--session=own"])).limits.timeout.value, 77_000);
  await tuckbox(["session", "rm", "own"]);
});

test("--copy does not undo the model's work when the client restarts", async () => {
  writeFileSync("notes", "a");
  for (const wanted of ["ab", "abb"]) {
    const other = await connect("--session=again", "--copy=notes");
    const text = await other.text("run_command", { command: "printf b >>notes; cat notes" });
    await other.close();
    assert.equal(text.split("\n")[0], wanted);
  }
  await tuckbox(["session", "rm", "again"]);
});

test("every revision is spoken, and another is refused", async () => {
  const ask = async (method, params) =>
    JSON.parse((await tuckbox(["mcp"], { input: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }) })).stdout);
  const { error } = await ask("tools/list", { _meta: { "io.modelcontextprotocol/protocolVersion": "2099-01-01" } });
  assert.deepEqual([error.code, error.data.supported[0]], [-32022, "2026-07-28"]);
  for (const protocolVersion of error.data.supported.slice(1))
    assert.equal((await ask("initialize", { protocolVersion })).result.protocolVersion, protocolVersion);
});

test("a call is cancelled, and background processes live on", async () => {
  await mcp.use("run_command", { command: "sleep 99 & echo $! >pid" });
  const [cancel, cancelQueued] = [new AbortController(), new AbortController()];
  const call = mcp.use("run_command", { command: "sleep 60; touch late" }, { signal: cancel.signal });
  const queued = mcp.use("run_command", { command: "touch late" }, { signal: cancelQueued.signal });
  await waitUntil(async () => (await sandboxesRunning()) === 1);
  cancelQueued.abort();
  cancel.abort();
  await Promise.all([assert.rejects(call), assert.rejects(queued)]);
  const command = "kill $(<pid) && test ! -e late && echo fine";
  assert.equal((await mcp.use("run_command", { command }, { timeout: 20_000 })).content[0].text, "fine\n");
});

test("each connection has its own session, and only the owner gives it a network", async () => {
  const other = await connect("--net", "allow:example.invalid", "--session", "kept");
  const command = "ls; touch mine; echo proxy=$https_proxy";
  assert.match(await other.text("run_command", { language: "bash", command }), /^proxy=http/);
  assert.match(await mcp.text("run_command", { command }), /src\nproxy=\n$/);
  await Promise.all([mcp.close(), other.close()]);
  const sessions = await tuckboxJson(["session", "ls"]);
  assert.deepEqual(sessions.map(({ name, live }) => [name, live]), [["kept", false]]);
});

test("a broken line gets an error, and the next is served", async () => {
  const input = '{"id":\n\n[]\r\n{"jsonrpc":"2.0","id":"a","method":"x"}\n{"jsonrpc":"2.0","id":0,"method":"ping"}';
  const lines = (await tuckbox(["mcp"], { input })).stdout.trim().split("\n");
  assert.deepEqual(
    lines.map((line) => JSON.parse(line)).map(({ id, error }) => [id, error?.code]),
    [[null, -32700], [null, -32600], ["a", -32601], [0, undefined]],
  );
});

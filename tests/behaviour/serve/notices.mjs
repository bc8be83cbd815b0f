// A disk that fills is reported by every front end, with the remedy in its own terms.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { createSandbox } from "../../../tools/node/index.js";
import { bash, serve } from "./client.mjs";
import { stopAll, tuckbox, tuckboxJson } from "./support.mjs";

const FILL = "head -c 2M /dev/zero 2>/dev/null >/tmp/large; printf done";
const api = await serve("[defaults]\ndisk = 1M\n");
const { env } = api;
after(stopAll);

function assertNotice({ status, notices }, remedy) {
  assert.deepEqual([status, notices.map(({ kind, limit }) => [kind, limit])], ["ok", [["disk", "disk"]]]);
  assert.match(notices[0].message, remedy);
}

test("the command line, alone and in a session", async () => {
  for (const options of [[], ["--session", "s"]])
    assert.match((await tuckbox(["run", "bash", FILL, ...options], { env })).stderr, /^tuckbox: .*--disk above 1M\n/m);
  assertNotice(await tuckboxJson(["run", "bash", FILL], { env }), /raise --disk above 1M$/);
  assert.deepEqual((await tuckboxJson(["run", "bash", ":"], { env })).notices, []);
});

test("HTTP, streamed or not, and the exec API", async () => {
  assertNotice((await api.run(bash(FILL))).body, /raise limits.disk above 1M$/);
  assertNotice((await api.run(bash(FILL, { stream: true }))).body.at(-1), /limits.disk/);
  assert.match((await api.exec({ command: FILL })).body.aggregatedOutput, /^done\ntuckbox: .*limits.disk above 1M\n/);
});

test("MCP", async () => {
  const params = { name: "run_code", arguments: bash(FILL) };
  const input = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
  const { result } = JSON.parse((await tuckbox(["mcp", "--disk=1M"], { env, input })).stdout);
  assert.match(result.content[0].text, /^done\n\[.*setting \[defaults\] disk above 1M\]/);
});

test("Docker", async () => {
  const args = "docker run --rm --network none --storage-opt size=1m bash sh -c".split(" ");
  const { stderr } = await tuckbox([...args, FILL], { env });
  assert.match(stderr, /^tuckbox: .*--storage-opt size above 1M\n/m);
});

test("the Node package", async () => {
  Object.assign(process.env, env);
  assertNotice(await createSandbox().run(bash(FILL)), /setting \[defaults\] disk above 1M$/);
});

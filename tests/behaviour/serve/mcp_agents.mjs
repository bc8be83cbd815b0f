// A data agent and a coding agent, through the official client of revision 2026-07-28.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import { tuckboxJson, waitUntil } from "./support.mjs";

const SALES = `region,total\n${"north,2\n".repeat(1000)}`;
const standIn = (name) => `--copy=${fileURLToPath(new URL(`../clients/stand-ins/${name}`, import.meta.url))}`;
const LIBRARIES = process.env.TUCKBOX_TEST_PANDAS
  ? ["--pkg=apt:python3-pandas", "--pkg=apt:python3-matplotlib"]
  : [standIn("pandas.py"), `${standIn("matplotlib")}:matplotlib`];

async function connect(t, ...options) {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  await client.connect(new StdioClientTransport({ command: "tuckbox", args: ["mcp", ...options], env: process.env }));
  t.after(() => client.close());
  assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
  assert.equal((await client.listTools()).tools[0].name, "run_code");
  const use = (name, input) => client.callTool({ name, arguments: input }, { timeout: 600_000 });
  return { use, text: async (...call) => (await use(...call)).content.map(({ text }) => text).join("\n") };
}

test("a data agent loads, explores, plots, errs, times out and exports", async (t) => {
  writeFileSync("sales.csv", SALES);
  const { use, text } = await connect(t, "--copy", "sales.csv", ...LIBRARIES);
  const python = (code, more) => text("run_code", { language: "python", code, ...more });

  assert.equal(await python("import pandas; df = pandas.read_csv('sales.csv')"), "[no output]");
  assert.equal(await python("print('rows'); len(df)"), "rows\n1000");
  assert.match(await python("df.head()"), /north/);
  const code = "import matplotlib.pyplot as plt; plt.plot(df['total']); plt.show()";
  const { content } = await use("run_code", { language: "python", code });
  assert.deepEqual(content.filter(({ type }) => type === "image").map(({ mimeType }) => mimeType), ["image/png"]);
  assert.match(await python("df['price']"), /^Traceback[^]*KeyError: 'price'\n\[exit code 1\]$/);
  assert.match(await python("while True: pass", { timeout: 0.2 }), /timeout: .* 200ms/);
  assert.equal(await text("run_code", { language: "bash", code: "wc -l <sales.csv" }), "1001\n");
  assert.equal(await python("df.to_csv('out.csv', index=False); int(df['total'].sum())"), "2000");
  assert.equal(await text("read_file", { path: "out.csv" }), SALES);
  assert.match(await python("df", { reset: true }), /NameError/);
});

test("a coding agent installs, tests, starts a server and reads its log", async (t) => {
  const { use, text } = await connect(t, "--session", "work");
  const command = "python3 test_it.py";

  await use("write_file", { path: "test_it.py", content: "import greet; greet.main()" });
  assert.match(await text("run_command", { command }), /No module named 'greet'/);
  assert.match(await text("run_command", { command, packages: ["greet"] }), /^greet 2.0 on base\n/);
  assert.match(await text("run_code", { language: "node", code: "6 * 7" }), /^42\n\[this is a new sandbox/);
  assert.match(await text("run_command", { command, language: "python" }), /^greet 2.0 on base\n/);

  const [, id] = /process (\d+) is running/.exec(await text("start_process", { command: "python3 -um http.server 8000" }));
  await waitUntil(async () => /Serving/.test(await text("read_process", { id })));
  const [{ hostPort }] = await tuckboxJson(["session", "ports", "work", "8000"]);
  assert.match(await (await fetch(`http://127.0.0.1:${hostPort}/test_it.py`)).text(), /greet/);
  await waitUntil(async () => /GET \/test_it.py/.test(await text("read_process", { id })));
  assert.match(await text("list_processes"), /^\d+ running: .*http.server 8000.*\n$/);
  await use("stop_process", { id });
  assert.match(await text("read_process", { id, wait: 30 }), /has ended\]\n\[ended by signal 15\]/);
});

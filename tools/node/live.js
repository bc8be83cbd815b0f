// run, batch and openSandbox, on the HTTP API. index.d.ts is their documentation.
"use strict";

const { randomBytes } = require("node:crypto");
const { createWriteStream } = require("node:fs");
const { open, rename, rm, stat } = require("node:fs/promises");
const { basename, dirname, join } = require("node:path");
const { buffer: readBuffer, json: readJson } = require("node:stream/consumers");
const { pipeline } = require("node:stream/promises");

const { ask, SandboxError, Transport } = require("./transport.js");

/** @import * as Api from "./index.js" */

const randomName = () => randomBytes(8).toString("hex");

/** @param {string | readonly string[]} command */
const argv = (command) => (typeof command === "string" ? ["bash", "-c", command] : command);

/**
 * What is left of the options is the API's, which refuses a name that it does not know.
 * @param {Transport} transport
 * @param {string} path
 * @param {Api.Limited & Api.Streaming & { files?: object }} options
 * @param {object} fields
 */
function post(transport, path, { onStdout, onStderr, signal, timeout, limits, files, ...rest }, fields) {
  if (timeout != null) limits = { ...limits, timeout: `${timeout}ms` };
  return transport.call("POST", path, { ...rest, limits, filesIn: files, ...fields }, { onStdout, onStderr, signal });
}

/** @type {typeof Api.run} */
async function run(language, code, { url, token, command, ...options } = {}) {
  return post(new Transport({ url, token, command }), "run", options, { language, code });
}

/** @type {typeof Api.batch} */
async function batch(language, code, cases, { url, token, command, ...options } = {}) {
  return (await post(new Transport({ url, token, command }), "batch", options, { language, code, cases })).results;
}

/**
 * @param {Transport} transport
 * @param {string} sessionPath
 * @param {any} reply
 * @returns {Api.Process}
 */
function makeProcess(transport, sessionPath, { id, command, notices }) {
  const path = `${sessionPath}/processes/${id}`;
  const logs = (offset = 0) => transport.call("GET", `${path}/logs?offset=${Number(offset)}`);
  /** @type {(verb: string, body: object) => Promise<void>} */
  const tell = async (verb, body) => void (await transport.call("POST", `${path}/${verb}`, body));

  return {
    id,
    command,
    notices,
    logs,
    follow: ({ offset = 0, ...streaming } = {}) =>
      transport.call("GET", `${path}/logs?follow=true&offset=${Number(offset)}`, undefined, streaming),
    async wait({ timeout, signal } = {}) {
      const body = timeout == null ? {} : { timeout: `${timeout}ms` };
      if (timeout !== 0) await transport.call("POST", `${path}/wait`, body, { signal });
      return logs();
    },
    kill: (signal = "TERM") => tell("kill", { signal }),
    send: (data, { eof } = {}) => tell("stdin", { data, eof }),
    resize: (rows, columns) => tell("stdin", { rows, columns }),
  };
}

/**
 * @param {Transport} transport
 * @param {(rest: string) => string} below
 * @returns {Api.SandboxFiles}
 */
function makeFiles(transport, below) {
  /** @type {(path: string, recursive?: boolean) => string} */
  const file = (path, recursive) => below(`files/${encodeURIComponent(path)}${recursive ? "?recursive=true" : ""}`);

  /** @type {<T>(path: string, directory: boolean, use: (body: import("node:stream").Readable) => Promise<T>, recursive?: boolean) => Promise<T>} */
  async function get(path, directory, use, recursive) {
    const response = await transport.request("GET", file(path, recursive));
    if (response.headers["content-type"]?.startsWith("application/json") === directory)
      return use(response).catch((error) => Promise.reject(response.complete ? error : transport.explain(error)));
    response.destroy();
    throw new SandboxError("invalid", `${path} is ${directory ? "not a directory; use read" : "a directory; use files"}`);
  }

  /** @type {Api.SandboxFiles["write"]} */
  const write = async (path, data) => {
    // Or a forgotten argument would empty the file.
    if (typeof data !== "string" && !(data instanceof Uint8Array) && !data?.[Symbol.asyncIterator])
      throw new SandboxError("invalid", "give the content as a string, a Uint8Array or a stream");
    await readJson(await transport.request("PUT", file(path), data));
  };

  return {
    write,
    read: (path) => get(path, false, readBuffer),
    async upload(source, path = "./") {
      if (path.endsWith("/")) path += basename(source);
      const handle = await open(source);
      await write(path, handle.createReadStream({ highWaterMark: 1 << 20 })).finally(() => handle.close());
    },
    async download(path, target) {
      if ((await stat(target).catch(() => null))?.isDirectory()) target = join(target, basename(path));
      const partial = join(dirname(target), `.tuckbox-${randomName()}`);
      try {
        await get(path, false, (body) => pipeline(body, createWriteStream(partial, { flags: "wx" })));
        await rename(partial, target);
      } finally {
        await rm(partial, { force: true });
      }
    },
    async files(path = "", { recursive } = {}) {
      /** @type {any} */
      const listing = await get(path, true, readJson, recursive);
      if (listing.truncated) throw new SandboxError("refused", "there are over 10,000 entries; list less, or use exec");
      return listing.entries;
    },
    remove: async (path, { recursive } = {}) => void (await transport.call("DELETE", file(path, recursive))),
  };
}

/** @type {typeof Api.openSandbox} */
async function openSandbox({ url, token, command, name: given, language = "python", ...options } = {}) {
  const transport = new Transport({ url, token, command });
  const name = given ?? (url ? "sandbox-" : (await transport.privateServer()).sessionPrefix) + randomName();
  const path = `sessions/${encodeURIComponent(name)}`;
  let closed = false;

  /** @param {string} rest */
  function below(rest) {
    if (closed) throw new SandboxError("invalid", "this sandbox is closed; open another");
    return `${path}/${rest}`;
  }

  async function close() {
    if (closed) return;
    await (given == null ? transport.call("DELETE", path) : transport.call("POST", below("close"), {})).catch((error) => {
      if (error.kind !== "not_found") throw error;
    });
    closed = true;
  }

  // The default must not replace a named sandbox's image.
  const first = language === "python" ? {} : { language };
  const { notices } = await post(transport, below("open"), options, first).catch(async (error) => {
    if (given == null) await close().catch(() => {});
    throw error;
  });

  return {
    name,
    notices,
    headers: transport.headers,
    ...makeFiles(transport, below),
    close,
    install: async (...packages) => (await transport.call("POST", below("open"), { packages })).notices,
    async eval(code, more = {}) {
      const result = await post(transport, below("eval"), more, { code, language: more.language ?? language });
      return { ...result, text: result.results.at(-1)?.["text/plain"] };
    },
    async exec(words, more = {}) {
      below("");
      return post(transport, "run", more, { command: argv(words), session: name });
    },
    start: async (words, more = {}) =>
      makeProcess(transport, path, await post(transport, below("processes"), more, { command: argv(words) })),
    async processes() {
      /** @type {{ kind: string }[]} */
      const replies = await transport.call("GET", below("processes"));
      return replies.filter(({ kind }) => kind === "command").map((reply) => makeProcess(transport, path, reply));
    },
    async url(port) {
      const proxied = below(`ports/${Number(port)}`);
      if (transport.url) return `${transport.url}/api/v1/${proxied}`;
      const [mapping] = await ask(transport.command, ["session", "ports", "--json", "--", name, `${Number(port)}`]);
      return `http://${mapping.address}:${mapping.hostPort}`;
    },
  };
}

module.exports = { batch, openSandbox, run };

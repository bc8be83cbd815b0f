// Reaching tuckbox: its command, a server of the caller's, or one that lasts as long as this process.
"use strict";

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { rm } = require("node:fs/promises");
const http = require("node:http");
const https = require("node:https");
const { createInterface } = require("node:readline");
const { Readable } = require("node:stream");
const { text: readText } = require("node:stream/consumers");

/** @import { Streaming, Where } from "./index.js" */

class SandboxError extends Error {
  /**
   * @param {string} kind
   * @param {string} message
   */
  constructor(kind, message) {
    super(message);
    this.name = "SandboxError";
    this.kind = kind;
  }
}

/** @param {Error} error */
const notInstalled = (error) =>
  new SandboxError("system", `${error.message}; install tuckbox, or give its path as the option \`command\``);

/**
 * @param {string} text
 * @param {string} otherwise The message if it is not JSON.
 */
function parseReply(text, otherwise) {
  let reply;
  try {
    reply = JSON.parse(text);
  } catch {
    throw new SandboxError("system", otherwise);
  }
  if (reply.error) throw new SandboxError(reply.error.kind, reply.error.message);
  return reply;
}

/**
 * @param {string} command
 * @param {string[]} args
 * @param {{ input?: string | Uint8Array, signal?: AbortSignal }} [streams]
 * @returns {Promise<any>}
 */
async function ask(command, args, { input, signal } = {}) {
  signal?.throwIfAborted();
  const child = spawn(command, args, { signal, killSignal: "SIGKILL" });
  let stdout = "";
  let stderr = "";

  child.stdout?.setEncoding("utf8").on("data", (text) => (stdout += text));
  child.stderr?.setEncoding("utf8").on("data", (text) => (stderr = (stderr + text).slice(-2000)));
  child.stdin?.on("error", () => {}).end(input); // the program need not read all of it
  const [code, killer] = await once(child, "close").catch((error) => {
    throw signal?.aborted ? signal.reason : notInstalled(error);
  });
  return parseReply(stdout, stderr.trim() || `${command} ended with ${killer ?? code}`);
}

/** @typedef {{ url: string, sessionPrefix: string }} PrivateServer */
/** @type {Map<string, Promise<PrivateServer>>} */
const privateServers = new Map();

/**
 * It ends, and removes the sessions that have its prefix, when this process closes its stdin.
 * @param {string} command
 * @param {() => void} onEnd
 * @returns {Promise<PrivateServer>}
 */
async function startServer(command, onEnd) {
  const child = spawn(command, ["serve", "--private", "--json"], { stdio: ["pipe", "pipe", "ignore"], detached: true });
  child.on("error", onEnd).on("exit", onEnd);
  await once(child, "spawn").catch((error) => Promise.reject(notInstalled(error)));
  const { value: line } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  child.stdout.destroy();
  child.unref();
  const server = parseReply(line, `\`${command} serve --private\` did not start`);
  child.on("exit", () => rm(server.url.slice("unix:".length), { force: true }).catch(() => {}));
  return server;
}

/** @type {(this: any, key: string, value: unknown) => unknown} */
function encodeBytes(key, value) {
  return this[key] instanceof Uint8Array ? { base64: Buffer.from(this[key]).toString("base64") } : value;
}

class Transport {
  /** @param {Where} where */
  constructor({ url, token, command }) {
    if (url == null && token != null) throw new SandboxError("invalid", "a token is for a server; give its url too");
    if (url != null && !/^(https?:\/\/|unix:)/.test(url))
      throw new SandboxError("invalid", "a url starts with http://, https:// or unix:");
    this.url = url?.replace(/\/+$/, "");
    this.command = command ?? process.env.TUCKBOX_COMMAND ?? "tuckbox";
    /** @type {Record<string, string>} */
    this.headers = token ? { authorization: `Bearer ${token.trim()}` } : {};
  }

  privateServer() {
    const key = JSON.stringify([this.command, process.env.TUCKBOX_HOME]);
    const server = privateServers.get(key) ?? startServer(this.command, () => privateServers.delete(key));
    privateServers.set(key, server);
    return server;
  }

  /**
   * @param {any} error
   * @param {AbortSignal} [signal]
   */
  explain(error, signal) {
    if (signal?.aborted) return signal.reason;
    if (!error.syscall && error.code !== "ECONNRESET") return error;
    return new SandboxError("system", `the call to ${this.url ?? "tuckbox's server"} failed: ${error.message}`);
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {string | Uint8Array | AsyncIterable<Uint8Array>} [body]
   * @param {AbortSignal} [signal] Ends the connection, which cancels the call.
   * @returns {Promise<http.IncomingMessage>}
   */
  async request(method, path, body, signal) {
    const url = this.url ?? (await this.privateServer()).url;
    const socketPath = url.startsWith("unix:") ? url.slice("unix:".length) : undefined;
    const base = new URL(socketPath ? "http://localhost" : url);
    const request = (base.protocol === "https:" ? https : http).request(base, {
      method,
      path: `${base.pathname.replace(/\/$/, "")}/api/v1/${path}`,
      headers: { ...this.headers, "content-type": "application/json" },
      agent: false,
      socketPath,
      signal,
    });
    const answered = once(request.on("error", () => {}), "response");

    if (body == null || typeof body === "string" || body instanceof Uint8Array) request.end(body);
    else Readable.from(body).on("error", (error) => request.destroy(error)).pipe(request);
    const [response] = await answered.catch((error) => Promise.reject(this.explain(error, signal)));
    if (response.statusCode === 200) return response;
    const failure = `the server answered ${response.statusCode}`;
    parseReply(await readText(response).catch(() => ""), failure);
    throw new SandboxError("system", failure);
  }

  /**
   * With a callback the reply is streamed, and still has all the output.
   * @param {string} method
   * @param {string} path
   * @param {object} [body]
   * @param {Streaming} [streaming]
   * @returns {Promise<any>}
   */
  async call(method, path, body, { onStdout, onStderr, signal } = {}) {
    const sent = body && JSON.stringify(onStdout || onStderr ? { ...body, stream: true } : body, encodeBytes);
    const response = await this.request(method, path, sent, signal);
    try {
      if (response.headers["content-type"]?.startsWith("application/x-ndjson"))
        return await readEvents(response, { stdout: onStdout, stderr: onStderr }, Boolean(body));
      return parseReply(await readText(response), "the server's reply is not JSON");
    } catch (error) {
      throw this.explain(error, signal);
    } finally {
      response.destroy();
    }
  }
}

/**
 * @param {http.IncomingMessage} response
 * @param {Record<string, Streaming["onStdout"]>} callbacks
 * @param {boolean} keep False for a log that is followed, which has no end.
 */
async function readEvents(response, callbacks, keep) {
  /** @type {Record<string, Buffer[]>} */
  const output = { stdout: [], stderr: [] };
  let pending = "";

  for await (const chunk of response.setEncoding("utf8")) {
    const lines = chunk.split("\n");
    lines[0] = pending + lines[0];
    pending = lines.pop();
    for (const line of lines) {
      const { type, ...event } = parseReply(line, "the server's reply is not JSON");
      if (type === "result") {
        for (const [name, parts] of Object.entries(output)) {
          const bytes = Buffer.concat(parts);
          event[name] = bytes.toString();
          if (!bytes.equals(Buffer.from(event[name]))) event[`${name}Base64`] = bytes.toString("base64");
        }
        return event;
      }
      if (keep) output[type].push(event.base64 ? Buffer.from(event.base64, "base64") : Buffer.from(event.text));
      await callbacks[type]?.(event.text);
    }
  }
  throw new SandboxError("system", "the server ended the call before its result");
}

module.exports = { ask, SandboxError, Transport };

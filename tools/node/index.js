// The createSandbox API, on `tuckbox ... --json`. index.d.ts is its documentation.
"use strict";

const { mkdtemp, rm, writeFile } = require("node:fs/promises");
const { tmpdir } = require("node:os");
const { join, resolve } = require("node:path");

const { batch, openSandbox, run } = require("./live.js");
const { ask, SandboxError } = require("./transport.js");

/** @import { CommonOptions, RunResult, Sandbox, SandboxOptions } from "./index.js" */

const SETTINGS =
  "defaultTimeoutMs defaultMemoryMB defaultCpuShares autoCleanup maxContainerAgeMs command";
const COMMON =
  "language timeout memoryMB cpuShares networkDisabled packages args stdin env session signal";
/** @type {Record<string, string>} */
const LIMIT_OPTIONS = { timeout: "timeout", memory: "memoryMB" };
const CLEANUP_INTERVAL_MS = 60_000;

/**
 * @param {unknown} condition
 * @param {string} message
 */
function expect(condition, message) {
  if (!condition) throw new SandboxError("invalid", message);
}

/**
 * A misspelt limit must not pass for none.
 * @param {object} options
 * @param {string} names
 */
function expectKnown(options, names) {
  for (const key of Object.keys(options ?? {}))
    expect(names.split(" ").includes(key), `unknown option '${key}'; the options are ${names}`);
}

/**
 * @param {string} name
 * @param {string | number | undefined} value
 * @returns {string[]}
 */
const option = (name, value, unit = "") => (value == null ? [] : [`--${name}=${value}${unit}`]);

/**
 * @param {SandboxOptions} settings
 * @param {CommonOptions & { language?: string }} options
 * @param {string} file
 * @returns {string[]}
 */
function runArguments(settings, options, file) {
  const { language, packages = [], args = [], env = {} } = options;

  expect(language == null || /^\w/.test(language), `'${language}' is not a language`);
  expect(Array.isArray(packages) && Array.isArray(args), "packages and args must be arrays");
  expect(typeof (options.networkDisabled ?? true) === "boolean", "networkDisabled must be a boolean");
  return [
    ...["run", "--json", `--file=${file}`, ...(language == null ? [] : [language])],
    ...option("timeout", options.timeout ?? settings.defaultTimeoutMs, "ms"),
    ...option("memory", options.memoryMB ?? settings.defaultMemoryMB, "M"),
    ...option("cpu-shares", options.cpuShares ?? settings.defaultCpuShares),
    ...option("net", options.networkDisabled === false ? "outbound" : "none"),
    ...option("session", options.session),
    ...packages.flatMap((spec) => option("pkg", spec)),
    ...Object.entries(env).flatMap(([name, value]) => option("env", `${name}=${value}`)),
    ...["--", ...args],
  ];
}

/**
 * A notice's remedy names an option of the command, which this package's caller cannot give.
 * @param {string} message
 */
function inOwnTerms(message) {
  return message.replace(/(?<=; for more, raise )--([a-z-]+)/, (_, limit) =>
    limit in LIMIT_OPTIONS
      ? `the option ${LIMIT_OPTIONS[limit]}`
      : `the owner's setting [defaults] ${limit.replaceAll("-", "_")}`,
  );
}

/**
 * @param {string} code
 * @param {(file: string) => Promise<RunResult>} use
 */
async function withCodeFile(code, use) {
  const directory = await mkdtemp(join(tmpdir(), "tuckbox-"));
  try {
    await writeFile(join(directory, "code"), code);
    return await use(join(directory, "code"));
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

/**
 * @param {SandboxOptions} [settings]
 * @returns {Sandbox}
 */
function createSandbox(settings = {}) {
  expectKnown(settings, SETTINGS);
  const command = settings.command ?? process.env.TUCKBOX_COMMAND ?? "tuckbox";
  const maxAgeMs = settings.autoCleanup === false ? undefined : settings.maxContainerAgeMs;
  let cleanedAt = -Infinity;

  /** @type {(options: CommonOptions, file: string, input?: string | Uint8Array) => Promise<RunResult>} */
  async function start(options, file, input) {
    if (maxAgeMs != null && Date.now() - cleanedAt >= Math.min(maxAgeMs, CLEANUP_INTERVAL_MS)) {
      cleanedAt = Date.now();
      await ask(command, ["cleanup", "--json", "--keep-written", `--older-than=${maxAgeMs}ms`]);
    }
    /** @type {RunResult} */
    const result = await ask(command, runArguments(settings, options, file), { input, signal: options.signal });
    for (const notice of result.notices) notice.message = inOwnTerms(notice.message);
    return result;
  }

  /** @type {Sandbox} */
  const sandbox = {
    async run(options) {
      expectKnown(options, `code ${COMMON}`);
      expect(options?.language && typeof options.code === "string", "give language and code");
      if (options.stdin == null) return start(options, "-", options.code);
      return withCodeFile(options.code, (file) => start(options, file, options.stdin));
    },
    async runFile(options) {
      expectKnown(options, `filePath ${COMMON}`);
      expect(options?.filePath, "give filePath");
      return start(options, resolve(options.filePath), options.stdin);
    },
    getStatus: () => ask(command, ["status", "--json"]),
    async listImages() {
      /** @type {{ name: string, language: string | null }[]} */
      const images = await ask(command, ["image", "ls", "--json"]);
      return images.flatMap(({ name, language }) => (language ? [{ language, image: name }] : []));
    },
    async cleanup(options = {}) {
      expectKnown(options, "olderThan status");
      const filters = [...option("older-than", options.olderThan), ...option("status", options.status)];
      return ask(command, ["cleanup", "--json", ...filters]);
    },
  };
  return sandbox;
}

module.exports = { batch, createSandbox, openSandbox, run, SandboxError };

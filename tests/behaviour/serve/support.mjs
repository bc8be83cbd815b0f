// Starting programs and servers that end with the test file.
import { execFile, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import net from "node:net";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const children = new Set();
const homes = [];

export function start(command, args, options = {}) {
  const child = spawn(command, args, { stdio: ["ignore", "pipe", "inherit"], ...options });
  child.exited = once(child, "exit");
  children.add(child);
  return child;
}

// Resolves with the exit code too, whatever it is.
export function execute(command, args, { input = "", env, cwd } = {}) {
  return new Promise((done) => {
    const options = { env: { ...process.env, ...env }, cwd, maxBuffer: 1 << 28 };
    const child = execFile(command, args, options, (error, stdout, stderr) =>
      done({ code: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end(input);
  });
}

export const tuckbox = (args, options) => execute("tuckbox", args, options);
export const tuckboxJson = async ([word, ...args], options) =>
  JSON.parse((await tuckbox([word, "--json", ...args], options)).stdout);

// The environment of another TUCKBOX_HOME, with the same images unless told otherwise.
export function makeHome(settings, { images = true, env } = {}) {
  const home = mkdtempSync(resolve("home."));
  if (images) symlinkSync(`${process.env.TUCKBOX_HOME}/images`, `${home}/images`);
  writeFileSync(`${home}/config.ini`, settings);
  homes.push(home);
  return { TUCKBOX_HOME: home, ...env };
}

export async function stopAll() {
  for (const child of children) child.kill();
  await Promise.all([...children].map((child) => child.exited));
  await Promise.all(homes.map((home) => tuckbox(["stop"], { env: { TUCKBOX_HOME: home } })));
}

export async function waitUntil(condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(20))
    if (Date.now() > deadline) throw new Error(`still not true: ${condition}`);
}

export const sandboxesRunning = async (env) =>
  (await tuckboxJson(["status"], { env })).sandboxes.filter((one) => one.status === "running").length;

// Below the ports that the kernel hands to outgoing connections and to other servers.
export async function freePort() {
  const port = randomInt(10_000, 32_000);
  return (await isListening({ host: "127.0.0.1", port })) ? freePort() : port;
}

export async function isListening(address) {
  const socket = net.connect(address);
  return once(socket, "connect").then(() => Boolean(socket.destroy()), () => false);
}

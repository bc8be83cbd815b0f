// A server, and a client that holds every exchange with it to the OpenAPI description.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import net from "node:net";

import Ajv from "ajv/dist/2020.js";

import { makeHome, start, waitUntil } from "./support.mjs";

export const description = JSON.parse(
  readFileSync(new URL("../../../runtime/http/openapi.json", import.meta.url)),
);
export const operationsSeen = new Set();
const ajv = new Ajv({ strict: false, validateSchema: false }).addSchema(description, "api");
const escaped = (key) => encodeURIComponent(key.replaceAll("/", "~1"));

function assertFits(pointer, value) {
  const validate = ajv.getSchema(`api${pointer}`);
  assert.ok(validate, `the description has no ${pointer}`);
  assert.ok(validate(value), `${ajv.errorsText(validate.errors)} in ${JSON.stringify(value)}`);
}

function check(method, path, sent, reply) {
  const template = path.replace(/(sessions\/)[^/]+/, "$1{name}").replace(/(processes\/)[^/]+/, "$1{id}").split("?")[0];
  const operation = description.paths[template]?.[method.toLowerCase()];
  const at = `#/paths/${escaped(template)}/${method.toLowerCase()}`;
  const schema = (type) => `content/${escaped(type)}/schema`;

  if (reply.status !== 200) {
    const failure = operation?.responses.default.$ref ?? "#/components/responses/Failure";
    assert.match(description.components.responses.Failure.description, RegExp(reply.status));
    return assertFits(`${failure}/${schema(reply.type)}`, reply.body);
  }
  operationsSeen.add(operation.operationId);
  if (typeof sent === "object") assertFits(`${at}/requestBody/${schema("application/json")}`, sent);
  for (const value of reply.type === "application/x-ndjson" ? reply.body : [reply.body])
    assertFits(`${at}/responses/200/${schema(reply.type)}`, value);
}

const parsers = {
  "application/json": JSON.parse,
  "application/x-ndjson": (text) => text.trimEnd().split("\n").map((line) => JSON.parse(line)),
  "text/plain": String,
};

export function client(url, token) {
  const send = (method, path, body, { headers, signal } = {}) =>
    fetch(url + path, {
      method,
      signal,
      body: typeof body === "object" ? JSON.stringify(body) : body,
      headers: {
        ...(body && { "content-type": "application/json" }),
        ...(token && { authorization: `Bearer ${token}` }),
        ...headers,
      },
    });

  async function call(method, path, body, options) {
    const response = await send(method, path, body, options);
    const { status, headers } = response;
    const type = headers.get("content-type").split(";")[0];
    const reply = { status, headers, type, body: parsers[type](await response.text()) };
    check(method, path, body, reply);
    return reply;
  }

  const metric = async (name) =>
    Number((await call("GET", "/metrics")).body.split(`\n${name} `)[1].split("\n")[0]);

  return {
    url,
    send,
    call,
    metric,
    as: (other) => client(url, other),
    get: (path, options) => call("GET", path, undefined, options),
    run: (body, options) => call("POST", "/api/v1/run", body, options),
    exec: (body, options) => call("POST", "/api/v1/sandbox/exec", body, options),
    reaches: (name, value) => waitUntil(async () => (await metric(name)) === value),
  };
}

export async function serve(settings = "", { listen = "127.0.0.1:0", env, token } = {}) {
  const home = makeHome(settings, { env });
  const child = start("tuckbox", ["serve", "--json", "--listen", listen], {
    env: { ...process.env, ...home },
  });
  const announced = JSON.parse((await once(child.stdout, "data"))[0]);
  assert.ifError(announced.error);
  return { ...client(announced.url, token), child, env: home };
}

export const bash = (code, more) => ({ language: "bash", code, ...more });

export function assertFailure({ status, body }, wantedStatus, message) {
  assert.match(body.reason ?? body.error?.message ?? JSON.stringify(body), message);
  assert.equal(status, wantedStatus);
}

// For what fetch will not send. `received` is all that came before the server closed.
export async function rawRequest(url, text) {
  const socket = net.connect(new URL(url).port, "127.0.0.1").on("error", () => {});
  let received = "";
  socket.setEncoding("utf8").on("data", (data) => (received += data));
  socket.received = new Promise((done) => socket.on("close", () => done(received)));
  await once(socket, "connect");
  socket.write(text);
  return socket;
}

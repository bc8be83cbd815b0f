// loader.cjs FILE [ARG...]: runs FILE as if it lay in the working directory, which cannot hold it.
"use strict";

const Module = require("node:module");
const path = require("node:path");

process.argv.splice(1, 1);
const source = require("node:fs").readFileSync(process.argv[1], "utf8");
const file = path.resolve(path.basename(process.argv[1]));

function isCommonJs() {
  if (!file.endsWith(".js")) return file.endsWith(".cjs");
  try {
    return require("node:vm").compileFunction(source, ["require", "module", "exports"]) !== null;
  } catch {
    return false;
  }
}

function runAsEsModule() {
  const url = require("node:url").pathToFileURL(file).href;
  const hooks = `let script;
    export const initialize = (data) => void (script = { ...data, shortCircuit: true });
    export const resolve = (name, context, next) => name === script.url ? script : next(name);
    export const load = (url, context, next) => url === script.url ? script : next(url);`;

  Module.register(`data:text/javascript,${encodeURIComponent(hooks)}`, {
    data: { url, source, format: "module" },
  });
  process.argv[1] = file; // a module compares this with its URL to know that it is the main one
  import(url);
}

if (isCommonJs()) {
  module.filename = file;
  module.path = process.cwd();
  module.paths = Module._nodeModulePaths(module.path);
  module._compile(source, file);
} else {
  runAsEsModule();
}

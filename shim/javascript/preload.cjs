// Runs before the program, and before its worker threads and forks.
"use strict";

const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const vm = require("node:vm");

const HOME = path.resolve(__dirname, "../..");

function compiles(source) {
  try {
    vm.compileFunction(source, ["exports", "require", "module", "__filename", "__dirname"]);
    return true;
  } catch {
    return false;
  }
}

// At the top of a script `await (x)` would be a call, which a static block does not allow.
function isCommonJs(program) {
  const source = program.replace(/^\ufeff?#!/, "//");
  const mayAwait = /\bawait\s*[([`+-]/.test(source);
  return compiles(source) && (!mayAwait || compiles(`(class { static {${source}\n} })`));
}

// Named imports must be spelled out in a module's source.
function moduleSource() {
  const names = Object.keys(require("./index.cjs")).filter((name) => name !== "default");
  const lines = names
    .map((name) => JSON.stringify(name))
    .map((name, i) => `const t${i} = tools[${name}]; export { t${i} as ${name} };\n`);
  return `import tools from "./index.cjs";\nexport default tools;\n${lines.join("")}`;
}

// Returns the program as it will run. Most end by printing, and need not pay for a scan.
function reportLastExpression(file, messageBytes) {
  const source = fs.readFileSync(file, "utf8");
  const lastLine = source.slice(source.trimEnd().lastIndexOf("\n") + 1);
  if (/^console\.\w+\([^;]*\);?\s*$/.test(lastLine)) return source;
  const rewritten = require("./syntax.cjs").captureValue(source);
  if (rewritten === source) return source;
  // Node has no quick way to load a module from anything but its file.
  fs.writeFileSync(file, rewritten);
  const set = (value) => {
    if (value !== undefined) require("./result.cjs").reportAtExit(value, messageBytes);
  };
  Object.defineProperty(globalThis, "$value", { set });
  return rewritten;
}

function install(file) {
  const messageBytes = Number(process.env.HOSTCALL_MESSAGE_BYTES);
  delete process.env.HOSTCALL_MESSAGE_BYTES;
  const type = isCommonJs(reportLastExpression(file, messageBytes)) ? "commonjs" : "module";
  fs.writeFileSync(`${__dirname}/index.mjs`, moduleSource());
  fs.writeFileSync(`${HOME}/package.json`, JSON.stringify({ type }));
  // For modules in work/, as `import` ignores NODE_PATH.
  fs.symlinkSync("host_tools/node_modules", `${HOME}/../node_modules`);
}

// Node queues what a pipe cannot take at once, and drops that queue at process.exit() or a crash.
function writeSynchronously(name) {
  const { get } = Object.getOwnPropertyDescriptor(process, name);
  let stream;
  function open() {
    stream = get.call(process);
    stream._handle?.setBlocking?.(true);
    return stream;
  }
  if (get) Object.defineProperty(process, name, { get: () => stream ?? open() });
}

writeSynchronously("stdout");
writeSynchronously("stderr");
if (!fs.existsSync(`${HOME}/package.json`)) install(process.argv[1]);
globalThis.require ??= createRequire(`${HOME}/`);

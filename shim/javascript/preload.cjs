// Runs before the program, and before its worker threads and forks.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { inspect } = require("node:util");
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
  const names = new Set([...Object.keys(require("./index.cjs")), "tools"]);
  const lines = [...names]
    .filter((name) => name !== "default")
    .map((name) => JSON.stringify(name))
    .map((name, i) => `const t${i} = tools[${name}]; export { t${i} as ${name} };\n`);
  return `import tools from "./index.cjs";\nexport default tools;\n${lines.join("")}`;
}

// Makes each top-level `return` report its value. A module cannot return, so there all but the
// imports goes into a function.
function captureReturns(source, isModule) {
  const syntax = require("./syntax.cjs");
  const { applyEdits, commaEdits, isBareReturn, moduleEdits, scan, topLevel } = syntax;
  const tokens = scan(source);
  const returns = topLevel(tokens, "return");
  const edits = returns
    .filter((i) => !isBareReturn(tokens, i))
    .flatMap((i) => [[tokens[i].end, tokens[i].end, " globalThis.$value="], ...commaEdits(tokens, i)]);
  if (!isModule || returns.length === 0) return applyEdits(source, edits);
  let imports = "";
  const bodyEdits = moduleEdits(source, tokens, ({ last }, first) => {
    for (const { text } of tokens.slice(first, last + 1)) imports += `${text} `;
    imports += ";";
    return ";";
  });
  // import() and import.meta work as they are.
  edits.push(...bodyEdits.filter(([, , text]) => text !== "$mport"));
  return `${imports}await (async () => {${applyEdits(source, edits)}\n})();`;
}

// The code that Node is to run, and its type. Throws a SyntaxError.
function translate({ name, source }) {
  // Most programs end by printing, and need not pay for a scan.
  const lastLine = source.slice(source.trimEnd().lastIndexOf("\n") + 1);
  const mayReturn = /\breturn\b/.test(source);
  const mayHaveTypes = name.endsWith(".ts") || /\w>\(/.test(source);
  const isPlain = !mayReturn && !mayHaveTypes && /^console\.\w+\([^;]*\);?\s*$/.test(lastLine);
  if (isPlain && isCommonJs(source)) return { code: source, type: "commonjs" };
  const code = require("./syntax.cjs").toJavaScript(source.replace(/^\ufeff/, ""), name);
  const type = isCommonJs(code) ? "commonjs" : "module";
  return { code: mayReturn ? captureReturns(code, type === "module") : code, type };
}

// Makes Node run the program's translation, and returns its type.
function prepare(file) {
  const { printError, shortenStacks } = require("./errors.cjs");
  const program = { name: path.basename(file), source: fs.readFileSync(file, "utf8"), file };
  let translation;
  let fault;
  try {
    translation = translate(program);
  } catch (error) {
    // Node has the last word on what is a module, as our scanner is no parser.
    translation = { code: program.source, type: "module" };
    fault = error;
  }
  if (file.endsWith(".ts")) {
    const { runMain } = Module;
    program.file = process.argv[1] = `${file}.js`;
    Module.runMain = () => runMain(program.file);
  }
  // Node has no quick way to load a module from anything but its file.
  const label = /\s/.test(program.name) ? "" : `\n//# sourceURL=${program.name}\n`;
  fs.writeFileSync(program.file, translation.code + label);
  shortenStacks();
  process.on("uncaughtExceptionMonitor", (error) => {
    if (process.listenerCount("uncaughtException") > 0) return;
    if (process.hasUncaughtExceptionCaptureCallback()) return;
    printError(error instanceof SyntaxError ? (fault ?? error) : error, program);
    process.exit(1);
  });
  return translation.type;
}

function install(file) {
  const messageBytes = Number(process.env.HOSTCALL_MESSAGE_BYTES);
  delete process.env.HOSTCALL_MESSAGE_BYTES;
  const set = (value) => {
    if (value !== undefined) require("./result.cjs").reportAtExit(value, messageBytes);
  };
  Object.defineProperty(globalThis, "$value", { set });
  const type = prepare(file);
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

// The program may declare or assign the name for itself.
function offer(name, get) {
  const set = (value) =>
    Object.defineProperty(globalThis, name, { value, writable: true, enumerable: true });
  Object.defineProperty(globalThis, name, { get, set, configurable: true });
}

offer("tools", () => require("./index.cjs"));
offer("host_tools", () => require("./index.cjs"));
offer("HostToolError", () => require("./index.cjs").HostToolError);
// The limit on output is the only one: what a program prints is all that its author sees.
inspect.defaultOptions = { depth: Infinity, maxArrayLength: Infinity, maxStringLength: Infinity };
writeSynchronously("stdout");
writeSynchronously("stderr");
if (!fs.existsSync(`${HOME}/package.json`)) install(process.argv[1]);
globalThis.require ??= Module.createRequire(`${HOME}/`);

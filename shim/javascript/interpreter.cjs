// Runs a session's programs, one at a time, in the global scope. It exchanges lines of JSON with
// the monitor on descriptor 3.
"use strict";

const { ChildProcess } = require("node:child_process");
const fs = require("node:fs");
const { Session } = require("node:inspector");
const Module = require("node:module");
const { Socket } = require("node:net");
const process = require("node:process");
const { StringDecoder } = require("node:string_decoder");
const { setImmediate } = require("node:timers");
const { pathToFileURL } = require("node:url");
const { types } = require("node:util");
const { promiseHooks } = require("node:v8");
const { Worker } = require("node:worker_threads");
const background = require("./background.cjs");
const { abandonCalls, attempt } = require("./calls.cjs");
const { printError, shortenStacks } = require("./errors.cjs");
const { describe } = require("./result.cjs");
const { toScript } = require("./script.cjs");

const INTERRUPTED = 130;
const EXIT = new Error("process.exit() ended the execution");
const RETURN = new Error("`return` ended the execution");

const inspector = new Session();
const running = new Int32Array(new SharedArrayBuffer(4));
const children = new Set();
const unsettled = new Set();
let laterTable; // of the tools, if they are no longer those that index.mjs exports
let execution;

function define(name, value) {
  Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
}

// The inspector answers at once, unless it has a program to wait for.
function ask(method, parameters) {
  let answer;
  inspector.post(method, parameters, (_, result) => (answer = result));
  return answer;
}

// The inspector reports the garbage collection of a program's promise from inside the collector,
// which crashes Node 24. So that promise, the first that the program makes, is held till it ends.
function evaluate(expression, callback) {
  let promise;
  const stopWatching = promiseHooks.onInit((first) => {
    unsettled.add((promise = first));
    stopWatching();
  });
  const parameters = { expression, replMode: true, awaitPromise: true, objectGroup: "execution" };
  inspector.post("Runtime.evaluate", parameters, (fault, result) => {
    stopWatching();
    unsettled.delete(promise);
    callback(fault, result);
  });
}

// The value that one of the inspector's descriptions stands for.
function fetchValue({ objectId, value }) {
  if (!objectId) return value;
  const functionDeclaration = "function () { 'use strict'; $mport.fetched = this; }";
  ask("Runtime.callFunctionOn", { objectId, functionDeclaration });
  return globalThis.$mport.fetched;
}

// Gives programs what a module in the working directory would have.
function defineModuleScope() {
  const filename = `${process.cwd()}/program.js`;
  const main = Object.assign(new Module(filename), { filename });
  main._compile("exports.load = (name, options) => import(name, options)", filename);
  const { load } = main.exports;
  const shim = pathToFileURL(`${__dirname}/index.mjs`).href;
  const importModule = (name, options) => {
    if (name !== "host_tools") return load(name, options);
    if (!laterTable) return load(shim, options);
    const tools = require("./index.cjs");
    return Promise.resolve({ tools, ...tools, default: tools });
  };
  importModule.meta = { url: pathToFileURL(filename).href, filename, dirname: process.cwd() };
  importModule.rename = (declared, value) => Object.defineProperty(declared, "name", { value });
  importModule.pick = async (names, specifier, options) => {
    const namespace = await importModule(specifier, options);
    return names.map((name) => {
      if (name === "*") return namespace;
      if (name in namespace) return namespace[name];
      throw new SyntaxError(`The module '${specifier}' does not provide an export named '${name}'`);
    });
  };
  importModule.leave = () => {
    if (execution) execution.hasReturned = true;
    throw RETURN;
  };
  importModule.goOnLeaving = () => {
    if (execution?.hasReturned) throw RETURN;
  };
  main.exports = {};
  define("$mport", importModule);
  define("require", Object.assign(Module.createRequire(filename), { main }));
  define("module", main);
  define("exports", main.exports);
  define("__filename", filename);
  define("__dirname", process.cwd());
  const set = (value) => execution?.take(value);
  Object.defineProperty(globalThis, "$value", { set });
  process.argv[1] = filename;
}

class Execution {
  isEnding = false;
  hasReturned = false;
  cleanUps = [];

  constructor({ token, message_bytes }) {
    this.token = token;
    this.messageBytes = message_bytes;
  }

  take(value) {
    this.last = value;
  }

  start({ code, number, language }) {
    const name = `execution-${number}.${language === "typescript" ? "ts" : "js"}`;
    this.program = { name, source: code };
    let lexicalNames;
    const isLexical = (name) =>
      (lexicalNames ??= ask("Runtime.globalLexicalScopeNames").names).includes(name);
    let expression;
    try {
      expression = toScript(code, name, isLexical);
    } catch (error) {
      return this.fail(error);
    }
    return evaluate(expression, (fault, result) => {
      // A fault means that the watchdog broke in, and the interrupt is about to be read.
      if (fault || this.isEnding) return;
      const { exceptionDetails } = result;
      const thrown = exceptionDetails ? fetchValue(exceptionDetails.exception) : RETURN;
      if (thrown !== RETURN) this.fail(thrown);
      else if (!types.isPromise(this.last)) this.linger(this.last);
      else this.last.then(this.linger.bind(this), this.fail.bind(this));
    });
  }

  linger(value) {
    if (this.isEnding) return;
    const done = () => {
      const members = describe(value, this.messageBytes);
      this.end(Number(process.exitCode ?? 0), members);
    };
    monitor.unref();
    this.cleanUps.push(background.awaitBackground(done));
  }

  fail(error) {
    if (this.isEnding) return;
    printError(error, this.program);
    abandonCalls({ code: "unavailable", refusal: "the execution that made this call is over" });
    this.end(1);
  }

  // What the program was waiting for must not wake it during a later execution.
  halt(exitCode) {
    if (this.isEnding) return;
    abandonCalls();
    background.cancelTimers();
    this.end(exitCode);
  }

  // A `catch` around process.exit() runs here, though it would not in a plain run.
  exit(exitCode) {
    if (this.isEnding) return;
    for (const stream of [process.stdout, process.stderr]) {
      const { write } = stream;
      stream.write = () => true;
      this.cleanUps.push(() => (stream.write = write));
    }
    attempt(fs.truncateSync, process.env.HOSTCALL_SESSION);
    this.halt(exitCode);
  }

  end(exitCode, members) {
    if (this.isEnding) return;
    this.isEnding = true;
    // After the rejections that ending has caused, so that the next execution hears of none.
    setImmediate(() => {
      Atomics.store(running, 0, 0);
      for (const cleanUp of this.cleanUps) cleanUp();
      background.disown();
      ask("Runtime.releaseObjectGroup", { objectGroup: "execution" });
      process.exitCode = execution = undefined;
      const report = {
        ...members,
        attachment: members?.attachment?.toString("base64"),
        token: this.token,
        exit_code: exitCode & 0xff,
        children: [...children],
      };
      monitor.ref().write(`${JSON.stringify(report)}\n`);
    });
  }
}

function obey(command) {
  if (command.do === "execute") {
    if (command.tools && command.tools !== laterTable) {
      laterTable = command.tools;
      require("./index.cjs")[Symbol.for("hostcall.replaceTools")](laterTable);
    }
    background.disown();
    monitor.ref();
    execution = new Execution(command);
    Atomics.store(running, 0, 1);
    execution.start(command);
  } else if (execution?.token === command.token) {
    execution.halt(INTERRUPTED);
  }
}

// Not as a stream, whose state would be left half changed when the watchdog breaks in.
function connect() {
  const buffer = Buffer.allocUnsafe(65536);
  const decoder = new StringDecoder();
  let unread = "";
  function callback(size) {
    const lines = decoder.write(buffer.subarray(0, size)).split("\n");
    lines[0] = unread + lines[0];
    unread = lines.pop();
    for (const line of lines) obey(JSON.parse(line));
  }
  return new Socket({ fd: 3, onread: { buffer, callback } });
}

// An interrupt spares the children of earlier executions, so the monitor needs their ids.
function watchChildren() {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    const result = spawn.call(this, options);
    if (this.pid) children.add(this.pid);
    this.once("exit", () => children.delete(this.pid));
    return result;
  };
}

process.exit = (code) => {
  execution?.exit(Number(code ?? process.exitCode ?? 0));
  throw EXIT;
};
process.on("uncaughtException", (error) => {
  // With a listener of the program's own, a plain run would go on too.
  if (error === EXIT || process.listenerCount("uncaughtException") > 1) return;
  if (execution) execution.fail(error);
  else printError(error);
});
inspector.connect();
shortenStacks();
defineModuleScope();
watchChildren();
background.watchTimers();
new Worker(`${__dirname}/watchdog.cjs`, { workerData: running, execArgv: [] })
  .on("error", () => {}) // Without it, a busy loop costs the interpreter its life.
  .unref();
const monitor = connect();

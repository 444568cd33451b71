// A session's monitor: it starts interpreters, and carries out the host's commands. It runs none of
// the user's code. docs/internals/sessions.md describes its messages.
"use strict";

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const { signals } = require("node:os").constants;
const calls = require("./node_modules/host_tools/calls.cjs");
const { Capture, drain, makePipes } = require("./node_modules/host_tools/output.cjs");
const { killTrees, ticksSinceBoot } = require("./node_modules/host_tools/processes.cjs");
const { encode } = require("./node_modules/host_tools/values.cjs");

const { HOME, attempt } = calls;
const STREAMS = ["stdout", "stderr"];
const REQUEST_BYTES = 1024 * 1024;
const CLAIMS_KEPT = 256;
// How long output, or an empty request, waits for a `done` to travel with.
const STREAM_DELAY_MS = 5;
const EXEC_DELAY_MS = 100;
// When an interpreter that has not yielded has its busy loop broken, and when it is killed.
const BREAK_IN_MS = [150, 400, 700];
const KILL_MS = 1000;

const interpreters = new Map();
const events = [];
const unanswered = [];
let seq = 0;
let oldestClaim = 1;
let delayed;
let isDue = false;

function weigh({ data = "", value = "", attachment = "" }) {
  const size = (part) =>
    typeof part === "string" ? Buffer.byteLength(JSON.stringify(part)) : part.length;
  return size(data) + size(value) + size(attachment);
}

function takeBatch() {
  for (const interpreter of interpreters.values()) interpreter.collectOutput();
  let count = 0;
  for (let bytes = 0; count < events.length; count++) {
    bytes += weigh(events[count]);
    if (count > 0 && bytes > REQUEST_BYTES) break;
  }
  return events.splice(0, count);
}

function flush() {
  clearTimeout(delayed);
  delayed = undefined;
  isDue = true;
  while (isDue && unanswered.length < 2) {
    const batch = takeBatch();
    isDue = events.length > 0;
    if (batch.length === 0 && unanswered.length > 0) return;
    const request = {};
    unanswered.push(request);
    calls.sendControl("session", encode({ seq: ++seq, events: batch }), (response) => {
      request.response = response;
      queueMicrotask(actOnResponses);
    });
  }
}

function flushSoon() {
  delayed ??= setTimeout(flush, calls.isStream() ? STREAM_DELAY_MS : EXEC_DELAY_MS);
}

function report(...news) {
  events.push(...news);
  flush();
}

function actOnResponses() {
  while (unanswered[0]?.response) {
    const { value, refusal } = unanswered.shift().response;
    if (refusal !== undefined) throw new Error(`the host refused the monitor: ${refusal}`);
    value.commands.forEach(obey);
  }
  if (isDue) flush();
  else if (unanswered.length === 0) flushSoon();
}

function removeOldClaims(lowest) {
  for (; oldestClaim < lowest - CLAIMS_KEPT; oldestClaim++) {
    attempt(fs.unlinkSync, calls.claimPath(oldestClaim));
  }
}

// For modules in the working directory, as `import` ignores NODE_PATH. An earlier monitor of the
// family may have left its link.
function offerShimTo(directory) {
  const link = `${directory}/../node_modules`;
  attempt(fs.unlinkSync, link);
  attempt(fs.symlinkSync, `${HOME}/node_modules`, link);
}

class Interpreter {
  isAlive = true;
  unseenOutput = 0;
  olderChildren = [];
  execution;

  constructor({ interpreter: number, directory }) {
    this.sessionFile = `${HOME}/.session.${number}`;
    // Kept open, to save two system calls for each execution.
    this.sessionFd = fs.openSync(this.sessionFile, "w");
    attempt(fs.mkdirSync, directory, { recursive: true });
    offerShimTo(directory);
    const pipes = attempt(
      makePipes,
      STREAMS.map((name) => `${this.sessionFile}.${name}`),
    );
    const outputs = pipes?.map((pipe) => pipe.writer) ?? ["pipe", "pipe"];
    // Breaking into a callback leaves Node's record of it open, which the check takes for a fault.
    const flags = [...process.execArgv, "--no-force-async-hooks-checks"];
    const program = `${HOME}/node_modules/host_tools/interpreter.cjs`;
    const child = spawn(process.execPath, [...flags, program], {
      cwd: directory,
      env: { ...process.env, PWD: directory, HOSTCALL_SESSION: this.sessionFile },
      stdio: ["ignore", ...outputs, "pipe", "pipe"],
      detached: true,
    });
    pipes?.forEach((pipe) => fs.closeSync(pipe.writer));
    this.pid = child.pid;
    this.readers = pipes?.map((pipe) => pipe.reader) ?? [child.stdout, child.stderr];
    [, , , this.commands, this.watchdog] = child.stdio;
    this.readers.forEach((reader, i) => reader.on("data", (chunk) => this.onOutput(i, chunk)));
    for (const socket of this.sockets()) socket.on("error", () => {});
    this.readReports();
    child.on("error", (error) => this.onDeath(null, `cannot start Node: ${error.message}\n`));
    child.on("exit", (code, signal) => this.onDeath(code ?? 128 + signals[signal]));
  }

  sockets() {
    return [...this.readers, this.commands, this.watchdog];
  }

  readReports() {
    let unread = "";
    this.commands.setEncoding("utf8").on("data", (text) => {
      const lines = text.split("\n");
      lines[0] = unread + lines[0];
      unread = lines.pop();
      for (const line of lines) this.onReport(attempt(JSON.parse, line));
    });
  }

  onReport(message) {
    if (!this.execution || message?.token !== this.execution.token) return;
    const { exit_code, text, value, attachment, children } = message;
    if (this.execution.alarms) this.killNewProcesses();
    this.olderChildren = children;
    const bytes = attachment && Buffer.from(attachment, "base64");
    this.finish({ state: "kept", exit_code, text, value, attachment: bytes });
  }

  onOutput(stream, chunk) {
    const capture = this.execution?.captures[stream];
    if (!capture) this.unseenOutput += chunk.length;
    else if (capture.add(chunk)) (capture.mustReportSize ? flush : flushSoon)();
  }

  onDeath(exitCode, reason) {
    if (!this.isAlive) return;
    this.kill();
    if (reason) this.onOutput(1, Buffer.from(reason));
    if (this.execution) this.finish({ state: "lost", exit_code: exitCode });
    this.release();
  }

  drainOutput() {
    this.readers.forEach((reader, i) => drain(reader, (chunk) => this.onOutput(i, chunk)));
  }

  collectOutput() {
    for (const capture of this.execution?.captures ?? []) events.push(...capture.takeHead());
  }

  execute(command) {
    const { token } = command;
    this.drainOutput();
    const lowest = calls.lowestNumberInUse();
    attempt(fs.writeSync, this.sessionFd, `${token} ${lowest}\n`, 0);
    const captures = STREAMS.map((stream) => new Capture(stream, command));
    this.execution = { token, captures, started: ticksSinceBoot() };
    this.send(command);
    removeOldClaims(lowest);
  }

  send(command) {
    const plain = (_, value) => (typeof value === "bigint" ? Number(value) : value);
    this.commands.write(`${JSON.stringify(command, plain)}\n`);
  }

  finish(members) {
    fs.ftruncateSync(this.sessionFd);
    this.drainOutput();
    const { token, captures, alarms } = this.execution;
    alarms?.forEach(clearTimeout);
    const unseen_output = this.unseenOutput || undefined;
    this.execution = undefined;
    this.unseenOutput = 0;
    const output = captures.flatMap((capture) => capture.takeRest());
    report(...output, { event: "done", token, unseen_output, ...members });
  }

  interrupt(command) {
    if (this.execution?.token !== command.token || this.execution.alarms) return;
    this.send(command);
    const breakIn = () => {
      this.watchdog.write("\n");
      // The interpreter may be waiting for one of them, in execSync.
      this.killNewProcesses();
    };
    this.execution.alarms = [
      ...BREAK_IN_MS.map((ms) => setTimeout(breakIn, ms)),
      setTimeout(() => this.kill(), KILL_MS),
    ];
  }

  killNewProcesses() {
    killTrees(this, ({ pid, parent, started }) =>
      parent === this.pid ? !this.olderChildren.includes(pid) : started >= this.execution.started,
    );
  }

  kill() {
    if (!this.pid) return;
    // Stopped first, so that its children are still known by their parent.
    attempt(process.kill, -this.pid, "SIGSTOP");
    killTrees(this, () => true);
    attempt(process.kill, -this.pid, "SIGKILL");
  }

  release() {
    this.isAlive = false;
    for (const socket of this.sockets()) socket.destroy();
    fs.closeSync(this.sessionFd);
    attempt(fs.unlinkSync, this.sessionFile);
  }
}

function execute(command) {
  if (command.start) interpreters.set(command.interpreter, new Interpreter(command));
  const interpreter = interpreters.get(command.interpreter);
  const { token } = command;
  if (interpreter?.isAlive) interpreter.execute(command);
  else report({ event: "done", token, state: "lost", exit_code: null, not_run: true });
}

function close({ interpreter: number, token, directory }) {
  interpreters.get(number)?.onDeath(null);
  interpreters.delete(number);
  attempt(fs.rmdirSync, directory);
  const removed = typeof directory === "string" && !fs.existsSync(directory);
  report({ event: "done", token, removed: removed || undefined });
}

function obey(command) {
  if (command.do === "execute") execute(command);
  else if (command.do === "interrupt") interpreters.get(command.interpreter)?.interrupt(command);
  else if (command.do === "close") close(command);
  else report({ event: "done", token: command.token, error: `JavaScript cannot ${command.do}` });
}

flush();

// Carries calls to the host and back. Each process and worker thread has its own copy.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const process = require("node:process");
const { clearTimeout, setTimeout } = require("node:timers");
const { attach, decode } = require("./values.cjs");

// After an ordinary stat of a FIFO, Node's loader stops resolving links, so it may have come
// through one. A stat with BigInts does not have that effect.
const HOME = path.resolve(fs.realpathSync.native(__dirname), "../..");
const identify = (fd) => fs.fstatSync(fd, { bigint: true });
const CALLS = `${HOME}/host_tool_calls/`;
const CALL_FILES = ["request.json", "request.msgpack", "response.json", "response.msgpack", "wake"];
const FIFO_FLAGS = fs.constants.O_RDWR | fs.constants.O_NONBLOCK;
// The relay reads a byte per system call, so only this much is sent through a FIFO.
const MAX_INLINE = 2048;
// No more answers than a FIFO holds, or a busy process would block the relay for all others.
const CALLS_PER_FIFO = 14;
const MAX_FIFOS = 16;
const CHECK_MS = 1000;
const MAX_POLL_MS = 50;
const CONTROL = '"control":true,';
const SESSION_FILE = process.env.HOSTCALL_SESSION;

const waiting = new Map();
const fifos = [];
let canMakeFifos = true;
let nextNumber = 1;
let requests;

function attempt(action, ...operands) {
  try {
    return action(...operands);
  } catch {
    return undefined;
  }
}

function openRequests() {
  const channel = fs.readFileSync(`${HOME}/.go`, "utf8").split(/\s/)[1];
  if (channel === "poll") return undefined;
  const fd = fs.openSync(`${HOME}/.requests`, FIFO_FLAGS);
  const { dev, ino } = identify(fd);
  return { fd, dev, ino, takesCalls: channel === "stream" };
}

function notify(text) {
  if (!requests) return false;
  // The program may have closed the descriptor, and opened a file of its own under that number.
  const now = attempt(identify, requests.fd);
  if (now?.ino !== requests.ino || now.dev !== requests.dev) {
    requests = attempt(openRequests) ?? requests;
    if (attempt(identify, requests.fd)?.ino !== requests.ino) return false;
  }
  return attempt(fs.writeSync, requests.fd, text) === text.length;
}

// A FIFO on which calls get their responses. Their timers keep the process alive; it does not.
class ReplyFifo {
  name = Math.floor((1 + Math.random()) * 2 ** 44).toString(16);
  path = `${HOME}/.reply.${this.name}`;
  users = 0;
  unread = "";

  constructor() {
    require("node:child_process").execFileSync("mkfifo", [this.path], { stdio: "ignore" });
    const { Socket } = require("node:net");
    const buffer = Buffer.allocUnsafe(65536);
    const onread = { buffer, callback: (size) => this.receive(buffer.toString("latin1", 0, size)) };
    const fd = fs.openSync(this.path, FIFO_FLAGS);
    new Socket({ fd, readable: true, writable: false, onread }).unref();
    if (fifos.length === 0) {
      process.once("exit", () => fifos.forEach((fifo) => attempt(fs.unlinkSync, fifo.path)));
    }
  }

  receive(text) {
    const replies = (this.unread + text).split("\n");
    this.unread = replies.pop();
    for (const reply of replies) {
      const space = reply.indexOf(" ");
      waiting.get(reply.slice(0, space))?.check(reply.slice(space + 1));
    }
  }
}

function takeFifo() {
  let fifo = fifos.find((candidate) => candidate.users < CALLS_PER_FIFO);
  if (!fifo && requests && canMakeFifos && fifos.length < MAX_FIFOS) {
    fifo = attempt(() => new ReplyFifo());
    if (fifo) fifos.push(fifo);
    else canMakeFifos = false;
  }
  if (fifo) fifo.users++;
  return fifo;
}

const spell = (number) => String(number).padStart(4, "0");

function claim() {
  for (;;) {
    try {
      fs.closeSync(fs.openSync(`${CALLS}${spell(nextNumber)}.claim`, "wx", 0o600));
      return spell(nextNumber++);
    } catch (fault) {
      if (fault.code !== "EEXIST") throw fault;
    }
    // Claims are dense, so doubling strides find their end without a scan.
    let stride = 1;
    while (fs.existsSync(`${CALLS}${spell(nextNumber + stride)}.claim`)) stride *= 2;
    nextNumber += (stride >> 1) + 1;
  }
}

const toAscii = (json) =>
  json.replace(/[\x7f-\uffff]/g, (unit) => `\\u${spell(unit.charCodeAt(0).toString(16))}`);

class Call {
  onDisk = false;

  constructor(number, name, { json, attachment }, purpose, resolve) {
    const flags = `${purpose}"accept_bytes":true${attachment ? ',"bytes":true' : ""}`;
    this.body = `{"id":"${number}","name":${JSON.stringify(name)},"arguments":${json},${flags}}`;
    this.number = number;
    this.stem = CALLS + number;
    this.attachment = attachment;
    this.resolve = resolve;
  }

  send() {
    this.fifo = takeFifo();
    // Calls past the last fifo share the first, on which they get no more than a few bytes.
    this.wakeFifo = this.fifo ?? fifos[0];
    this.patience = this.wakeFifo ? CHECK_MS : 1;
    waiting.set(this.number, this);
    try {
      if (!this.sendByFifo()) this.publish();
      this.wait();
    } catch (fault) {
      this.settle({ code: "limit", refusal: `cannot write the request: ${fault.message}` });
    }
  }

  sendByFifo() {
    if (!this.fifo || !requests.takesCalls || this.attachment || this.body.length > MAX_INLINE) {
      return false;
    }
    const body = toAscii(this.body);
    const text = `call ${this.number} ${this.fifo.name} ${body.length} ${body}\n`;
    return text.length < 2 * MAX_INLINE && notify(text);
  }

  publish() {
    this.onDisk = true;
    if (this.attachment) fs.writeFileSync(`${this.stem}.request.msgpack`, this.attachment);
    fs.writeFileSync(`${this.stem}.part`, this.body);
    if (this.wakeFifo) fs.symlinkSync(this.wakeFifo.path, `${this.stem}.wake`);
    fs.renameSync(`${this.stem}.part`, `${this.stem}.request.json`);
    notify(`file ${this.number}\n`);
  }

  wait() {
    this.timer = setTimeout(() => {
      if (this.check("")) return;
      // The notification may have been lost. The host knows a call that it has already seen.
      if (!this.onDisk) attempt(() => this.publish());
      if (!this.wakeFifo) this.patience = Math.min(this.patience * 1.3, MAX_POLL_MS);
      this.wait();
    }, this.patience);
  }

  // Settles the call if its response is whole by now.
  check(reply) {
    const response = attempt(() => (reply ? decode(reply) : this.read()));
    if (response) this.settle(response);
    return Boolean(response);
  }

  read() {
    if (!fs.existsSync(`${this.stem}.response.json`)) return undefined;
    const response = decode(fs.readFileSync(`${this.stem}.response.json`, "utf8"));
    if (response.bytes) attach(response, fs.readFileSync(`${this.stem}.response.msgpack`));
    this.onDisk = true;
    return response;
  }

  settle(response) {
    clearTimeout(this.timer);
    waiting.delete(this.number);
    if (this.fifo) this.fifo.users--;
    for (const name of this.onDisk ? [...CALL_FILES, "part"] : []) {
      if (fs.existsSync(`${this.stem}.${name}`)) attempt(fs.unlinkSync, `${this.stem}.${name}`);
    }
    this.resolve(response);
  }
}

function prepare(name, encoded, purpose, resolve) {
  if (requests === undefined) requests = attempt(openRequests) ?? null;
  try {
    return new Call(claim(), name, encoded, purpose, resolve);
  } catch (fault) {
    resolve({ code: "unavailable", refusal: `cannot claim a call number: ${fault.message}` });
    return undefined;
  }
}

// Calls `resolve` once, with {value} or {refusal, code}.
function send(name, encoded, resolve) {
  let purpose = "";
  if (SESSION_FILE) {
    const line = attempt(fs.readFileSync, SESSION_FILE, "utf8") ?? "";
    const [, token, lowest] = /^(\S+) (\d+)\n/.exec(line) ?? [];
    if (!token) {
      // Not at once, or a loop that retries would never let the next execution start.
      setTimeout(resolve, 1, { code: "unavailable", refusal: "no tool runs between executions" });
      return;
    }
    nextNumber = Math.max(nextNumber, Number(lowest));
    purpose = `"execution":${JSON.stringify(token)},`;
  }
  prepare(name, encoded, purpose, resolve)?.send();
}

// As `send`, for a request that the host answers itself.
function sendControl(name, encoded, resolve) {
  prepare(name, encoded, CONTROL, resolve)?.send();
}

// For a process that is exiting, whose event loop no longer turns.
function sendControlAndWait(name, encoded) {
  const call = prepare(name, encoded, CONTROL, () => {});
  if (!call) return;
  call.publish();
  const sleeper = new Int32Array(new SharedArrayBuffer(4));
  for (let ms = 0.2; !call.check(""); ms = Math.min(ms * 1.3, MAX_POLL_MS)) {
    Atomics.wait(sleeper, 0, 0, ms);
  }
}

// Ends the calls that wait, with `response`. Without one, their callers never hear of them again.
function abandonCalls(response) {
  for (const call of waiting.values()) {
    if (!response) call.resolve = () => {};
    call.settle(response);
  }
}

module.exports = {
  HOME,
  abandonCalls,
  attempt,
  claimPath: (number) => `${CALLS}${spell(number)}.claim`,
  isStream: () => Boolean(requests?.takesCalls),
  isWaiting: () => waiting.size > 0,
  lowestNumberInUse: () => Math.min(nextNumber, ...waiting.keys()),
  send,
  sendControl,
  sendControlAndWait,
};

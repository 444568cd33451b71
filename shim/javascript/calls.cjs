// Carries calls to the host and back. Each process and worker thread has its own copy.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { clearTimeout, setTimeout } = require("node:timers");
const { attach, decode } = require("./values.cjs");

const HOME = path.resolve(__dirname, "../..");
const CALLS = `${HOME}/host_tool_calls/`;
const CALL_FILES = ["request.json", "request.msgpack", "response.json", "response.msgpack", "wake"];
const FIFO_FLAGS = fs.constants.O_RDWR | fs.constants.O_NONBLOCK;
// The relay reads a byte per system call, so only this much rides a FIFO.
const MAX_RING = 2048;
// No more answers than a FIFO holds, or a busy process would block the relay for all others.
const CALLS_PER_LINE = 14;
const MAX_LINES = 16;
const CHECK_MS = 1000;
const MAX_POLL_MS = 50;

const waiting = new Map();
const lines = [];
let canMakeLines = true;
let nextNumber = 1;
let bell;

function attempt(action, ...operands) {
  try {
    return action(...operands);
  } catch {
    return undefined;
  }
}

function openBell() {
  const channel = fs.readFileSync(`${HOME}/.go`, "utf8").split(/\s/)[1];
  if (channel === "poll") return undefined;
  return { fd: fs.openSync(`${HOME}/.bell`, FIFO_FLAGS), takesCalls: channel === "stream" };
}

const ring = (text) => bell && attempt(fs.writeSync, bell.fd, text) === text.length;

// A FIFO on which calls hear of their answers. Their timers keep the process alive; it does not.
class Line {
  name = Math.floor((1 + Math.random()) * 2 ** 44).toString(16);
  path = `${HOME}/.line.${this.name}`;
  users = 0;
  unread = "";

  constructor() {
    require("node:child_process").execFileSync("mkfifo", [this.path], { stdio: "ignore" });
    const { Socket } = require("node:net");
    const buffer = Buffer.allocUnsafe(65536);
    const onread = { buffer, callback: (size) => this.hear(buffer.toString("latin1", 0, size)) };
    const fd = fs.openSync(this.path, FIFO_FLAGS);
    new Socket({ fd, readable: true, writable: false, onread }).unref();
    if (lines.length === 0) {
      process.once("exit", () => lines.forEach((line) => attempt(fs.unlinkSync, line.path)));
    }
  }

  hear(text) {
    const rings = (this.unread + text).split("\n");
    this.unread = rings.pop();
    for (const heard of rings) {
      const space = heard.indexOf(" ");
      waiting.get(heard.slice(0, space))?.check(heard.slice(space + 1));
    }
  }
}

function takeLine() {
  let line = lines.find((candidate) => candidate.users < CALLS_PER_LINE);
  if (!line && bell && canMakeLines && lines.length < MAX_LINES) {
    line = attempt(() => new Line());
    if (line) lines.push(line);
    else canMakeLines = false;
  }
  if (line) line.users++;
  return line;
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

  constructor(number, name, { json, attachment }, resolve) {
    const flags = `"accept_bytes":true${attachment ? ',"bytes":true' : ""}`;
    this.body = `{"id":"${number}","name":${JSON.stringify(name)},"arguments":${json},${flags}}`;
    this.number = number;
    this.stem = CALLS + number;
    this.attachment = attachment;
    this.resolve = resolve;
    this.line = takeLine();
    // Calls past the last line share the first, on which they get no more than a few bytes.
    this.wakeLine = this.line ?? lines[0];
    this.patience = this.wakeLine ? CHECK_MS : 1;
  }

  send() {
    waiting.set(this.number, this);
    try {
      if (!this.sendByRing()) this.publish();
      this.wait();
    } catch (fault) {
      this.settle({ code: "limit", refusal: `cannot write the request: ${fault.message}` });
    }
  }

  sendByRing() {
    if (!this.line || !bell.takesCalls || this.attachment || this.body.length > MAX_RING) {
      return false;
    }
    const body = toAscii(this.body);
    const text = `call ${this.number} ${this.line.name} ${body.length} ${body}\n`;
    return text.length < 2 * MAX_RING && ring(text);
  }

  publish() {
    this.onDisk = true;
    if (this.attachment) fs.writeFileSync(`${this.stem}.request.msgpack`, this.attachment);
    fs.writeFileSync(`${this.stem}.part`, this.body);
    if (this.wakeLine) fs.symlinkSync(this.wakeLine.path, `${this.stem}.wake`);
    fs.renameSync(`${this.stem}.part`, `${this.stem}.request.json`);
    ring(`file ${this.number}\n`);
  }

  wait() {
    this.timer = setTimeout(() => {
      if (this.check("")) return;
      // The ring may have been lost. The host knows a call that it has already seen.
      if (!this.onDisk) attempt(() => this.publish());
      if (!this.wakeLine) this.patience = Math.min(this.patience * 1.3, MAX_POLL_MS);
      this.wait();
    }, this.patience);
  }

  // Settles the call if its response is whole by now.
  check(heard) {
    const response = attempt(() => (heard ? decode(heard) : this.read()));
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
    if (this.line) this.line.users--;
    for (const name of this.onDisk ? [...CALL_FILES, "part"] : []) {
      if (fs.existsSync(`${this.stem}.${name}`)) attempt(fs.unlinkSync, `${this.stem}.${name}`);
    }
    this.resolve(response);
  }
}

// Calls `resolve` once, with {value} or {refusal, code}.
function send(name, encoded, resolve) {
  if (bell === undefined) bell = attempt(openBell) ?? null;
  let number;
  try {
    number = claim();
  } catch (fault) {
    resolve({ code: "unavailable", refusal: `cannot claim a call number: ${fault.message}` });
    return;
  }
  new Call(number, name, encoded, resolve).send();
}

module.exports = { send };

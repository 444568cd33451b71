// Reads an interpreter's stdout and stderr, and keeps the part of them that the host wants.
"use strict";

const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { Socket } = require("node:net");
const { attempt } = require("./calls.cjs");

const EVENT_BYTES = 128 * 1024;
// More than a pipe holds, so a child that never stops printing cannot hold up `done`.
const MAX_DRAIN_READS = 32;
const buffer = Buffer.allocUnsafe(65536);

// Node's own pipes are sockets, through which /dev/stdout cannot be opened. So FIFOs come first.
function makePipes(paths) {
  execFileSync("mkfifo", paths, { stdio: "ignore" });
  return paths.map((path) => {
    const fd = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    const writer = fs.openSync(path, "w");
    fs.unlinkSync(path);
    return { writer, reader: new Socket({ fd, readable: true, writable: false }) };
  });
}

// Passes on all that has been written to `reader` by now.
function drain(reader, receive) {
  for (let reads = 0; reads < MAX_DRAIN_READS && !reader.destroyed; reads++) {
    const size = attempt(fs.readSync, reader._handle.fd, buffer);
    if (!size) return;
    receive(Buffer.from(buffer.subarray(0, size)));
  }
}

// One stream of one execution.
class Capture {
  size = 0;
  sent = 0;
  head = [];
  tail = [];
  tailSize = 0;
  mustReportSize = false;

  constructor(stream, { token, output_kept, output_stop }) {
    this.members = { event: "output", token, stream };
    this.headLimit = Math.ceil(Number(output_kept) / 2);
    this.tailLimit = Number(output_kept) - this.headLimit;
    this.stop = Number(output_stop);
  }

  // Returns whether there is news for the host.
  add(chunk) {
    const room = Math.max(this.headLimit - this.size, 0);
    if (this.size <= this.stop && this.size + chunk.length > this.stop) this.mustReportSize = true;
    this.size += chunk.length;
    if (room > 0) this.head.push(chunk.subarray(0, room));
    if (chunk.length > room) {
      this.tail.push(chunk.subarray(room));
      this.tailSize += chunk.length - room;
      while (this.tailSize - this.tail[0]?.length >= this.tailLimit) {
        this.tailSize -= this.tail.shift().length;
      }
    }
    return room > 0 || this.mustReportSize;
  }

  events(offset, bytes) {
    const events = [];
    for (let at = 0; at < bytes.length || this.mustReportSize; at += EVENT_BYTES) {
      const part = bytes.subarray(at, at + EVENT_BYTES);
      const text = part.toString();
      const data = text.includes("\ufffd") ? part : text;
      events.push({ ...this.members, offset: offset + at, data, size: this.size });
      this.mustReportSize = false;
    }
    return events;
  }

  takeHead() {
    const bytes = Buffer.concat(this.head.splice(0));
    this.sent += bytes.length;
    return this.events(this.sent - bytes.length, bytes);
  }

  takeRest() {
    const head = this.takeHead();
    const tail = Buffer.concat(this.tail).subarray(Math.max(this.tailSize - this.tailLimit, 0));
    this.mustReportSize = this.size > this.sent;
    return [...head, ...this.events(this.size - tail.length, tail)];
  }
}

module.exports = { Capture, drain, makePipes };

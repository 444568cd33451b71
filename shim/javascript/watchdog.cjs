// A thread of the interpreter. It breaks a busy loop, which keeps the main thread from reading.
"use strict";

const { Session } = require("node:inspector");
const { Socket } = require("node:net");
const { workerData: running } = require("node:worker_threads");

const monitor = new Socket({ fd: 4 });
monitor.on("data", () => {
  if (!Atomics.load(running, 0)) return;
  const session = new Session();
  session.connectToMainThread();
  session.post("Runtime.terminateExecution", () => session.disconnect());
});
monitor.on("error", () => {});
monitor.on("close", () => process.kill(0, "SIGKILL"));

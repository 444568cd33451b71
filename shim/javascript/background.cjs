// Decides when an execution is over. As in a plain run, that is when Node's event loop has nothing
// left to wait for. What might never end is unref'd: it goes on, but holds up no execution.
"use strict";

const { performance } = require("node:perf_hooks");
const process = require("node:process");
const { clearTimeout, setInterval, setTimeout } = require("node:timers");
const { isWaiting } = require("./calls.cjs");

// How long an execution waits after its last statement or tool call, for sockets, child processes
// and workers, and for all else.
const HANDLE_MS = 1000;
const LINGER_MS = 3000;
const LOOK_MS = 20;

// The timers of this execution, each with when it was made.
const timers = new Map();
const olderIntervals = new Set();
let pruneAt = 1024;

// Node has no list of timers, and async_hooks would slow every promise. Each timer's constructor
// sets this member, whichever module made it.
function watchTimers() {
  const sample = setTimeout(() => {});
  clearTimeout(sample);
  function set(value) {
    Object.defineProperty(this, "_repeat", { value, writable: true, enumerable: true });
    if (timers.size >= pruneAt) {
      for (const timer of timers.keys()) if (timer._destroyed) timers.delete(timer);
      pruneAt = 2 * timers.size + 1024;
    }
    timers.set(this, performance.now());
  }
  Object.defineProperty(Object.getPrototypeOf(sample), "_repeat", { set });
}

function unrefHandles(isChosen) {
  for (const handle of process._getActiveHandles()) if (isChosen(handle)) handle.unref?.();
}

// Calls `done` when the work that the program left has finished. Returns a function that cancels.
function awaitBackground(done) {
  const began = performance.now();
  let since = began;
  const paused = new Map();
  function look() {
    const now = performance.now();
    // An interval that calls tools would otherwise always have given us one more to wait for.
    for (const timer of now > began + HANDLE_MS ? [...olderIntervals, ...timers.keys()] : []) {
      if (!timer._repeat || timer._destroyed || timer === ticker || paused.has(timer)) continue;
      paused.set(timer, timer._onTimeout);
      timer._onTimeout = () => {};
    }
    if (isWaiting()) since = now;
    if (now > since + LINGER_MS) return done();
    for (const [timer, made] of timers) {
      if (timer._repeat || made + timer._idleTimeout > since + LINGER_MS) timer.unref();
    }
    return unrefHandles((handle) => "listening" in handle || now > since + HANDLE_MS);
  }
  const ticker = setInterval(look, LOOK_MS);
  process.once("beforeExit", done);
  look();
  return () => {
    clearTimeout(ticker);
    for (const [timer, callback] of paused) if (!timer._destroyed) timer._onTimeout = callback;
    process.off("beforeExit", done);
  };
}

function cancelTimers() {
  for (const timer of timers.keys()) if (timer.hasRef() || timer._repeat) clearTimeout(timer);
}

// Whatever runs now belongs to no later execution.
function disown() {
  for (const timer of timers.keys()) if (timer.unref()._repeat) olderIntervals.add(timer);
  for (const timer of olderIntervals) if (timer._destroyed) olderIntervals.delete(timer);
  timers.clear();
  unrefHandles(() => true);
}

module.exports = { awaitBackground, cancelTimers, disown, watchTimers };

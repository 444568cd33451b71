// Finds and kills the processes that a session's interpreter started.
"use strict";

const fs = require("node:fs");
const { attempt } = require("./calls.cjs");

const MAX_PASSES = 10;

// In the unit of a process's start time.
const ticksSinceBoot = () =>
  Math.round(parseFloat(attempt(fs.readFileSync, "/proc/uptime", "latin1")) * 100);

function listProcesses() {
  const processes = new Map();
  for (const name of attempt(fs.readdirSync, "/proc") ?? []) {
    const stat = /^\d/.test(name) && attempt(fs.readFileSync, `/proc/${name}/stat`, "latin1");
    if (!stat) continue;
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const [pid, parent, session, started] = [name, fields[1], fields[3], fields[19]].map(Number);
    if (fields[0] !== "Z") processes.set(pid, { pid, parent, session, started });
  }
  return processes;
}

// A process that has left both its parent and its POSIX session still has the variable.
function belongsTo({ pid, sessionFile }, candidate) {
  if (candidate.parent === pid || candidate.session === pid) return true;
  const environment = attempt(fs.readFileSync, `/proc/${candidate.pid}/environ`);
  return Boolean(environment?.includes(`HOSTCALL_SESSION=${sessionFile}\0`));
}

// Kills each tree of the interpreter's processes whose root `isChosen`.
function killTrees(interpreter, isChosen) {
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const processes = listProcesses();
    processes.delete(interpreter.pid);
    const own = new Set([...processes.values()].filter((found) => belongsTo(interpreter, found)));
    const doomed = [...processes.values()].filter((found) => {
      let root;
      for (let up = found; up; up = processes.get(up.parent)) if (own.has(up)) root = up;
      return root && isChosen(root);
    });
    if (doomed.length === 0) return;
    for (const { pid } of doomed) attempt(process.kill, pid, "SIGKILL");
  }
}

module.exports = { killTrees, ticksSinceBoot };

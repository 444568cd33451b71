// usage: node monty.mjs executions COUNT | forks COUNT | try PROGRAM...
// The in-process reference. Prints samples in nanoseconds, or whether each program's value is true.
import assert from "node:assert/strict";
import { Monty, MontyError, MontyRepl } from "@pydantic/monty";

const WARM_UP = 50;
const externalFunctions = { echo: (members) => members };
const step = (name, number) => `reply = ${name}(number=${number}, text='hello')\nreply['number']`;

function timed(count, action) {
  const samples = Array.from({ length: WARM_UP + Number(count) }, (_, number) => {
    const began = process.hrtime.bigint();
    const value = action(number);
    const took = process.hrtime.bigint() - began;
    assert.equal(value, number);
    return Number(took);
  });
  return samples.slice(WARM_UP);
}

function succeeds(program) {
  try {
    return new Monty(program).run() === true;
  } catch (error) {
    if (error instanceof MontyError) return false;
    throw error;
  }
}

const commands = {
  // MontyRepl, which keeps variables, takes no external functions in this package.
  executions: (count) =>
    timed(count, (number) => new Monty(step("echo", number)).run({ externalFunctions })),
  forks(count) {
    const parent = new MontyRepl();
    parent.feed("pass");
    return timed(count, (number) => MontyRepl.load(parent.dump()).feed(step("dict", number)));
  },
  try: (...programs) => programs.map(succeeds),
};
const [command, ...words] = process.argv.slice(2);
console.log(JSON.stringify(commands[command](...words)));

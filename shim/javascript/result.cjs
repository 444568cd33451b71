// Describes the value of a program's last expression to the host.
"use strict";

const { EventEmitter } = require("node:events");
const process = require("node:process");
const { inspect, types } = require("node:util");
const { attempt, sendControlAndWait } = require("./calls.cjs");
const { encode } = require("./values.cjs");

const MAX_TEXT = 8000;
// For the members of the request that are around the value.
const ENVELOPE_BYTES = 512;

// What setTimeout, spawn, listen and on return says nothing about the program's result.
const isHandle = (value) => value instanceof EventEmitter || typeof value?.hasRef === "function";

function show(value) {
  const showUpTo = (depth, maxArrayLength) =>
    inspect(value, { depth, maxArrayLength, maxStringLength: MAX_TEXT });
  // A look at part of a large value is enough to fill the text, and much quicker.
  let text = showUpTo(8, 100);
  if (text.length < MAX_TEXT && /more item|\[(Object|Array)\]/.test(text)) {
    text = showUpTo(64, MAX_TEXT / 2);
  }
  const cut = text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT - 3)}...` : text;
  // The host refuses lone surrogates, which the cut can make.
  return Buffer.from(cut).toString();
}

// The members `text`, `value` and `attachment`, or undefined if there is nothing to show.
function describe(value, messageBytes) {
  if (value === undefined || attempt(isHandle, value)) return undefined;
  const text = attempt(show, value) ?? "[a value that cannot be shown]";
  const { json, attachment } = attempt(encode, value) ?? {};
  if (json === undefined) return { text };
  const size = Buffer.byteLength(JSON.stringify([text, json])) + (attachment?.length ?? 0);
  if (size + ENVELOPE_BYTES > messageBytes) return { text };
  return { text, value: json, attachment: attachment || undefined };
}

// A handler on a promise would hide its rejection, so it gets none until the program is over.
function reportAtExit(last, messageBytes) {
  let value;
  const keep = (settled) => (value = settled);
  if (types.isPromise(last)) process.once("beforeExit", () => last.then(keep, () => {}));
  else keep(last);
  process.once("exit", () => {
    const members = describe(value, messageBytes);
    if (members) attempt(sendControlAndWait, "result", encode(members));
  });
}

module.exports = { describe, reportAtExit };

// Shows errors in the program's terms: its short name, its own lines, and no frames of ours.
"use strict";

const fs = require("node:fs");
const { inspect, types } = require("node:util");

const OWN_FILE = /^node:(internal\/|inspector|vm|diagnostics_channel)|\/node_modules\/host_tools\//;
const MAX_QUOTE = 200;

// By the name of a program that was rewritten when its types were stripped.
const sourceMaps = new Map();

function showFrame(frame) {
  const name = frame.getScriptNameOrSourceURL();
  const [line, column] = [frame.getLineNumber(), frame.getColumnNumber()];
  const entry = sourceMaps.get(name)?.findEntry(line - 1, column - 1);
  if (entry?.originalLine === undefined) return String(frame);
  const place = `:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
  return String(frame).replace(`:${line}:${column}`, place);
}

// Also for the errors that a program catches and prints.
function shortenStacks() {
  Error.prepareStackTrace = (error, frames) => {
    const shown = frames.filter((frame) => !OWN_FILE.test(frame.getFileName() ?? ""));
    return [Error.prototype.toString.call(error), ...shown.map(showFrame)].join("\n    at ");
  };
}

function syntaxError(message, name, line) {
  const error = Object.defineProperty(new SyntaxError(message), "line", { value: line });
  error.stack = `SyntaxError: ${message}\n    at ${name}${line ? `:${line}` : ""}`;
  return error;
}

// Puts the program's line under the first frame that names it, unless that repeats the message.
function quoteLine(text, message, { name, source }) {
  const lines = text.split("\n");
  const at = lines.findIndex((line) => /^ +at /.test(line) && line.includes(`${name}:`));
  const number = parseInt(lines[at]?.split(`${name}:`)[1]);
  const quote = source.split("\n")[number - 1]?.trim();
  if (!quote || quote.length > MAX_QUOTE || (message && quote.includes(message))) return text;
  lines[at] = lines[at].replace(/( \{)?$/, (brace) => `\n      ${quote}${brace && "\n{"}`);
  return lines.join("\n");
}

// `program` has its `name` and `source`, and in a plain run the `file` that Node loaded.
function printError(error, program) {
  let text;
  try {
    text = inspect(error, { depth: 4, maxArrayLength: 100, colors: false });
    if (!types.isNativeError(error)) text = `Uncaught ${text}`;
    for (const path of program?.file ? [`file://${program.file}`, program.file] : []) {
      text = text.replaceAll(path, program.name);
    }
    // Node quotes the rewritten line of an import that fails.
    text = text.replaceAll(";globalThis.$value=", "");
    if (program) text = quoteLine(text, error?.message, program);
  } catch {
    text ??= "an error that cannot be shown";
  }
  try {
    fs.writeFileSync(2, `${text}\n`);
  } catch {
    // The program has closed stderr.
  }
}

module.exports = { printError, shortenStacks, sourceMaps, syntaxError };

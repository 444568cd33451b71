// Call the host's tools: await tools.NAME({...}), or await tools.call(name, {...}).
"use strict";

const { send } = require("./calls.cjs");
const { encode, withContent } = require("./values.cjs");

// From each wrapper's name to its tool's entry, or to such a table for a server. An entry is the
// tool's exact name, a newline, and its parameters as JSON.
const TOOLS = JSON.parse("{}");
// What `await`, JSON.stringify and module loaders look for on any object.
const PROBES = new Set(["then", "toJSON", "__esModule", "href"]);

// `code` is unknown_tool, invalid_arguments, limit, denied, failed, timeout or unavailable.
// `data` is what an MCP server sent with its error, if anything.
class HostToolError extends Error {
  constructor(message, code = "failed") {
    super(message);
    this.code = code;
  }
}
HostToolError.prototype.name = "HostToolError";

const parameterLists = new Map();

function toArguments(name, given) {
  const [first = {}] = given;
  if (given.length <= 1 && first?.constructor === Object) return first;
  // The host refuses an unknown tool, and suggests the nearest.
  if (!parameterLists.has(name)) return first;
  return require("./arguments.cjs").bind(name, JSON.parse(parameterLists.get(name)), given);
}

// The stack is that of the program's call, without the frames from `entry` inwards.
function start(entry, name, given) {
  const site = {};
  Error.captureStackTrace(site, entry);
  return new Promise((resolve, reject) => {
    const settle = ({ value, content, refusal, code, data }) => {
      if (refusal === undefined) return resolve(withContent(value, content));
      const error = new HostToolError(refusal, code);
      if (data !== undefined) error.data = data;
      error.stack = String(site.stack).replace(/.*/, () => String(error));
      return reject(error);
    };
    try {
      if (typeof name !== "string") throw new TypeError("a tool's name must be a string");
      send(name, encode(toArguments(name, given)), settle);
    } catch (fault) {
      if (fault instanceof RangeError) {
        settle({ code: "limit", refusal: "$: the value is too large, or nested too deeply" });
      } else {
        settle({ code: "invalid_arguments", refusal: String(fault?.message ?? fault) });
      }
    }
  });
}

function call(name, ...given) {
  return start(call, name, given);
}

function wrapEntry(entry) {
  const [name, parameters] = entry.split("\n");
  parameterLists.set(name, parameters);
  return wrap(name);
}

function wrap(name) {
  const wrapper = (...given) => start(wrapper, name, given);
  return Object.defineProperty(wrapper, "name", { value: name });
}

// A name that is not in the table goes to the host, whose refusal suggests the nearest.
function namespace(table, prefix) {
  const members = Object.entries(table).map(([key, entry]) => [
    key,
    typeof entry === "string" ? wrapEntry(entry) : namespace(entry, `${key}.`),
  ]);
  const get = (target, key, receiver) =>
    typeof key === "symbol" || key in target || PROBES.has(key)
      ? Reflect.get(target, key, receiver)
      : wrap(prefix + key);
  return Object.setPrototypeOf(Object.fromEntries(members), new Proxy({}, { get }));
}

const tools = Object.assign(namespace(TOOLS, ""), { call, HostToolError });
for (const alias of ["default", "tools"]) {
  if (!Object.hasOwn(tools, alias)) Object.defineProperty(tools, alias, { value: tools });
}
// For a session whose servers have changed their tools.
function replaceTools(table) {
  for (const key of Object.keys(tools)) delete tools[key];
  Object.assign(tools, namespace(JSON.parse(table), ""), { call, HostToolError });
}
Object.defineProperty(tools, Symbol.for("hostcall.replaceTools"), { value: replaceTools });
module.exports = tools;

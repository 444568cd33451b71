// Call the host's tools: await tools.NAME({...}), or await tools.call(name, {...}).
"use strict";

const { send } = require("./calls.cjs");
const { encode } = require("./values.cjs");

// From each wrapper's name to its tool's, or to such a table for a server.
const TOOLS = JSON.parse("{}");
// What `await`, JSON.stringify and module loaders look for on any object.
const PROBES = new Set(["then", "toJSON", "__esModule", "href"]);

// `code` is unknown_tool, invalid_arguments, limit, denied, failed, timeout or unavailable.
class HostToolError extends Error {
  constructor(message, code = "failed") {
    super(message);
    this.code = code;
  }
}
HostToolError.prototype.name = "HostToolError";

// The stack is that of the program's call, without the frames from `entry` inwards.
function start(entry, name, args = {}) {
  const site = {};
  Error.captureStackTrace(site, entry);
  return new Promise((resolve, reject) => {
    const settle = ({ value, refusal, code }) => {
      if (refusal === undefined) return resolve(value);
      const error = new HostToolError(refusal, code);
      error.stack = String(site.stack).replace(/.*/, () => String(error));
      return reject(error);
    };
    try {
      if (typeof name !== "string") throw new TypeError("a tool's name must be a string");
      send(name, encode(args), settle);
    } catch (fault) {
      if (fault instanceof RangeError) {
        settle({ code: "limit", refusal: "$: the value is too large, or nested too deeply" });
      } else {
        settle({ code: "invalid_arguments", refusal: String(fault?.message ?? fault) });
      }
    }
  });
}

function call(name, args) {
  return start(call, name, args);
}

function wrap(name) {
  const wrapper = (args) => start(wrapper, name, args);
  return Object.defineProperty(wrapper, "name", { value: name });
}

// A name that is not in the table goes to the host, whose refusal suggests the nearest.
function namespace(table, prefix) {
  const members = Object.entries(table).map(([key, entry]) => [
    key,
    typeof entry === "string" ? wrap(entry) : namespace(entry, `${key}.`),
  ]);
  const get = (target, key, receiver) =>
    typeof key === "symbol" || key in target || PROBES.has(key)
      ? Reflect.get(target, key, receiver)
      : wrap(prefix + key);
  return Object.setPrototypeOf(Object.fromEntries(members), new Proxy({}, { get }));
}

const tools = Object.assign(namespace(TOOLS, ""), { call, HostToolError });
if (!Object.hasOwn(tools, "default")) Object.defineProperty(tools, "default", { value: tools });
module.exports = tools;

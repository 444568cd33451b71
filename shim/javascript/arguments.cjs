// Binds the positional arguments of a call, such as tools.get_order(7), to the tool's parameters.
"use strict";

const { types } = require("node:util");

const isRecord = (value) =>
  types.isMap(value) || Object.prototype.toString.call(value) === "[object Object]";

// As in ids.map(tools.get_order), which passes each item's index and the list too.
const isCallback = ([item, index, list, ...rest]) =>
  rest.length === 0 && Array.isArray(list) && Number.isInteger(index) && list[index] === item;

// `parameters` has [name, whether it may be an object] for each, in the order of the signature.
// Returns the object of arguments, or throws a TypeError that shows the right call.
function bind(tool, parameters, given) {
  const values = isCallback(given) ? given.slice(0, 1) : [...given];
  while (values.length > 0 && values.at(-1) === undefined) values.pop();
  const names = parameters.map(([name]) => name);
  const refuse = (why) => {
    const fix = names.length > 0 ? `one object: ${tool}({${names.join(", ")}})` : "one object";
    throw new TypeError(`${tool} ${why}; pass its arguments by name, in ${fix}`);
  };
  if (isRecord(values[0])) {
    if (values.length > 1) refuse("got more arguments after an object");
    return values[0];
  }
  // As in tools.search("cats", {limit: 5}).
  const last = values.at(-1);
  const endsWithNames = isRecord(last) && !types.isMap(last) && !parameters[values.length - 1]?.[1];
  const named = endsWithNames ? Object.entries(values.pop()) : [];
  if (values.length > names.length) refuse("got more positional arguments than it has parameters");
  const bound = values.map((value, i) => [names[i], value]);
  for (const [name] of named) {
    if (names.slice(0, values.length).includes(name)) refuse(`got ${name} twice`);
  }
  return Object.fromEntries([...bound, ...named]);
}

module.exports = { bind };

// Turns values into JSON with its attachment of bytes, and back.
"use strict";

const { types } = require("node:util");

const PLAIN_DEPTH = 64;
const LONG_INTEGER = /[:,[]-?\d{16,}[,\]}]/;
const ESCAPE_QUOTE_OR_LONG_INTEGER = /\\.|"|(?<=[:,[])-?\d{16,}(?=[,\]}])/g;

const isExactAsJson = (number) =>
  Math.abs(number) <= Number.MAX_SAFE_INTEGER && !Object.is(number, -0);

// Whether JSON.stringify would carry the value unchanged.
function isPlain(value, depth) {
  if (typeof value === "number") return isExactAsJson(value);
  if (typeof value !== "object") return typeof value === "string" || typeof value === "boolean";
  if (value === null) return true;
  if (depth > PLAIN_DEPTH) return false;
  if (Array.isArray(value)) {
    for (const item of value) if (!isPlain(item, depth + 1)) return false;
    return true;
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  for (const key in value) {
    const member = value[key];
    if (member !== undefined && !isPlain(member, depth + 1)) return false;
  }
  return true;
}

class Writer {
  path = [];
  above = new Set();
  bytes = [];

  refuse(why) {
    const steps = this.path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`));
    throw new TypeError(`$${steps.join("").slice(0, 200)}: ${why}`);
  }

  write(value) {
    if (typeof value === "bigint") return String(value);
    if (typeof value === "number") return this.writeNumber(value);
    if (isPlain(value, Infinity)) return JSON.stringify(value);
    if (types.isUint8Array(value) || types.isAnyArrayBuffer(value)) {
      this.bytes.push([[...this.path], types.isUint8Array(value) ? value : new Uint8Array(value)]);
      return "null";
    }
    if (this.above.has(value)) this.refuse("the value contains itself");
    this.above.add(value);
    const text = this.writeObject(value);
    this.above.delete(value);
    return text;
  }

  // A Number past 2^53 may have been rounded, so it must not arrive as an exact integer.
  writeNumber(number) {
    if (!Number.isFinite(number)) this.refuse(`${number} cannot cross; send null or a string`);
    if (isExactAsJson(number)) return String(number);
    return number === 0 ? "-0.0" : number.toExponential();
  }

  writeAt(step, value) {
    this.path.push(step);
    const text = this.write(value);
    this.path.pop();
    return text;
  }

  writeMap(map) {
    if ([...map.keys()].some((key) => typeof key !== "string")) {
      this.refuse("a Map's keys must be strings; send Object.fromEntries(map) or [...map]");
    }
    return this.writeObject(Object.fromEntries(map));
  }

  writeObject(value) {
    if (Array.isArray(value)) return `[${Array.from(value, (item, i) => this.writeAt(i, item))}]`;
    if (types.isSet(value) || types.isTypedArray(value)) return this.writeObject([...value]);
    if (types.isMap(value)) return this.writeMap(value);
    if (value === undefined) this.refuse("undefined cannot cross; send null, or leave it out");
    if (types.isDate(value) && Number.isNaN(value.getTime())) this.refuse("the Date is invalid");
    if (typeof value?.toJSON === "function") return this.write(value.toJSON());
    const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
    if (kind === "Promise") this.refuse("a Promise cannot cross; await it first");
    if (/Iterator|Generator$/.test(kind)) this.refuse(`${kind} cannot cross; send [...items]`);
    if (kind !== "Object") this.refuse(`${kind} cannot cross; convert it to JSON types or bytes`);
    const members = Object.entries(value)
      .filter(([, member]) => member !== undefined)
      .map(([key, member]) => `${JSON.stringify(key)}:${this.writeAt(key, member)}`);
    return `{${members}}`;
  }
}

function pack(value, chunks) {
  const header = (tag, number) =>
    chunks.push(Buffer.of(tag, number >>> 24, number >>> 16, number >>> 8, number));
  if (typeof value === "number") {
    header(0xce, value);
  } else if (Array.isArray(value)) {
    header(0xdd, value.length);
    for (const item of value) pack(item, chunks);
  } else {
    const data = typeof value === "string" ? Buffer.from(value) : value;
    header(data === value ? 0xc6 : 0xdb, data.length);
    chunks.push(data);
  }
  return chunks;
}

// Lone surrogates stay escapes, which the host refuses with their path.
function encode(value) {
  if (isPlain(value, 0)) return { json: JSON.stringify(value) };
  const writer = new Writer();
  const json = writer.write(value);
  return { json, attachment: writer.bytes.length > 0 && Buffer.concat(pack(writer.bytes, [])) };
}

function decode(json) {
  if (!LONG_INTEGER.test(json)) return JSON.parse(json);
  // The host never sends a lone surrogate, so one can mark the integers.
  const mark = "\ud800";
  let inString = false;
  const marked = json.replace(ESCAPE_QUOTE_OR_LONG_INTEGER, (token) => {
    if (token === '"') inString = !inString;
    else if (!inString && !Number.isSafeInteger(Number(token))) return `"${mark}${token}"`;
    return token;
  });
  const isMarked = (value) => typeof value === "string" && /^\ud800[-\d]/.test(value);
  return JSON.parse(marked, (_, value) => (isMarked(value) ? BigInt(value.slice(1)) : value));
}

// The part of MessagePack that attachments use: each tag's kind, and the width of its size.
const TAGS = new Map([
  ...[1, 2, 4].map((width, i) => [0xc4 + i, ["bin", width]]),
  ...[1, 2, 4].map((width, i) => [0xcc + i, ["integer", width]]),
  ...[1, 2, 4].map((width, i) => [0xd9 + i, ["str", width]]),
  ...[2, 4].map((width, i) => [0xdc + i, ["array", width]]),
]);

function unpack(take) {
  const tag = take(1)[0];
  if (tag < 0x80) return tag;
  const [kind, width] = TAGS.get(tag) ?? [tag < 0xa0 ? "array" : "str", 0];
  const size = width ? take(width).readUIntBE(0, width) : tag & (kind === "str" ? 0x1f : 0x0f);
  if (kind === "integer") return size;
  if (kind === "array") return Array.from({ length: size }, () => unpack(take));
  return kind === "str" ? take(size).toString() : take(size);
}

// Puts an attachment's bytes in their places in a response.
function attach(response, attachment) {
  let at = 0;
  const take = (size) => {
    if (at + size > attachment.length) throw new RangeError("the attachment is not whole yet");
    return attachment.subarray(at, (at += size));
  };
  for (const [path, data] of unpack(take)) {
    const steps = ["value", ...path];
    const last = steps.pop();
    // A copy, so that its `buffer` holds these bytes alone.
    const bytes = Buffer.from(new Uint8Array(data).buffer);
    steps.reduce((holder, step) => holder[step], response)[last] = bytes;
  }
}

function decodeMember(holder, key) {
  if (typeof holder?.[key] !== "string") return;
  holder[key] = Buffer.from(new Uint8Array(Buffer.from(holder[key], "base64")).buffer);
}

// Puts the blocks that a server sent beside a value where comparing and printing do not look.
function withContent(value, blocks) {
  if (!blocks || typeof value !== "object" || value === null) return value;
  for (const block of blocks) {
    decodeMember(block, "data");
    decodeMember(block?.resource, "blob");
  }
  const key = Object.hasOwn(value, "extraContent") ? Symbol.for("extraContent") : "extraContent";
  return Object.defineProperty(value, key, { value: blocks, writable: true, configurable: true });
}

module.exports = { attach, decode, encode, withContent };

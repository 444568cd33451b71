// Strips TypeScript's types, with Node's own stripper where it has one, and else with esbuild.
"use strict";

const Module = require("node:module");
const process = require("node:process");
const { sourceMaps, syntaxError } = require("./errors.cjs");
const { applyEdits, isBareReturn, parses, scan, topLevel } = require("./syntax.cjs");

const NO_STRIPPER =
  "TypeScript's types cannot be stripped here. Write plain JavaScript, or install esbuild " +
  "(apt-get install esbuild) or Node 22.13 or later in the sandbox.";
const INLINE_MAP = /\/\/# sourceMappingURL=data:application\/json[^,\n]*,(\S*)\s*$/;
// A later execution may use an import that this one does not. esbuild 0.18 renamed the option.
const TSCONFIG = { compilerOptions: { preserveValueImports: true, verbatimModuleSyntax: true } };

// Each stripper returns {code}, {message, line} for a syntax error, or nothing if it cannot help.
function stripWithNode(source, options) {
  if (!Module.stripTypeScriptTypes) return undefined;
  const { emitWarning } = process;
  process.emitWarning = () => {}; // That the function is experimental.
  try {
    return { code: Module.stripTypeScriptTypes(source, options) };
  } catch (error) {
    if (error.code !== "ERR_INVALID_TYPESCRIPT_SYNTAX") return undefined;
    return { message: error.message, line: Number(/^.*:(\d+)\n/.exec(error.stack)?.[1]) };
  } finally {
    process.emitWarning = emitWarning;
  }
}

function stripWithEsbuild(source) {
  const flags = ["--loader=ts", "--sourcemap=inline", "--sources-content=false", "--charset=utf8"];
  flags.push("--log-level=error", "--color=false", `--tsconfig-raw=${JSON.stringify(TSCONFIG)}`);
  const options = { input: source, encoding: "utf8", maxBuffer: Infinity };
  const { spawnSync } = require("node:child_process");
  const { error, status, stdout, stderr } = spawnSync("esbuild", flags, options);
  if (error?.code === "ENOENT") return undefined;
  if (status === 0) return { code: stdout };
  const [, message, line] = /\[ERROR\] (.*)\s+<stdin>:(\d+):/.exec(stderr) ?? [];
  if (message) return { message, line: Number(line) };
  return { message: `esbuild failed: ${error?.message ?? stderr.split("\n")[0]}` };
}

// Puts a last statement such as {a: 1, b: 2} in parentheses.
function objectEdits(source, tokens) {
  const top = tokens.filter((token) => token.depth === 0);
  while (top.at(-1)?.text === ";") top.pop();
  const [before, open, close] = [-3, -2, -1].map((i) => top.at(i));
  if (open?.text !== "{" || !/^[;}]$/.test(before?.text ?? ";")) return [];
  if (before?.text === "}" && !open.startsLine) return [];
  const object = source.slice(open.start, close.end);
  return parses(`(${object})`) ? [[open.start, open.start, ";("], [close.end, close.end, ")"]] : [];
}

// The strippers take no top-level `return`, and no object or nameless function as a statement.
function disguise(source, marker) {
  const tokens = scan(source);
  const edits = topLevel(tokens, "return").map((i) => {
    const { start, end } = tokens[i];
    return [start, end, isBareReturn(tokens, i) ? `${marker};` : `${marker} =`];
  });
  const semicolons = edits.filter(([, end, text]) => text.endsWith(";") && source[end] === ";");
  for (const edit of semicolons) edit[1]++;
  if (tokens.slice(0, 3).map((token) => token.text).join(" ") === "async function (") {
    const { end } = tokens.findLast((token) => token.text !== ";");
    edits.push([tokens[0].start, tokens[0].start, "("], [end, end, ")"]);
  }
  return applyEdits(source, [...edits, ...objectEdits(source, tokens)]);
}

// Returns JavaScript, or throws a SyntaxError. `fault` is V8's, if the source is not JavaScript.
function stripTypes(source, name, fault) {
  let marker = "throw $return";
  while (source.includes(marker)) marker += "_";
  const input = disguise(source, marker);
  // Only the second mode has enums and parameter properties, but only the first moves nothing.
  const result =
    stripWithNode(input, { mode: "strip" }) ??
    stripWithNode(input, { mode: "transform", sourceMap: true }) ??
    stripWithEsbuild(input);
  if (!result && !fault) return source;
  if (!result) {
    const advice = name.endsWith(".ts") ? NO_STRIPPER : `If that is a type: ${NO_STRIPPER}`;
    throw syntaxError(`${fault.message}\n${advice}`, name, fault.line);
  }
  if (result.code === undefined) throw syntaxError(result.message, name, result.line);
  const [comment = "", map] = INLINE_MAP.exec(result.code) ?? [];
  if (map) sourceMaps.set(name, new Module.SourceMap(JSON.parse(Buffer.from(map, "base64"))));
  return result.code
    .slice(0, result.code.length - comment.length)
    .replaceAll(`${marker} =`, "return")
    .replaceAll(marker, "return");
}

module.exports = { stripTypes };

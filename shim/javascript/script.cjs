// Turns a session's program into a script for V8's REPL mode. That mode allows top-level await, and
// lets a name be declared again, but only as the same kind. So every `const`, `class` and import
// becomes a `let`, and a name that the session already has keeps the kind that it has.
"use strict";

const syntax = require("./syntax.cjs");

const { applyEdits, commaEdits, isBareReturn, moduleEdits, scan, toJavaScript, topLevel } = syntax;

const NAME = /^[\p{ID_Start}$_]/u;
const EXPECTS_OPERAND = /^([-+*/%&|^<>!=?~,:.]+|new|await|typeof|void|extends)$/;

const isVar = (name) => Object.getOwnPropertyDescriptor(globalThis, name)?.configurable === false;
const keywordFor = (names) => (names.some(isVar) ? "var" : "let");

function startsStatement(tokens, i) {
  const before = tokens[i - 1]?.text ?? ";";
  if (/^(;|\}|export|default)$/.test(before)) return true;
  return tokens[i].startsLine && (!EXPECTS_OPERAND.test(before) || /^(\+\+|--)$/.test(before));
}

// The positions of the names that the `var`, `let` or `const` at `first` declares.
function declaredAt(tokens, first) {
  const base = tokens[first].depth;
  const positions = [];
  let initializerDepth = Infinity;
  for (let i = first + 1; tokens[i]?.depth >= base; i++) {
    const { text, depth } = tokens[i];
    const startsNext = i > first + 1 && NAME.test(text) && startsStatement(tokens, i);
    if (depth === base && (text === ";" || startsNext)) break;
    if (depth < initializerDepth || (depth === initializerDepth && text === ",")) {
      initializerDepth = text === "=" || text === "of" || text === "in" ? depth : Infinity;
      if (NAME.test(text) && tokens[i + 1]?.text !== ":") positions.push(i);
    }
  }
  return positions;
}

// No keyword can declare both a `var` and a `let` again, and in a loop's head a `let` would be
// another variable. Such a declaration becomes an assignment.
function variableEdits(tokens, first, isLexical, hoisted) {
  const { text, start, end, depth } = tokens[first];
  const positions = declaredAt(tokens, first);
  const names = positions.map((i) => tokens[i].text);
  if (text === "var" && !names.some(isLexical)) return [];
  if (depth === 0 && !(names.some(isVar) && names.some(isLexical))) {
    return [[start, end, keywordFor(names).padEnd(text.length)]];
  }
  const fresh = names.filter((name) => !isVar(name) && !isLexical(name));
  if (fresh.length > 0) hoisted.push(`${text === "var" ? "var" : "let"} ${fresh};`);
  if (depth > 0) return [[start, end, "   "]];
  const bare = positions.filter((i) => tokens[i].depth === 0 && tokens[i + 1]?.text !== "=");
  const resets = text === "var" ? [] : bare.map((i) => [tokens[i].end, tokens[i].end, "=void 0"]);
  return [[start, end, "0,".padEnd(text.length)], ...resets];
}

function classEdits(tokens, first) {
  const name = tokens[first + 1].text;
  if (name === "extends" || !NAME.test(name)) return [];
  const { start } = tokens[first];
  const { end } = tokens.find((token, i) => i > first && token.depth === 0 && token.text === "}");
  return [
    [start, start, `${keywordFor([name])} ${name} = `],
    [end, end, ";"],
  ];
}

// Adds to `hoisted` what must run before the first statement.
function declarationEdits(tokens, isLexical, hoisted) {
  return tokens.flatMap(({ text, depth, isMember }, i) => {
    const next = tokens[i + 1];
    const inLoopHead = depth === 1 && text === "var" && tokens[i - 2]?.text === "for";
    if ((depth > 0 && !inLoopHead) || isMember || !next) return [];
    if (/^(const|let|var)$/.test(text)) return variableEdits(tokens, i, isLexical, hoisted);
    if (text === "class" && startsStatement(tokens, i)) return classEdits(tokens, i);
    if (text !== "function") return [];
    const name = next.text === "*" ? tokens[i + 2] : next;
    const first = tokens[i - 1]?.text === "async" ? i - 1 : i;
    if (!startsStatement(tokens, first) || !isLexical(name.text)) return [];
    const alias = `${name.text}$declared`;
    hoisted.push(`let ${name.text} = $mport.rename(${alias}, "${name.text}");`);
    return [[name.start, name.end, alias]];
  });
}

function spellImport({ bindings, specifier, attributes }) {
  const options = attributes ? `{with: ${attributes}, assert: ${attributes}}` : "undefined";
  const exported = JSON.stringify(bindings.map(([name]) => name));
  const load = `await $mport.pick(${exported}, ${specifier}, ${options});`;
  return bindings.length === 0
    ? load
    : `var $imported = ${load}` +
        bindings.map(([, name], i) => `${keywordFor([name])} ${name} = $imported[${i}];`).join("");
}

// A script cannot return, and a function around it would hide its variables from later executions.
// So a `return` sets the value and then throws, and each `catch` on the way throws again.
function returnEdits(tokens) {
  const returns = topLevel(tokens, "return").flatMap((i) => {
    const value = isBareReturn(tokens, i) ? `void 0${tokens[i + 1]?.text === ";" ? "" : ";"}` : "";
    const { start, end } = tokens[i];
    return [[start, end, `for(;;$mport.leave())$value=${value}`], ...commaEdits(tokens, i)];
  });
  if (returns.length === 0) return [];
  const catches = topLevel(tokens, "catch").map((i) => {
    const { depth } = tokens[i];
    const { end } = tokens.find((next, j) => j > i && next.depth === depth && next.text === "{");
    return [end, end, "$mport.goOnLeaving();"];
  });
  return [...catches, ...returns];
}

// `isLexical` says whether the session has a `let` of that name. Throws a SyntaxError.
function toScript(program, filename, isLexical) {
  const source = toJavaScript(program.replace(/^\ufeff/, ""), filename);
  const tokens = scan(source);

  const hoisted = [];
  let leading = 0;
  // An import stays on its line, for the sake of stacks, unless other statements come before it.
  const edits = moduleEdits(source, tokens, (statement, first) => {
    if (first === leading) {
      leading = statement.last + (tokens[statement.last + 1]?.text === ";" ? 2 : 1);
      return spellImport(statement);
    }
    hoisted.push(spellImport(statement));
    return ";";
  });
  edits.push(...declarationEdits(tokens, isLexical, hoisted), ...returnEdits(tokens));
  const at = tokens[leading]?.start ?? 0;
  edits.unshift([at, at, hoisted.join("")]);
  return `${applyEdits(source, edits)}\n;void 0\n//# sourceURL=${filename}`;
}

module.exports = { toScript };

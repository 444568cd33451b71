// Finds a program's top-level statements. Node exposes no parser, so a scanner proposes where they
// begin, and V8 confirms it. Every edit keeps the program's line numbers.
"use strict";

const { Script } = require("node:vm");

const GAP = /(?:\s+|\/\/.*|\/\*[^]*?\*\/|^#!.*)*/y;
const TOKEN = /[\w$#\\\x80-\uffff]+|(["'])[^]*?(?<!\\)(?:\\\\)*\1|[^]/y;
const OPERATOR = /\+\+|--|=>|\.\.\.|[-+*/%&|^<>!=?]{1,3}?=+/y;
const REGEXP = /\/(?:[^\\/[\n]|\\.|\[(?:[^\\\]\n]|\\.)*\])+\/\w*/y;
const TEMPLATE = /[`}][^]*?(?<!\\)(?:\\\\)*(?:`|\$\{)/y;
const BEFORE_REGEXP =
  /^(?:[-+*/%&|^<>!=?~,;:([{}]+|\.\.\.|await|case|do|else|in|of|return|throw|typeof|void|yield)$/;
const STATEMENT =
  /^(?:class|const|do|else|export|finally|for|function|if|let|switch|throw|try|var|while)$/;
const BEFORE_BLOCK = /^(?:[;:{]|catch|do|else|finally|try)$/;
const FUNCTION = /^(?:async function \( \) \{ \}$|(?:async (?:\( \)|\S+)|\( \)) =>)/;
const TYPE_IMPORT = /(?:^|[{,] )type (?![,}]|as \S+ [,}])/;
const TYPE_ARGUMENT = /(?<=\w)<(?:any|bigint|boolean|number|object|string|unknown|[A-Z]\w*)>\(/g;
const STRING = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
const CLAUSE = String.raw`(?:[^"'{;]|\{[^}]*\})+?`;
const IMPORT = new RegExp(
  String.raw`^import (?:(${CLAUSE}) from )?(${STRING})(?: (?:with|assert) (\{.*\}))?`,
);

function matchAt(pattern, source, at) {
  pattern.lastIndex = at;
  return pattern.exec(source)?.[0];
}

function startsRegExp(last) {
  if (!last || last.endsCondition || last.text.endsWith("${")) return true;
  return !last.isMember && BEFORE_REGEXP.test(last.text) && !/^(\+\+|--)$/.test(last.text);
}

function opensCondition(tokens) {
  const keyword = tokens.at(tokens.at(-1)?.text === "await" ? -2 : -1);
  return !keyword?.isMember && /^(catch|for|if|switch|while)$/.test(keyword?.text);
}

function opensBlock(last, gap) {
  if (!last || last.endsCondition) return true;
  return last.text === "}" ? gap.includes("\n") : BEFORE_BLOCK.test(last.text);
}

// Each token has its `depth` in brackets. A bracket has the depth of what is around it.
function scan(source) {
  const tokens = [];
  const open = [];
  for (let at = 0, last; ; at = last.end) {
    const gap = matchAt(GAP, source, at);
    const start = at + gap.length;
    if (start >= source.length) return tokens;
    const first = source[start];
    const resumes = first === "}" && open.at(-1)?.text.endsWith("${");
    const text =
      ((first === "`" || resumes) && matchAt(TEMPLATE, source, start)) ||
      (first === "/" && startsRegExp(last) && matchAt(REGEXP, source, start)) ||
      matchAt(OPERATOR, source, start) ||
      matchAt(TOKEN, source, start);
    const opener = ")]}".includes(first) ? open.pop() : undefined;
    last = {
      text,
      start,
      end: start + text.length,
      depth: open.length,
      startsLine: gap.includes("\n"),
      isMember: last?.text === ".",
      opensCondition: text === "(" && opensCondition(tokens),
      opensBlock: text === "{" && opensBlock(last, gap),
      // In a function, a class or an expression.
      isNested: open.length > 0 && (open.at(-1).isNested || !open.at(-1).opensBlock),
      endsCondition: opener?.opensCondition,
    };
    if ("([{".includes(first) || text.endsWith("${")) open.push(last);
    tokens.push(last);
  }
}

// The positions of a keyword outside all functions.
function topLevel(tokens, keyword) {
  const isChosen = ({ text, isNested, isMember }, i) =>
    text === keyword && !isNested && !isMember && tokens[i + 1]?.text !== ":";
  return tokens.flatMap((token, i) => (isChosen(token, i) ? [i] : []));
}

function isBareReturn(tokens, i) {
  const next = tokens[i + 1];
  return !next || next.startsLine || next.text === ";" || next.text === "}";
}

// Edits that also assign what follows each comma of `return a, b`, so that the last operand wins.
function commaEdits(tokens, i) {
  const edits = [];
  for (let j = i + 1; tokens[j]?.depth >= tokens[i].depth; j++) {
    const { text, depth, end, startsLine } = tokens[j];
    if (depth > tokens[i].depth || /^[)\]}]/.test(text)) continue;
    if (text === ";" || (startsLine && tokens[j - 1].text !== ",")) break;
    if (text === ",") edits.push([end, end, "globalThis.$value="]);
  }
  return edits;
}

// An edit is [start, end, text]. The line breaks of what it replaces stay.
function applyEdits(source, edits) {
  let result = "";
  let at = 0;
  for (const [start, end, text] of edits.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    result += source.slice(at, start) + text + source.slice(start, end).replace(/[^\n]/g, "");
    at = end;
  }
  return result + source.slice(at);
}

function parseImport(tokens, first) {
  let last = first;
  while (tokens[last] && (tokens[last].depth > 0 || !/^["']/.test(tokens[last].text))) last++;
  if (/^(with|assert)$/.test(tokens[last + 1]?.text) && tokens[last + 2]?.text === "{") {
    for (last += 3; tokens[last]?.depth > 0; ) last++;
  }
  const words = tokens.slice(first, last + 1).map((token) => token.text);
  const [, clause = "", specifier, attributes] = IMPORT.exec(words.join(" ")) ?? [];
  if (!specifier || !tokens[last] || TYPE_IMPORT.test(clause)) return undefined;
  // Pairs of an export's name, or "*", and the variable that gets it.
  const bindings = [];
  const [outside, inside = ""] = clause.split(/[{}]/);
  for (const list of [outside, inside]) {
    for (const item of list.split(",").filter((text) => text.trim())) {
      const [name, local] = item.trim().split(" as ");
      const exported = list === outside && !local ? "default" : name.replace(/^["']|["']$/g, "");
      bindings.push([exported, local ?? name]);
    }
  }
  return { last, bindings, specifier, attributes };
}

// The edits that make a script of a module. `spellImport` gives what replaces an import statement.
function moduleEdits(source, tokens, spellImport) {
  const edits = source.startsWith("#!") ? [[0, 2, "//"]] : [];
  for (let i = 0; i < tokens.length; i++) {
    const { text, start, end, depth, isMember } = tokens[i];
    const next = tokens[i + 1];
    if (isMember || !next) continue;
    if (text === "import" && (next.text === "(" || next.text === ".")) {
      if (!isMethod(tokens, i)) edits.push([start, end, "$mport"]);
    } else if (text === "import" && depth === 0) {
      const statement = parseImport(tokens, i);
      if (!statement) continue;
      edits.push([start, tokens[statement.last].end, spellImport(statement, i)]);
      i = statement.last;
    } else if (text === "export" && depth === 0) {
      edits.push(exportEdit(tokens, i));
    }
  }
  return edits;
}

function isMethod(tokens, i) {
  let close = i + 2;
  while (tokens[close]?.depth > tokens[i].depth) close++;
  return tokens[close]?.text === ")" && tokens[close + 1]?.text === "{";
}

function exportEdit(tokens, i) {
  const { start, end } = tokens[i];
  const words = tokens.slice(i + 1, i + 6).map((token) => token.text);
  if (words[0] === "default") {
    const declares = /^default (async )?(function( \*)?|class) (?!extends )[^({*]/;
    return [start, tokens[i + 1].end, declares.test(words.join(" ")) ? "" : ";0,"];
  }
  if (words[0] === "*") return [start, tokens[i + 2 + words.indexOf("from")]?.end ?? end, ";"];
  if (words[0] !== "{") return [start, end, " ".repeat(end - start)];
  let last = i + 2;
  while (tokens[last + 1] && tokens[last].depth > 0) last++;
  if (tokens[last + 1]?.text === "from") last += 2;
  return [start, tokens[last]?.end ?? end, ";"];
}

// The {message, line} of V8's syntax error, if the source has one. Imports, exports, `await` and
// `return` may all be at its top level.
function findFault(source) {
  try {
    const tokens = /\b(import|export)\b/.test(source) ? scan(source) : [];
    const edits = moduleEdits(source, tokens, () => ";");
    new Script(`(async function () {\n${applyEdits(source, edits)}\n})`, { lineOffset: -1 });
    return undefined;
  } catch ({ message, stack }) {
    const line = Number(/^.*:(\d+)\n/.exec(stack)?.[1]);
    const lines = source.trimEnd().split("\n").length;
    return line > lines ? { message: "Unexpected end of input", line: lines } : { message, line };
  }
}

const parses = (source) => !findFault(source);

// The top-level tokens of the last statement, if that is an expression or a `return`.
function lastExpression(source, top) {
  const end = top.at(-1)?.end;
  for (let i = top.length - 1; i >= 0; i--) {
    const { text, start, startsLine } = top[i];
    const before = top[i - 1]?.text ?? ";";
    if (!startsLine && before !== ";" && before !== "}") continue;
    const declares = text === "async" && top[i + 1]?.text === "function" && top[i + 2]?.text !== "(";
    if (STATEMENT.test(text) || declares) break;
    const head = source.slice(0, start);
    const expression = source.slice(text === "return" ? top[i].end : start, end);
    // Without a semicolon, a line that starts like this goes on with the one above.
    const continues = () => /^([([`/]|[-+]$)/.test(text) && parses(`${head} * 1`);
    if (parses(`(${expression})`) && parses(head) && !continues()) return top.slice(i);
    if (before === ";") break;
  }
  return undefined;
}

// Nobody who ends with one of these statements asks for its value.
function isForEffect(statement) {
  const outline = statement.map((token) => token.text).join(" ");
  return (
    /^(?!await |return |tools ).* \. (push|unshift|write|writeSync) \( \)$/.test(outline) ||
    outline.startsWith("delete ") ||
    /^(?!return )((?!=>).)* = /.test(outline)
  );
}

// Whether the statement is a function that nothing calls, and that only the host could.
function isLoneFunction(source, statement) {
  const outline = statement.map((token) => token.text).join(" ");
  if (outline !== "( )") return FUNCTION.test(outline);
  const inside = source.slice(statement[0].end, statement[1].start);
  const tokens = scan(inside).filter((token) => token.depth === 0);
  return tokens.length > 2 && isLoneFunction(inside, tokens);
}

// Makes the program assign its last expression to `globalThis.$value`.
function captureValue(source) {
  const top = scan(source).filter((token) => token.depth === 0);
  while (top.at(-1)?.text === ";") top.pop();
  const statement = lastExpression(source, top);
  const isCalled = statement && isLoneFunction(source, statement);
  if (!statement || (!isCalled && isForEffect(statement))) return source;
  const [first] = statement;
  // At the end of the statement before, it moves no column.
  const at = top.at(-statement.length - 1)?.end ?? first.start;
  const { end } = statement.at(-1);
  const edits = [[at, at, ";globalThis.$value="]];
  if (first.text === "return") edits.push([first.start, first.end, "      "]);
  if (isCalled || statement.some((token) => token.text === ",")) {
    edits.push([at, at, "("], [end, end, isCalled ? ")(globalThis.host_tools)" : ")"]);
  }
  return applyEdits(source, edits);
}

// JavaScript would read new Set<string>(list) as two comparisons, which nobody means.
function hasTypeArgument(source) {
  const starts = new Set(Array.from(source.matchAll(TYPE_ARGUMENT), (match) => match.index));
  return starts.size > 0 && scan(source).some(({ start }) => starts.has(start));
}

// The program as JavaScript that reports its last expression. Throws a SyntaxError.
function toJavaScript(source, name) {
  const captured = captureValue(source);
  const fault = findFault(captured);
  if (!fault && !name.endsWith(".ts") && !hasTypeArgument(source)) return captured;
  const stripped = captureValue(require("./typescript.cjs").stripTypes(source, name, fault));
  const left = findFault(stripped);
  if (!left) return stripped;
  const { sourceMaps, syntaxError } = require("./errors.cjs");
  const entry = sourceMaps.get(name)?.findEntry(left.line - 1, Infinity);
  throw syntaxError(left.message, name, entry ? entry.originalLine + 1 : left.line);
}

module.exports = {
  applyEdits,
  commaEdits,
  isBareReturn,
  moduleEdits,
  parses,
  scan,
  toJavaScript,
  topLevel,
};

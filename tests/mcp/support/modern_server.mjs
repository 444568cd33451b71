// modern_server.mjs stdio|http: a server on the official SDK that refuses the legacy era.
import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const say = (text) => ({ content: [{ type: "text", text }] });

const flags = new Map();
function flag(name) {
  if (!flags.has(name)) {
    let raise;
    const raised = new Promise((resolve) => (raise = resolve));
    flags.set(name, { raise, raised });
  }
  return flags.get(name);
}

function addValueTools(tool) {
  tool("add", { a: z.number(), b: z.number() }, ({ a, b }) => ({
    ...say("see the structure"),
    structuredContent: { sum: a + b },
  }));
  tool("repeat", { text: z.string(), times: z.int() }, ({ text, times }) =>
    say(text.repeat(times)),
  );
  tool("fail", {}, () => ({ ...say("the ledger is closed"), isError: true }));
  tool("locate", { region: z.string().meta({ "x-mcp-header": "Region" }) }, ({ region }) =>
    say(region),
  );
  tool("token", {}, (_, context) => say(context.http.req.headers.get("authorization")));
  tool("resume", {}, (_, context) => {
    const state = context.mcpReq.requestState();
    return state ? say(state) : inputRequired({ requestState: "second round" });
  });
}

// With these a test waits for an event in the server, and not for time to pass.
function addFlagTools(tool) {
  const named = { name: z.string() };
  tool("set", named, ({ name }) => {
    flag(name).raise();
    return say(name);
  });
  tool("wait", named, async ({ name }, { mcpReq: { signal } }) => {
    flag(`${name} awaited`).raise();
    await Promise.race([flag(name).raised, once(signal, "abort")]);
    if (signal.aborted) flag(`${name} cancelled`).raise();
    return say(name);
  });
}

function addInputTools(tool) {
  const asking = (request) => (_, context) => {
    const answer = context.mcpReq.inputResponses?.wanted;
    return answer
      ? say(JSON.stringify(answer))
      : inputRequired({ inputRequests: { wanted: request } });
  };
  const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
  tool("ask", {}, asking(inputRequired.elicit({ message: "Your name?", requestedSchema })));
  tool("visit", {}, asking(inputRequired.elicitUrl({ message: "Pay", url: "https://pay.example/" })));
  tool("roots", {}, asking(inputRequired.listRoots()));
}

function build() {
  const server = new McpServer({ name: "modern", version: "1.0.0" });
  const tool = (name, shape, run) =>
    server.registerTool(name, { inputSchema: z.object(shape) }, run);
  addValueTools(tool);
  addFlagTools(tool);
  addInputTools(tool);
  server.registerResource("note", "memo://Zoe/note", {}, ({ href }) => ({
    contents: [{ uri: href, text: "kept" }],
  }));
  return server;
}

if (process.argv[2] === "http") {
  createServer(toNodeHandler(createMcpHandler(build, { legacy: "reject" }))).listen(0, "127.0.0.1");
} else {
  serveStdio(build, { legacy: "reject" });
}

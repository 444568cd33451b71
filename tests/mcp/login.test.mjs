// `hostcall login` against the official SDK's authorization server and bearer check.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { it } from "node:test";
import { promisify } from "node:util";
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { COMMAND } from "./support/bridge.mjs";

async function answer(request, response) {
  const server = new McpServer({ name: "guarded", version: "1" });
  server.registerTool("whoami", {}, () => ({ content: [] }));
  const transport = new StreamableHTTPServerTransport({});
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
}

it("signs in to the official SDK's server, and out again", async (t) => {
  const app = createMcpExpressApp();
  const listener = app.listen(0, "127.0.0.1");
  await once(listener, "listening");
  const folder = mkdtempSync(join(tmpdir(), "hostcall-login-"));
  t.after(() => {
    listener.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  });
  const url = new URL(`http://127.0.0.1:${listener.address().port}/mcp`);
  const provider = new DemoInMemoryAuthProvider((resource) => resource.href === url.href);
  const issuerUrl = new URL(url.origin);
  app.use(mcpAuthRouter({ provider, issuerUrl, resourceServerUrl: url, scopesSupported: ["use"] }));
  app.post("/mcp", requireBearerAuth({ verifier: provider, requiredScopes: ["use"] }), answer);

  const file = join(folder, "tools.json");
  writeFileSync(file, JSON.stringify({ mcpServers: { guarded: { url } } }));
  const BROWSER = `'${process.execPath}' -e 'fetch(process.argv[1])'`;
  const env = { XDG_STATE_HOME: folder, BROWSER };
  const hostcall = (...words) => promisify(execFile)(COMMAND, [...words, "--tools", file], { env });

  await assert.rejects(hostcall("tools"), /run: hostcall login guarded --tools /);
  await hostcall("login", "guarded");
  assert.match((await hostcall("tools")).stdout, /whoami/);
  await hostcall("logout", "guarded");
  await assert.rejects(hostcall("tools"), /needs a sign-in/);
});

// An official client, `hostcall serve` and the servers behind it, with every link recorded.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import {
  Client as ModernClient,
  StreamableHTTPClientTransport as ModernHttpTransport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport as ModernTransport } from "@modelcontextprotocol/client/stdio";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as LegacyHttpTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { serveOverHttp } from "./http.mjs";
import { LEGACY, MODERN, sentBy } from "./wire.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const COMMAND = resolve(process.env.HOSTCALL ?? here("../../../build/hostcall"));
const TAP = here("tap.mjs");
// Only a test that is about to fail waits this many seconds.
const PATIENCE = 300;
const patient = { timeout: PATIENCE * 1000 };

const PRELUDE = `import json, host_tools as t
def outcome(tool, **arguments):
    try:
        return tool(**arguments)
    except t.HostToolError as error:
        return f"{error.code}: {error}"
`;

export const MODERN_SERVER = here("modern_server.mjs");
export const official = (name) =>
  here(`../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
export const printed = (result) => result.content[0].text.trim();
export const textOf = (result) => result.content.map((block) => block.text ?? "").join("");

const CLIENTS = {
  [LEGACY]: {
    Client: LegacyClient,
    Transport: LegacyTransport,
    HttpTransport: LegacyHttpTransport,
    elicitation: ElicitRequestSchema,
    call: (client, params, options) => client.callTool(params, undefined, options),
  },
  [MODERN]: {
    Client: ModernClient,
    Transport: ModernTransport,
    HttpTransport: ModernHttpTransport,
    options: {
      versionNegotiation: { mode: { pin: MODERN }, probe: { timeoutMs: patient.timeout } },
    },
    elicitation: "elicitation/create",
    call: (client, params, options) => client.callTool(params, options),
  },
};

export class Bridge {
  #root = realpathSync(mkdtempSync(join(tmpdir(), "hostcall-mcp-")));
  #servers = {};
  #closers = [];
  #kind;

  constructor(era) {
    this.#kind = CLIENTS[era];
  }

  folder(...names) {
    const path = join(this.#root, ...names);
    mkdirSync(path, { recursive: true });
    return path;
  }

  addStdio(name, argv, keys = {}) {
    const args = [TAP, this.folder("servers", name), process.execPath, ...argv];
    this.#servers[name] = { command: process.execPath, args, timeout: PATIENCE, ...keys };
  }

  async addHttp(name, argv, keys = {}) {
    const { url, close } = await serveOverHttp(this.folder("servers", name), ...argv);
    this.#closers.push(close);
    this.#servers[name] = { url, timeout: PATIENCE, ...keys };
  }

  /** Starts hostcall. With `elicit`, the client offers elicitation and answers through it. */
  async connect({ tools = {}, elicit, modes = { form: {} }, overHttp = false } = {}) {
    const file = join(this.#root, "tools.json");
    writeFileSync(file, JSON.stringify({ tools, mcpServers: this.#servers }));
    const { Client, Transport, options, elicitation } = this.#kind;
    const capabilities = elicit ? { elicitation: modes } : {};
    this.client = new Client({ name: "test", version: "1.0.0" }, { capabilities, ...options });
    if (elicit) this.client.setRequestHandler(elicitation, ({ params }) => elicit(params));

    const serve = [COMMAND, "serve", "--tools", file, "--timeout", `${PATIENCE}`];
    if (overHttp) return this.#connectOverHttp(serve);
    const transport = new Transport({
      command: process.execPath,
      args: [TAP, this.folder("serve"), ...serve],
      env: process.env,
      stderr: "pipe",
    });
    const stderr = text(transport.stderr);
    await this.client.connect(transport, patient);
    this.#closers.push(async () => {
      await this.client.close();
      assert.doesNotMatch(await stderr, /Sanitizer|runtime error:/);
    });
  }

  async #connectOverHttp([command, ...args]) {
    const stdio = ["ignore", "ignore", "pipe"];
    const server = spawn(command, [...args, "--listen", "127.0.0.1:0"], { stdio });
    const closed = once(server, "close");
    let log = "";
    server.stderr.on("data", (bytes) => (log += bytes));
    this.#closers.push(async () => {
      await this.client.close();
      server.kill();
      assert.deepEqual(await closed, [0, null], log);
      assert.doesNotMatch(log, /Sanitizer|runtime error:/);
    });
    const announcement = /listening at (\S+)[^]*token is (\w{64})/;
    while (!announcement.test(log)) {
      await Promise.race([once(server.stderr, "data"), closed.then(() => assert.fail(log))]);
    }
    const [, url, token] = log.match(announcement);
    const requestInit = { headers: { Authorization: `Bearer ${token}` } };
    await this.client.connect(new this.#kind.HttpTransport(new URL(url), { requestInit }), patient);
  }

  listTools() {
    return this.client.listTools(undefined, patient);
  }

  call(name, args, options) {
    return this.#kind.call(this.client, { name, arguments: args }, { ...patient, ...options });
  }

  /** Runs Python that has the tools as `t`, and `outcome` for a call that may be refused. */
  execute(program, args, options) {
    const code = `${PRELUDE}${program}\n`;
    return this.call("execute_code", { code, language: "python", ...args }, options);
  }

  /** The value of a Python expression in the sandbox. */
  async evaluate(expression, args, options) {
    const result = await this.execute(`print(json.dumps(${expression}))`, args, options);
    assert.ok(!result.isError, textOf(result));
    return JSON.parse(printed(result));
  }

  sentTo(server) {
    return sentBy("client", this.folder("servers", server));
  }

  /** Every message of hostcall's so far, as a server and as a client. */
  sent() {
    const asClient = Object.keys(this.#servers).flatMap((name) => this.sentTo(name));
    return [...sentBy("server", this.folder("serve")), ...asClient];
  }

  async close() {
    try {
      await this.#closers.pop()?.(); // hostcall, before the servers that it takes leave of
    } finally {
      await Promise.all(this.#closers.map((close) => close()));
      rmSync(this.#root, { recursive: true });
    }
  }
}

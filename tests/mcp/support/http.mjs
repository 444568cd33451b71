// An HTTP MCP server on loopback, behind a proxy that records what passes.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { record } from "./wire.mjs";

const LOOPBACK = "127.0.0.1";

async function forward(incoming, outgoing, port, file) {
  const body = await text(incoming);
  if (body) record(file, "client", body);
  const { method, url: path, headers } = incoming;
  const upstream = request({ host: LOOPBACK, port, method, path, headers, agent: false });
  // In the modern era, closing the response cancels the request.
  outgoing.on("close", () => upstream.destroy());
  upstream.on("error", () => outgoing.destroy()).end(body);
  const [response] = await once(upstream, "response");
  outgoing.writeHead(response.statusCode, response.headers).flushHeaders();
  createInterface({ input: response })
    .on("error", () => outgoing.destroy())
    .on("line", (line) => line.startsWith("data: {") && record(file, "server", line.slice(6)));
  response.pipe(outgoing);
}

export async function serveOverHttp(folder, script, ...args) {
  const server = fork(script, args, {
    execArgv: ["--import", new URL("loopback.mjs", import.meta.url).href],
    env: {},
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  const exited = once(server, "exit");
  const [{ address, port }] = await Promise.race([once(server, "message"), exited]);
  assert.equal(address, LOOPBACK, `${script} does not listen on loopback`);

  const proxy = createServer((incoming, outgoing) =>
    forward(incoming, outgoing, port, join(folder, "http")).catch(() => outgoing.destroy()),
  );
  proxy.keepAliveTimeout = 0; // or a call could race with the end of an idle connection
  await once(proxy.listen(0, LOOPBACK), "listening");
  return {
    url: `http://${LOOPBACK}:${proxy.address().port}/mcp`,
    async close() {
      proxy.close().closeAllConnections();
      server.kill();
      await exited;
    },
  };
}

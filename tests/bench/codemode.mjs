// usage: node codemode.mjs BATCHES SIZE
// The JavaScript baseline: prints the samples of small_calls.mjs under @cloudflare/codemode.
import { readdirSync, readFileSync } from "node:fs";
import { Miniflare } from "miniflare";
import { smallCalls } from "./small_calls.mjs";

const worker = `
  import { DynamicWorkerExecutor } from "./index.js";
  export default {
    async fetch(request, env) {
      const executor = new DynamicWorkerExecutor({ loader: env.LOADER, globalOutbound: null });
      const tools = [{ name: "tools", fns: { echo: async (value) => value } }];
      return Response.json(await executor.execute(await request.text(), tools));
    },
  };`;

// Miniflare resolves no package names, so each module is listed under the name that imports it.
const packages = new URL("node_modules/", import.meta.url);
const dist = new URL("@cloudflare/codemode/dist/", packages);
const sources = [
  ["worker.js", worker],
  ["acorn", readFileSync(new URL("acorn/dist/acorn.mjs", packages), "utf8")],
  ...readdirSync(dist)
    .filter((name) => name.endsWith(".js"))
    .map((name) => [name, readFileSync(new URL(name, dist), "utf8")]),
];

const miniflare = new Miniflare({
  host: "127.0.0.1",
  cf: false, // or it downloads cf.json
  telemetry: { enabled: false },
  outboundService: () => new Response("the benchmark has no network", { status: 403 }),
  compatibilityDate: "2026-04-01",
  compatibilityFlags: ["nodejs_compat"],
  workerLoaders: { LOADER: {} },
  modulesRoot: "/",
  modules: sources.map(([name, contents]) => ({ type: "ESModule", path: `/${name}`, contents })),
});
try {
  const [batches, size] = process.argv.slice(2).map(Number);
  const body = `async () => (${smallCalls})(tools, ${batches}, ${size})`;
  const response = await miniflare.dispatchFetch(await miniflare.ready, { method: "POST", body });
  const { result, error } = await response.json();
  if (error) throw new Error(error);
  console.log(JSON.stringify(result));
} finally {
  await miniflare.dispose();
}

// How well search_tools ranks the catalogues of three real servers. No tool of theirs is called.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Bridge, official, textOf } from "./support/bridge.mjs";
import { MODERN } from "./support/wire.mjs";

const QUERIES = JSON.parse(readFileSync(new URL("search_queries.json", import.meta.url)));
const SETS = [
  { name: "tuning", queries: QUERIES.tuning, least: 51 },
  { name: "untuned", queries: QUERIES.untuned, least: 8 },
];

describe("search in real catalogues", () => {
  const bridge = new Bridge(MODERN);
  before(async () => {
    bridge.addStdio("filesystem", [official("filesystem"), bridge.folder("files")]);
    bridge.addStdio("memory", [official("memory")], {
      env: { MEMORY_FILE_PATH: join(bridge.folder("memory"), "graph") },
    });
    bridge.addStdio("everything", [official("everything"), "stdio"]);
    await bridge.connect();
    const listed = async () => textOf(await bridge.call("search_tools", { query: "" }));
    while ((await listed()).includes("is still starting")) await setTimeout(100);
  });
  after(() => bridge.close());

  async function hits([query, wanted]) {
    const found = textOf(await bridge.call("search_tools", { query, limit: 5 }));
    return wanted.split(" ").some((name) => found.includes(`${name.replaceAll("-", "_")}(`));
  }

  it("finds the memory server for a note", async () => {
    assert.ok(await hits(["save a note", "memory.create_entities memory.add_observations"]));
  });

  it("declares a type once for all the matches that use it", async () => {
    const found = textOf(await bridge.call("search_tools", { query: "graph", limit: 20 }));
    assert.match(found, /create_entities\(entities: list\[T\d+\]\)/);
    assert.match(found, /read_graph\(/);
    assert.equal(found.split('"entityType": str').length, 2, found);
  });

  for (const set of SETS) {
    it(`has a right tool in the first five for most ${set.name} queries`, async (t) => {
      const missed = [];
      for (const entry of set.queries) if (!(await hits(entry))) missed.push(entry[0]);
      const count = set.queries.length - missed.length;
      t.diagnostic(`${set.name}: ${count} of ${set.queries.length}`);
      t.diagnostic(`missed: ${missed.join("; ")}`);
      assert.ok(count >= set.least, `only ${count} hit`);
    });
  }
});

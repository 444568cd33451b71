// From each official client, through a sandboxed program, into real servers.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import { Bridge, MODERN_SERVER, official, printed, textOf } from "./support/bridge.mjs";
import { assertValid, needsSchemas } from "./support/schemas.mjs";
import { LEGACY, MODERN } from "./support/wire.mjs";

// server-everything also has a tool that fetches from the network.
const OFFLINE = {
  allow: ["echo", "get-structured-content", "get-tiny-image", "trigger-long-running-operation"],
};

async function start(bridge) {
  bridge.addStdio("files", [official("filesystem"), bridge.folder("files")]);
  bridge.addStdio("memory", [official("memory")], {
    env: { MEMORY_FILE_PATH: join(bridge.folder("memory"), "graph") },
  });
  bridge.addStdio("everything", [official("everything"), "stdio"], OFFLINE);
  bridge.addStdio("modern", [MODERN_SERVER, "stdio"]);
  await bridge.addHttp("everything_http", [official("everything"), "streamableHttp"], OFFLINE);
  await bridge.addHttp("modern_http", [MODERN_SERVER, "http"], {
    headers: { Authorization: "Bearer of-the-test" },
  });
  await bridge.connect();
}

function filesAndMemory(bridge) {
  it("moves data from a file into the knowledge graph, and none into the answer", async () => {
    const path = join(bridge.folder("files"), "people.txt");
    writeFileSync(path, "Zoë\nŁukasz\n");
    const result = await bridge.execute(`
names = t.files.read_text_file(path=${JSON.stringify(path)})["content"].split()
t.memory.create_entities(entities=[dict(name=n, entityType="person", observations=[]) for n in names])
print(len(names))`);
    assert.equal(printed(result), "2");
    assert.doesNotMatch(JSON.stringify(result), /Zoë/);
    const graph = await bridge.evaluate("t.memory.read_graph()");
    assert.deepEqual(
      graph.entities.map(({ name }) => name),
      ["Zoë", "Łukasz"],
    );
    assert.match(readFileSync(join(bridge.folder("memory"), "graph"), "utf8"), /Łukasz/);
  });

  it("writes from JavaScript a host file that the sandbox cannot see", async () => {
    const path = join(bridge.folder("files"), "note.txt");
    const code = `import tools from "host_tools";
      import { existsSync } from "node:fs";
      const path = ${JSON.stringify(path)};
      await tools.files.write_file({ path, content: "kept" });
      console.log(existsSync(path));`;
    const result = await bridge.call("execute_code", { code, language: "javascript" });
    assert.equal(printed(result), "false");
    assert.equal(readFileSync(path, "utf8"), "kept");
  });

  it("finds a server's tool by search, with its signature", async () => {
    const result = await bridge.call("search_tools", { query: "move or rename a file" });
    assert.match(textOf(result), /move_file\([^)]*source: str/);
  });
}

function everything(bridge, name) {
  it(`${name}: text, a structure and a slow answer arrive`, async () => {
    const [echo, weather, slow] = await bridge.evaluate(`[
      t.${name}.echo(message="größe 🙂"),
      t.${name}.get_structured_content(location="Chicago"),
      t.${name}.trigger_long_running_operation(duration=0.02, steps=2)]`);
    assert.equal(echo, "Echo: größe 🙂");
    assert.deepEqual(Object.keys(weather).sort(), ["conditions", "humidity", "temperature"]);
    assert.match(slow, /completed/);
  });

  it(`${name}: an image crosses as bytes and reaches the client as an image`, async () => {
    const program = `image, = [b for b in t.${name}.get_tiny_image() if b["type"] == "image"]
open("logo.png", "wb").write(image["data"])`;
    const { content } = await bridge.execute(program, { outputs: ["logo.png"] });
    const tool = new URL("tools/get-tiny-image.js", pathToFileURL(official("everything")));
    const { MCP_TINY_IMAGE } = await import(tool);
    const images = content.filter(({ type }) => type === "image");
    assert.deepEqual(
      images.map(({ mimeType, data }) => [mimeType, data]),
      [["image/png", MCP_TINY_IMAGE]],
    );
  });

  it(`${name}: a tool that is not allowed is unknown`, async () => {
    const sum = `outcome(lambda: t.call("${name}.get-sum", a=1, b=2))`;
    assert.match(await bridge.evaluate(sum), /^unknown_tool/);
  });
}

function modern(bridge, name) {
  const server = `t.${name}`;

  it(`${name}: a structure and a failure arrive`, async () => {
    const [sum, failure] = await bridge.evaluate(
      `[${server}.add(a=2, b=3), outcome(${server}.fail)]`,
    );
    assert.deepEqual(sum, { sum: 5 });
    assert.match(failure, /^failed: .*the ledger is closed/);
  });

  it(`${name}: a megabyte stays out of the answer`, async () => {
    const result = await bridge.execute(`print(len(${server}.repeat(text="ab", times=500000)))`);
    assert.equal(printed(result), "1000000");
    assert.ok(JSON.stringify(result).length < 1000);
  });

  it(`${name}: an argument that the server wants in a header too arrives`, async () => {
    const regions = ["eu-west", " Zürich\n", "=?base64?eA==?="];
    const located = `[outcome(${server}.locate, region=r) for r in ${JSON.stringify(regions)}]`;
    assert.deepEqual(await bridge.evaluate(located), regions);
  });

  it(`${name}: a call that takes a second round is completed`, async () => {
    assert.equal(await bridge.evaluate(`outcome(${server}.resume)`), "second round");
  });

  it(`${name}: the client's cancellation reaches the server`, async () => {
    const controller = new AbortController();
    const { signal } = controller;
    const ended = assert.rejects(bridge.execute(`${server}.wait(name="never")`, {}, { signal }));
    await bridge.evaluate(`${server}.wait(name="never awaited")`);
    controller.abort();
    await ended;
    const seen = await bridge.evaluate(`${server}.wait(name="never cancelled")`);
    assert.equal(seen, "never cancelled");
  });
}

for (const era of [LEGACY, MODERN]) {
  describe(`servers behind a ${era} client`, () => {
    const bridge = new Bridge(era);
    before(() => start(bridge));
    after(() => bridge.close());

    filesAndMemory(bridge);
    for (const name of ["everything", "everything_http"]) everything(bridge, name);
    for (const name of ["modern", "modern_http"]) modern(bridge, name);

    it("sends the configured headers", async () => {
      assert.equal(await bridge.evaluate("t.modern_http.token()"), "Bearer of-the-test");
    });

    it("reports progress while the program runs", async () => {
      let onprogress;
      const reported = new Promise((resolve) => (onprogress = resolve));
      const running = bridge.evaluate(
        '[t.modern.add(a=1, b=1)["sum"], t.modern.wait(name="reported")]',
        {},
        { onprogress },
      );
      assert.equal(typeof (await Promise.race([reported, running])).progress, "number");
      await bridge.evaluate('t.modern.set(name="reported")');
      assert.deepEqual(await running, [2, "reported"]);
    });

    it("has sent only messages that fit their era's schema", needsSchemas, () => {
      assertValid(bridge.sent(), [
        `${era} server answers tools/call`,
        `${era} server notifications/progress`,
        `${LEGACY} client initialize`,
        `${LEGACY} client notifications/initialized`,
        `${LEGACY} client tools/list`,
        `${LEGACY} client tools/call`,
        `${MODERN} client server/discover`,
        `${MODERN} client tools/list`,
        `${MODERN} client tools/call`,
        `${MODERN} client notifications/cancelled`,
      ]);
    });
  });
}

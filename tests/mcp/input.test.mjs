// What real servers ask of hostcall (the user's answers and roots), and their resources.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import { Bridge, MODERN_SERVER, official } from "./support/bridge.mjs";
import { assertValid, needsSchemas } from "./support/schemas.mjs";
import { LEGACY, MODERN } from "./support/wire.mjs";

const ACCEPT = { action: "accept", content: { name: "Zoë" } };
const RESOURCE_TOOLS = ["list_resources", "list_resource_templates", "read_resource"];
// server-everything also has a tool that fetches from the network.
const EVERYTHING = {
  resources: true,
  allow: ["trigger-elicitation-request", "get-resource-links", ...RESOURCE_TOOLS],
};

const person = {
  will: (...answers) => Object.assign(person, { answers, asked: [] }),
  elicit(question) {
    person.asked.push(question);
    return person.answers.shift();
  },
};

async function addServers(bridge) {
  const modern = { resources: true, roots: [bridge.folder("my Zoë #1")] };
  bridge.addStdio("everything", [official("everything"), "stdio"], EVERYTHING);
  bridge.addStdio("modern", [MODERN_SERVER, "stdio"], modern);
  await bridge.addHttp("everything_http", [official("everything"), "streamableHttp"], EVERYTHING);
  await bridge.addHttp("modern_http", [MODERN_SERVER, "http"], modern);
}

function legacyServer(bridge, name) {
  const ask = `t.${name}.trigger_elicitation_request()[-1]["text"]`;

  it(`${name}: its question reaches the user under its name, and the answer returns`, async () => {
    person.will(ACCEPT, { action: "decline" });
    const [accepted, declined] = await bridge.evaluate(`[${ask}, ${ask}]`);
    assert.match(accepted, /"accept"[^]*Zoë/);
    assert.match(declined, /"decline"/);
    assert.match(person.asked[0].message, new RegExp(`^The server "${name}" asks: Please`));
    assert.equal(person.asked[0].requestedSchema.properties.name.type, "string");
  });

  it(`${name}: a program lists resources, and follows links to text and bytes`, async () => {
    const [listed, templates, parts, missing] = await bridge.evaluate(`[
      t.${name}.list_resources(), t.${name}.list_resource_templates(),
      [repr(part.get("text") or part["blob"]) for link in t.${name}.get_resource_links(count=2)[1:]
       for part in t.${name}.read_resource(uri=link["uri"])],
      outcome(t.${name}.read_resource, uri="demo://none")]`);
    assert.ok(listed.some(({ uri }) => uri.endsWith("/architecture.md")));
    assert.match(templates[0].uriTemplate, /^demo:/);
    assert.match(parts[0], /^b'Resource 1/);
    assert.match(parts[1], /^'Resource 2/);
    assert.match(missing, /^invalid_arguments: .*not found/);
  });
}

function modernServer(bridge, name) {
  it(`${name}: its form and its address reach the user under its name`, async () => {
    person.will(ACCEPT, { action: "accept" });
    const answers = await bridge.evaluate(`[t.${name}.ask(), t.${name}.visit()]`);
    assert.deepEqual(answers.map(JSON.parse), [ACCEPT, { action: "accept" }]);
    assert.equal(person.asked[0].message, `The server "${name}" asks: Your name?`);
    assert.equal(person.asked[1].url, "https://pay.example/");
  });

  it(`${name}: it gets its roots, and its resource is read`, async () => {
    const [roots, [note]] = await bridge.evaluate(
      `[t.${name}.roots(), t.${name}.read_resource(uri="memo://Zoe/note")]`,
    );
    const uri = pathToFileURL(bridge.folder("my Zoë #1")).href;
    assert.deepEqual(JSON.parse(roots), { roots: [{ uri }] });
    assert.equal(note.text, "kept");
  });
}

for (const era of [LEGACY, MODERN]) {
  describe(`servers that ask a ${era} client`, () => {
    const bridge = new Bridge(era);
    before(async () => {
      await addServers(bridge);
      await bridge.connect({ elicit: person.elicit, modes: { form: {}, url: {} } });
    });
    after(() => bridge.close());

    for (const name of ["everything", "everything_http"]) legacyServer(bridge, name);
    for (const name of ["modern", "modern_http"]) modernServer(bridge, name);

    it("puts the questions of parallel calls one after another", async () => {
      person.will(ACCEPT, ACCEPT, ACCEPT, ACCEPT);
      const answers = await bridge.evaluate(`list(
        __import__("concurrent.futures").futures.ThreadPoolExecutor(4).map(lambda ask: str(ask()),
        [t.everything.trigger_elicitation_request, t.modern.ask] * 2))`);
      assert.equal(answers.filter((answer) => answer.includes("Zoë")).length, 4);
    });

    it("has sent only messages that fit their era's schema", needsSchemas, () => {
      assertValid(bridge.sent(), [
        `${LEGACY} client answers elicitation/create`,
        `${LEGACY} client resources/read`,
        `${MODERN} client resources/read`,
      ]);
    });
  });
}

describe("servers behind a client without elicitation", () => {
  const bridge = new Bridge(LEGACY);
  before(async () => {
    bridge.addStdio("everything", [official("everything"), "stdio"], {
      ...EVERYTHING,
      disabledTools: ["list_resources"],
      maxCalls: 1,
    });
    bridge.addStdio("modern", [MODERN_SERVER, "stdio"]);
    bridge.addStdio("files", [official("filesystem")], { roots: [bridge.folder("my files")] });
    await bridge.connect();
  });
  after(() => bridge.close());

  it("declines a legacy server's question, and tells a modern one not to ask", async () => {
    const [legacy, modern] = await bridge.evaluate(
      '[t.everything.trigger_elicitation_request()[-1]["text"], outcome(t.modern.ask)]',
    );
    assert.match(legacy, /"decline"/);
    assert.match(modern, /^failed: .*elicitation/);
  });

  it("offers resources only where asked, under the server's restrictions and caps", async () => {
    const outcomes = await bridge.evaluate(`[str(outcome(lambda: t.call(name))) for name in [
      "modern.list_resources", "everything.list_resources",
      "everything.list_resource_templates", "everything.list_resource_templates"]]`);
    assert.deepEqual(
      outcomes.map((outcome) => outcome.match(/^\w*/)[0]),
      ["unknown_tool", "unknown_tool", "", "limit"],
    );
  });

  it("gives the filesystem server its folders as roots", async () => {
    const path = join(bridge.folder("my files"), "note.txt");
    writeFileSync(path, "kept");
    const read = (file) => `outcome(t.files.read_text_file, path=${JSON.stringify(file)})`;
    const outside = join(bridge.folder(), "tools.json");
    const [inside, refused] = await bridge.evaluate(`[${read(path)}, ${read(outside)}]`);
    assert.equal(inside.content, "kept");
    assert.match(refused, /^failed: .*outside allowed/);
  });
});

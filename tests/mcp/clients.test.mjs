// What each official client sees of `hostcall serve` itself.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { Bridge, textOf } from "./support/bridge.mjs";
import { assertValid, needsSchemas, schemaFaults } from "./support/schemas.mjs";
import { LEGACY, MODERN } from "./support/wire.mjs";

const ACCEPT = { action: "accept", content: {} };
// Each call that is carried out adds a line to the ledger.
const tools = {
  refund: { command: ["tee", "-a", "ledger"], approve: true, timeout: 300 },
  note: { command: ["tee", "-a", "ledger"], timeout: 300 },
};
const ledger = (bridge) =>
  readFileSync(join(bridge.folder(), "ledger"), "utf8").trim().split("\n").map(JSON.parse);

function approval(bridge, person) {
  it("asks before each call that needs approval, and runs the program once", async () => {
    person.will(ACCEPT, ACCEPT);
    const orders = [{ order: 16 }, { order: 17 }, { order: 18 }];
    const calls = "[t.note(order=16), t.refund(order=17), t.refund(order=18)]";
    assert.deepEqual(await bridge.evaluate(calls), orders);
    assert.deepEqual(ledger(bridge), orders);
    assert.equal(person.asked.length, 2);
    assert.match(person.asked[0], /refund[^]*17/);
    assert.match(person.asked[1], /refund[^]*18/);
  });

  it("asks once if the person allows the tool for the whole program", async () => {
    person.will({ action: "accept", content: { always: true } });
    assert.deepEqual(await bridge.evaluate('[t.refund(order=n)["order"] for n in (1, 2)]'), [1, 2]);
    assert.equal(person.asked.length, 1);
  });

  for (const action of ["decline", "cancel"]) {
    it(`denies the call when the person's answer is ${action}`, async () => {
      person.will({ action });
      assert.match(await bridge.evaluate("outcome(t.refund, order=19)"), /^denied/);
      assert.equal(person.asked.length, 1);
      assert.ok(ledger(bridge).every(({ order }) => order !== 19));
    });
  }
}

for (const era of [LEGACY, MODERN]) {
  describe(`a ${era} client`, () => {
    const bridge = new Bridge(era);
    const person = {
      will: (...answers) => Object.assign(person, { answers, asked: [] }),
      elicit({ message }) {
        person.asked.push(message);
        return person.answers.shift();
      },
    };
    before(() => bridge.connect({ tools, elicit: person.elicit }));
    after(() => bridge.close());

    it("lists the two tools, with the host's described inline", async () => {
      const listed = (await bridge.listTools()).tools;
      assert.deepEqual(
        listed.map(({ name }) => name),
        ["execute_code", "search_tools"],
      );
      assert.match(listed[0].description, /refund/);
    });

    it("gets a program's failure as a tool error", async () => {
      const result = await bridge.execute("1 / 0");
      assert.equal(result.isError, true);
      assert.match(textOf(result), /ZeroDivisionError/);
    });

    it("gets the protocol's error for an unknown tool", async () => {
      await assert.rejects(bridge.call("missing", {}), { code: -32602 });
    });

    it("gets text and binary outputs whole", async () => {
      const program = 'open("a.csv", "w").write("é,1"); open("b.bin", "wb").write(b"\\0\\xff")';
      const result = await bridge.execute(program, { outputs: ["a.csv", "b.bin"] });
      assert.match(textOf(result), /a\.csv.*\né,1/);
      assert.equal(result.content.at(-1).resource.blob, "AP8=");
    });

    it("keeps files in a workspace, and only there", async () => {
      const first = await bridge.execute('open("kept", "w").write("7")', { workspace: "new" });
      const [, workspace] = textOf(first).match(/workspace: (\S+)/);
      assert.equal(await bridge.evaluate('open("kept").read()', { workspace }), "7");
      assert.match(textOf(await bridge.execute('open("kept")')), /FileNotFoundError/);
    });

    approval(bridge, person);

    it("has been sent only messages that fit its schema", needsSchemas, () => {
      const ofEra =
        era === LEGACY ? ["answers initialize", "elicitation/create"] : ["answers server/discover"];
      const kinds = [...ofEra, "answers tools/list", "answers tools/call"];
      assertValid(
        bridge.sent(),
        kinds.map((kind) => `${era} server ${kind}`),
      );
    });
  });

  it(`a ${era} client without elicitation has a call that needs approval denied`, async (test) => {
    const bridge = new Bridge(era);
    test.after(() => bridge.close());
    await bridge.connect({ tools });
    const [, refund] = await bridge.evaluate("[t.note(order=1), outcome(t.refund, order=2)]");
    assert.match(refund, /^denied/);
    assert.deepEqual(ledger(bridge), [{ order: 1 }]);
  });
}

it("the schema check tells one era's result from the other's", needsSchemas, () => {
  const message = { jsonrpc: "2.0", id: 1, result: { tools: [] } };
  const faults = (era) => schemaFaults([{ role: "server", era, message, answers: "tools/list" }]);
  assert.deepEqual(faults(LEGACY), []);
  assert.match(faults(MODERN).join(), /is no 2026-07-28 ListToolsResult/);
});

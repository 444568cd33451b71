// What each official client sees of `hostcall serve --listen`.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Bridge, textOf } from "./support/bridge.mjs";
import { LEGACY, MODERN } from "./support/wire.mjs";

const tools = {
  refund: { command: ["cat"], approve: true, timeout: 300 },
  hang: { command: ["sh", "-c", "echo $$ >pid.new; mv pid.new pid; exec sleep 300"], timeout: 300 },
};

async function until(condition) {
  while (!condition()) await setTimeout(10);
}

for (const era of [LEGACY, MODERN]) {
  describe(`a ${era} client over HTTP`, { timeout: 300_000 }, () => {
    const bridge = new Bridge(era);
    const elicit = ({ message }) => ({
      action: message.includes("17") ? "accept" : "decline",
      content: {},
    });
    before(() => bridge.connect({ tools, elicit, overHttp: true }));
    after(() => bridge.close());

    it("lists the tools", async () => {
      assert.match((await bridge.listTools()).tools[0].description, /refund/);
    });

    it("keeps variables in a workspace", async () => {
      const first = await bridge.execute("n = 7", { workspace: "new" });
      const [, workspace] = textOf(first).match(/workspace: (\S+)/);
      assert.equal(await bridge.evaluate("n", { workspace }), 7);
    });

    it("answers the questions of programs that run at once", async () => {
      const refund = (order) => bridge.evaluate(`outcome(t.refund, order=${order})`);
      const [allowed, denied] = await Promise.all([refund(17), refund(18)]);
      assert.deepEqual(allowed, { order: 17 });
      assert.match(denied, /^denied/);
    });

    it("gets progress, and stops the program by cancelling", async () => {
      const controller = new AbortController();
      const progress = [];
      const options = { signal: controller.signal, onprogress: (each) => progress.push(each) };
      const running = bridge.execute("t.hang()", {}, options);
      const file = join(bridge.folder(), "pid");
      await until(() => existsSync(file) && progress.length > 0);
      controller.abort();
      await assert.rejects(running);
      await until(() => !existsSync(`/proc/${Number(readFileSync(file, "utf8"))}`));
      assert.equal(await bridge.evaluate("1 + 1"), 2);
    });
  });
}

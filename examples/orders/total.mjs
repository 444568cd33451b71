// Adds up the open orders: hostcall run total.mjs --tools tools.json
import tools from "host_tools";

const ids = await tools.open_orders();
const totals = await Promise.allSettled(ids.map((id) => tools.order_total({ id })));
let cents = 0;
for (const [i, total] of totals.entries()) {
  if (total.status === "fulfilled") cents += total.value;
  else console.log(`skipped order ${ids[i]}`);
}
console.log(`${cents} cents`);

// Checks recorded messages against the specification's own schemas.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { LEGACY, MODERN } from "./wire.mjs";

const data = process.env.HOSTCALL_SHARED_DATA;
const folder = data && join(data, "mcp");
export const needsSchemas = {
  skip: !(folder && existsSync(folder)) && "HOSTCALL_SHARED_DATA names no folder with mcp/ in it",
};

// The schemas' unions of results accept any object, so each result is held to its own type.
const RESULTS = {
  initialize: "InitializeResult",
  ping: "EmptyResult",
  "server/discover": "DiscoverResult",
  "elicitation/create": "ElicitResult",
  "roots/list": "ListRootsResult",
  "tools/call": "CallToolResult",
  "tools/list": "ListToolsResult",
};

function* expectations({ role, message, answers }) {
  if (message.method) {
    const kind = "id" in message ? "Request" : "Notification";
    yield [`JSONRPC${kind}`, message];
    yield [`${role === "client" ? "Client" : "Server"}${kind}`, message];
  } else if (message.error) {
    yield ["JSONRPCErrorResponse", message];
  } else {
    const asks = message.result?.resultType === "input_required";
    yield ["JSONRPCResultResponse", message];
    yield [asks ? "InputRequiredResult" : RESULTS[answers], message.result];
  }
}

function* faultsOf(ajv, entry) {
  for (const [type, value] of expectations(entry)) {
    const validate = ajv.getSchema(`${entry.era}#/$defs/${type}`);
    if (validate?.(value)) continue;
    const why = validate ? ajv.errorsText(validate.errors) : "this era has no such message";
    yield `${JSON.stringify(entry.message)} is no ${entry.era} ${type}: ${why}`;
  }
}

/** A sentence for each way in which the entries of `sentBy` break the schema of their era. */
export function schemaFaults(entries) {
  const ajv = addFormats(new Ajv({ strict: false }));
  for (const era of [LEGACY, MODERN]) {
    ajv.addSchema(JSON.parse(readFileSync(join(folder, `${era}.schema.json`), "utf8")), era);
  }
  return entries.flatMap((entry) => [...faultsOf(ajv, entry)]);
}

/** `kinds` must be among the entries, so that an empty recording does not pass. */
export function assertValid(entries, kinds) {
  assert.deepEqual(schemaFaults(entries), []);
  const seen = entries.map(
    ({ role, era, message, answers }) => `${era} ${role} ${message.method ?? `answers ${answers}`}`,
  );
  assert.deepEqual(
    kinds.filter((kind) => !seen.includes(kind)),
    [],
  );
}

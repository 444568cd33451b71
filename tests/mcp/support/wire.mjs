// Recordings of MCP conversations: a file for each, with a line for each message.
import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const LEGACY = "2025-11-25";
export const MODERN = "2026-07-28";

export function record(file, from, text) {
  appendFileSync(file, `${JSON.stringify({ from, text })}\n`);
}

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function* sentInFile(file, role) {
  const asked = new Map();
  let era;
  // What follows the last newline is empty, or still being written.
  for (const line of readFileSync(file, "utf8").split("\n").slice(0, -1)) {
    const { from, text } = JSON.parse(line);
    if (from !== role && !isJson(text)) continue; // a peer may be stopped in mid-line
    const message = JSON.parse(text);
    const isRequest = "method" in message && "id" in message;
    if (message.method === "initialize") era = LEGACY;
    if (message.method === "server/discover") era = MODERN;
    if (isRequest) era ??= MODERN; // which needs no opening
    if (from !== role) {
      if (isRequest) asked.set(message.id, message.method);
    } else {
      yield { role, era, message, answers: message.method ? undefined : asked.get(message.id) };
    }
  }
}

/** What the side `role` sent in the folder's conversations, with the method that each answers. */
export function sentBy(role, folder) {
  return readdirSync(folder).flatMap((name) => [...sentInFile(join(folder, name), role)]);
}

// tap.mjs FOLDER COMMAND...: runs a stdio MCP server and records both directions in FOLDER.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { record } from "./wire.mjs";

const [folder, command, ...args] = process.argv.slice(2);
const file = join(folder, randomUUID());
const server = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });

function relay(from, input, output) {
  output.on("error", () => server.stdin.end());
  return createInterface({ input }).on("line", (line) => {
    record(file, from, line);
    output.write(`${line}\n`);
  });
}

relay("client", process.stdin, server.stdin).on("close", () => server.stdin.end());
relay("server", server.stdout, process.stdout);
server.on("close", (code) => process.exit(code ?? 1));

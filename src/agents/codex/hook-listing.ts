import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { HandbellError } from "../../platform/errors";
import { type Fields, fieldsOf, listOf, parseRecord } from "../../platform/json";
import type { LaunchSite } from "../launch";

const TIMEOUT_MS = 20_000;

/** The hooks that Codex finds for a folder, and whether it trusts each, from a server that is started for this one question. */
export async function listHooks({ program, env }: LaunchSite, { cwd }: { cwd: string }): Promise<Fields[]> {
  const server = spawn(program.executable, [...program.leadingArguments, "app-server"], {
    cwd,
    env,
    stdio: ["pipe", "pipe", "ignore"],
    timeout: TIMEOUT_MS,
    windowsHide: true,
  });
  // A server that cannot start shows as one that gives no answer.
  for (const source of [server, server.stdin]) source.on("error", () => {});
  const ask = (id: number, method: string, params: object) =>
    server.stdin.write(`${JSON.stringify({ id, method, params })}\n`);
  ask(1, "initialize", { clientInfo: { name: "handbell", version: "1" } });
  ask(2, "hooks/list", { cwds: [cwd] });
  try {
    for await (const line of createInterface({ input: server.stdout })) {
      const message = parseRecord(line);
      if (message?.id === 2) return listOf(listOf(fieldsOf(message.result).data)[0]?.hooks);
    }
  } finally {
    server.stdin.end();
    server.stdout.resume();
  }
  throw new HandbellError("failed", 'Codex did not say which hooks it runs. Run "codex doctor" to see why.');
}

import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { awakeTimeoutSignal } from "../../platform/awake-time";
import { HandbellError } from "../../platform/errors";
import { fieldsOf, parseRecord, stringOf } from "../../platform/json";
import { oneLine } from "../../platform/text";
import { NoAnswerInTime, noteProbe } from "../probes";
import type { LaunchSite } from "../site";

const TIMEOUT_MS = 60_000;

/** Has Copilot copy a session, and gives the copy's id. It has no flag for that, so the server behind its SDK is asked. */
export async function forkSession({ program, env }: LaunchSite, sessionId: string, cwd: string): Promise<string> {
  const options = { cwd, env, signal: awakeTimeoutSignal(TIMEOUT_MS), windowsHide: true };
  const server = spawn(program.executable, [...program.leadingArguments, "--headless", "--stdio"], options);
  noteProbe(server);
  // A server that cannot start shows as one that gives no answer.
  for (const source of [server, server.stdin]) source.on("error", () => {});
  const stderr = text(server.stderr).catch(() => "");
  const request = JSON.stringify({ jsonrpc: "2.0", id: "fork", method: "sessions.fork", params: { sessionId } });
  server.stdin.write(`Content-Length: ${Buffer.byteLength(request)}\r\n\r\n${request}`);

  let received = "";
  const answer = () =>
    received
      .split(/Content-Length: \d+\r\n\r\n/)
      .map(parseRecord)
      .find((message) => message?.id === "fork");
  // Read to its end, so that the server has let go of the copy before another process opens it.
  for await (const chunk of server.stdout.setEncoding("utf8")) {
    received += chunk;
    if (answer()) server.stdin.end();
  }
  const { result, error } = answer() ?? {};
  const copy = stringOf(fieldsOf(result).sessionId);
  if (copy) return copy;
  if (options.signal.aborted) throw new NoAnswerInTime("Copilot CLI, asked for a fork,", TIMEOUT_MS);
  const cause = oneLine(stringOf(fieldsOf(error).message) ?? (await stderr).slice(-400), 400);
  throw new HandbellError("failed", `Copilot CLI could not fork the session: ${cause || "it gave no answer"}`);
}

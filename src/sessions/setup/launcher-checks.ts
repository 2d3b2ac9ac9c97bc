import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { checkIfTimedOut, NoAnswerInTime } from "../../agents/probes";
import { awakeTimeoutSignal } from "../../platform/awake-time";
import type { Environment } from "../../platform/environment";
import { messageOf } from "../../platform/errors";
import { ECHO_AGENT } from "../../platform/hook-call";
import { explainDamage, HOW_TO_REPAIR } from "../../platform/installation/integrity";
import { hookCommand, mcpCommand } from "../../platform/installation/launchers";
import { currentRuntime } from "../../platform/installation/runtime";
import { fieldsOf, listOf, parseRecord } from "../../platform/json";
import type { StateFolder } from "../../platform/state-folder";
import { oneLine } from "../../platform/text";
import type { Check } from "../../protocol/setup";

const TIMEOUT_MS = 20_000;

type Command = { program: string; args: string[] };

/** Runs a hook and the MCP server by the very commands that agents are given, and follows each through to the hub. */
export async function callLaunchers(state: StateFolder, env: Environment): Promise<Check[]> {
  const damage = explainDamage(currentRuntime(state)?.folder ?? state.file("runtime"));
  if (damage) return [{ status: "problem", finding: damage, remedy: HOW_TO_REPAIR }];
  const calls = {
    "Handbell's hook does not work, so agents do not report and get no rules": () => callHook(state, env),
    "Handbell's MCP server does not work, so agents cannot delegate": () => callMcpServer(state, env),
  };
  const remedy = `Delete ${state.file("runtime")} and reload the editor's window. Handbell then installs itself again.`;
  const problems: Check[] = [];
  for (const [consequence, call] of Object.entries(calls)) {
    await call().catch((error) =>
      problems.push(
        checkIfTimedOut(error) ?? {
          status: "problem",
          finding: `${consequence}: ${oneLine(messageOf(error), 400)}`,
          remedy,
        },
      ),
    );
  }
  return problems.length > 0 ? problems : [{ status: "ok", finding: "Handbell's hook and MCP server answer a call." }];
}

async function callHook(state: StateFolder, env: Environment): Promise<void> {
  // The first goes through curl where there is one, and the second always starts a runtime.
  for (const mode of [undefined, "unwaited"] as const) {
    const token = randomUUID();
    const { child, silence } = start(hookCommand(state, ECHO_AGENT, mode), state, env);
    child.stdin.end(token);
    if ((await text(child.stdout)) !== token) throw await silence("Handbell's hook");
  }
}

async function callMcpServer(state: StateFolder, env: Environment): Promise<void> {
  const { child, silence } = start(mcpCommand(state), state, env);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const send = (message: object) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const ask = async (method: string, params: object) => {
    send({ id: method, method, params });
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const { id, result, error } = parseRecord(line.value) ?? {};
      if (id !== method) continue;
      const { isError, content } = fieldsOf(result);
      if (error || isError) throw new Error(String(fieldsOf(error).message ?? listOf(content)[0]?.text));
      return;
    }
    throw await silence("Handbell's MCP server");
  };
  try {
    const clientInfo = { name: "handbell-doctor", version: "1" };
    await ask("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
    send({ method: "notifications/initialized" });
    await ask("tools/call", { name: "task_status", arguments: {} });
  } finally {
    child.stdin.end();
  }
}

function start({ program, args }: Command, state: StateFolder, env: Environment) {
  const signal = awakeTimeoutSignal(TIMEOUT_MS);
  const child = spawn(program, args, { cwd: state.path, env, signal, windowsHide: true });
  // One that cannot start shows as one that gives no answer.
  for (const source of [child, child.stdin]) source.on("error", () => {});
  // Node prints where it crashed before it prints why.
  const gistOf = (stderr: string) => /^\w*Error\b.*/m.exec(stderr)?.[0] ?? stderr.trim();
  const complaints = text(child.stderr).then(gistOf, messageOf);
  const silence = async (who: string) =>
    signal.aborted ? new NoAnswerInTime(who, TIMEOUT_MS) : new Error((await complaints) || "It gave no answer.");
  return { child, silence };
}

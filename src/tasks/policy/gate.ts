import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { agentNamed } from "../../agents";
import { readText } from "../../platform/files";
import { parseRecord } from "../../platform/json";
import { describeToolCall, type Policy, type ToolCall } from "../../protocol/policy";
import { decide } from "./policy";

/** All that the gate needs, written beside a run so that policy holds with no hub. Only add: a run may outlive an upgrade. */
export interface GateFile {
  taskId: string;
  agent: string;
  cwd: string;
  policy: Policy;
}

export const gatePathIn = (scratch: string) => join(scratch, "gate.json");
export const deniedPathOf = (gatePath: string) => `${gatePath}.denied`;

/** Judges the call in an agent's hook payload, and gives what to print. Whatever is thrown denies the call. */
export async function judgeCall(
  path: string,
  payloadText: string,
  askPerson: (taskId: string, call: ToolCall) => Promise<boolean>,
): Promise<string> {
  const { taskId, agent, cwd, policy } = JSON.parse(readFileSync(path, "utf8")) as GateFile;
  const dialect = agentNamed(agent).headless?.gate;
  const payload = parseRecord(payloadText);
  if (!dialect || !payload) throw new Error("Handbell cannot read this call.");
  let decision: "allow" | "inherit" = "allow";
  for (const call of dialect.read(payload)) {
    const verdict = decide(policy, call, cwd);
    if (verdict === "inherit") decision = "inherit";
    if (verdict === "allow" || verdict === "inherit" || (verdict === "ask" && wasApproved(path, call))) continue;
    if (verdict === "deny" || !(await askPerson(taskId, call))) {
      const reason = `This task is not permitted to use ${describeToolCall(call)}. Do not look for a way round it: go on without, and say so in your answer.`;
      // Some agents say nothing of a call that a hook has stopped.
      appendFileSync(deniedPathOf(path), `${JSON.stringify(call)}\n`, { mode: 0o600 });
      return dialect.answer(payload, { decision: "deny", reason });
    }
    appendFileSync(`${path}.approved`, lineFor(call), { mode: 0o600 });
  }
  return dialect.answer(payload, { decision, reason: "" });
}

/** A person's yes holds for that very call for the rest of the run. */
export function wasApproved(gatePath: string, call: ToolCall): boolean {
  return `\n${readText(`${gatePath}.approved`) ?? ""}`.includes(`\n${lineFor(call)}`);
}

function lineFor({ tool, subject }: ToolCall): string {
  return `${JSON.stringify([tool, subject])}\n`;
}

import { existsSync } from "node:fs";
import { join } from "node:path";
import { stringOf } from "../../platform/json";
import { shellQuote } from "../../platform/text";
import { TOOLS } from "../../protocol/policy";
import { GATE_TIMEOUT_SECONDS, type GateDialect, type HeadlessRun, isUsable, type Permissions } from "../headless";
import { denial } from "./hooks";
import { pluginArgument } from "./integration";
import { callsOf, isOwnTool, SHELL_COMPANIONS } from "./tools";

const proofIn = (scratch: string) => join(scratch, "hooks-run");

export const gate: GateDialect = {
  read({ toolName, toolArgs, cwd }) {
    const name = stringOf(toolName);
    if (name && (isOwnTool(name) || SHELL_COMPANIONS.includes(name))) return [];
    const calls = name ? callsOf(name, toolArgs, stringOf(cwd)) : [];
    if (calls.length === 0) throw new Error("The hook names no tool, or its patch no file.");
    return calls;
  },
  answer: (_, { decision, reason }) => (decision === "deny" ? denial(reason) : ""),
};

/** Flags alone hold a task whose every tool is either taken away or always permitted. */
export function needsGate({ access }: Permissions): boolean {
  const isJudged = TOOLS.filter((tool) => tool !== "task" && isUsable(access[tool])).some((tool) =>
    access[tool].possible.some((decision) => decision === "deny" || decision === "ask"),
  );
  // Neither servers' tools nor the other ones can be taken away alone, and a patch both edits and creates.
  const differ = (a: "mcp" | "edit", b: "other" | "write") => isUsable(access[a]) !== isUsable(access[b]);
  return isJudged || differ("mcp", "other") || differ("edit", "write");
}

/** Settings that Handbell cannot see may turn hooks off, so one that runs before the model is asked leaves a proof. */
export const hasRunHooks = (scratch: string) => existsSync(proofIn(scratch));

export function gateArgument({ gate: { program, args }, scratch }: HeadlessRun): string {
  const powershellQuote = (word: string) => `'${word.replaceAll("'", "''")}'`;
  const hook = (bash: string, powershell: string) => [
    {
      type: "command",
      ...(process.platform === "win32" ? { powershell } : { bash }),
      timeoutSec: GATE_TIMEOUT_SECONDS,
    },
  ];
  const [words, proof] = [[program, ...args], proofIn(scratch)];
  // Under these names, events have Copilot's own names for tools. A hook that exits 1 denies the call.
  const hooks = {
    userPromptSubmitted: hook(`cat >${shellQuote(proof)}`, `Set-Content -LiteralPath ${powershellQuote(proof)} ''`),
    preToolUse: hook(
      `${words.map(shellQuote).join(" ")} || exit 1`,
      `& ${words.map(powershellQuote).join(" ")}; if ($LASTEXITCODE -ne 0) { exit 1 }`,
    ),
  };
  return pluginArgument(join(scratch, "gate"), "handbell-gate", { version: 1, hooks });
}

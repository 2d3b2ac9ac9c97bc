// The extension that makes a pi session a task. Unlike Handbell's other one it fails closed: pi does not start if this
// fails to load, and blocks a call whose handler throws.

import { fieldsOf } from "../../platform/json";
import { StateFolder } from "../../platform/state-folder";
import type { Tool } from "../../protocol/policy";
import { askGate } from "../connecting/inside-agent";
import type { DelegatingApi, ExtensionApi } from "./extension/api";
import { BLOCKED_ENTRY, SESSION_ENTRY } from "./messages";
import { loadDelegation } from "./own-tools";
import { callOf } from "./tools";

export interface TaskBrief {
  instructions: string;
  gate: { program: string; args: string[] };
  /** The tools of which no call can be denied. */
  ungated: Tool[];
  /** To switch on: a resumed session has only the tools that it had before. */
  granted: string[];
  /** Handbell's state folder, if the task may delegate. */
  delegatesThrough?: string;
}

export function activate(pi: ExtensionApi & DelegatingApi, brief: TaskBrief): void {
  const { instructions, gate, ungated, granted, delegatesThrough } = brief;
  /** The hub judges calls of these. */
  let ownTools: string[] = [];
  /** Calls that the policy has let by, and that have not run yet. */
  const passed = new Set<unknown>();

  pi.on("session_start", (_, { sessionManager }) =>
    pi.appendEntry?.(SESSION_ENTRY, { transcript: sessionManager.getSessionFile() }),
  );

  if (delegatesThrough) {
    const state = new StateFolder(delegatesThrough);
    const { registerTools } = loadDelegation(state);
    pi.on("session_start", () => {
      ownTools = registerTools(pi, state, true);
    });
  }

  if (granted.length > 0)
    pi.on("before_agent_start", () =>
      pi.setActiveTools?.([...new Set([...(pi.getActiveTools?.() ?? []), ...granted])]),
    );

  if (instructions) {
    // --append-system-prompt would displace the user's APPEND_SYSTEM.md.
    pi.on("before_agent_start", ({ systemPrompt }) => ({ systemPrompt: `${systemPrompt}\n\n${instructions}` }));
  }

  pi.on("tool_call", async ({ toolCallId, toolName, input }, { cwd, signal }) => {
    const isGated = !ownTools.includes(String(toolName)) && !ungated.includes(callOf(String(toolName), input).tool);
    const { path, command } = fieldsOf(input);
    const verdict = isGated
      ? await askGate(gate, { cwd, toolName, input: { path, command } }, signal)
      : { block: false };
    if (verdict.block !== false) return { ...verdict, block: true };
    passed.add(toolCallId);
    return undefined;
  });

  // pi's output does not tell a call that another extension has blocked from one that has failed.
  pi.on("tool_result", ({ toolCallId }) => void passed.delete(toolCallId));
  pi.on("tool_execution_end", ({ toolCallId }) => {
    if (passed.delete(toolCallId)) pi.appendEntry?.(BLOCKED_ENTRY, { toolCallId });
  });
}

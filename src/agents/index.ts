import { HandbellError } from "../platform/errors";
import type { Agent } from "./agent";
import { claude } from "./claude";
import { codex } from "./codex";
import { copilot } from "./copilot";
import { gemini } from "./gemini";
import { opencode } from "./opencode";
import { pi } from "./pi";

export const AGENTS: readonly Agent[] = [claude, pi, codex, gemini, copilot, opencode];

export function findAgent(id: string): Agent | undefined {
  return AGENTS.find((agent) => agent.id === id);
}

export function agentNamed(id: string): Agent {
  const agent = findAgent(id);
  if (agent) return agent;
  throw new HandbellError("usage", `There is no agent "${id}". Choose from ${AGENTS.map(({ id }) => id).join(", ")}.`);
}

import { HandbellError } from "../platform/errors";
import type { Agent } from "./agent";
import { claude } from "./claude";

export const AGENTS: readonly Agent[] = [claude];

export function findAgent(id: string): Agent | undefined {
  return AGENTS.find((agent) => agent.id === id);
}

export function agentNamed(id: string): Agent {
  const agent = findAgent(id);
  if (agent) return agent;
  throw new HandbellError("usage", `There is no agent "${id}". Choose from ${AGENTS.map(({ id }) => id).join(", ")}.`);
}

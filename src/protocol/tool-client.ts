import { messageOf } from "../platform/errors";
import type { AgentTool, ToolAnswer } from "./agent-tools";
import type { HubClient } from "./client";
import { ConnectionLost } from "./peer";

export interface ToolContext {
  cwd: string;
  /** Ids that the host sent along. They only choose among the sessions of the process that the hub finds the caller to be. */
  hints?: string[];
  /** Names an MCP server's run, for a host that is no session. */
  client?: string;
  signal?: AbortSignal;
  onProgress?(message: string): void;
}

/** Forwards an agent's tool call to the hub. Every failure comes back as an answer, word for word. */
export async function callAgentTool(
  connect: () => Promise<HubClient>,
  tool: AgentTool,
  input: unknown,
  { cwd, hints, client, signal, onProgress }: ToolContext,
): Promise<ToolAnswer> {
  let awaited: string | undefined;
  const call = async (what: { tool: AgentTool; input: unknown }) => {
    const hub = await connect();
    const hangUp = () => hub.close();
    signal?.addEventListener("abort", hangUp, { signal: hub.closed });
    hub.onNotice("progress", ({ taskId, message }) => {
      awaited = taskId;
      onProgress?.(message);
    });
    try {
      signal?.throwIfAborted();
      return await hub.request("tool", { ...what, cwd, hints, client });
    } finally {
      hangUp();
    }
  };
  try {
    return await call({ tool, input }).catch((error) => {
      // The task outlives the hub, and must not be spawned twice.
      if (!(error instanceof ConnectionLost) || !awaited || signal?.aborted) throw error;
      return call({ tool: "task_status", input: { task_id: awaited, wait: true } });
    });
  } catch (error) {
    return { text: messageOf(error), data: { error: messageOf(error) }, isError: true };
  }
}

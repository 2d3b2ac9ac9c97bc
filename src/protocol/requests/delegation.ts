import * as z from "zod";
import { ANYONE, openTo } from "../access";
import { AGENT_TOOLS, type AgentTool, type ToolAnswer } from "../agent-tools";
import { name, path } from "../fields";

export const delegationRequests = {
  /** An agent's tool call. Who the caller is, the hub finds out for itself. */
  tool: openTo(ANYONE)
    .returning<ToolAnswer>()
    .takes(
      z.object({
        tool: z.enum(Object.keys(AGENT_TOOLS) as AgentTool[]),
        input: z.unknown(),
        cwd: path,
        hints: z.array(z.string()).optional(),
        client: name.optional(),
      }),
    ),
};

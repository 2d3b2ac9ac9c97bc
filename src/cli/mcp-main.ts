import { randomUUID } from "node:crypto";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import type { RequestHandlerExtra } from "@modelcontextprotocol/sdk/shared/protocol.js";
import type { ServerNotification, ServerRequest } from "@modelcontextprotocol/sdk/types.js";
import { buildIn } from "../platform/installation/runtime";
import { AGENT_TOOLS, type AgentTool, introductionFor, toolsFor } from "../protocol/agent-tools";
import { connectToHub } from "../protocol/client";
import { callAgentTool } from "../protocol/tool-client";
import { clientOptions } from "./client-options";

type Extra = RequestHandlerExtra<ServerRequest, ServerNotification>;

const READ_ONLY: AgentTool[] = ["task_status", "session_list"];
const client = randomUUID();
const connect = async () => (await connectToHub(clientOptions())).hub;
const isForTask = process.argv.includes("--task");
const server = new McpServer(
  { name: "handbell", version: buildIn(__dirname).version },
  { instructions: introductionFor(isForTask) },
);

for (const tool of toolsFor(isForTask)) {
  const { description, input } = AGENT_TOOLS[tool];
  const config = { description, inputSchema: input, annotations: { readOnlyHint: READ_ONLY.includes(tool) } };
  server.registerTool(tool, config, async (values: unknown, { _meta = {}, signal, sendNotification }: Extra) => {
    const { progressToken } = _meta;
    let progress = 0;
    const onProgress = (message: string) => {
      if (progressToken !== undefined)
        sendNotification({
          method: "notifications/progress",
          params: { progressToken, progress: ++progress, message },
        }).catch(() => {});
    };
    const hints = Object.values(_meta).filter((value) => typeof value === "string");
    const context = { cwd: process.cwd(), hints, client, signal, onProgress };
    const { text, data, isError } = await callAgentTool(connect, tool, values, context);
    return { content: [{ type: "text" as const, text }], structuredContent: data, isError };
  });
}

process.stdin.on("end", () => process.exit(0));
void server.connect(new StdioServerTransport());

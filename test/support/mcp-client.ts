import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import type { World } from "./world";

/** A plain MCP host in the project's folder. */
export async function mcpClient(world: World) {
  const client = new Client({ name: "test", version: "1" });
  const args = [join(world.tools.dist, "cli.js"), "mcp"];
  await client.connect(
    new StdioClientTransport({ command: world.tools.node, args, env: world.env, cwd: world.project }),
  );
  world.onDispose(() => client.close());
  const call = async (name: string, input: object, options?) => {
    const { content, structuredContent, isError } = await client.callTool(
      { name, arguments: input },
      undefined,
      options,
    );
    return { ...structuredContent, text: content[0].text, isError: isError ?? false };
  };
  return { client, call };
}

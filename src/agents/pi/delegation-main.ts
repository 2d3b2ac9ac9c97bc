// What needs the protocol's libraries inside pi. It is a bundle of its own, which pi's start does not wait for.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as z from "zod";
import { backgroundEnvironment, ownEnvironment } from "../../platform/environment";
import { HOW_TO_REPAIR } from "../../platform/installation/integrity";
import { launcherPath } from "../../platform/installation/launchers";
import { currentRuntime } from "../../platform/installation/runtime";
import type { StateFolder } from "../../platform/state-folder";
import { CMD } from "../../platform/windows/programs";
import { AGENT_TOOLS, toolsFor } from "../../protocol/agent-tools";
import { greetHub, type HubClient } from "../../protocol/client";
import { callAgentTool } from "../../protocol/tool-client";
import type { DelegatingApi, ToolResult } from "./extension/api";
import { SPARE_PREFIX } from "./tools";

/** Returns their names. Call it only once pi has loaded its extensions: until then, a name that is taken stops pi. */
export function registerTools(pi: DelegatingApi, state: StateFolder, forTask: boolean): string[] {
  const tools = toolsFor(forTask);
  const taken = pi.getAllTools().map(({ name }) => name);
  const prefix = tools.some((tool) => taken.includes(tool)) ? SPARE_PREFIX : "";
  for (const tool of tools) {
    const { description, input: schema } = AGENT_TOOLS[tool];
    const { $schema: _, ...parameters } = z.toJSONSchema(schema);
    pi.registerTool({
      name: prefix + tool,
      label: prefix + tool,
      description,
      parameters,
      async execute(_, input, signal, onUpdate, { cwd, sessionManager }) {
        const { text, data, isError } = await callAgentTool(() => connect(state), tool, input, {
          cwd,
          signal,
          hints: [sessionManager.getSessionId()],
          onProgress: (message) => onUpdate?.(resultOf(message, {})),
        });
        if (isError) throw new Error(text);
        return resultOf(text, data);
      },
    });
  }
  return tools.map((tool) => prefix + tool);
}

function resultOf(text: string, details: object): ToolResult {
  return { content: [{ type: "text", text }], details };
}

/** Nothing if no hub runs. */
export async function runningHub(state: StateFolder): Promise<HubClient | undefined> {
  if (!currentRuntime(state)) return undefined;
  return (await greetHub({ state, distFolder: __dirname, env: ownEnvironment() }))?.hub;
}

/** Handbell's launcher starts the hub, since what runs pi may be no Node, and must not become the hub's runtime. */
export async function connect(state: StateFolder): Promise<HubClient> {
  const running = await runningHub(state);
  if (running) return running;
  const runtime = currentRuntime(state);
  if (!runtime) throw new Error(`Handbell's files are missing from ${state.file("runtime")}. ${HOW_TO_REPAIR}`);
  const options = { cwd: runtime.folder, env: backgroundEnvironment(state.path), windowsHide: true };
  const words = [launcherPath(state, "handbell"), "hub", "status"];
  const [program = "", ...args] = process.platform === "win32" ? [CMD, "/d", "/c", "call", ...words] : words;
  await promisify(execFile)(program, args, options);
  const started = await runningHub(state);
  if (!started)
    throw new Error(
      `Handbell's background process does not answer. Run "handbell doctor". Its log is ${state.file("hub.log")}.`,
    );
  return started;
}

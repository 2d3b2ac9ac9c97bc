// The plugin that makes an OpenCode run a task. Its agent may do nothing until this has loaded, so it fails closed.
import { type Fields, fieldsOf, stringOf } from "../../platform/json";
import { StateFolder } from "../../platform/state-folder";
import type { Tool } from "../../protocol/policy";
import { askGate } from "../connecting/inside-agent";
import type { HeadlessRun } from "../headless";
import { SERVER } from "../own-tools";
import { nestedReference } from "../transcript-source";
import { serverSettings, TASK_AGENT } from "./launch-settings";
import { modelOf } from "./messages";
import type { PluginHooks, PluginInput } from "./plugin/api";
import { defaultAgentIn, rulesOfTaskAgent, type TaskPermissions } from "./task-permissions";
import { INVALID_TOOL, isOwnTool, toolOf } from "./tools";

export interface TaskBrief {
  gate: HeadlessRun["gate"];
  permissions: TaskPermissions;
  /** The tools of which no call can be denied. */
  ungated: Tool[];
  hasServers: boolean;
  database: string;
  instructionsPath?: string;
  /** Handbell's state folder, if the task may delegate. */
  delegatesThrough?: string;
  /** The user's own `OPENCODE_CONFIG_CONTENT`, for the task's commands. */
  ownSettings: string;
}

/** OpenCode's output tells of a call only once it has ended, and of a retry not at all. */
const tell = (type: string, fields: Fields) => void process.stdout.write(`${JSON.stringify({ type, ...fields })}\n`);

export function activate({ client, directory: cwd }: PluginInput, brief: TaskBrief): PluginHooks {
  const lastStatus = watchStatuses();
  let session: string | undefined;

  return {
    async config(settings) {
      const usual = defaultAgentIn(settings);
      const permission = rulesOfTaskAgent(brief.permissions, settings.permission, usual.permission);
      if (brief.delegatesThrough) permission[`${SERVER}_*`] = "allow";
      Object.assign(settings.agent?.[TASK_AGENT] ?? {}, { permission, model: usual.model, variant: usual.variant });
      const server = brief.delegatesThrough
        ? serverSettings(new StateFolder(brief.delegatesThrough), true)
        : { enabled: false };
      settings.mcp = { ...(brief.hasServers && settings.mcp), [SERVER]: server };
      settings.experimental = { ...settings.experimental, continue_loop_on_deny: true };
      if (brief.instructionsPath) settings.instructions = [...(settings.instructions ?? []), brief.instructionsPath];
    },

    async "chat.message"({ sessionID }, { message }) {
      if (session) return;
      session = sessionID;
      tell("handbell_session", {
        sessionID,
        model: modelOf(fieldsOf(message.model)),
        transcript: nestedReference(brief.database, sessionID),
      });
    },

    async "tool.execute.before"({ tool, callID, sessionID }, { args: input }) {
      if (tool === INVALID_TOOL) return;
      if (sessionID === session) tell("handbell_call", { callID, tool, input, cwd });
      // The hub judges the calls of Handbell's own tools.
      if ((brief.delegatesThrough && isOwnTool(tool)) || brief.ungated.includes(toolOf(tool))) return;
      const { isDenied, reason } = await askGate(brief.gate, { cwd, tool, input });
      if (isDenied !== false) throw new Error(stringOf(reason) ?? "This task is not permitted to do that.");
    },

    async event({ event: { type, properties } }) {
      const [id, status] = [String(properties.sessionID), fieldsOf(properties.status)];
      if (id === session && status.type === "retry")
        tell("handbell_retry", { message: status.message, status: lastStatus() });
      // OpenCode refuses what the task itself asks, and would leave a subagent waiting for ever.
      if (type !== "permission.asked" || id === session) return;
      const path = { id, permissionID: String(properties.id) };
      await client.postSessionIdPermissionsPermissionId({ path, body: { response: "reject" } }).catch(() => {});
    },

    async "shell.env"(_, { env }) {
      env.OPENCODE_CONFIG_CONTENT = brief.ownSettings;
    },
  };
}

/** Gives the status of the last request to a provider, which OpenCode does not tell with a retry. None if it got no answer. */
function watchStatuses(): () => number | undefined {
  const plainFetch = globalThis.fetch;
  let status: number | undefined;
  const watchedFetch: typeof fetch = async (resource, options) => {
    if (options?.method !== "POST") return plainFetch(resource, options);
    status = undefined;
    const response = await plainFetch(resource, options);
    status = response.status;
    return response;
  };
  globalThis.fetch = Object.assign(watchedFetch, plainFetch);
  return () => status;
}

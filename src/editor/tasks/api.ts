import type { AgentDefinition, HandbellApi, TaskOptions } from "../../../api/handbell";
import { HandbellError } from "../../platform/errors";
import { KeyedQueue } from "../../platform/scheduling";
import { type HubLink, workspaceFolders } from "../hub-link";

export function createApi(hub: HubLink): HandbellApi {
  let registered: AgentDefinition[] = [];
  const queue = new KeyedQueue();
  const asParams = (definitions: AgentDefinition[]) => ({
    definitions: definitions.map((definition) => ({ ...definition })),
  });
  const change = (edit: (definitions: AgentDefinition[]) => AgentDefinition[]) =>
    queue.run("", async () => {
      const changed = edit(registered);
      await hub.request("registerSubagents", asParams(changed));
      registered = changed;
    });
  hub.onConnect(async (client) => registered.length > 0 && client.request("registerSubagents", asParams(registered)));

  const spawn = async ({ cwd = workspaceFolders()[0], ...options }: TaskOptions, background: boolean) => {
    if (!cwd) throw new HandbellError("usage", "No folder is open, so the task needs a cwd.");
    return hub.request("runTask", { ...options, cwd, background });
  };

  return {
    version: 1,
    defineAgent: (definition) => definition,
    async registerAgent(definition) {
      const own = structuredClone(definition);
      await change((definitions) => [...definitions, own]);
      return {
        dispose: () => void change((definitions) => definitions.filter((other) => other !== own)).catch(() => {}),
      };
    },
    async runTask(options, token) {
      const { id } = await spawn(options, false);
      const cancel = () => hub.request("cancelTask", { id }).catch(() => {});
      if (token?.isCancellationRequested) void cancel();
      const listener = token?.onCancellationRequested(cancel);
      return hub.untilEnded(id).finally(() => listener?.dispose());
    },
    spawnTask: (options) => spawn(options, true),
    getTask: (id) => hub.request("task", { id }),
    cancelTask: (id) => hub.request("cancelTask", { id }),
  };
}

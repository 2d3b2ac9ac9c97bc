import { existsSync } from "node:fs";
import { messageOf } from "../../../platform/errors";
import type { StateFolder } from "../../../platform/state-folder";
import { age, count, oneLine } from "../../../platform/text";
import type { HubClient } from "../../../protocol/client";
import type { Task } from "../../../protocol/task";
import { loadDelegation } from "../own-tools";
import type { DelegatingApi, Events, UiContext } from "./api";

const SHORTCUT = "alt+t";
const LISTED = 20;
const FIRST_LOOK_MS = 300;
const LOOK_EVERY_MS = 2000;

/** The footer, `/tasks`, `/task-kill` and the shortcut. */
export function showTasks(pi: DelegatingApi, events: Events, state: StateFolder): void {
  let timer: NodeJS.Timeout | undefined;
  let running: Task[] = [];

  const using = async <Result>(hub: HubClient, use: (hub: HubClient) => Promise<Result>) =>
    use(hub).finally(() => hub.close());

  /** It starts no hub, and looks again only while a task runs, so it keeps none alive. */
  const updateFooter = async (context: UiContext) => {
    const id = context.sessionManager.getSessionId();
    const hub = existsSync(state.file("hub.pid")) ? await loadDelegation(state).runningHub(state) : undefined;
    const page = hub && (await using(hub, () => hub.request("tasks", { limit: 0, brief: true })).catch(() => {}));
    if (page) running = page.tasks.filter(({ origin }) => origin?.agent === "pi" && origin.id === id);
    context.ui.setStatus("handbell", footerOf(running));
    if (running.length > 0) lookSoon(context, LOOK_EVERY_MS);
  };

  const lookSoon = (context: UiContext, afterMs = FIRST_LOOK_MS) => {
    clearTimeout(timer);
    // Everything of a session that has been replaced throws.
    if (context.hasUI) timer = setTimeout(() => updateFooter(context).catch(() => {}), afterMs).unref();
  };

  const tell = async (context: UiContext, ask: (hub: HubClient) => Promise<string>) => {
    const answer = async () => using(await loadDelegation(state).connect(state), ask);
    try {
      await answer().then(
        (text) => context.ui.notify(text, "info"),
        (error) => context.ui.notify(oneLine(messageOf(error), 500), "error"),
      );
      lookSoon(context);
    } catch {
      // The session has been replaced meanwhile.
    }
  };

  const list = (context: UiContext, option: string) =>
    tell(context, async (hub) => {
      if (option !== "" && option !== "--all") throw new Error(`The only option is --all, not "${option}".`);
      const { tasks, total } = await hub.request("tasks", { own: !option, limit: LISTED, brief: true });
      if (total === 0) return option ? "There are no tasks." : "This session has no tasks. --all lists every task.";
      const rest = total > tasks.length ? [`and ${count(total - tasks.length, "older task")}`] : [];
      return [...tasks.map(rowOf), ...rest].join("\n");
    });

  const kill = (id: string, context: UiContext) =>
    tell(context, async (hub) => {
      if (id.trim()) return rowOf(await hub.request("cancelTask", { id: id.trim() }));
      const { tasks } = await hub.request("tasks", { own: true, limit: 0, brief: true });
      return tasks.length > 0
        ? ["Name one of these:", ...tasks.map(rowOf)].join("\n")
        : "No task of this session runs.";
    });

  events.on("session_start", (_, context) => {
    if (!context.hasUI) return;
    // A new session has no file yet, and no tasks.
    if (existsSync(context.sessionManager.getSessionFile() ?? "")) lookSoon(context as UiContext);
    // pi would rename another extension's command of the same name.
    const taken = pi.getCommands().map(({ name }) => name);
    const free = (name: string) => (taken.includes(name) ? `handbell-${name}` : name);
    pi.registerCommand(free("tasks"), {
      description: "List this session's Handbell tasks, or with --all every task",
      handler: (option, context) => list(context, option.trim()),
    });
    pi.registerCommand(free("task-kill"), {
      description: "Cancel one of this session's Handbell tasks",
      getArgumentCompletions: (typed) =>
        running
          .filter(({ id }) => id.startsWith(typed) && id !== typed)
          .map(({ id, description }) => ({ value: id, label: id, description: oneLine(description, 60) })),
      handler: kill,
    });
    pi.registerShortcut(SHORTCUT, {
      description: "List this session's Handbell tasks",
      handler: (context) => list(context, ""),
    });
  });
  // A shell command may have delegated too.
  for (const event of ["tool_execution_start", "tool_execution_end"])
    events.on(event, (_, context) => lookSoon(context as UiContext));
  events.on("session_shutdown", () => clearTimeout(timer));
}

function footerOf(tasks: Task[]): string | undefined {
  const named = tasks.map(({ description, agent, state }) => `${oneLine(description, 30)} (${agent}, ${state})`);
  return tasks.length > 0 ? `${count(tasks.length, "task")}: ${named.join(", ")}` : undefined;
}

function rowOf({ id, state, subagent, agent, createdAt, description }: Task): string {
  return oneLine(`${id} · ${state} · ${subagent} on ${agent} · ${age(createdAt)} · ${description}`, 140);
}

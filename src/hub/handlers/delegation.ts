import { resolve } from "node:path";
import { findAgent } from "../../agents";
import { HandbellError } from "../../platform/errors";
import { AGENT_TOOLS, type AgentTool, type InputOf, type ToolAnswer } from "../../protocol/agent-tools";
import { readConfig } from "../../protocol/config";
import { describeIssues } from "../../protocol/peer";
import type { delegationRequests } from "../../protocol/requests/delegation";
import { sessionKey } from "../../protocol/session";
import { hasEnded, type Task } from "../../protocol/task";
import { chooseMode, type Mode } from "../../tasks/delegation/delegation-mode";
import type { Delegator } from "../../tasks/delegation/delegator";
import { cut, dataOf } from "../../tasks/result-text";
import type { Caller } from "../caller";
import type { HubHandlers } from "../dispatcher";
import { jobIn } from "../dispatcher";
import type { Services } from "../services";

/** Under the 300 s that Codex, the least patient of the agents, gives a tool, and the 60 s of the MCP SDK's clients. */
const WAIT_MS = { agent: 240_000, otherHost: 45_000 };
const PROGRESS_EVERY_MS = 5000;
/** Claude Code takes 25,000 tokens from a tool. */
const MAX_ANSWER_CHARACTERS = 40_000;
const LISTED = 20;

type Tools = { [Tool in AgentTool]: (input: InputOf<Tool>) => Promise<ToolAnswer> };

type Dependencies = Pick<
  Services,
  "state" | "tasks" | "launcher" | "subagents" | "authority" | "followUps" | "listing" | "tracker" | "outbox"
>;

export function delegationHandlers(services: Dependencies, caller: Caller): HubHandlers<typeof delegationRequests> {
  return {
    tool: async ({ tool, input, cwd, hints, client }) => {
      const parsed = AGENT_TOOLS[tool].input.safeParse(input ?? {});
      if (!parsed.success) throw new HandbellError("usage", describeIssues(parsed.error));
      const identity = await services.authority.identify({ ...caller, hints, host: { cwd, client } });
      const by = { ...identity, job: jobIn(parsed.data), gone: caller.peer.closed };
      return toolsFor(services, caller, by, by.cwd ?? cwd)[tool](parsed.data as never);
    },
  };
}

function toolsFor(services: Dependencies, caller: Caller, by: Delegator, cwd: string): Tools {
  const { state, tasks, launcher, subagents, authority, followUps, listing, tracker, outbox } = services;
  const isReplyable = followUps.isReplyable(by);
  const longestWaitMs =
    readConfig(state).delegation.waitSeconds * 1000 || (by.agent ? WAIT_MS.agent : WAIT_MS.otherHost);

  const answerOn = (task: Task, more = {}): ToolAnswer => {
    if (!caller.peer.isClosed) followUps.collected(task, by);
    const text = tasks.reportOn(task, MAX_ANSWER_CHARACTERS);
    const response =
      task.response && cut(task.response, MAX_ANSWER_CHARACTERS, `The whole answer is in ${tasks.answerPath(task)}`);
    // Some hosts show their model only the data.
    return {
      text,
      data: { ...dataOf(task), ...more, response, note: hasEnded(task.state) ? undefined : text, denied: task.denied },
    };
  };

  const wait = async (task: Task, timeoutMs: number) => {
    const tell = () => caller.peer.notify("progress", { taskId: task.id, message: task.activity ?? task.state });
    const ticker = setInterval(tell, PROGRESS_EVERY_MS);
    await tell();
    await tasks.waitFor(task, { waiter: by.parent?.task.id, timeoutMs, isAbandoned: () => caller.peer.isClosed });
    clearInterval(ticker);
  };

  const follow = async (task: Task, mode: Mode): Promise<ToolAnswer> => {
    if (mode === "sync") {
      await wait(task, longestWaitMs);
      return { ...answerOn(task, { mode }), isError: hasEnded(task.state) && task.state !== "completed" };
    }
    const note = [
      `Task ${task.id} has been started. Its answer will arrive as a message, so do not poll for it: go on, or end your turn.`,
      ...task.notes,
    ].join("\n");
    return { text: note, data: { ...dataOf(task), mode, note } };
  };

  return {
    async task({ mode: asked, model, execution_mode: executionMode, with_changes: withChanges, ...input }) {
      const folder = input.host && input.cwd ? input.cwd : resolve(cwd, input.cwd ?? ".");
      const { background } =
        subagents
          .all({ cwd: input.host ? cwd : folder, env: by.env })
          .find(({ name }) => name === (input.subagent ?? "explorer")) ?? {};
      const mode = chooseMode({ asked, isReplyable, background });
      const request = {
        ...input,
        executionMode,
        withChanges,
        cwd: folder,
        madeIn: cwd,
        models: model ? [model] : undefined,
        background: mode === "async",
      };
      return follow(await launcher.spawn(request, { ...by, wantsReport: isReplyable }), mode);
    },
    async task_resume({ task_id, mode: asked, prompt, cwd: other }) {
      const mode = chooseMode({ asked, isReplyable, overridesCwd: other !== undefined });
      const earlier = tasks.find(task_id);
      const request = {
        prompt,
        cwd: other && (earlier.task.host ? other : resolve(cwd, other)),
        background: mode === "async",
      };
      return follow(await launcher.resume(earlier, request, { ...by, wantsReport: isReplyable }), mode);
    },
    async task_status({ task_id, wait: waits, timeout_ms = longestWaitMs }) {
      if (task_id === undefined) {
        const own = [...tasks.records.all.values()]
          .map(({ task }) => task)
          .filter((task) => authority.isAncestor(by, task));
        const rows = own.sort((a, b) => b.createdAt.localeCompare(a.createdAt)).slice(0, LISTED * 5);
        return asData({ tasks: rows.map((task) => ({ ...dataOf(task), description: task.description })) });
      }
      const { task } = tasks.find(task_id);
      await authority.permitReading(caller, async () => by, task);
      if (waits) await wait(task, Math.min(timeout_ms, longestWaitMs));
      return answerOn(task);
    },
    async task_cancel({ task_id }) {
      const { task } = tasks.find(task_id);
      authority.requireDescendant(by, task, "cancel");
      await tasks.cancel(task);
      return answerOn(task);
    },
    async session_list() {
      authority.refuseTask(by);
      const live = listing.list({ order: "urgent", active: true }).sessions;
      const idle = listing
        .list({ order: "urgent", folders: [by.workspace ?? cwd], limit: live.length + LISTED })
        .sessions.filter(({ owner }) => !owner);
      const sessions = [...live, ...idle.slice(0, LISTED)].map(({ id, agent, title, cwd, state, owner }) => ({
        session_id: id,
        agent,
        title,
        cwd,
        state,
        can_receive: owner
          ? outbox.routes.canWake(tracker.live.get(sessionKey({ agent, id })))
          : findAgent(agent)?.inbox !== undefined,
        is_you: id === by.session?.id || undefined,
      }));
      return asData({ sessions });
    },
    async session_send({ session_id, message, wants_reply }) {
      const to = listing.find({ id: session_id });
      await followUps.send(by, to, message, wants_reply);
      const note = `The message is queued. It arrives when that session ${listing.describe(to).owner ? "is between turns" : "is next adopted"}.`;
      return { text: note, data: { session_id: to.id, delivery: "queued", note } };
    },
  };
}

function asData(data: Record<string, unknown>): ToolAnswer {
  return { text: JSON.stringify(data), data };
}

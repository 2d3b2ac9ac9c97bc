import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { isAbsolute } from "node:path";
import { agentNamed } from "../../agents";
import { HandbellError } from "../../platform/errors";
import { makePrivateFolder, realPath } from "../../platform/files";
import type { ConversationPage } from "../../protocol/conversation";
import type { readingRequests, SearchFilter } from "../../protocol/requests/reading";
import type { SessionName } from "../../sessions/listing";
import type { Heading } from "../../transcripts/reading/export";
import { addressOf, type TranscriptAddress } from "../../transcripts/sources";
import type { Caller } from "../caller";
import type { HubHandlers } from "../dispatcher";
import type { Services } from "../services";
import { changesOfTurns } from "../turns/shown-changes";

const NOTHING_YET: ConversationPage = { entries: [], start: 0, end: 0, hasLater: false, seam: "" };

type Dependencies = Pick<
  Services,
  "state" | "tracker" | "listing" | "tasks" | "reader" | "search" | "turnDirectory" | "recorder"
>;

export function readingHandlers(services: Dependencies, caller: Caller): HubHandlers<typeof readingRequests> {
  const { state, tracker, listing, tasks, reader, search, turnDirectory, recorder } = services;
  const find = async (target: { id: string; agent?: string }) => {
    if (!tracker.catalog.topLevel.some(({ id }) => id === target.id)) await tracker.index.catchUp();
    return listing.find(target);
  };

  const readableAddressOf = (name: SessionName): TranscriptAddress => {
    const { transcript, agent, cwd, title } = listing.describe(name);
    const address = addressOf({ agent, transcript, cwd });
    if (address) return address;
    const reason = transcript ? `Its transcript is gone: ${transcript}` : "Nothing has been said in it yet.";
    throw new HandbellError("usage", `"${title}" cannot be read. ${reason}`);
  };

  const headingOf = (name: SessionName): Heading => {
    const { title, id, cwd, branch, model } = listing.describe(name);
    return { title, agentLabel: name.agent.label, facts: { Folder: cwd, Branch: branch, Model: model, Session: id } };
  };

  /** These sessions, and the subagents that their agents ran for them. */
  const withSubagents = (names: SessionName[]) => {
    const all = new Map(names.map((name) => [name.id, name]));
    for (const { agent, id } of all.values())
      for (const subagent of tracker.catalog.subagentsOf(agent, id)) all.set(subagent.id, subagent);
    return [...all.values()];
  };

  return {
    conversation: async ({ id, agent, ...range }) => {
      const name = await find({ id, agent });
      const session = listing.describe(name);
      return {
        session,
        page: session.transcript ? await reader.run("readPage", readableAddressOf(name), range) : NOTHING_YET,
      };
    },
    exportConversation: async ({ to, ...target }) => {
      const name = await find(target);
      if (!isAbsolute(to)) throw new HandbellError("usage", `${to} is not an absolute path.`);
      if (tracker.index.holdsTranscripts(realPath(to)))
        throw new HandbellError("refused", `${to} is a transcript, which Handbell never writes.`);
      await reader.run("exportMarkdown", readableAddressOf(name), headingOf(name), realPath(to));
    },
    exportForReading: async (target) => {
      const name = await find(target);
      const path = state.file("exports", `${randomUUID()}.md`);
      makePrivateFolder(state.file("exports"));
      await reader.run("exportMarkdown", readableAddressOf(name), headingOf(name), path);
      // The next hub removes what is left.
      const remove = () => void rm(path, { force: true }).catch(() => {});
      if (caller.peer.closed.aborted) remove();
      else caller.peer.onClose(remove);
      return { path };
    },
    lastAnswer: async (target) => {
      const name = await find(target);
      const answer = await reader.run("readLastAnswer", readableAddressOf(name));
      if (answer) return answer;
      const { title, state } = listing.describe(name);
      const { last, text } = (await reader.run("readLastTurn", readableAddressOf(name))) ?? {};
      const why = last === "error" ? `. Its turn failed: ${text}` : state === "idle" ? "." : " yet.";
      throw new HandbellError("failed", `"${title}" has no answer${why}`);
    },
    changes: async ({ task: taskId, turn, ...target }) => {
      await tracker.index.catchUp();
      const name = listing.find(target);
      const task = taskId === undefined ? undefined : tasks.find(taskId).task;
      const attempts = task?.attempts.flatMap(({ sessionId = "" }) => tracker.catalog.get(name.agent, sessionId) ?? []);
      const period = task && {
        from: Date.parse(task.createdAt),
        to: task.endedAt ? Date.parse(task.endedAt) : Date.now(),
      };
      const fromTranscripts = async () =>
        reader.run("readChanges", withSubagents([name, ...(attempts ?? [])]).map(readableAddressOf), period);
      const owner = { ...target, task: taskId };
      const recorded = await turnDirectory.list(owner, { onlyRecorded: true });
      return changesOfTurns(
        recorder,
        recorded.length > 0 ? await turnDirectory.list(owner) : [],
        turn,
        fromTranscripts,
      );
    },
    brief: async (target) => {
      const name = await find(target);
      return { text: await reader.run("writeBrief", readableAddressOf(name), headingOf(name)) };
    },

    search: ({ text, limit, ...filter }) => search.find(text, limit, withKnownAgent(filter)),
    sessionsThatChanged: ({ path, limit, ...filter }) => search.editorsOf(path, limit, withKnownAgent(filter)),
    completeIndex: () => search.complete(),
    indexProgress: () => search.progress,
  };
}

function withKnownAgent<Filter extends SearchFilter>(filter: Filter): Filter {
  return filter.agent === undefined ? filter : { ...filter, agent: agentNamed(filter.agent).id };
}

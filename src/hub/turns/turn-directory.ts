import { agentNamed } from "../../agents";
import { changedFilesOf, countLines, notesOn } from "../../checkout/turns/turn-changes";
import { ownerOfTask, type TurnLog, type TurnRecord } from "../../checkout/turns/turn-log";
import type { TurnRecorder } from "../../checkout/turns/turn-recorder";
import { HandbellError } from "../../platform/errors";
import type { TurnOwner } from "../../protocol/requests/turns";
import { sessionKey } from "../../protocol/session";
import { hasEnded, type Task } from "../../protocol/task";
import { NOT_SEEN, promptsOfTurns, type Turn } from "../../protocol/turns/turn";
import { keyOf, type Listing } from "../../sessions/listing";
import type { Tracker } from "../../sessions/tracker";
import type { Tasks } from "../../tasks/tasks";
import type { Reader } from "../../transcripts/reading/reader";
import { addressOf } from "../../transcripts/sources";

const PRUNED_OR_NOT_SEEN = `${NOT_SEEN.slice(0, -1)}, or the checkpoint has been deleted for its age.`;
const DAY_MS = 86_400_000;

interface Dependencies {
  turnLog: TurnLog;
  recorder: TurnRecorder;
  tracker: Tracker;
  listing: Listing;
  tasks: Tasks;
  reader: Reader;
}

export interface ListedTurn {
  turn: number;
  prompt: string;
  startedAt: number;
  record?: TurnRecord;
}

/** A session's turns are those of its own, and those of the tasks that ran in it. */
export function recordsOfSession(turnLog: TurnLog, tasks: Iterable<{ task: Task }>, key: string): TurnRecord[] {
  const its = [...tasks].filter(({ task }) => sessionKey({ agent: task.agent, id: task.sessionId ?? "" }) === key);
  return [key, ...its.map(({ task }) => ownerOfTask(task.id))]
    .flatMap((owner) => turnLog.of(owner))
    .sort((a, b) => a.startedAt - b.startedAt);
}

/** The turns of a session or a task, numbered. A prompt that no hook told of is a turn too. */
export class TurnDirectory {
  constructor(private readonly dependencies: Dependencies) {}

  async list(owner: TurnOwner, { onlyRecorded = false } = {}): Promise<ListedTurn[]> {
    const { turnLog, recorder, tasks, listing, reader, tracker } = this.dependencies;
    const task = owner.task === undefined ? undefined : tasks.find(owner.task).task;
    if (task?.host) throw new HandbellError("usage", `This task's turns are on ${task.host}. Ask for them there.`);
    const name = task ? undefined : await listing.findAfresh(owner);
    const isAtRest = name ? !isAtWork(tracker.live.get(keyOf(name))?.state) : task && hasEnded(task.state);
    if (isAtRest) recorder.endLeftOpen(name ? keyOf(name) : ownerOfTask(task?.id ?? ""));
    const records = name
      ? recordsOfSession(turnLog, tasks.records.all.values(), keyOf(name))
      : turnLog.of(ownerOfTask(task?.id ?? ""));
    if (!onlyRecorded) await Promise.all(records.map(({ owner: its }) => recorder.open.get(its)?.watched?.look()));

    const address = name && !onlyRecorded && addressOf(listing.describe(name));
    const prompts = address ? await reader.run("readPrompts", address) : [];
    if (task?.startedAt && records.length === 0) prompts.push({ text: task.prompt, at: Date.parse(task.startedAt) });
    const spans = records.map((record) => ({
      ...record,
      from: record.startedAt,
      startedAt: new Date(record.startedAt).toISOString(),
    }));
    const paired = new Set(promptsOfTurns(spans, prompts).values());
    const isInTurn = (at: number) =>
      spans.some(({ from, endedAt = Number.POSITIVE_INFINITY }) => from <= at && at <= endedAt);
    // The agent's own commands, such as /model, are no turns.
    const unseen = prompts.filter(
      (prompt) => !paired.has(prompt) && !isInTurn(prompt.at) && !/^[/!]/.test(prompt.text),
    );
    return [
      ...unseen.map(({ text, at }) => ({ prompt: text, startedAt: at })),
      ...records.map((record) => ({ record, prompt: record.prompt, startedAt: record.startedAt })),
    ]
      .sort((a, b) => a.startedAt - b.startedAt)
      .map((listed, index) => ({ ...listed, turn: index + 1 }));
  }

  async describe(listed: ListedTurn): Promise<Turn> {
    const { turn, prompt, startedAt, record } = listed;
    const { recorder, turnLog } = this.dependencies;
    if (record?.store && record.changes.length > 0 && !record.lines) {
      const { changes } = record;
      const lines = await countLines(recorder.storeNamed(record.store), record).catch(() => undefined);
      if (lines && changes === record.changes) turnLog.save(Object.assign(record, { lines }));
    }
    const changes = record ? changedFilesOf(record) : [];
    return {
      turn,
      prompt,
      startedAt: new Date(startedAt).toISOString(),
      files: changes.map(({ path }) => path),
      changes,
      id: record?.id,
      endedAt: record?.endedAt ? new Date(record.endedAt).toISOString() : undefined,
      undoneAt: record?.undos.map(({ at }) => new Date(at).toISOString()).at(-1),
      checkout: record?.checkout,
      noCheckpoint: whyNoCheckpoint(listed),
      notes: record ? notesOn(record) : [],
    };
  }

  /** Gives the function that throws if an agent is at work in the owner's conversation. */
  guardFor(owner: TurnOwner): () => void {
    const { tasks, listing, tracker } = this.dependencies;
    const own = owner.task === undefined ? undefined : tasks.find(owner.task).task;
    const name = own ? { agent: agentNamed(own.agent), id: own.sessionId ?? "" } : listing.find(owner);
    return () => {
      const isItsTask = (task: Task) => task === own || (task.agent === name.agent.id && task.sessionId === name.id);
      const state = tracker.live.get(keyOf(name))?.state;
      if (tasks.records.all.values().some(({ task }) => isItsTask(task) && !hasEnded(task.state)))
        throw new HandbellError("refused", "The task is still at work. Wait for it to end, or cancel it.");
      if (isAtWork(state))
        throw new HandbellError("refused", "The session is still at work. Wait for its turn to end, or interrupt it.");
    };
  }
}

const isAtWork = (state?: string) => state === "working" || state === "needs-input";

export function whyNoCheckpoint({ record, startedAt }: ListedTurn): string | undefined {
  return record ? record.noCheckpoint : Date.now() - startedAt > DAY_MS ? PRUNED_OR_NOT_SEEN : NOT_SEEN;
}

/** By its number or its id. It must have a checkpoint. */
export function turnAmong(turns: ListedTurn[], wanted: number | string): ListedTurn & { record: TurnRecord } {
  const found = turns.find(({ turn, record }) => turn === wanted || record?.id === wanted);
  if (!found)
    throw new HandbellError(
      "usage",
      `There is no turn ${wanted}. ${turns.length > 0 ? `The last is ${turns.length}.` : "It has had none."}`,
    );
  const { record } = found;
  if (!record || record.noCheckpoint)
    throw new HandbellError("refused", `Turn ${found.turn} has no checkpoint. ${whyNoCheckpoint(found)}`);
  return { ...found, record };
}

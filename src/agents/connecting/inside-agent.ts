// For Handbell's code that runs inside an agent's own process. None of it starts a hub, or makes a folder.
import { execFile } from "node:child_process";
import { existsSync, rmSync, watch, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { unlessItFails } from "../../platform/errors";
import { askHub, HOOK_DEADLINE_MS } from "../../platform/hook-call";
import { type Fields, parseRecord } from "../../platform/json";
import type { StateFolder } from "../../platform/state-folder";
import { answerWithoutHub } from "../../platform/unanswered-hooks";
import type { HeadlessRun } from "../headless";
import { doorbellPath, FETCH_EVENT } from "../inbox";

/** The hub puts events in order by their time, and several may fall in one millisecond. */
const TICK_MS = 0.01;
const FETCH_DEADLINE_MS = 5000;

let lastSentAt = 0;

/** Does what a hook would, with no process. Gives the hub's answer, if one comes in time, and never rejects. */
export async function askHubFromInside(
  state: StateFolder,
  agent: string,
  message: Fields,
  { signal, asksPerson }: { signal?: AbortSignal; asksPerson?: boolean } = {},
): Promise<Fields | undefined> {
  lastSentAt = Math.max(Date.now(), lastSentAt + TICK_MS);
  const call = { agent, asksPerson, payload: JSON.stringify(message), pid: process.pid, at: lastSentAt };
  const hasHub = existsSync(state.file("hub.pid"));
  const answer = hasHub ? await askHub(state, call, HOOK_DEADLINE_MS, { signal }) : undefined;
  return parseRecord(answer ?? answerWithoutHub(state, agent, call.payload));
}

/** Gives the function that stops it. */
export function listenToDoorbell(state: StateFolder, agent: string, answer: () => Promise<void>): () => void {
  const doorbell = doorbellPath(state, agent, process.pid);
  const remove = () => void unlessItFails(() => rmSync(doorbell));
  const watcher = unlessItFails(() => {
    writeFileSync(doorbell, "", { mode: 0o600 });
    return watch(doorbell, { persistent: false }, (change) => change === "change" && answer().catch(() => {}));
  });
  // With no doorbell, the session is known to be one that cannot be woken.
  if (!watcher) remove();
  watcher?.on("error", () => {});
  return () => {
    watcher?.close();
    remove();
  };
}

export function fetchMessages(state: StateFolder, agent: string, sessionId: string): Promise<string | undefined> {
  const payload = JSON.stringify({ event: FETCH_EVENT, sessionId });
  return askHub(state, { agent, payload, pid: process.pid, at: Date.now() }, FETCH_DEADLINE_MS);
}

/** Has a task's call judged. Rejects if the gate fails. */
export async function askGate(
  { program, args }: HeadlessRun["gate"],
  call: object,
  signal?: AbortSignal,
): Promise<Fields> {
  const asking = promisify(execFile)(program, args, { signal, windowsHide: true });
  asking.child.stdin?.on("error", () => {}).end(JSON.stringify(call));
  return parseRecord((await asking).stdout) ?? {};
}

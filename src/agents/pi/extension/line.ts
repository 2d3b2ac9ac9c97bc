import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { isInside } from "../../../platform/files";
import { askHub, HOOK_DEADLINE_MS } from "../../../platform/hook-call";
import { type Fields, parseRecord } from "../../../platform/json";
import { presenceFileName } from "../../../platform/presence";
import type { StateFolder } from "../../../platform/state-folder";
import { answerWithoutHub } from "../../../platform/unanswered-hooks";
import { despiteReaders } from "../../../platform/windows/contention";
import type { EventName } from "../hooks";
import type { ExtensionContext } from "./api";

/** The hub puts events in order by their time, and several may fall in one millisecond. */
const TICK_MS = 0.01;

let lastSentAt = 0;

export interface Message extends Fields {
  event: EventName;
}

/** The extension's way to the hub. It starts no process, and makes no folder if Handbell has been deleted. */
export class HubLine {
  private readonly presence: string;

  constructor(private readonly state: StateFolder) {
    this.presence = state.file("presence", presenceFileName("pi", process.pid));
  }

  messageAbout({ cwd, hasUI, sessionManager }: ExtensionContext, event: EventName, details?: Fields): Message {
    const file = sessionManager.getSessionFile();
    // A task's session is the task's to own and to show, so it reports as a run that saves none.
    const isTask = hasUI === false && file !== undefined && isInside(this.state.path, file);
    return {
      ...details,
      event,
      cwd,
      hasUI,
      sessionId: sessionManager.getSessionId(),
      transcript: isTask ? undefined : file,
    };
  }

  /** The hub's answer, if one comes in time. Never rejects. */
  async send(message: Message, signal?: AbortSignal): Promise<Fields | undefined> {
    lastSentAt = Math.max(Date.now(), lastSentAt + TICK_MS);
    const call = { agent: "pi", payload: JSON.stringify(message), pid: process.pid, at: lastSentAt };
    const hasHub = existsSync(this.state.file("hub.pid"));
    const answer = hasHub ? await askHub(this.state, call, HOOK_DEADLINE_MS, { signal }) : undefined;
    return parseRecord(answer ?? answerWithoutHub(this.state, "pi", call.payload));
  }

  /** Leaves the process's latest state where a hub that starts later, or has missed it, will look. */
  remember(message: Message): void {
    try {
      if (message.event === "session_shutdown") return void rmSync(this.presence, { force: true });
      writeFileSync(`${this.presence}.new`, JSON.stringify(message), { mode: 0o600 });
      despiteReaders(() => renameSync(`${this.presence}.new`, this.presence));
    } catch {
      // A hub that runs hears of it all the same.
    }
  }
}

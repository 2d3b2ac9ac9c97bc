import { renameSync, rmSync, writeFileSync } from "node:fs";
import { isInside } from "../../../platform/files";
import type { Fields } from "../../../platform/json";
import { presenceFileName } from "../../../platform/presence";
import type { StateFolder } from "../../../platform/state-folder";
import { despiteReaders } from "../../../platform/windows/contention";
import { askHubFromInside } from "../../connecting/inside-agent";
import type { EventName } from "../hooks";
import type { ExtensionContext } from "./api";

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
  send(message: Message, signal?: AbortSignal): Promise<Fields | undefined> {
    return askHubFromInside(this.state, "pi", message, { signal });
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

import type { Ring } from "../protocol/session";
import type { Verdict } from "./state";

/** A state must last this long to ring: an agent passes through `ready` between a subagent's end and its next turn. */
export const SETTLE_MS = 700;

interface Memory {
  state: Verdict["state"];
  since: number;
  /** Nothing that ended before this is news. */
  toldUpTo: number;
  hasAsked: boolean;
}

export interface Due {
  key: string;
  event: Ring["event"];
}

/** Decides which changes of state are news: each question once, and each turn that ran to its end once. */
export class Bell {
  private readonly memories = new Map<string, Memory>();

  /** What was so before `listeningSince` has been rung by an earlier hub, or is old. */
  constructor(private readonly listeningSince: number) {}

  /** Takes every live session, after each change and again `SETTLE_MS` later. */
  observe(sessions: Map<string, Verdict & { startedAt: number }>, now: number): Due[] {
    for (const key of this.memories.keys()) if (!sessions.has(key)) this.memories.delete(key);
    const due: Due[] = [];
    for (const [key, { state, finishedAt = 0, quiet, startedAt }] of sessions) {
      const wasThere = startedAt < this.listeningSince;
      const memory = this.memories.get(key) ?? { state, since: now, toldUpTo: this.listeningSince, hasAsked: wasThere };
      if (memory.state !== state) Object.assign(memory, { state, since: now, hasAsked: false });
      this.memories.set(key, memory);
      if (now - memory.since < SETTLE_MS) continue;

      if (state === "needs-input" && !memory.hasAsked) {
        memory.hasAsked = true;
        if (!quiet) due.push({ key, event: "needs-input" });
      }
      if (state === "ready" && finishedAt > memory.toldUpTo) {
        if (now - finishedAt < SETTLE_MS) continue;
        if (!quiet) due.push({ key, event: "finished" });
        memory.toldUpTo = now;
      }
      // A turn that ended and was followed by another is past telling.
      if (state !== "ready") memory.toldUpTo = Math.max(memory.toldUpTo, memory.since - SETTLE_MS);
    }
    return due;
  }
}

import { randomUUID } from "node:crypto";
import type { Write } from "../agents/context-hooks";
import { HandbellError } from "../platform/errors";
import { Emitter } from "../platform/events";
import { readText, statOf } from "../platform/files";
import type { ContextEntry, Review } from "../protocol/context";
import { DIRECTORY_LAG_MS, type SessionDirectory } from "./writer";

const MAX_COMPARED_BYTES = 4 * 1024 * 1024;

/** `unanswered`: the time is up, or the agent has stopped waiting. */
export type Verdict = { outcome: "approved" | "rejected" | "unanswered"; note?: string };

interface OpenReview {
  session: string;
  files: Review["files"];
  since: number;
  settle(verdict: Verdict): void;
}

/** The writes that wait for the user's word. The first window to answer decides. */
export class Reviews {
  readonly changes = new Emitter();
  private readonly open = new Map<string, OpenReview>();

  constructor(private readonly directory: SessionDirectory) {}

  get waiting(): { id: string; paths: string[] }[] {
    return [...this.open].map(([id, { files }]) => ({ id, paths: files.map(({ path }) => path) }));
  }

  async ask(session: string, writes: (Write & { context: ContextEntry[] })[], signal: AbortSignal): Promise<Verdict> {
    if (signal.aborted) return { outcome: "unanswered" };
    const id = randomUUID();
    const { promise, resolve: settle } = Promise.withResolvers<Verdict>();
    signal.addEventListener("abort", () => settle({ outcome: "unanswered" }));
    const files = writes.map((write) => ({ path: write.path, context: write.context, ...compare(write) }));
    this.open.set(id, { session, files, since: Date.now(), settle });
    this.changes.fire();
    const verdict = await promise;
    this.open.delete(id);
    this.changes.fire();
    return verdict;
  }

  describe(id: string): Review {
    const { session, files } = this.find(id);
    return { id, writer: this.directory.nameOf(session), files };
  }

  answer(id: string, verdict: Verdict): void {
    this.find(id).settle(verdict);
  }

  /** An agent that is interrupted may leave its hook running. */
  sweep(): void {
    for (const { session, since, settle } of this.open.values()) {
      const isOver = this.directory.stateOf(session) === "ready" && Date.now() - since > DIRECTORY_LAG_MS;
      if (isOver) settle({ outcome: "unanswered" });
    }
  }

  private find(id: string): OpenReview {
    const review = this.open.get(id);
    if (!review) throw new HandbellError("usage", "That write is no longer waiting for a review.");
    return review;
  }
}

function compare({ path, from = path, apply, request }: Write): { before: string; after: string; isExact: boolean } {
  const before = textOf(path);
  const origin = from === path ? before : textOf(from);
  const after = origin === undefined ? undefined : apply(origin);
  return before === undefined || after === undefined
    ? { before: "", after: request, isExact: false }
    : { before, after, isExact: true };
}

/** Empty for a file that is not there, and nothing for one that cannot be shown. */
function textOf(path: string): string | undefined {
  const stats = statOf(path);
  if (stats && (!stats.isFile() || stats.size > MAX_COMPARED_BYTES)) return undefined;
  try {
    return readText(path) ?? "";
  } catch {
    return undefined;
  }
}

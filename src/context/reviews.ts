import { relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import type { Write } from "../agents/context-hooks";
import { awakeSince } from "../platform/awake-time";
import { HandbellError, unlessItFails } from "../platform/errors";
import { Emitter } from "../platform/events";
import { readText, statOf } from "../platform/files";
import type { Review } from "../protocol/context";
import type { QuestionQueue } from "../sessions/questions/queue";
import { stampOf } from "./file-versions";
import type { PlannedWrite } from "./planned-writes";
import { DIRECTORY_LAG_MS, type SessionDirectory, type Writer } from "./writer";

const MAX_COMPARED_BYTES = 4 * 1024 * 1024;

const [APPROVE, REJECT] = ["Approve", "Reject"];
const DIFF_TIMEOUT_MS = 1000;
const OUT_OF_DATE =
  "The file changed after the write was proposed, so nothing was written. The agent was told to read it again.";

/** `unanswered`: the time is up, or the agent has stopped waiting. `outdated`: what was shown is no longer what would happen. */
export type Verdict = { outcome: "approved" | "rejected" | "unanswered" | "outdated"; note?: string };

interface OpenReview {
  session: string;
  files: Review["files"];
  since: number;
  /** The model has given its last answer and left the write running. Its agent then looks ready, though it still waits. */
  isLeftRunning?: boolean;
  withdraw(): void;
  withdrawIfOutdated(): void;
}

/** The writes that wait for the user's word, each as a question. */
export class Reviews {
  readonly changes = new Emitter();
  private readonly open = new Map<string, OpenReview>();

  constructor(
    private readonly directory: SessionDirectory,
    private readonly questions: QuestionQueue,
    private readonly isUnsaved: (path: string) => boolean,
  ) {}

  get waiting(): { id: string; paths: string[] }[] {
    return [...this.open].map(([id, { files }]) => ({ id, paths: files.map(({ path }) => path) }));
  }

  async ask({ session, root }: Writer, writes: PlannedWrite[], timeoutMs: number, gone: AbortSignal): Promise<Verdict> {
    const stampOfAll = () => writes.flatMap(({ path, from = path }) => [path, from].map(stampOf)).join();
    const stamp = stampOfAll();
    const files = writes.map((write) => ({ path: write.path, context: write.context, ...compare(write) }));
    const withdrawal = new AbortController();
    // A save that changed nothing is no reason.
    const isAsShown = (write: Write, index: number) =>
      files[index]?.isExact && isDeepStrictEqual({ ...files[index], ...compare(write) }, files[index]);
    const withdrawIfOutdated = () => stampOfAll() === stamp || writes.every(isAsShown) || withdrawal.abort(OUT_OF_DATE);
    const { id, answer } = this.questions.ask({
      kind: "review",
      asker: this.directory.askerOf(session),
      summary: `review of ${files.map(({ path }) => relative(root, path)).join(", ")}`,
      detail: () => files.map(diffOf).join("\n"),
      options: [APPROVE, REJECT],
      takesNoteWith: REJECT,
      timeoutMs,
      otherwise: "The write was refused.",
      withdrawn: AbortSignal.any([gone, withdrawal.signal]),
      accept: (option) => {
        if (option !== APPROVE) return;
        withdrawIfOutdated();
        const unsaved = files.find(({ path }) => this.isUnsaved(path));
        if (unsaved && !withdrawal.signal.aborted) throw notShown(relative(root, unsaved.path));
      },
    });
    this.open.set(id, { session, files, since: Date.now(), withdraw: () => withdrawal.abort(), withdrawIfOutdated });
    this.changes.fire();
    const { option, note } = (await answer) ?? {};
    this.open.delete(id);
    this.changes.fire();
    if (option) return { outcome: option === APPROVE ? "approved" : "rejected", note };
    return { outcome: withdrawal.signal.reason === OUT_OF_DATE ? "outdated" : "unanswered" };
  }

  describe(id: string): Review {
    const review = this.open.get(id);
    if (!review)
      throw new HandbellError(
        "usage",
        `That write is no longer waiting for a review. ${this.questions.describe(id).ending?.message}`,
      );
    return { id, writer: this.directory.nameOf(review.session), files: review.files };
  }

  answer(id: string, isApproved: boolean, note?: string): void {
    this.questions.answer(id, isApproved ? APPROVE : REJECT, note);
  }

  noteLeftRunning(session: string, isLeftRunning: boolean): void {
    for (const review of this.open.values()) if (review.session === session) review.isLeftRunning = isLeftRunning;
  }

  /** An agent that is interrupted may leave its hook running. */
  sweep(): void {
    for (const { session, since, isLeftRunning, withdraw, withdrawIfOutdated } of this.open.values()) {
      const isOver = !isLeftRunning && this.directory.stateOf(session) === "ready";
      if (isOver && awakeSince(since) > DIRECTORY_LAG_MS) withdraw();
      else withdrawIfOutdated();
    }
  }
}

function notShown(file: string): HandbellError {
  return new HandbellError(
    "refused",
    `The write was not approved, because you have unsaved changes in ${file} that the diff does not show. Save the file, and the agent is told to make its change again on top of yours. Or revert the file, and approve again.`,
  );
}

function diffOf({ path, before, after, isExact }: Review["files"][number]): string {
  const options = { timeout: DIFF_TIMEOUT_MS, headerOptions: FILE_HEADERS_ONLY };
  const diff = isExact && createTwoFilesPatch(path, path, before, after, undefined, undefined, options);
  return diff || `${path} (${isExact ? "its new text" : "the request; its outcome is not known"}):\n${after}`;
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
  return unlessItFails(() => readText(path) ?? "");
}

import { randomBytes } from "node:crypto";
import { renameSync } from "node:fs";
import * as z from "zod";
import { HandbellError, messageOf } from "../../platform/errors";
import { Emitter } from "../../platform/events";
import { peekJson, readText, writeJson } from "../../platform/files";
import type { Log } from "../../platform/log";
import { KeyedQueue } from "../../platform/scheduling";
import { grouped, oneLine } from "../../platform/text";
import { type Comment, keyOfSubject, type Subject } from "../../protocol/review/comment";

const MAX_COMMENTS = 2000;

const stored = z.object({
  format: z.literal(1),
  comments: z.array(
    z.looseObject({
      id: z.string(),
      subject: z.object({
        kind: z.enum(["worktree", "task", "session"]),
        id: z.string(),
        agent: z.string().optional(),
      }),
      path: z.string(),
      side: z.enum(["before", "after"]),
      line: z.number(),
      endLine: z.number(),
      quote: z.string(),
      text: z.string(),
      createdAt: z.string(),
    }),
  ),
});

/** The comments that have not been sent. A change that cannot be saved is not made. */
export class CommentStore {
  readonly changes = new Emitter();
  private readonly queue = new KeyedQueue();
  private loaded: Comment[] | undefined;

  constructor(
    private readonly path: string,
    private readonly log: Log,
  ) {}

  get all(): Comment[] {
    this.loaded ??= this.load();
    return this.loaded;
  }

  of(subject: Subject): Comment[] {
    return this.all
      .filter((comment) => keyOfSubject(comment.subject) === keyOfSubject(subject))
      .sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line);
  }

  add(drafts: Omit<Comment, "id" | "createdAt">[]): Comment[] {
    if (this.all.length + drafts.length > MAX_COMMENTS)
      throw new HandbellError("refused", `${grouped(MAX_COMMENTS)} comments may wait at most. Send or drop some.`);
    const createdAt = new Date().toISOString();
    const added = drafts.map((draft) => ({ id: `c-${randomBytes(4).toString("hex")}`, ...draft, createdAt }));
    this.save([...this.all, ...added]);
    return added;
  }

  /** Gives them as they were. `edit` gives nothing for one that is to go. */
  change(ids: string[], edit: (comment: Comment) => Comment | undefined): Comment[] {
    const [wanted, missing] = [new Set(ids), new Set(ids)];
    const found = this.all.filter(({ id }) => wanted.has(id));
    for (const { id } of found) missing.delete(id);
    const [unknown] = missing;
    if (unknown !== undefined)
      throw new HandbellError("usage", `There is no comment "${oneLine(unknown)}". It may have been sent or dropped.`);
    this.save(this.all.flatMap((comment) => (wanted.has(comment.id) ? (edit(comment) ?? []) : comment)));
    return found;
  }

  /** One at a time, so that two windows do not send the same comments twice. */
  whileSending<Result>(subject: Subject, job: () => Promise<Result>): Promise<Result> {
    return this.queue.run(keyOfSubject(subject), job);
  }

  removeWhere(isOver: (comment: Comment) => boolean): void {
    if (this.all.some(isOver)) this.save(this.all.filter((comment) => !isOver(comment)));
  }

  private save(comments: Comment[]): void {
    try {
      writeJson(this.path, { format: 1, comments });
    } catch (error) {
      throw new HandbellError("failed", `The comments could not be saved: ${messageOf(error)}`);
    }
    this.loaded = comments;
    this.changes.fire();
  }

  private load(): Comment[] {
    if (readText(this.path) === undefined) return [];
    const { data } = stored.safeParse(peekJson(this.path));
    if (data) return data.comments;
    const aside = `${this.path}.damaged-${Date.now()}`;
    renameSync(this.path, aside);
    this.log(`The unsent comments could not be read, and were set aside in ${aside}`);
    return [];
  }
}

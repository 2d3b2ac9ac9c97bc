import { join, relative, sep } from "node:path";
import * as z from "zod";
import { entriesOf, isInside, peekJson, realPath, writeJson } from "../../platform/files";
import type { StateFolder } from "../../platform/state-folder";
import type { Worktree } from "../../protocol/worktrees/worktree";
import { deleteOwnFolder } from "../deleting";

const stored = z.looseObject({
  format: z.literal(1),
  id: z.string(),
  label: z.string(),
  path: z.string(),
  checkout: z.string(),
  createdAt: z.string(),
  /** Its own folder in the repository's. The `.git` file that names it is the agent's to change, and is never followed. */
  gitFolder: z.string(),
  /** What its work is measured from: the files that it began with, or those that were last applied. */
  base: z.string(),
  /** Absent in a record of an earlier release, which began at the checkout's last commit. */
  start: z
    .object({
      commit: z.string(),
      /** What a person calls the commit. */
      name: z.string(),
      /** The ref that was named as its base. */
      ref: z.string().optional(),
      /** The branch that the checkout was on. */
      branch: z.string().optional(),
      /** It began with all of the checkout's uncommitted changes. */
      hasChanges: z.boolean().optional(),
    })
    .optional(),
  /** Names the work from another machine that it was made to hold. */
  fetched: z.string().optional(),
  /** The id of the worktree there. */
  source: z.string().optional(),
  /** What it was made for, where the label has more. */
  job: z.string().optional(),
  /** The changes in it that Handbell has put there, oldest first. Each moved its base `from` one commit `to` another. */
  given: z
    .array(
      z.object({
        kind: z.enum(["uncommitted", "setup", "handed back"]),
        from: z.string(),
        to: z.string(),
        /** How many entries its reflog had then. */
        reflogLength: z.number(),
      }),
    )
    .optional(),
  /** What git ignores there and is no work, since it was copied or installed. A file has its stamp from then. */
  furnished: z.record(z.string(), z.string()).optional(),
  /** The commit at which each submodule was checked out. */
  submodules: z.record(z.string(), z.string()).optional(),
  setup: z.object({ run: z.string(), seconds: z.number(), state: z.enum(["due", "done", "failed"]) }).optional(),
  /** Conflicts that could have no markers, so that only the worktree has its side. */
  unmerged: z.array(z.string()).optional(),
  /** The conflicts that were handed back to its agent, and the checkout's commit that came with them. */
  handedBack: z.object({ files: z.array(z.string()), commit: z.string().optional() }).optional(),
  /** Where its work went last. Unless that is a branch, the checkout has been given all of `from`..`to`. */
  landed: z
    .object({ branch: z.string().optional(), from: z.string().optional(), to: z.string().optional() })
    .optional(),
  /** The record stays, so that its sessions are still listed with their project. */
  isRemoved: z.boolean().optional(),
  /** Set for as long as what it held is saved. */
  removedAt: z.string().optional(),
  /** The commit that it was at then. */
  headAtRemoval: z.string().optional(),
});

/** `worktrees/ID/worktree.json`, beside the worktree itself. */
export type WorktreeRecord = z.output<typeof stored>;

export class WorktreeRecords {
  private readonly byId = new Map<string, WorktreeRecord>();
  readonly root: string;

  constructor(state: StateFolder) {
    this.root = state.file("worktrees");
    for (const { name } of entriesOf(this.root)) {
      const { data } = stored.safeParse(peekJson(this.file(name, "worktree.json")));
      if (data) this.byId.set(name, data);
    }
  }

  get all(): WorktreeRecord[] {
    return [...this.byId.values()];
  }

  /** Newest first. */
  get open(): WorktreeRecord[] {
    return this.all.filter(({ isRemoved }) => !isRemoved).sort((a, b) => b.createdAt.localeCompare(a.createdAt));
  }

  get(id: string): WorktreeRecord | undefined {
    return this.byId.get(id);
  }

  /** The worktree that holds this folder, or did. */
  holding(folder: string | undefined): WorktreeRecord | undefined {
    const { root } = this;
    return folder?.startsWith(root) ? this.byId.get(relative(root, folder).split(sep)[0] ?? "") : undefined;
  }

  /** As `holding`, but it asks the disk, and so sees through symbolic links. */
  reachedBy(folder: string): WorktreeRecord | undefined {
    return this.holding(join(this.root, relative(realPath(this.root), realPath(folder))));
  }

  openIdAt(folder: string | undefined): string | undefined {
    const record = this.holding(folder);
    return record?.isRemoved ? undefined : record?.id;
  }

  /** The place in the checkout for which this folder of a worktree stands. Any other folder stands for itself. */
  twinInCheckout(folder: string): string {
    const record = this.reachedBy(folder);
    const isInIt = record && isInside(realPath(record.path), realPath(folder));
    return isInIt ? join(record.checkout, relative(realPath(record.path), realPath(folder))) : folder;
  }

  file(id: string, ...parts: string[]): string {
    return join(this.root, id, ...parts);
  }

  /** In a folder next to the worktree's, where no name of a project can clash with it. */
  beside(id: string, purpose: "saved" | "scratch", ...parts: string[]): string {
    return this.file(`${id}.${purpose}`, ...parts);
  }

  save(record: WorktreeRecord): WorktreeRecord {
    writeJson(this.file(record.id, "worktree.json"), record);
    this.byId.set(record.id, record);
    return record;
  }

  /** For a worktree that could not be made. */
  forget(id: string): void {
    deleteOwnFolder(this.file(id));
    this.byId.delete(id);
  }
}

export function summaryOf({ id, label, path, checkout, createdAt }: WorktreeRecord): Worktree {
  return { id, label, path, checkout, createdAt };
}

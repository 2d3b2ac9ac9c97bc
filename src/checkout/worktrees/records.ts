import { join, relative, sep } from "node:path";
import * as z from "zod";
import { entriesOf, peekJson, realPath, writeJson } from "../../platform/files";
import type { StateFolder } from "../../platform/state-folder";
import type { Worktree } from "../../protocol/worktree";

const stored = z.looseObject({
  format: z.literal(1),
  id: z.string(),
  label: z.string(),
  path: z.string(),
  checkout: z.string(),
  createdAt: z.string(),
  /** Its own folder in the repository's. The `.git` file that names it is the agent's to change, and is never followed. */
  gitFolder: z.string(),
  /** The commit that it was made from, or the snapshot that was last applied. */
  base: z.string(),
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
  private readonly root: string;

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
}

export function summaryOf({ id, label, path, checkout, createdAt }: WorktreeRecord): Worktree {
  return { id, label, path, checkout, createdAt };
}

import { HandbellError } from "../../platform/errors";
import { howToRestore } from "../../protocol/worktrees/worktree";
import type { WorktreeRecords } from "./records";

/** Keeps apart the start of an agent in a worktree, and the applying or removing of it. Whichever comes second is refused. */
export class WorktreeGate {
  private readonly starts = new Set<{ id: string }>();
  private readonly closed = new Set<string>();

  constructor(private readonly records: WorktreeRecords) {}

  /** Every task and session starts through this. By the time that `start` returns, it must count as an occupant. */
  async whileStartingIn<Result>(folder: string, start: () => Promise<Result>): Promise<Result> {
    const record = this.records.reachedBy(folder);
    if (!record) return start();
    const { id } = record;
    if (this.closed.has(id))
      throw new HandbellError(
        "refused",
        `The worktree ${id} is being applied or removed, so nothing can start in it. Wait for that to end, or name another folder.`,
      );
    if (record.isRemoved)
      throw new HandbellError("refused", `The worktree ${id} has been applied or discarded. ${howToRestore(id)}`);
    const entry = { id };
    this.starts.add(entry);
    try {
      return await start();
    } finally {
      this.starts.delete(entry);
    }
  }

  /** What to do about a folder that went with its worktree. */
  adviceOn(missingFolder: string): string | undefined {
    const { id, isRemoved } = this.records.holding(missingFolder) ?? {};
    if (!id || !isRemoved) return undefined;
    return `Its worktree has been applied or discarded. Go on in ${this.records.twinInCheckout(missingFolder)} by choosing that folder (--cwd). ${howToRestore(id)}`;
  }

  async whileClosed<Result>(id: string, job: () => Promise<Result>): Promise<Result> {
    if ([...this.starts].some((entry) => entry.id === id))
      throw new HandbellError("refused", "A task or session is starting in this worktree. Wait for it, or stop it.");
    this.closed.add(id);
    try {
      return await job();
    } finally {
      this.closed.delete(id);
    }
  }
}

import { randomBytes } from "node:crypto";
import { cpSync, existsSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { HandbellError, messageOf } from "../../platform/errors";
import { entriesOf, isFolder, peekJson, statOf, writeJson } from "../../platform/files";
import type { Git } from "../../platform/git";
import type { Log } from "../../platform/log";
import type { StateFolder } from "../../platform/state-folder";
import { oneLine } from "../../platform/text";
import { listFiles, type Replacement, SAVED_MS } from "../../protocol/worktrees/worktree";
import { deleteExpiredFolder, deleteOwnFolder } from "../deleting";
import { isFileIn } from "../files-on-disk";
import { type Rewrite, stage, stageReversal } from "./staging";
import { performSwap, removeEmptiedFolders, type Swap, storedSwap, undoSwap } from "./swap";

/** A swap's record has the first name for as long as it must be undone. Renaming it needs no room. */
const UNDECIDED = "undecided.json";
const DECIDED = "decided.json";
/** And this one once all is tidy, for as long as it can be taken back. */
const REVERSIBLE = "reversible.json";

/**
 * The one way in which Handbell changes a person's files: all of them or none.
 * Each write has a folder in `replaced/`, with its record, and afterwards the files that it replaced.
 */
export class CheckoutWriter {
  private readonly root: string;
  private readonly inProgress = new Set<string>();

  constructor(
    state: StateFolder,
    private readonly log: Log,
  ) {
    this.root = state.file("replaced");
  }

  /** Changes the files of the checkout at whose top `git` runs, and neither its index nor its branch. Gives the write's id. */
  write(git: Git, rewrite: Rewrite): Promise<string> {
    return this.swapIn(git, (gitFolder, staging) => stage(git, gitFolder, staging, rewrite));
  }

  /** Puts back, byte for byte, what a write replaced. That is a write too, whose id it gives. */
  async reverse(git: Git, id: string, force = false): Promise<string> {
    const done = this.find(id);
    const kept = join(this.root, id, "files");
    const reversal = await this.swapIn(git, (_, staging) => stageReversal(done, kept, staging, force));
    this.orLog(kept, () => rmSync(join(this.root, id, REVERSIBLE)));
    return reversal;
  }

  /** The writes that can be taken back, newest first. */
  get reversible(): (Swap & Pick<Replacement, "id" | "replacedAt">)[] {
    const all = this.folders.flatMap((folder) => {
      const swap = storedSwap.safeParse(peekJson(join(folder, REVERSIBLE))).data;
      const replacedAt = statOf(join(folder, REVERSIBLE))?.mtime.toISOString();
      return swap && replacedAt ? [{ ...swap, id: basename(folder), replacedAt }] : [];
    });
    return all.sort((a, b) => b.replacedAt.localeCompare(a.replacedAt));
  }

  find(id: string): Swap & { id: string } {
    const found = this.reversible.find((one) => one.id === id);
    if (found) return found;
    throw new HandbellError(
      "usage",
      `Nothing is saved as "${oneLine(id)}", or it has been restored already. "handbell replaced list" lists what is saved.`,
    );
  }

  private async swapIn(git: Git, fill: (gitFolder: string, staging: string) => Promise<Swap>): Promise<string> {
    const checkout = git.folder;
    this.recover(checkout);
    const gitFolder = await git.line(["rev-parse", "--absolute-git-dir"]);
    const name = `${new Date().toISOString().slice(0, 19).replaceAll(":", "")}-${randomBytes(3).toString("hex")}`;
    const folder = join(this.root, name);
    // Out of sight if it can be, but files are moved only within one disk.
    const staging = join(
      statSync(gitFolder).dev === statSync(checkout).dev ? gitFolder : checkout,
      `.handbell-${name}`,
    );
    let swap: Swap = { format: 1, checkout, staging, files: [], foldersToMake: [], foldersToRemove: [] };
    this.inProgress.add(folder);
    try {
      writeJson(join(folder, UNDECIDED), swap);
      const staged = await fill(gitFolder, staging);
      writeJson(join(folder, UNDECIDED), staged);
      swap = staged;
      performSwap(swap);
      renameSync(join(folder, UNDECIDED), join(folder, DECIDED));
    } catch (error) {
      throw this.afterFailure(folder, swap, error);
    } finally {
      this.inProgress.delete(folder);
    }
    this.orLog(folder, () => removeEmptiedFolders(swap));
    this.orLog(folder, () => clearAway(folder, swap, swap.files.length > 0));
    return name;
  }

  /** Undoes each write that was cut short. Name a checkout before reading its files: it throws if those are not whole. */
  recover(checkout?: string): void {
    for (const folder of this.folders.filter((one) => !this.inProgress.has(one))) {
      const [undecided, decided] = [UNDECIDED, DECIDED].map(
        (name) => storedSwap.safeParse(peekJson(join(folder, name))).data,
      );
      const swap = undecided ?? decided;
      // Its disk may be plugged in again.
      if (!swap || !isFolder(dirname(swap.staging))) continue;
      try {
        if (undecided) this.undo(folder, swap);
      } catch (error) {
        if (swap.checkout === checkout) throw notPutBack(swap, error);
        this.log(notPutBack(swap, error).message);
        continue;
      }
      this.orLog(folder, () => clearAway(folder, swap));
    }
  }

  async prune(): Promise<void> {
    for (const folder of this.folders) {
      const isOld = Date.now() - (statOf(folder)?.mtimeMs ?? Date.now()) > SAVED_MS;
      if (isOld && !existsSync(join(folder, UNDECIDED))) await deleteExpiredFolder(folder);
    }
  }

  private get folders(): string[] {
    return entriesOf(this.root).map(({ name }) => join(this.root, name));
  }

  private undo(folder: string, swap: Swap): void {
    const edited = undoSwap(swap);
    if (edited.length > 0)
      this.log(
        `An unfinished change to ${swap.checkout} was undone, except in files edited since. Their earlier versions are in ${folder}:\n${listFiles(edited)}`,
      );
    if (existsSync(join(folder, UNDECIDED))) renameSync(join(folder, UNDECIDED), join(folder, DECIDED));
  }

  private afterFailure(folder: string, swap: Swap, error: unknown): HandbellError {
    try {
      this.undo(folder, swap);
    } catch (second) {
      return notPutBack(swap, second);
    }
    this.orLog(folder, () => clearAway(folder, swap));
    if (error instanceof HandbellError && error.kind === "refused") return error;
    return new HandbellError(
      "failed",
      `Nothing was written, and your files are as they were. Mend this, then try again: ${messageOf(error)}`,
    );
  }

  /** For what the next `recover` tries again. */
  private orLog(folder: string, step: () => void): void {
    try {
      step();
    } catch (error) {
      this.log(`Could not tidy up after the write in ${folder}`, error);
    }
  }
}

function notPutBack({ checkout, staging }: Swap, error: unknown): HandbellError {
  return new HandbellError(
    "failed",
    `A change to ${checkout} was cut short, and not all of your files could be put back: ${messageOf(error)}\nThey are safe in ${join(staging, "old")}. Mend the cause and try again, which first puts them back.`,
  );
}

/** Keeps the files that went out: git's filters and line endings can drop what a merge never saw. */
function clearAway(folder: string, { staging, files }: Swap, isWritten = false): void {
  const [outgoing, kept] = [join(staging, "old"), join(folder, "files")];
  if (files.some(({ path }) => isFileIn(outgoing, path)) && !existsSync(kept)) {
    try {
      renameSync(outgoing, kept);
    } catch {
      const partial = `${kept}.partial`;
      deleteOwnFolder(partial);
      cpSync(outgoing, partial, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
      renameSync(partial, kept);
    }
  }
  deleteOwnFolder(staging);
  if (isWritten || existsSync(kept)) renameSync(join(folder, DECIDED), join(folder, REVERSIBLE));
  else deleteOwnFolder(folder);
}

import { type FSWatcher, watch } from "node:fs";
import { basename, isAbsolute } from "node:path";
import { hasCode } from "./errors";

/** Watches single folders, as a hint only: whoever uses it must also look for themselves now and then. */
export class FolderWatchers {
  private readonly watchers = new Map<string, FSWatcher>();
  /** The system had no watcher left when the last one was asked for. */
  hasFailed = false;

  constructor(private readonly limit = Number.POSITIVE_INFINITY) {}

  has(folder: string): boolean {
    return this.watchers.has(folder);
  }

  /** `onChange` gets the name of the entry that changed, or nothing if it may be the folder itself. */
  add(folder: string, onChange: (name?: string) => void): void {
    if (this.watchers.has(folder) || this.watchers.size >= this.limit) return;
    const giveUp = () => {
      this.remove(folder);
      onChange();
    };
    try {
      // A folder that is deleted reports its own name (on Windows its path, without end), and nothing else again.
      const watcher = watch(folder, { persistent: false }, (_, name) =>
        !name || name === basename(folder) || isAbsolute(name) ? giveUp() : onChange(name),
      );
      this.watchers.set(folder, watcher.on("error", giveUp));
      this.hasFailed = false;
    } catch (error) {
      if (!hasCode(error, "ENOENT", "ENOTDIR", "EACCES")) this.hasFailed = true;
    }
  }

  remove(folder: string): void {
    this.watchers.get(folder)?.close();
    this.watchers.delete(folder);
  }
}

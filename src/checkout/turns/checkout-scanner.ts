import { accessSync, constants, existsSync, lstatSync, rmSync, type Stats } from "node:fs";
import { join, posix, resolve } from "node:path";
import type { Environment } from "../../platform/environment";
import { unlessItFails } from "../../platform/errors";
import { readText, statOf, writeIfChanged } from "../../platform/files";
import { Git } from "../../platform/git";
import { ownGitFolder, repositoryAt } from "../../platform/repository";
import { timeSlicer } from "../../platform/scheduling";
import { grouped } from "../../platform/text";
import { isFileIn } from "../files-on-disk";
import { type Change, type CheckpointStore, changesInRawDiff, type Version } from "./checkpoint-store";
import { PrivateFiles } from "./private-files";

export const MAX_FILE_BYTES = 10 * 1024 * 1024;
export const MAX_PROJECT_BYTES = 2 * 1024 * 1024 * 1024;
const MAX_FILES = 200_000;
const MAX_PATHS_AS_ARGUMENTS = 50;

export interface Scan {
  changes: Change[];
  /** What has changed and cannot be stored: a file that is too large or cannot be read, or a repository of its own. */
  leftOut: string[];
  /** When each file that has appeared was made, where the disk knows. One that was moved here is older than its name. */
  madeAt: Map<string, number>;
  /** There was nothing to compare with. */
  isFirst: boolean;
}

/** Finds what has changed in a checkout since it last looked, and stores the new versions. One scan at a time. */
export class CheckoutScanner {
  /** By path, a stamp that changes with the file. */
  private leftOut = new Map<string, string>();
  /** The files that the user's repository holds although they match an ignore pattern. */
  private forced = { stamp: "", paths: new Set<string>() };
  /** Of the last scan that has succeeded. */
  lastStartedAt = 0;
  private excludesFile = { stamp: "", path: "" };
  readonly privateFiles: PrivateFiles;

  constructor(
    readonly checkout: string,
    readonly store: CheckpointStore,
    private readonly env: Environment,
  ) {
    this.privateFiles = new PrivateFiles(store.privateFilesOf(checkout));
  }

  async scan(): Promise<Scan> {
    const { store, checkout } = this;
    const index = store.indexOf(checkout);
    if (!store.exists) await store.create();
    // Only this writes it, so a lock is from a git that was killed.
    rmSync(`${index}.lock`, { force: true });
    store.dropIndexIfStale(checkout);
    try {
      return await this.compareAndStore(store.gitIn(checkout), !existsSync(index));
    } catch (error) {
      if (/index file|bad signature/.test(String(error))) rmSync(index, { force: true });
      throw error;
    }
  }

  private async compareAndStore(git: Git, isFirst: boolean): Promise<Scan> {
    const [since, startedAt] = [this.lastStartedAt, Date.now()];
    const hasNewExcludes = writeIfChanged(join(this.store.folder, "info", "exclude"), await this.excludes());
    const [differing, others, newlyForced] = await Promise.all([
      git.run(["diff-files", "--raw", "-z", "--no-renames"]).then(changesInRawDiff),
      git.list(["ls-files", "-z", "--others", "--exclude-standard"]),
      this.newlyForced(isFirst),
    ]);
    const earlier = new Map(differing.map(({ path, before }) => [path, before]));
    const candidates = new Set([...earlier.keys(), ...others]);
    const wasLeftOut = this.leftOut;
    const { present, absent, leftOut, madeAt } = await this.sort([...candidates, ...newlyForced], earlier);
    this.privateFiles.save();
    await git.feed(["update-index", "--force-remove", "-z", "--stdin"], absent);
    await git.feed(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], present);
    if (isFirst && present.length === 0) await git.run(["read-tree", "--empty"]);
    [this.leftOut, this.lastStartedAt] = [leftOut, startedAt];
    if (isFirst) return { changes: [], leftOut: [], madeAt, isFirst };

    const now = await versionsIn(git, present);
    const changes = [...candidates]
      .filter((path) => !leftOut.has(path) && !wasLeftOut.has(path))
      .map((path) => ({ path, before: earlier.get(path), after: now.get(path) }))
      .filter(({ before, after }) => before !== after);
    const unstored = [...new Set([...leftOut.keys(), ...wasLeftOut.keys()])].filter(
      // What an earlier hub left out is not known.
      (path) => leftOut.get(path) !== wasLeftOut.get(path) && (since > 0 || earlier.has(path)),
    );
    const hasNewPatterns = hasNewExcludes || changes.some(({ path }) => posix.basename(path) === ".gitignore");
    return {
      changes: hasNewPatterns ? await this.followPatterns(git, changes, since) : changes,
      leftOut: unstored,
      madeAt,
      isFirst,
    };
  }

  private async sort(paths: string[], known: Map<string, unknown>) {
    const [present, absent, leftOut]: [string[], string[], Map<string, string>] = [[], [], new Map()];
    const [madeAt, breathe] = [new Map<string, number>(), timeSlicer()];
    let bytes = 0;
    for (const path of paths) {
      const stats = known.has(path) && !isFileIn(this.checkout, path) ? undefined : this.statsOf(path);
      const isFile = stats?.isFile() || stats?.isSymbolicLink();
      if (stats && isFile && this.canStore(path, stats)) {
        present.push(path);
        bytes += stats.size;
        if (stats.isFile()) this.privateFiles.note(path, stats.mode);
        if (stats.birthtimeMs > 0 && !known.has(path)) madeAt.set(path, stats.birthtimeMs);
      } else if (known.has(path)) absent.push(path);
      if (stats && isFile && present.at(-1) !== path) leftOut.set(path, `${stats.size} ${stats.mtimeMs}`);
      // A repository of its own, or a name that is not UTF-8.
      if (path.endsWith("/") || (!stats && path.includes("\ufffd"))) leftOut.set(path, "");
      if (present.length > MAX_FILES || bytes > MAX_PROJECT_BYTES)
        throw new Error(`the project has more than ${grouped(MAX_FILES)} files or 2 GB that git does not ignore`);
      await breathe();
    }
    return { present, absent, leftOut, madeAt };
  }

  /** The patterns that the user's repository has outside its files. */
  private async excludes(): Promise<string> {
    const repository = repositoryAt(this.checkout) ?? "";
    const stamp = String(statOf(join(repository, "config"))?.mtimeMs);
    if (stamp !== this.excludesFile.stamp) {
      const setting = Git.in(this.checkout, this.env).line(["config", "--path", "core.excludesFile"]);
      this.excludesFile = { stamp, path: await setting.catch(() => "") };
    }
    const { path } = this.excludesFile;
    const named = path && unlessItFails(() => readText(resolve(this.checkout, path)));
    return `${named ?? ""}\n${readText(join(repository, "info", "exclude")) ?? ""}`;
  }

  private statsOf(path: string): Stats | undefined {
    return unlessItFails(() => lstatSync(join(this.checkout, path), { throwIfNoEntry: false }));
  }

  private canStore(path: string, stats: Stats): boolean {
    const isReadable = () => unlessItFails(() => accessSync(join(this.checkout, path), constants.R_OK) ?? true);
    return stats.isSymbolicLink() || (stats.size <= MAX_FILE_BYTES && isReadable() === true);
  }

  /** A file that has only stopped being ignored was not made by anyone, and undo must not delete it. */
  private async followPatterns(git: Git, changes: Change[], since: number): Promise<Change[]> {
    const ignored = await git.list(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]);
    await this.newlyForced(true);
    await git.feed(
      ["update-index", "--force-remove", "-z", "--stdin"],
      ignored.filter((path) => !this.forced.paths.has(path)),
    );
    const moved = new Set(changes.flatMap(({ before, after }) => (after ? [] : before)));
    const wasThere = ({ path, before, after }: Change) => {
      const { birthtimeMs = 0, ctimeMs = 0 } = this.statsOf(path) ?? {};
      return !before && !moved.has(after) && (birthtimeMs || ctimeMs) < since;
    };
    return changes.filter((change) => !wasThere(change));
  }

  private async newlyForced(isAfresh: boolean): Promise<string[]> {
    const stamp = String(statOf(join(ownGitFolder(this.checkout) ?? "", "index"))?.mtimeMs);
    if (stamp === this.forced.stamp && !isAfresh) return [];
    const listing = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
    // A repository that git refuses to open still has files.
    const paths =
      stamp === "undefined"
        ? []
        : await Git.in(this.checkout, this.env)
            .list(listing)
            .catch(() => []);
    const known = isAfresh ? new Set() : this.forced.paths;
    this.forced = { stamp, paths: new Set(paths) };
    return paths.filter((path) => !known.has(path));
  }
}

async function versionsIn(git: Git, paths: string[]): Promise<Map<string, Version>> {
  if (paths.length === 0) return new Map();
  const wanted = paths.length <= MAX_PATHS_AS_ARGUMENTS ? paths.map((path) => `:(literal)${path}`) : [];
  const entries = await git.list(["ls-files", "-z", "--stage", "--", ...wanted]);
  return new Map(entries.map((entry) => [entry.slice(entry.indexOf("\t") + 1), entry.split(" ", 2).join(" ")]));
}

import { createHash } from "node:crypto";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { entriesOf, makePrivateFolder, writeIfChanged } from "../../platform/files";
import { Git } from "../../platform/git";
import { repositoryAt } from "../../platform/repository";
import { deleteOwnFolder } from "../deleting";

/** A file's mode and the id of its content, as in `100644 5d41…`. */
export type Version = string;

export const idOf = (version: Version) => version.slice(version.indexOf(" ") + 1);

/** A side is absent where there is no such file. */
export interface Change {
  path: string;
  before?: Version;
  after?: Version;
}

/** Files go in and come out byte for byte, whatever the project or the user has set up. */
const ATTRIBUTES = "* -text -filter -ident !eol !working-tree-encoding !merge !diff\n";
const CONFIG = {
  "core.compression": "1",
  "core.untrackedCache": "false",
  "core.sparseCheckout": "false",
  "core.quotePath": "false",
  "core.autocrlf": "false",
  "merge.default": "text",
  "merge.renormalize": "false",
  "index.skipHash": "true",
};

export const shortDigestOf = (text: string) => createHash("sha256").update(text).digest("hex").slice(0, 24);

/** A repository of Handbell's own, which holds the versions of a project's files. It shares nothing with the user's. */
export class CheckpointStore {
  constructor(
    readonly folder: string,
    private readonly env: Environment,
  ) {}

  /** The worktrees of a repository hold nearly the same files, and so have one store. */
  static nameFor(checkout: string): string {
    return shortDigestOf(repositoryAt(checkout) ?? checkout);
  }

  get exists(): boolean {
    return existsSync(join(this.folder, "info", "attributes"));
  }

  async create(): Promise<void> {
    makePrivateFolder(this.folder);
    const git = Git.in(this.folder, this.env);
    await git.run(["init", "--quiet", "--bare", "--template=", "--object-format=sha1"]);
    const settings = Object.entries(CONFIG).map(([name, value]) => `[${name.replace(".", "]\n")} = ${value}\n`);
    writeIfChanged(join(this.folder, "handbell.config"), settings.join(""));
    await git.with({ GIT_DIR: this.folder }).run(["config", "include.path", "handbell.config"]);
    writeIfChanged(join(this.folder, "info", "attributes"), ATTRIBUTES);
  }

  /** Lists the files of a checkout as they last were. */
  indexOf(checkout: string): string {
    return join(this.folder, `index-${shortDigestOf(checkout)}`);
  }

  privateFilesOf(checkout: string): string {
    return join(this.folder, `private-${shortDigestOf(checkout)}.json`);
  }

  /** Only between scans. With no index, the next one stores every file again. */
  dropIndexIfStale(checkout: string): void {
    const index = this.indexOf(checkout);
    if (existsSync(`${index}.stale`)) for (const file of [index, `${index}.stale`]) rmSync(file, { force: true });
  }

  gitIn(checkout: string, index = this.indexOf(checkout)): Git {
    return Git.in(checkout, this.env).with({ GIT_DIR: this.folder, GIT_WORK_TREE: checkout, GIT_INDEX_FILE: index });
  }

  /** Runs `job` with an index that is thrown away afterwards. With no checkout, it sees no files. */
  async withScratchIndex<Result>(checkout: string | undefined, job: (git: Git) => Promise<Result>): Promise<Result> {
    const scratch = mkdtempSync(join(this.folder, "scratch-"));
    try {
      return await job(this.gitIn(checkout ?? scratch, join(scratch, "index")));
    } catch (error) {
      if (!/invalid object/.test(String(error))) throw error;
      for (const { name } of entriesOf(this.folder))
        if (/^index-\w+$/.test(name)) writeIfChanged(join(this.folder, `${name}.stale`), "");
      throw new HandbellError("failed", `This checkpoint's files have been deleted from ${this.folder}.`);
    } finally {
      deleteOwnFolder(scratch);
    }
  }
}

/** A tree of nothing but one side of these changes. `git` must have a scratch index. */
export async function treeOfSide(git: Git, changes: Change[], side: "before" | "after"): Promise<string> {
  await git.run(["read-tree", "--empty"]);
  const entries = changes.flatMap((change) => (change[side] ? `${change[side]}\t${change.path}` : []));
  await git.feed(["update-index", "-z", "--index-info"], entries);
  return git.line(["write-tree"]);
}

/** Reads the `--raw -z` form of a diff. */
export function changesInRawDiff(raw: string): Change[] {
  const version = (mode = "", id = "") => (Number(mode) === 0 ? undefined : `${mode} ${id}`);
  return [...raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0/g)].map(
    ([, oldMode, newMode, oldId, newId, path = ""]) => ({
      path,
      before: version(oldMode, oldId),
      after: version(newMode, newId),
    }),
  );
}

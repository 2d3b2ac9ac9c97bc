import { execFile } from "node:child_process";
import { devNull } from "node:os";
import { awakeTimeoutSignal } from "./awake-time";
import { type Environment, withoutVariables } from "./environment";
import { HandbellError, hasCode } from "./errors";

const MAX_OUTPUT_BYTES = 24 * 1024 * 1024;
const TIMEOUT_MS = 10 * 60_000;
/** A caller that git itself has started carries variables that point at its own repository. */
const LOCATING_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE|PREFIX)$/i;
const SETTINGS = [
  `core.hooksPath=${devNull}`,
  "core.fsmonitor=false",
  "core.splitIndex=false",
  "submodule.recurse=false",
  // Each of these could make git take a changed file for an unchanged one.
  "core.ignoreStat=false",
  "core.trustctime=true",
  "core.checkStat=default",
];

interface Options {
  input?: string | Buffer;
  /** An exit code other than 0 that is no failure. */
  tolerate?: number;
  settings?: string[];
}

/** Git in one folder, with no shell and none of the repository's hooks. */
export class Git {
  private constructor(
    readonly folder: string,
    private readonly env: Environment,
    private readonly ownSettings = SETTINGS,
  ) {}

  static in(folder: string, env: Environment): Git {
    return new Git(folder, {
      ...withoutVariables(env, LOCATING_VARIABLES),
      GIT_OPTIONAL_LOCKS: "0",
      GIT_LITERAL_PATHSPECS: "0",
      GIT_TERMINAL_PROMPT: "0",
    });
  }

  with(variables: Environment): Git {
    return new Git(this.folder, { ...this.env, ...variables }, this.ownSettings);
  }

  /** With the repository's hooks after all, for a commit that a person has asked for. */
  withHooks(): Git {
    return new Git(this.folder, this.env, ["core.splitIndex=false"]);
  }

  async run(args: string[], options?: Options): Promise<string> {
    return (await this.bytes(args, options)).toString();
  }

  bytes(args: string[], { input = "", tolerate, settings = [] }: Options = {}): Promise<Buffer> {
    const options = {
      encoding: "buffer" as const,
      cwd: this.folder,
      env: this.env,
      maxBuffer: MAX_OUTPUT_BYTES,
      signal: awakeTimeoutSignal(TIMEOUT_MS),
      windowsHide: true,
    };
    const flags = [...this.ownSettings, ...settings].flatMap((setting) => ["-c", setting]);
    return new Promise((resolve, reject) => {
      const child = execFile("git", [...flags, ...args], options, (error, stdout, stderr) => {
        if (!error || (tolerate !== undefined && error.code === tolerate)) return resolve(stdout);
        const cause = hasCode(error, "ENOENT")
          ? "git is not on the PATH. Install it, then try again."
          : stderr.toString().trim() ||
            (typeof error.code === "number"
              ? `it printed nothing, and ended with exit code ${error.code}.`
              : error.message);
        reject(new HandbellError("failed", `git ${args[0]} failed in ${this.folder}: ${cause}`));
      });
      child.stdin?.on("error", () => {}).end(input);
    });
  }

  async line(args: string[], options?: Options): Promise<string> {
    return (await this.run(args, options)).replace(/\n$/, "");
  }

  /** For a command that was given `-z`. */
  async list(args: string[], options?: Options): Promise<string[]> {
    return (await this.run(args, options)).split("\0").filter(Boolean);
  }

  /** For a command that reads what `-z` prints. With no entries, it is not run. */
  async feed(args: string[], entries: string[], options?: Options): Promise<void> {
    if (entries.length === 0) return;
    await this.run(args, { ...options, input: entries.map((entry) => `${entry}\0`).join("") });
  }

  /** Nothing if the name leads to no commit. */
  async commitNamed(name: string): Promise<string | undefined> {
    const args = ["rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`];
    return (await this.line(args, { tolerate: 1 })) || undefined;
  }

  /** Nothing on no branch. */
  async branch(): Promise<string | undefined> {
    const ref = await this.line(["symbolic-ref", "--quiet", "HEAD"], { tolerate: 1 });
    return ref.replace(/^refs\/heads\//, "") || undefined;
  }

  /** A commit on no branch. Its date is fixed, so the same content gives the same id. */
  commit(tree: string, parents: string[], message = "Snapshot"): Promise<string> {
    const people = ["author", "committer"].map((role) => `${role} Handbell <handbell@localhost> 946684800 +0000`);
    const lines = [`tree ${tree}`, ...parents.map((parent) => `parent ${parent}`), ...people, "", message, ""];
    return this.line(["hash-object", "-t", "commit", "-w", "--stdin"], { input: lines.join("\n") });
  }
}

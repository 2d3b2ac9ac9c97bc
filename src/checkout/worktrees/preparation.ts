import { mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import type { Environment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { Emitter } from "../../platform/events";
import { realPath } from "../../platform/files";
import { Git } from "../../platform/git";
import { oneLine } from "../../platform/text";
import type { StartWish, WorktreeProspect } from "../../protocol/worktrees/worktree";
import { isFileIn, treeWithFiles } from "../files-on-disk";
import { changesBetween } from "../tree-changes";
import { gitInWorktree, keepCommits, reflogOf } from "./commits";
import { copyEntries, copyUncommitted, repointLinks, stampsOf } from "./furnishing";
import type { WorktreeRecord } from "./records";
import {
  checkoutForWorktree,
  findStartingPoint,
  type RuleFilesAmong,
  type StartingPoint,
  startingCommit,
} from "./starting-point";
import type { WorktreeSteps } from "./steps";
import { fillSubmodules } from "./submodules";
import { ignoredIn, snapshotOf } from "./survey";

export interface SetupCommand {
  run: string;
  seconds: number;
}

/** What a project's rule files say of its worktrees. */
export interface ProjectSetup {
  ruleFilesAmong: RuleFilesAmong;
  /** The command that a person has approved, and what to tell them if the project now has another. */
  commandOf(checkout: string): { command?: SetupCommand; note?: string; awaitsApproval?: boolean };
  /** Gives what it printed, if it failed. */
  run(
    command: SetupCommand & { cwd: string; env: Environment; onLine(line: string): void },
    cancelled: AbortSignal,
  ): Promise<string | undefined>;
}

export type Start = StartingPoint & { setup: ReturnType<ProjectSetup["commandOf"]> };

/** Makes worktrees in which the project can run. */
export class WorktreePreparation {
  /** A worktree has been made, or its set-up has got further. */
  readonly changes = new Emitter();
  /** What each running set-up printed last, by its worktree's id. */
  readonly progress = new Map<string, string>();
  private readonly furnishing = new Set<string>();

  constructor(
    private readonly steps: WorktreeSteps,
    private readonly project: ProjectSetup,
  ) {}

  /** What it holds then is not yet known to be no work. */
  isPreparing(id: string): boolean {
    return this.progress.has(id) || this.furnishing.has(id);
  }

  /** Refuses as `withStart` would, so that nobody writes a prompt in vain. */
  async prospectOf(folder: string, env: Environment): Promise<WorktreeProspect> {
    const git = Git.in(checkoutForWorktree(folder), env);
    const { name } = await startingCommit(git, {});
    const listing = ["for-each-ref", "--count=200", "--sort=-committerdate", "--format=%(refname:short)"];
    const branches = (await git.run([...listing, "refs/heads", "refs/remotes"])).match(/.+/g) ?? [];
    const setupAwaitsApproval = this.project.commandOf(git.folder).awaitsApproval;
    return { checkout: git.folder, name, branches: branches.filter((other) => other !== name), setupAwaitsApproval };
  }

  /** `job` may launch in any number of worktrees, which all begin alike. */
  async withStart<Result>(folder: string, wish: StartWish, env: Environment, job: (start: Start) => Promise<Result>) {
    const checkout = checkoutForWorktree(folder);
    const { ruleFilesAmong } = this.project;
    return this.steps.withScratch(async (scratch) => {
      const point = await findStartingPoint(checkout, wish, { env, scratch, ruleFilesAmong });
      return job({ ...point, setup: this.project.commandOf(checkout) });
    });
  }

  /** Makes a worktree and launches something in its twin of `folder`. If that fails, it goes again. */
  async launchIn<Result>(
    start: Start,
    { folder, job, entrant, env }: { folder: string; job: string; entrant?: string; env: Environment },
    launch: (place: { id: string; cwd: string; notes: string[] }) => Promise<Result>,
  ): Promise<Result> {
    const { queue, lifecycle, dependencies } = this.steps;
    const title = oneLine(job, 80);
    const names = entrant ? { label: `${title} (${oneLine(entrant, 80)})`, job: title } : { label: title };
    const made = await queue.run(start.checkout, () => lifecycle.make(start, names, env));
    const { id, path } = made;
    try {
      return await dependencies.gate.whileStartingIn(path, async () => {
        this.furnishing.add(id);
        const notes = await this.furnish(made, start, env).finally(() => this.furnishing.delete(id));
        const cwd = join(path, relative(start.checkout, realPath(folder)));
        mkdirSync(cwd, { recursive: true });
        this.changes.fire();
        return launch({ id, cwd, notes });
      });
    } catch (error) {
      // One that cannot be taken away stays in the list. The reason that the launch failed matters more.
      await this.takeAway(id, env).catch(() => {});
      throw error;
    } finally {
      this.changes.fire();
    }
  }

  /** Runs the set-up command if it is due, and throws if it fails. */
  async setUp(id: string, env: Environment, cancelled: AbortSignal, tell: (progress: string) => void): Promise<void> {
    const { setup, path, checkout } = this.steps.recordOf(id);
    if (setup?.state !== "due") return;
    const onLine = (line: string) => {
      const progress = `Setting up: ${oneLine(line, 100)}`;
      this.progress.set(id, progress);
      tell(progress);
      this.changes.fire();
    };
    try {
      onLine(setup.run);
      const variables = { ...env, HANDBELL_CHECKOUT: checkout };
      const failure = await this.project.run({ ...setup, cwd: path, env: variables, onLine }, cancelled);
      const state = failure === undefined ? "done" : "failed";
      await this.countAsGiven({ ...this.steps.recordOf(id), setup: { ...setup, state } }, "setup", env);
      if (failure !== undefined)
        throw new HandbellError(
          "failed",
          `The worktree's set-up failed, so no agent was started.\n$ ${oneLine(setup.run)}\n${failure}`,
        );
    } finally {
      this.progress.delete(id);
      this.changes.fire();
    }
  }

  /** A set-up takes long enough for a person to have worked there, so one that has had it is saved. */
  private takeAway(id: string, env: Environment): Promise<void> {
    const { steps } = this;
    return steps.behindGate(id, async (record, scratch) => {
      await steps.requireVacant(id);
      const hasRun = record.setup && record.setup.state !== "due";
      await (hasRun ? steps.lifecycle.remove(record, env, scratch) : steps.lifecycle.unmake(record, env));
    });
  }

  /** Gives what the user should know of it. */
  private async furnish(made: WorktreeRecord, start: Start, env: Environment): Promise<string[]> {
    const { checkout, included, uncommitted, hasChanges, setup } = start;
    const { filled, lacking } = await fillSubmodules(checkout, made.path, env, hasChanges);
    await copyUncommitted(uncommitted, made.path);
    await copyEntries(checkout, made.path, included);
    await repointLinks(checkout, made.path, included);
    const record = this.steps.records.save({
      ...made,
      submodules: filled,
      furnished: stampsOf(made.path, included),
      setup: setup.command && { run: setup.command.run, seconds: setup.command.seconds, state: "due" },
    });
    const paths = [...uncommitted.present, ...uncommitted.absent];
    if (hasChanges || paths.length > 0)
      await this.countAsGiven(record, "uncommitted", env, hasChanges ? undefined : paths);
    const origin = hasChanges
      ? `${start.name} and your uncommitted changes`
      : `${start.name}, without uncommitted changes`;
    const place = `It runs in the worktree ${made.id}, made from ${origin}. To bring its work back, a person runs: handbell worktree apply ${made.id}`;
    return [
      // A race has its own way back.
      ...(made.job ? [] : [place]),
      ...start.notes,
      ...lacking.map((path) => `The submodule ${path} is empty there, since your own lacks its commit.`),
      ...(setup.note ? [setup.note] : []),
    ];
  }

  /** From now on, what the worktree holds is what it began with. `onlyPaths` spares git a look at every file. */
  private countAsGiven(record: WorktreeRecord, kind: "uncommitted" | "setup", env: Environment, onlyPaths?: string[]) {
    return this.steps.withScratch(async (scratch) => {
      const git = gitInWorktree(record, env);
      const { from, to, ignored } = await (onlyPaths
        ? changesAt(git, record, onlyPaths, scratch)
        : allChanges(record, env, scratch));
      const furnished = stampsOf(record.path, [...Object.keys(record.furnished ?? {}), ...ignored]);
      if ((await changesBetween(git, from, to)).length === 0)
        return void this.steps.records.save({ ...record, furnished });
      const given = [...(record.given ?? []), { kind, from, to, reflogLength: (await reflogOf(git, record)).length }];
      const moved = { ...record, furnished, given, base: to };
      await keepCommits(moved, env, scratch);
      this.steps.records.save(moved);
    });
  }
}

async function allChanges(record: WorktreeRecord, env: Environment, scratch: string) {
  const { git, base: from, snapshot: to } = await snapshotOf(record, env, scratch);
  return { from, to, ignored: await ignoredIn(git) };
}

async function changesAt(git: Git, { base: from, path: top }: WorktreeRecord, paths: string[], scratch: string) {
  // The `./` keeps a name that begins with a colon a name.
  const input = paths.flatMap((path) => (isFileIn(top, path) ? `./${path}\0` : [])).join("");
  const listed = await git.list(["check-ignore", "-z", "--stdin"], { input, tolerate: 1 });
  const ignored = new Set(listed.map((path) => path.slice(2)));
  const own = git.with({ GIT_INDEX_FILE: join(scratch, "given.index") });
  const tree = await treeWithFiles(
    own,
    from,
    paths.filter((path) => !ignored.has(path)),
  );
  return { from, to: await git.commit(tree, [from]), ignored };
}

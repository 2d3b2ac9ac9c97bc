import { createHash } from "node:crypto";
import { dirname, join, relative, sep } from "node:path";
import type { Environment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { isInside } from "../../platform/files";
import { Git } from "../../platform/git";
import { checkoutOf } from "../../platform/repository";
import { describeFinding, type Problem } from "../../protocol/context";
import { type CheckList, isSetup, type ListedCheck, type ProjectCheck } from "../../protocol/turns/check";
import { Globs } from "../rules/globs";
import { placesBelow } from "../rules/rule-places";
import type { Rulebook } from "../rules/rulebook";
import { type CheckApprovals, compared } from "./check-approvals";

const MAX_FOLDERS_WITHOUT_GIT = 5000;

/** A check, and the changed files that it is for. Nothing for `files` means that they are not known. */
export interface DueCheck {
  check: ProjectCheck;
  files?: string[];
  /** A person asked for it to pass, so it is no excuse that it failed before. */
  isWanted?: boolean;
}

export interface Work {
  due: DueCheck[];
  /** They would be due, had they been approved. */
  unapproved: ListedCheck[];
  /** One has been edited or deleted since its approval. */
  hasOutdated?: boolean;
}

/** Which checks a project has, and which of them are in force. */
export class ProjectChecks {
  constructor(
    private readonly rulebook: Rulebook,
    private readonly approvals: CheckApprovals,
  ) {}

  async list(root: string, env: Environment): Promise<CheckList> {
    const { checks: written, problems } = this.rulebook.checksIn(await foldersWithChecks(root, env), root);
    const checks = compared(written, this.approvals.of(root));
    const digest = createHash("sha256").update(JSON.stringify(checks)).digest("hex");
    const { error = [], warning = [] } = Object.groupBy(problems, ({ severity }) => severity);
    return { root, checks, problems: error.map(describeFinding), warnings: warning.map(describeFinding), digest };
  }

  async approve(root: string, env: Environment, shownDigest?: string): Promise<CheckList> {
    const { checks, problems, digest } = await this.list(root, env);
    // A check with a mistake would pass for one that was removed.
    if (problems.length > 0)
      throw new HandbellError("usage", `Nothing was approved. Correct these first:\n${problems.join("\n")}`);
    if (shownDigest !== undefined && shownDigest !== digest)
      throw new HandbellError(
        "refused",
        "The checks have changed meanwhile, so nothing was approved. Look at them again.",
      );
    const written = checks.filter(({ standing }) => standing !== "removed");
    this.approvals.approve(
      root,
      written.map(({ standing, inForce, ...check }) => check),
    );
    return this.list(root, env);
  }

  /** For these absolute paths. Unless `isWhole`, any other file may have changed too. */
  dueFor(root: string, changed: string[], isWhole = true): Work {
    const paths = changed.filter((path) => isInside(root, path));
    if (paths.length === 0 && isWhole) return { due: [], unapproved: [] };
    const approved = this.approvals.of(root);
    const folders = [root, ...paths.map(dirname), ...approved.map(({ folder }) => join(root, folder))];
    const listed = compared(this.rulebook.checksIn(folders, root).checks, approved).filter((check) => !isSetup(check));
    const due = listed.flatMap(({ inForce: check }): DueCheck[] => {
      const files = check ? filesFor(check, root, paths) : [];
      return check && (files.length > 0 || !isWhole) ? [{ check, files: isWhole ? files : undefined }] : [];
    });
    const wouldRun = (check: ListedCheck) => !isWhole || filesFor(check, root, paths).length > 0;
    const unapproved = listed.filter((check) => check.standing === "not approved" && wouldRun(check));
    const isOutdated = ({ standing }: ListedCheck) => standing === "changed" || standing === "removed";
    return { due, unapproved, hasOutdated: listed.some(isOutdated) };
  }

  /** Without a look at what changed. */
  mayHaveAny(root: string, folder: string): boolean {
    return [...this.approvals.of(root), ...this.rulebook.checksIn([folder], root).checks].some(
      (check) => !isSetup(check),
    );
  }

  setupOf(root: string): { setup?: ListedCheck; problems: Problem[] } {
    const { checks, problems } = this.rulebook.checksIn([root], root);
    return { setup: compared(checks, this.approvals.of(root)).find(isSetup), problems };
  }
}

function filesFor({ folder, match }: ProjectCheck, root: string, paths: string[]): string[] {
  const [base, globs] = [join(root, folder), new Globs()];
  const patterns = match.map((pattern) => globs.compile(pattern));
  const fits = (path: string) => patterns.length === 0 || patterns.some((glob) => glob.matches(path));
  return paths.filter((path) => isInside(base, path) && fits(relative(base, path).replaceAll(sep, "/")));
}

async function foldersWithChecks(root: string, env: Environment): Promise<string[]> {
  const walked = () => placesBelow(root, root, MAX_FOLDERS_WITHOUT_GIT).places.map(({ base }) => base);
  if (checkoutOf(root) !== root) return [root, ...walked()];
  const found = await Git.in(root, env)
    .list(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", "*AGENTS.yaml", "*AGENTS.yml"])
    .then((paths) => paths.map((path) => dirname(join(root, path))), walked);
  return [root, ...found];
}

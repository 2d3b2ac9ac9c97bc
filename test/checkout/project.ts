import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { WorktreeGate } from "../../src/checkout/worktrees/gate";
import { WorktreeRecords } from "../../src/checkout/worktrees/records";
import type { Occupant } from "../../src/checkout/worktrees/steps";
import { Worktrees } from "../../src/checkout/worktrees/worktrees";
import { CheckoutWriter } from "../../src/checkout/writing/checkout-writer";
import { CheckApprovals } from "../../src/context/checks/check-approvals";
import { ProjectChecks } from "../../src/context/checks/project-checks";
import { Rulebook } from "../../src/context/rules/rulebook";
import { setupOfProjects } from "../../src/context/worktree-setup";
import { StateFolder } from "../../src/platform/state-folder";
import type { LandingWish, StartWish } from "../../src/protocol/worktrees/worktree";
import { scratchFolderPerTest } from "../support/scratch";

export const LINES = ["one", "two", "three", "four", "five", "six", "seven", ""].join("\n");

/** A repository with one commit and one worktree, and the part of the hub that looks after them. */
export class Project {
  readonly checkout: string;
  readonly state: StateFolder;
  readonly env: Record<string, string>;
  readonly logged: string[] = [];
  readonly checks: ProjectChecks;
  worktrees: Worktrees;
  occupant: Occupant | undefined;
  twin = "";
  id = "";

  constructor(
    readonly folder: string,
    stateFolder = join(folder, "state"),
  ) {
    this.checkout = join(folder, "my project");
    this.state = new StateFolder(stateFolder);
    this.env = { HOME: folder, PATH: "/usr/bin:/bin" };
    this.checks = new ProjectChecks(new Rulebook(() => ({})), new CheckApprovals(this.state));
    this.worktrees = this.load();
  }

  async create() {
    write(this.checkout, {
      "a.txt": LINES,
      "old.txt": "old\n",
      "sub/b.txt": "b\n",
      "logo.bin": "\0a",
      ".gitignore": "*.env\nout\n",
    });
    this.git(this.checkout, "init", "-q", "-b", "main", "--template=");
    await this.commitAndOpen();
    return this;
  }

  /** From now on, `twin` and `id` are those of a worktree that has all of the checkout's files. */
  async commitAndOpen() {
    this.git(this.checkout, "add", ".");
    this.git(this.checkout, "commit", "-qm", "By the person");
    await this.open();
  }

  /** Makes a worktree and sets it up. `twin` and `id` are then its own. Gives the notes for the user. */
  async open(wish: StartWish = {}) {
    const { id, cwd, notes } = await this.launch({ wish }, async (place) => place);
    Object.assign(this, { id, twin: cwd });
    await this.worktrees.preparation.setUp(id, this.env, new AbortController().signal, () => {});
    return notes;
  }

  launch({ folder = this.checkout, wish = {}, env = this.env }, use) {
    const { preparation } = this.worktrees;
    return preparation.withStart(folder, wish, env, (start) =>
      preparation.launchIn(start, { folder, job: "Job", env }, use),
    );
  }

  commit(message: string, files: Record<string, string>) {
    write(this.checkout, files);
    this.git(this.checkout, "add", ...Object.keys(files));
    this.git(this.checkout, "commit", "-qm", message, ...Object.keys(files));
  }

  changes() {
    return this.worktrees.changes(this.id, this.env);
  }

  readTwin(name: string) {
    return existsSync(join(this.twin, name)) ? readFileSync(join(this.twin, name), "utf8") : undefined;
  }

  /** As a new hub does. */
  async restart() {
    this.worktrees = this.load();
    await this.worktrees.tidy(this.env);
    return this.worktrees;
  }

  git(cwd: string, ...args: string[]) {
    const settings = ["user.name=U", "user.email=u@example.com", "protocol.file.allow=always"];
    const flags = settings.flatMap((setting) => ["-c", setting]);
    return execFileSync("git", [...flags, ...args], { cwd, env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  /** Gives the commit's id. */
  commitInTwin(message: string, files: Record<string, string>) {
    write(this.twin, files);
    this.git(this.twin, "add", ...Object.keys(files));
    this.git(this.twin, "commit", "-qm", message);
    return this.git(this.twin, "rev-parse", "HEAD").trim();
  }

  collectGarbage() {
    this.git(this.checkout, "reflog", "expire", "--expire=now", "--all");
    this.git(this.checkout, "gc", "-q", "--prune=now");
  }

  read(name: string) {
    return readFileSync(join(this.checkout, name), "utf8");
  }

  apply(wish: LandingWish = {}) {
    return this.worktrees.apply(this.id, this.env, wish);
  }

  discard(force = true) {
    return this.worktrees.discard(this.id, this.env, { force });
  }

  restore() {
    return this.worktrees.restore(this.id, this.env);
  }

  private load() {
    const log = (message: string) => void this.logged.push(message);
    const records = new WorktreeRecords(this.state);
    const [writer, gate] = [new CheckoutWriter(this.state, log), new WorktreeGate(records)];
    return new Worktrees(records, {
      writer,
      gate,
      log,
      project: setupOfProjects(this.checks),
      occupantOf: async () => this.occupant,
    });
  }
}

export function projectPerTest(receive: (project: Project) => unknown) {
  const scratch = scratchFolderPerTest();
  beforeEach(async () => receive(await new Project(scratch.path).create()));
  return scratch;
}

export function write(folder: string, files: Record<string, string | Buffer>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** The mode and content of all that a folder holds, but for its own `.git`. */
export function pictureOf(top: string, folder = ""): Record<string, string> {
  const picture: Record<string, string> = {};
  for (const name of readdirSync(join(top, folder))) {
    const path = join(folder, name);
    if (path === ".git") continue;
    const stats = lstatSync(join(top, path));
    const mode = (stats.mode & 0o7777).toString(8);
    if (stats.isDirectory()) Object.assign(picture, { [path]: `${mode} folder` }, pictureOf(top, path));
    else if (stats.isSymbolicLink()) picture[path] = `link to ${readlinkSync(join(top, path))}`;
    else picture[path] = `${mode} ${readFileSync(join(top, path), "latin1")}`;
  }
  return picture;
}

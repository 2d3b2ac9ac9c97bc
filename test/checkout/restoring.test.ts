import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { type Project, pictureOf, projectPerTest, write } from "./project";

const DAY_MS = 86_400_000;

describe("a removed worktree", () => {
  let project: Project;
  projectPerTest((made) => {
    project = made;
  });
  const inTwin = (...args: string[]) => project.git(project.twin, ...args);
  const recordOf = () => project.worktrees.records.get(project.id) ?? assert.fail("It has no record.");

  it("comes back with all that was on disk, staged or committed, whatever git has collected since", async () => {
    project.git(project.checkout, "submodule", "add", "-q", project.checkout, "lib");
    await project.commitAndOpen();
    const { twin, id } = project;
    inTwin("submodule", "update", "-q", "--init");
    project.git(join(twin, "lib"), "commit", "-q", "--allow-empty", "-m", "In the submodule");
    const left = project.commitInTwin("Left", { "left.txt": "left" });
    inTwin("checkout", "-q", "--detach", "main");
    project.commitInTwin("Latest", { "latest.txt": "latest" });
    write(twin, { "a.txt": "staged" });
    inTwin("add", "a.txt");
    write(twin, { "a.txt": "on disk", "key.env": "ignored", "lib/work.txt": "work", "nested/work.txt": "work" });
    project.git(join(twin, "nested"), "init", "-q");
    const look = () => [pictureOf(twin), inTwin("status", "--short"), inTwin("reflog")];
    const before = look();
    write(recordOf().gitFolder, { "index.lock": "" });
    await assert.rejects(project.discard(false), /cannot be applied:\nlib\/\nnested\//);

    await project.discard();
    assert.equal(existsSync(twin), false);
    project.collectGarbage();
    await project.restart();
    assert.deepEqual(
      project.worktrees.restorable.map((one) => one.id),
      [id],
    );
    await project.restore();

    assert.deepEqual(look(), before);
    assert.deepEqual([inTwin("show", `${left}:left.txt`), inTwin("show", ":a.txt")], ["left", "staged"]);
    assert.match(project.git(join(twin, "lib"), "log", "-1"), /In the submodule/);
    inTwin("commit", "-qm", "No lock is in the way");
    assert.deepEqual([project.worktrees.restorable, project.logged], [[], []]);
  });

  it("comes back in the middle of a merge, on a branch that has been deleted", async () => {
    const theirs = project.commitInTwin("Theirs", { "a.txt": "theirs\n" });
    inTwin("checkout", "-q", "-b", "topic", "main");
    const ours = project.commitInTwin("Ours", { "a.txt": "ours\n" });
    assert.throws(() => inTwin("merge", theirs));

    await project.discard();
    project.git(project.checkout, "branch", "-D", "topic");
    project.collectGarbage();
    await project.restore();

    assert.deepEqual([inTwin("status", "--short"), inTwin("show", ":3:a.txt")], ["UU a.txt\n", "theirs\n"]);
    assert.equal(inTwin("rev-parse", "HEAD").trim(), ours);
  });

  it("comes back with its commits if its folder had been deleted, and with its files if the repository is gone", async () => {
    project.commitInTwin("Work", { "work.txt": "work" });
    rmSync(project.twin, { recursive: true });
    await project.discard();
    await project.restore();
    assert.deepEqual((await project.worktrees.changes(project.id, project.env)).files, ["work.txt"]);

    await project.discard();
    rmSync(project.checkout, { recursive: true });
    await project.restore();

    assert.equal(readFileSync(join(project.twin, "work.txt"), "utf8"), "work");
  });

  it("comes back with its commits if it was discarded while its repository was away", async () => {
    const commit = project.commitInTwin("Work", { "work.txt": "work" });
    renameSync(project.checkout, join(project.folder, "unplugged"));
    await project.discard();
    renameSync(join(project.folder, "unplugged"), project.checkout);
    await project.restart();
    project.collectGarbage();

    await project.restore();

    assert.equal(inTwin("rev-parse", "HEAD^{commit}").trim(), commit);
    assert.deepEqual((await project.apply()).files, ["work.txt"]);
  });

  it("made by the last release, leaves alone the worktree to which git has since given its name", async () => {
    const record = recordOf();
    const gitFolder = join(project.checkout, ".git/worktrees/named");
    renameSync(record.gitFolder, gitFolder);
    write(project.twin, { ".git": `gitdir: ${gitFolder}\n`, "work.txt": "work" });
    project.worktrees.records.save({ ...record, gitFolder });
    await project.discard();
    const other = join(project.folder, "named");
    project.git(project.checkout, "worktree", "add", "-q", "-b", "other", other);
    await project.restart();

    await project.restore();

    assert.equal(inTwin("status", "--short", "--branch"), "## HEAD (no branch)\n?? work.txt\n");
    assert.equal(project.git(other, "status", "--short", "--branch"), "## other\n");
  });

  it("replaces nothing that has taken its place, and is not stopped by the locks of a killed step", async () => {
    write(project.checkout, { [`.git/refs/handbell/${project.id}.lock`]: "" });
    write(project.state.file("worktrees", project.id), { "snapshot.index.lock": "" });
    await project.apply();
    write(project.twin, { "late.txt": "late" });
    await project.restart();

    await assert.rejects(project.restore(), /Something else is now in/);

    await assert.rejects(project.worktrees.gate.whileStartingIn(project.twin, assert.fail), /worktree restore/);
    assert.deepEqual(readdirSync(project.twin), ["late.txt"]);
  });

  it("is deleted after 14 days with its commits and the files that it replaced, and no sooner", async () => {
    const commit = project.commitInTwin("Work", { "a.txt": "work" });
    await project.apply();
    const replaced = () =>
      readdirSync(project.state.file("replaced")).map((name) => project.state.file("replaced", name));
    const restartAfter = (days: number) => {
      const then = new Date(Date.now() - days * DAY_MS);
      project.worktrees.records.save({ ...recordOf(), removedAt: then.toISOString() });
      for (const folder of replaced()) utimesSync(folder, then, then);
      return project.restart();
    };
    const refsWithIt = () => project.git(project.checkout, "for-each-ref", "--contains", commit);

    assert.deepEqual([(await restartAfter(13.9)).restorable.length, replaced().length], [1, 1]);
    assert.match(refsWithIt(), /refs\/handbell/);
    assert.deepEqual([(await restartAfter(14.1)).restorable, replaced(), refsWithIt()], [[], [], ""]);

    assert.deepEqual(readdirSync(project.state.file("worktrees")), [project.id]);
    await assert.rejects(project.restore(), /Nothing is saved.*14 days/);
  });
});

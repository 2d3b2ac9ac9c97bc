import assert from "node:assert/strict";
import { chmodSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describeApplication } from "../../src/protocol/worktrees/worktree";
import { LINES, type Project, pictureOf, projectPerTest, write } from "./project";

describe("applying a worktree", () => {
  let project: Project;
  const scratch = projectPerTest((made) => {
    project = made;
  });
  const editOnBothSides = () => {
    write(project.twin, { "a.txt": LINES.replace("one", "ONE"), "new.txt": "new" });
    write(project.checkout, { "a.txt": LINES.replace("seven", "SEVEN") });
  };
  const smudgeWith = (command: string) => {
    write(project.checkout, { ".git/info/attributes": "a.txt filter=own\n" });
    project.git(project.checkout, "config", "filter.own.clean", "cat");
    project.git(project.checkout, "config", "filter.own.smudge", command);
  };

  it("keeps a file's mode, also when it is renamed or made executable, and a new file private", async () => {
    const { twin, checkout } = project;
    write(twin, { "a.txt": "changed", "key.pem": "secret" });
    chmodSync(join(twin, "key.pem"), 0o600);
    chmodSync(join(twin, "logo.bin"), 0o755);
    renameSync(join(twin, "old.txt"), join(twin, "new.txt"));
    rmSync(join(twin, "sub"), { recursive: true });
    for (const name of ["a.txt", "logo.bin", "old.txt"]) chmodSync(join(checkout, name), 0o600);

    await project.apply();

    const modes = ["a.txt", "logo.bin", "new.txt", "key.pem"].map(
      (name) => statSync(join(checkout, name)).mode & 0o777,
    );
    assert.deepEqual(modes, [0o600, 0o700, 0o600, 0o600]);
    assert.equal(existsSync(join(checkout, "sub")), false);
  });

  it("writes line endings by the attributes that it brings, and keeps the files that it replaces", async () => {
    write(project.checkout, { ".gitattributes": "a.txt eol=crlf\n", "a.txt": LINES.replaceAll("\n", "\r\n") });
    await project.commitAndOpen();
    const mine = LINES.replace("seven", "SEVEN").replaceAll("\n", "\r\n");
    write(project.checkout, { "a.txt": mine });
    write(project.twin, {
      ".gitattributes": "*.txt eol=crlf\n",
      "a.txt": LINES.replace("one", "ONE"),
      "new.txt": "new\n",
    });

    await project.apply();

    assert.deepEqual([project.read("a.txt"), project.read("new.txt")], [mine.replace("one", "ONE"), "new\r\n"]);
    const [kept = ""] = readdirSync(project.state.file("replaced"));
    assert.equal(readFileSync(project.state.file("replaced", kept, "files/a.txt"), "utf8"), mine);
  });

  it("changes nothing when a filter fails, required or not, and works once it is mended", async () => {
    editOnBothSides();
    smudgeWith("head -c 3; false");
    const before = pictureOf(project.checkout);

    for (const required of ["true", "false"]) {
      project.git(project.checkout, "config", "filter.own.required", required);
      await assert.rejects(project.apply(), /your files are as they were.*filter/s);
      assert.deepEqual(pictureOf(project.checkout), before);
    }

    smudgeWith("cat");
    await project.apply();
    assert.match(project.read("a.txt"), /ONE.*SEVEN/s);
  });

  it("keeps the worktree if something writes there meanwhile", async () => {
    editOnBothSides();
    smudgeWith(`sh '${scratch.write("late.sh", `echo late > '${project.twin}/late.txt'; cat`)}'`);

    assert.equal((await project.apply()).kept, "it was changed meanwhile");

    assert.deepEqual((await project.apply()).files, ["late.txt"]);
  });

  it("brings the edits that git was told to overlook, and deletes nothing that a sparse checkout left out", async () => {
    const { twin } = project;
    project.git(twin, "update-index", "--assume-unchanged", "a.txt");
    project.git(twin, "update-index", "--skip-worktree", "old.txt", "logo.bin");
    write(twin, { "a.txt": "assumed", "old.txt": "skipped" });
    rmSync(join(twin, "logo.bin"));

    assert.deepEqual((await project.apply()).files, ["a.txt", "old.txt"]);
  });

  it("names the work in a submodule's folder or a hidden repository, and keeps the worktree", async () => {
    project.git(project.checkout, "clone", "-q", ".", "lib");
    await project.commitAndOpen();
    assert.deepEqual((await project.worktrees.changes(project.id, project.env)).leftBehind, []);
    write(project.twin, { "lib/work.txt": "work", "new.txt": "new" });
    project.git(join(project.twin, "sub"), "init", "-q");

    const application = await project.apply();

    assert.match(describeApplication(application), /^Applied 1 file.* is kept, .*cannot be applied.*\nlib\/\nsub\/$/);
    await assert.rejects(project.discard(false), /cannot be applied:\nlib\//);
    assert.equal(readFileSync(join(project.twin, "lib/work.txt"), "utf8"), "work");
  });

  it("names a commit that the agent left, but none that it amended, squashed or put on a branch", async () => {
    const git = (...args: string[]) => project.git(project.twin, ...args);
    project.git(project.checkout, "config", "core.logAllRefUpdates", "false");
    write(project.checkout, { "more.txt": "" });
    await project.commitAndOpen();
    const left = project.commitInTwin("Left", { "left.txt": "left" });
    git("checkout", "-q", "--detach", "main");
    project.commitInTwin("On a branch", { "branch.txt": "branch" });
    git("branch", "topic");
    git("checkout", "-q", "--detach", "main");
    project.commitInTwin("Draft", { "a.txt": "draft" });
    write(project.twin, { "a.txt": "final" });
    git("commit", "-qa", "--amend", "-m", "Amended");
    git("reset", "-q", "--soft", "main");

    const { files, leftBehind, kept } = await project.apply();

    assert.deepEqual([files, leftBehind], [["a.txt"], [`commit ${left.slice(0, 7)} Left`]]);
    assert.match(kept ?? "", /cannot be applied/);
    project.collectGarbage();
    assert.equal(git("show", `${left}:left.txt`), "left");
  });
});

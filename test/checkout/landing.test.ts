import assert from "node:assert/strict";
import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describeApplication } from "../../src/protocol/worktrees/worktree";
import { LINES, type Project, pictureOf, projectPerTest, write } from "./project";

describe("landing a worktree's work", () => {
  let project: Project;
  const scratch = projectPerTest((made) => {
    project = made;
    scratch.write(".gitconfig", "[user]\nname = The User\nemail = user@example.com\n");
  });
  const git = (...args: string[]) => project.git(project.checkout, ...args).trim();
  const hook = (name: string, script: string) =>
    scratch.write(`my project/.git/hooks/${name}`, `#!/bin/sh\n${script}\n`, 0o755);
  const edited = (...words: string[]) => words.reduce((text, word) => text.replace(word, word.toUpperCase()), LINES);
  const stateOfCheckout = () => [pictureOf(project.checkout), git("ls-files", "--stage"), git("rev-parse", "HEAD")];
  const handBack = () => project.worktrees.bringConflictsInto(project.id, project.env);

  it("commits it alone, as the user and with their hooks, and leaves what they have staged and not staged", async () => {
    project.commitInTwin("By the agent", { "new.txt": "new\n" });
    write(project.twin, { "a.txt": edited("one") });
    rmSync(join(project.twin, "old.txt"));
    write(project.checkout, { "a.txt": edited("four"), "staged.txt": "staged\n" });
    git("add", ".");
    write(project.checkout, { "a.txt": edited("four", "seven"), "loose.txt": "loose\n" });
    hook(
      "pre-commit",
      `git diff --cached --name-only > '${scratch.path}/seen'; echo formatted >> new.txt; git add new.txt`,
    );
    hook("commit-msg", 'echo "Hooked: yes" >> "$1"');

    const application = await project.apply({ commit: true, message: "--amend $(touch x)\n\n#12\n" });

    assert.equal(
      git("log", "-1", "--format=%an %cn %H%n%B"),
      `The User The User ${application.commit}\n--amend $(touch x)\n\n#12\nHooked: yes`,
    );
    assert.equal(project.read("../seen"), "a.txt\nnew.txt\nold.txt\n");
    assert.deepEqual(
      [`${git("show", "HEAD:a.txt")}\n`, `${git("show", ":a.txt")}\n`, project.read("a.txt")],
      [edited("one"), edited("one", "four"), edited("one", "four", "seven")],
    );
    assert.equal(git("status", "--short"), "MM a.txt\nA  staged.txt\n?? loose.txt");
    assert.match(
      describeApplication(application),
      /^Committed 3 files as \w{7} in .*, on the branch main\. The worktree is removed/,
    );
  });

  it("changes nothing if a hook refuses, the index is locked or a merge is under way", async () => {
    write(project.twin, { "a.txt": edited("one"), "new.txt": "new\n" });
    write(project.checkout, { "a.txt": edited("seven") });
    git("add", "a.txt");
    const before = stateOfCheckout();
    const fails = async (cause: RegExp) => {
      await assert.rejects(project.apply({ commit: true }), cause);
      assert.deepEqual(stateOfCheckout(), before);
    };

    hook("pre-commit", "echo Lint failed; exit 1");
    await fails(
      /not committed, and the worktree is kept\. The work has been taken out of your files again.*Lint failed/s,
    );
    hook("pre-commit", "exit 1");
    await fails(/it printed nothing, and ended with exit code 1/);
    hook("pre-commit", "");
    for (const [name, cause] of [
      ["index.lock", /index\.lock/],
      ["MERGE_HEAD", /a merge is under way/],
    ] as const) {
      write(project.checkout, { [`.git/${name}`]: "" });
      await fails(cause);
      rmSync(join(project.checkout, ".git", name));
    }

    await project.apply({ commit: true });
    assert.equal(git("log", "-1", "--format=%s"), "Job");
  });

  it("takes no save back when a hook refuses, and says what hooks have stashed or added", async () => {
    write(project.twin, { "new.txt": "new\n" });
    write(project.checkout, { "old.txt": "mine\n" });
    hook("pre-commit", "git stash -q --keep-index; echo saved >> new.txt; exit 1");
    await assert.rejects(project.apply({ commit: true }), /The work stays in your files.*git stash list/s);
    assert.equal(project.read("new.txt"), "new\nsaved\n");

    rmSync(join(project.checkout, "new.txt"));
    write(project.checkout, { "old.txt": "mine\n" });
    hook("pre-commit", "git add -u");
    assert.match(
      describeApplication(await project.apply({ commit: true })),
      /hooks have changed these in the commit:\nold.txt$/,
    );
    assert.equal(git("status", "--short"), "");
  });

  it("leaves hidden a file that git was told to overlook", async () => {
    write(project.twin, { "a.txt": edited("one") });
    write(project.checkout, { "a.txt": edited("seven") });
    git("update-index", "--skip-worktree", "a.txt");

    await project.apply({ commit: true });

    assert.deepEqual([git("ls-files", "-v", "a.txt"), project.read("a.txt")], ["S a.txt", edited("one", "seven")]);
  });

  it("commits what was applied before, applies it again on request, and adds to it after a restore", async () => {
    write(project.twin, { "a.txt": edited("one"), "keeps.env": "" });
    await project.apply();
    git("checkout", "-q", ".");
    assert.match(describeApplication(await project.apply()), /nothing to apply.*--again/s);
    await project.apply({ again: true });
    rmSync(join(project.twin, "keeps.env"));
    write(project.twin, { "new.txt": "new\n" });

    assert.deepEqual((await project.apply({ commit: true })).files, ["a.txt", "new.txt"]);
    assert.equal(git("status", "--short"), "");

    await project.restore();
    write(project.twin, { "new.txt": "newer\n" });
    await project.apply({ commit: true });
    assert.deepEqual([git("show", "HEAD:new.txt"), git("status", "--short")], ["newer", ""]);
  });

  it("lands nothing of an agent that has stopped in the middle of a rebase", async () => {
    project.commitInTwin("By the agent", { "a.txt": "theirs\n" });
    project.commit("Second", { "a.txt": "mine\n" });
    assert.throws(() => project.git(project.twin, "rebase", "main"));

    for (const wish of [{}, { commit: true }, { branch: "topic" }])
      await assert.rejects(project.apply(wish), /a rebase is under way/);
  });

  it("neither brings back what the user has amended away, nor takes out what an older commit lacks", async () => {
    project.commit("Second", { "oops.txt": "oops\n", "second.txt": "second\n" });
    project.git(project.twin, "checkout", "-q", "--detach", "main");
    project.commitInTwin("By the agent", { "new.txt": "new\n" });
    git("rm", "-q", "oops.txt");
    git("commit", "-q", "--amend", "--no-edit");
    assert.deepEqual((await project.changes()).files, ["new.txt"]);

    await project.open();
    project.git(project.twin, "checkout", "-q", "HEAD~1");
    project.commitInTwin("By the agent", { "new.txt": "new\n" });
    assert.deepEqual((await project.changes()).files, ["new.txt"]);
  });

  it("takes none of the user's changes out when the agent stashes what was handed back", async () => {
    write(project.twin, { "a.txt": LINES.replace("one", "theirs") });
    project.commit("Second", { "a.txt": LINES.replace("one", "mine"), "needed.txt": "needed\n" });
    await handBack();
    project.git(project.twin, "stash", "-qu");
    write(project.twin, { "a.txt": LINES.replace("one", "theirs") });

    const { files, conflicts } = await project.changes();

    assert.deepEqual([files, conflicts], [["a.txt"], ["a.txt"]]);
  });

  it("commits nothing that builds on the user's uncommitted changes, and takes no option that cannot apply", async () => {
    write(project.checkout, { "draft.txt": "mine\n" });
    await project.open({ withChanges: true });
    write(project.twin, { "draft.txt": "mine\ntheirs\n" });
    const before = stateOfCheckout();

    await assert.rejects(project.apply({ commit: true }), /builds on your uncommitted changes.*\ndraft.txt/);
    await assert.rejects(project.apply({ message: "Why" }), /--message needs --commit or --branch/);
    await assert.rejects(project.apply({ commit: true, withConflicts: true }), /markers are not committed/);
    assert.deepEqual(stateOfCheckout(), before);
  });

  it("puts it on a branch with the agent's commits, without what it was given, and leaves the checkout alone", async () => {
    write(project.checkout, { "AGENTS.md": "An uncommitted rule\n", "a.txt": "would conflict" });
    await project.open();
    project.commitInTwin("By the agent", { "new.txt": "new\n" });
    write(project.twin, { "a.txt": edited("one") });
    const before = stateOfCheckout();
    await assert.rejects(project.apply({ branch: "main" }), /There is a branch main already/);
    await assert.rejects(project.apply({ branch: "main/topic" }), /cannot have main\/topic beside the branch main/);
    for (const branch of ["a b", "-f", "HEAD", "a..b", "@{-1}"])
      await assert.rejects(project.apply({ branch }), /cannot be the name/);
    hook("pre-commit", "echo No secrets; exit 1");
    await assert.rejects(project.apply({ branch: "topic" }), /No branch was made.*No secrets/s);
    hook("pre-commit", "");

    const { kept } = await project.apply({ branch: "topic", message: "The rest" });

    assert.equal(git("log", "--format=%s by %an", "main..topic"), "The rest by The User\nBy the agent by U");
    assert.equal(git("diff", "--name-only", "main", "topic"), "a.txt\nnew.txt");
    assert.deepEqual([kept, stateOfCheckout()], [undefined, before]);

    await project.open({ base: "topic" });
    write(project.twin, { "more.txt": "more\n" });
    await project.apply({ branch: "topic" });
    assert.equal(git("rev-list", "--count", "main..topic"), "3");
  });

  it("says where it goes, and does nothing if the branch has changed since that was shown", async () => {
    write(project.twin, { "a.txt": edited("one") });
    const { digest } = await project.changes();
    git("switch", "-qc", "other");

    await assert.rejects(project.apply({ digest }), /the branch have changed meanwhile/);
    assert.match(
      describeApplication(await project.apply()),
      /on the branch other \(the worktree was made on the branch main\)/,
    );
  });

  for (const [deed, ...args] of [
    ["rebased", "rebase", "-q", "--autostash", "main"],
    ["merged", "merge", "-q", "--no-edit", "main"],
  ])
    it(`credits none of main's changes to an agent that has ${deed}`, async () => {
      write(project.checkout, { "AGENTS.md": "An uncommitted rule\n" });
      await project.open();
      project.commitInTwin("By the agent", { "new.txt": "new\n" });
      project.commit("Second", { "a.txt": LINES.replace("one", "second") });
      project.git(project.twin, ...args);
      project.commit("Third", { "a.txt": LINES.replace("one", "third") });

      assert.doesNotMatch(await project.worktrees.diff(project.id, project.env), /second/);
      const { files, conflicts } = await project.apply();
      assert.deepEqual([files, conflicts, project.read("a.txt")], [["new.txt"], [], LINES.replace("one", "third")]);
    });

  it("credits none of the upstream's either, but all that the agent has on a branch of its own", async () => {
    git("switch", "-qc", "fetched");
    project.commit("Upstream", { "upstream.txt": "up\n" });
    git("switch", "-q", "main");
    git("branch", "-qu", "fetched");
    project.git(project.twin, "switch", "-qc", "own", "fetched");
    project.commitInTwin("By the agent", { "new.txt": "new\n" });

    assert.deepEqual((await project.changes()).files, ["new.txt"]);
  });

  it("says whose each side of a conflict is, and does not conflict again once the user has resolved it", async () => {
    write(project.twin, { "a.txt": LINES.replace("one", "theirs"), "logo.bin": "\0theirs" });
    write(project.checkout, { "a.txt": LINES.replace("one", "mine é"), "logo.bin": "\0mine" });

    await project.apply({ withConflicts: true });

    assert.ok(
      project
        .read("a.txt")
        .startsWith(`<<<<<<< yours (main)\nmine é\n=======\ntheirs\n>>>>>>> the agent's (worktree ${project.id})\n`),
    );
    write(project.checkout, { "a.txt": LINES.replace("one", "both") });
    write(project.twin, { "later.txt": "later" });
    const { files, conflicts, leftBehind } = await project.apply();
    assert.deepEqual([files, conflicts, leftBehind], [["later.txt"], [], ["logo.bin (its side of a conflict)"]]);
  });

  for (const wish of [{}, { commit: true }, { branch: "topic" }])
    it(`hands a conflict back, and then lands what the agent has resolved, with ${JSON.stringify(wish)}`, async () => {
      await assert.rejects(handBack(), /Nothing in this worktree conflicts/);
      project.commitInTwin("By the agent", { "a.txt": LINES.replace("one", "theirs") });
      project.commit("Second", { "a.txt": LINES.replace("one", "mine"), "needed.txt": "needed\n" });
      const before = stateOfCheckout();

      assert.deepEqual(await handBack(), ["a.txt"]);

      assert.deepEqual([stateOfCheckout(), project.readTwin("needed.txt")], [before, "needed\n"]);
      assert.match(project.readTwin("a.txt"), /^<{7} yours \(main\)\nmine\n={7}\ntheirs\n/);
      write(project.twin, { "a.txt": project.readTwin("a.txt").replace(/.*\n/, "") });
      await assert.rejects(project.apply(wish), /has left conflict markers in these:\na.txt/);
      write(project.twin, { "a.txt": LINES.replace("one", "both") });
      project.collectGarbage();
      const { files, conflicts } = await project.apply(wish);
      assert.deepEqual([files, conflicts], [["a.txt"], []]);
      if ("branch" in wish) git("merge", "-q", "--ff-only", "topic");
      assert.deepEqual(
        [project.read("a.txt"), git("status", "--short")],
        [LINES.replace("one", "both"), "commit" in wish || "branch" in wish ? "" : "M a.txt"],
      );
    });

  it("follows a project that was renamed, also with a worktree that was discarded", async () => {
    const discarded = project.id;
    await project.discard();
    await project.open();
    write(project.twin, { "a.txt": "work" });
    const renamed = join(scratch.path, "renamed");
    renameSync(project.checkout, renamed);
    await assert.rejects(
      project.apply(),
      /is gone\. If the project was renamed or moved, open it in VS Code or run this from its new folder/,
    );
    write(scratch.path, { "another/x": "" });
    project.git(join(scratch.path, "another"), "init", "-q");

    await project.worktrees.followMovedProjects([join(scratch.path, "another"), join(renamed, "sub")], project.env);

    assert.equal(project.git(project.twin, "status", "--short"), " M a.txt\n");
    await project.apply();
    assert.deepEqual([project.read("../renamed/a.txt"), existsSync(project.checkout)], ["work", false]);
    const { path } = await project.worktrees.restore(discarded, project.env);
    assert.equal(project.git(path, "status", "--short"), "");
  });
});

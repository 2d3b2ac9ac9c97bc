import assert from "node:assert/strict";
import { chmodSync, existsSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parseAgentsYaml } from "../../src/context/rules/agents-yaml";
import { LINES, type Project, pictureOf, projectPerTest, write } from "./project";

describe("what a new worktree is given", () => {
  let project: Project;
  const scratch = projectPerTest((made) => {
    project = made;
  });
  const git = (...args: string[]) => project.git(project.checkout, ...args);
  const approve = () => project.checks.approve(project.checkout, project.env);
  const presentAmong = (...names: string[]) => names.filter((name) => project.readTwin(name) !== undefined);

  it("is the ignored files that .worktreeinclude names, which are no work until they are changed", async () => {
    write(project.checkout, {
      ".worktreeinclude": "\ufeff# secrets\r\n*.env\r\n!live.env\r\nout/kept/\r\nnotes.txt\r\nloose/\r\n",
      ...{ "a.env": "A", "live.env": "L", "sub/b.env": "B", "only/c.env": "C", "notes.txt": "not ignored" },
      ...{ "out/kept/x": "x", "out/other": "o", "loose/plain.txt": "p", "loose/d.env": "D" },
    });
    chmodSync(join(project.checkout, "a.env"), 0o600);

    await project.open();

    const wanted = ["a.env", "sub/b.env", "only/c.env", "out/kept/x", "loose/d.env"];
    assert.deepEqual(presentAmong(...wanted, "live.env", "notes.txt", "out/other", "loose/plain.txt"), wanted);
    assert.equal(statSync(join(project.twin, "a.env")).mode & 0o777, 0o600);
    const { files, ignored, leftBehind } = await project.changes();
    assert.deepEqual([files, ignored, leftBehind], [[], [], []]);
    write(project.twin, { "only/c.env": "changed", "new.env": "new" });
    assert.deepEqual((await project.changes()).ignored, ["new.env", "only/c.env"]);
  });

  it("is never landed, even once the agent has rewritten .gitignore and committed it", async () => {
    write(project.checkout, { ".worktreeinclude": "*.env\n", "a.env": "SECRET", "only/b.env": "SECRET" });
    await project.open();
    write(project.twin, { ".gitignore": "", "only/work.txt": "work" });
    project.git(project.twin, "add", "a.env");
    project.git(project.twin, "commit", "-qm", "All");

    await assert.rejects(project.apply({ branch: "topic" }), /only copied or installed for it:\na.env/);
    const { files, kept } = await project.apply();
    assert.deepEqual([files, kept], [[".gitignore", "only/work.txt"], undefined]);
  });

  it("keeps a link that leads out of the checkout true, and names the lines that cannot match", async () => {
    scratch.write("shared", "S");
    symlinkSync("../shared", join(project.checkout, "a.env"));
    write(project.checkout, { ".worktreeinclude": "a.env\n./b.env\nc.env # Mine\n# a {b,c} # d\n" });

    const notes = await project.open();

    assert.equal(project.readTwin("a.env"), "S");
    assert.deepEqual(
      notes.slice(1).map((note) => /:(\d): /.exec(note)[1]),
      ["2", "3"],
    );
  });

  it("is refused for a .worktreeinclude that cannot be read, and is copied through no link", async () => {
    write(project.checkout, { ".worktreeinclude": Buffer.from("\ufeff*.env\n", "utf16le") });
    await assert.rejects(project.open(), /\.worktreeinclude cannot be read: .*UTF-8/);

    scratch.write("elsewhere/untouched", "");
    symlinkSync(join(scratch.path, "elsewhere"), join(project.checkout, "conf"));
    git("add", "conf");
    git("commit", "-qm", "A link");
    git("rm", "-q", "conf");
    write(project.checkout, { ".worktreeinclude": "*.env\n", "conf/a.env": "A" });
    await project.open();
    assert.deepEqual(readdirSync(join(scratch.path, "elsewhere")), ["untouched"]);
  });

  it("is what an approved set-up makes, tracked or not, none of which is applied or keeps it", async () => {
    const setup = ['mkdir out && echo "$HANDBELL_CHECKOUT" > out/from', "echo locked >> old.txt", "ln -s out linked"];
    project.commit("Set-up", {
      "AGENTS.yaml": `worktree:\n  setup:\n${setup.map((line) => `    - ${line}\n`).join("")}`,
    });
    assert.match((await project.open()).join(), /set-up is not approved, so it does not run/);
    assert.deepEqual(presentAmong("out/from"), []);

    await approve();
    write(project.checkout, { "AGENTS.yaml": "worktree: {setup: touch unapproved}\n" });
    assert.match((await project.open()).join(), /the approved one runs/);
    assert.deepEqual([project.readTwin("out/from"), presentAmong("unapproved")], [`${project.checkout}\n`, []]);
    assert.deepEqual(project.checks.dueFor(project.checkout, [], false), {
      due: [],
      unapproved: [],
      hasOutdated: false,
    });

    write(project.twin, { "a.txt": "work", "out/cache": "cached" });
    project.collectGarbage();
    const { files, kept } = await project.apply();
    assert.deepEqual([files, kept, project.read("old.txt")], [["a.txt"], undefined, "old\n"]);
  });

  it("does not make a file conflict that both the set-up and the agent have changed", async () => {
    project.commit("Set-up", { "AGENTS.yaml": "worktree: {setup: echo locked >> old.txt}\n" });
    await approve();
    await project.open();
    write(project.twin, { "old.txt": "old\nlocked anew\n" });

    await project.apply();

    assert.equal(project.read("old.txt"), "old\nlocked anew\n");
  });

  it("names the mistakes in a set-up, each on its line", () => {
    const problemsIn = (text: string, isAtRoot = true) =>
      parseAgentsYaml("/p/AGENTS.yaml", text, isAtRoot)
        .problems.map(({ line, message }) => `${line} ${message}`)
        .join("\n");
    assert.equal(problemsIn("worktree:\n  setup: npm ci\n  seconds: 900\n"), "");
    assert.match(problemsIn("worktree: npm ci\n"), /^1 "worktree" must be a map with "setup"/);
    assert.match(problemsIn("worktree:\n  set-up: npm ci\n"), /2 "set-up" is ignored/);
    assert.match(problemsIn("worktrees:\n  setup: npm ci\n"), /^1 Write "worktree", not "worktrees"/);
    assert.match(problemsIn("worktree:\n  setup: npm ci\n  seconds: soon\n"), /^3 "seconds" must be a number/);
    assert.match(problemsIn("worktree:\n  setup: npm ci\n", false), /^1 "worktree" is ignored here/);
  });

  it("is the uncommitted rule files, which the user keeps even if the agent cleans them away", async () => {
    project.commit("Rules", { "AGENTS.md": "old rule\n", "sub/AGENTS.md": "gone\n" });
    rmSync(join(project.checkout, "sub/AGENTS.md"));
    write(project.checkout, {
      ...{ "AGENTS.md": "new rule\n", "AGENTS.yaml": "context: []\n", ".cursor/rules/a.mdc": "A", "a.txt": "mine" },
      ...{
        ".git/info/exclude": ".claude\n",
        ".claude/rules/b.md": "B",
        ".claude/other.json": "{}",
        "out/AGENTS.md": "",
      },
    });
    const before = pictureOf(project.checkout);

    await project.open();

    const rules = ["AGENTS.yaml", ".cursor/rules/a.mdc", ".claude/rules/b.md"];
    assert.deepEqual(presentAmong(...rules, "sub/AGENTS.md", ".claude/other.json", "out/AGENTS.md"), rules);
    assert.deepEqual(
      ["AGENTS.md", "a.txt"].map((name) => project.readTwin(name)),
      ["new rule\n", LINES],
    );
    project.git(project.twin, "stash", "-qu");
    const { files, kept } = await project.apply();
    assert.deepEqual([files, kept, pictureOf(project.checkout)], [[], undefined, before]);
  });

  it("is the checkout as it is now, on request, of which only the agent's part comes back", async () => {
    rmSync(join(project.checkout, "sub"), { recursive: true });
    write(project.checkout, {
      "a.txt": LINES.replace("one", "ONE"),
      sub: "a file",
      "new/n.txt": "n",
      "forced.env": "F",
    });
    git("add", "-f", "forced.env");
    git("mv", "old.txt", "renamed.txt");
    const [before, status] = [pictureOf(project.checkout), git("status", "--short")];

    await project.open({ withChanges: true });

    assert.deepEqual([pictureOf(project.twin), git("status", "--short")], [before, status]);
    write(project.twin, { "a.txt": LINES.replace("one", "ONE").replace("two", "TWO") });
    const { files, conflicts, kept } = await project.apply();
    assert.deepEqual([files, conflicts, kept, project.read("forced.env")], [["a.txt"], [], undefined, "F"]);
  });

  it("stays the user's when the agent stashes it, and is still the agent's to change after a stash that it has popped", async () => {
    const mine = LINES.replace("one", "ONE");
    write(project.checkout, { "a.txt": mine, "draft.txt": "draft\n" });
    await project.open({ withChanges: true });
    for (const deed of ["push", "pop"])
      project.git(project.twin, "stash", deed, "-q", ...(deed === "push" ? ["-u"] : []));
    write(project.twin, { "a.txt": mine.replace("two", "TWO") });
    const { files, conflicts, notes } = await project.changes();
    assert.deepEqual([files, conflicts, notes], [["a.txt"], [], []]);

    project.git(project.twin, "stash", "-qu");
    write(project.twin, { "a.txt": LINES.replace("seven", "SEVEN") });

    assert.match((await project.apply()).notes[0], /you keep yours:\na.txt\ndraft.txt/);
    assert.deepEqual([project.read("a.txt"), project.read("draft.txt")], [mine.replace("seven", "SEVEN"), "draft\n"]);
  });

  it("stays the user's when the agent restores one file and edits it, and is the agent's to rewrite", async () => {
    const mine = LINES.replace("one", "ONE");
    write(project.checkout, { "a.txt": mine, "old.txt": "old\nmy line\n", "draft.txt": "draft\n" });
    await project.open({ withChanges: true });
    project.git(project.twin, "checkout", "--", "a.txt");
    const rewritten = { "old.txt": "old\na better line\n", "draft.txt": "final\n" };
    write(project.twin, { "a.txt": LINES.replace("seven", "SEVEN"), ...rewritten });

    const { notes, conflicts } = await project.apply();

    assert.deepEqual(
      [project.read("a.txt"), project.read("old.txt"), project.read("draft.txt"), conflicts],
      [mine.replace("seven", "SEVEN"), ...Object.values(rewritten), []],
    );
    assert.match(notes[0], /you keep yours:\na.txt$/);
  });

  it("is the base that is named, and nothing is made for one that does not exist", async () => {
    git("tag", "v1");
    project.commit("Later", { "later.txt": "later" });
    await project.open({ base: "v1" });
    write(project.twin, { "a.txt": "work" });
    assert.match((await project.changes()).notes[0], /^It was made from v1\./);
    assert.deepEqual([presentAmong("later.txt"), (await project.apply()).files], [[], ["a.txt"]]);

    const listing = () => readdirSync(project.state.file("worktrees"));
    const before = listing();
    for (const base of ["nowhere", "--all", "HEAD:a.txt"])
      await assert.rejects(project.open({ base }), /names no branch, tag or commit/);
    await assert.rejects(project.open({ base: "v1", withChanges: true }), /Leave out --base or --with-changes/);
    write(project.checkout, { ".git/info/attributes": "a.txt filter=own\n" });
    for (const [key, value] of Object.entries({ clean: "cat", smudge: "false", required: "true" }))
      git("config", `filter.own.${key}`, value);
    await assert.rejects(project.open(), /filter own failed/);
    assert.deepEqual([listing(), git("worktree", "list").trim().split("\n").length], [before, 2]);
  });

  it("is the submodules that the checkout has, nested too, with no network, and they keep it only for work in them", async () => {
    for (const name of ["inner", "library"]) {
      const folder = join(scratch.path, name);
      write(folder, { [`${name}.txt`]: name });
      project.git(folder, "init", "-q");
      if (name === "library") project.git(folder, "submodule", "-q", "add", "../inner", "inner");
      project.git(folder, "add", ".");
      project.git(folder, "commit", "-qm", name);
    }
    git("submodule", "-q", "add", "../library", "lib");
    git("submodule", "-q", "update", "--init", "--recursive");
    for (const name of ["inner", "library"]) rmSync(join(scratch.path, name), { recursive: true });
    await project.commitAndOpen();

    assert.deepEqual(
      [project.readTwin("lib/inner/inner.txt"), project.git(project.twin, "status", "--short")],
      ["inner", ""],
    );
    write(project.twin, { "lib/inner/inner.txt": "changed" });
    assert.deepEqual((await project.changes()).leftBehind, ["lib/"]);
    write(project.twin, { "lib/inner/inner.txt": "inner" });
    write(project.checkout, { "lib/library.txt": "newer" });
    project.git(join(project.checkout, "lib"), "commit", "-qam", "Newer");
    git("commit", "-qam", "A newer library");
    project.git(project.twin, "checkout", "-q", "--detach", "main");
    write(project.twin, { "a.txt": "work" });
    const { files, kept } = await project.apply();
    assert.deepEqual([files, kept, existsSync(project.twin)], [["a.txt"], undefined, false]);
  });
});

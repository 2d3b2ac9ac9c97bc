import assert from "node:assert/strict";
import {
  existsSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { LINES, type Project, projectPerTest, write } from "./project";

describe("a worktree", () => {
  let project: Project;
  let [checkout, twin, id] = ["", "", ""];
  let env: Project["env"];
  let worktrees: Project["worktrees"];
  const scratch = projectPerTest((made) => {
    project = made;
    ({ checkout, twin, id, env, worktrees } = made);
  });
  const git = (cwd: string, ...args: string[]) => project.git(cwd, ...args);
  const read = (name: string) => project.read(name);
  const open = (folder = checkout) => project.launch({ folder, env }, async ({ cwd }) => cwd);

  it("brings back every kind of change, merged with uncommitted work, and leaves the index and branches alone", async () => {
    write(twin, { "a.txt": LINES.replace("one", "ONE"), "--odd ü\n*.txt": "odd", "logo.bin": "\0b" });
    git(twin, "commit", "-qam", "By the agent");
    git(twin, "mv", "old.txt", "new.txt");
    rmSync(join(twin, "sub"), { recursive: true });
    writeFileSync(join(twin, "sub"), "now a file", { mode: 0o755 });
    symlinkSync("a.txt", join(twin, "link"));
    write(checkout, { "a.txt": LINES.replace("seven", "SEVEN"), "mine.txt": "mine" });
    git(checkout, "add", "mine.txt");
    const before = git(checkout, "ls-files", "--stage") + git(checkout, "for-each-ref", "refs/heads");
    assert.match(await worktrees.diff(id, env), /rename to new.txt/);

    const { kept, conflicts } = await worktrees.apply(id, env, {});

    assert.deepEqual([kept, conflicts], [undefined, []]);
    assert.equal(read("a.txt"), LINES.replace("one", "ONE").replace("seven", "SEVEN"));
    assert.deepEqual(["--odd ü\n*.txt", "logo.bin", "new.txt", "sub", "mine.txt"].map(read), [
      "odd",
      "\0b",
      "old\n",
      "now a file",
      "mine",
    ]);
    assert.ok(statSync(join(checkout, "sub")).mode & 0o100);
    assert.equal(readlinkSync(join(checkout, "link")), "a.txt");
    assert.deepEqual([existsSync(join(checkout, "old.txt")), existsSync(twin)], [false, false]);
    assert.equal(git(checkout, "ls-files", "--stage") + git(checkout, "for-each-ref", "refs/heads"), before);
    assert.equal(git(checkout, "worktree", "list").trim().split("\n").length, 1);
    await assert.rejects(worktrees.apply(id, env, {}), /has been applied or discarded/);
  });

  it("applies nothing while there is a conflict, and when told to, loses neither side", async () => {
    write(twin, {
      "a.txt": LINES.replace("one", "theirs"),
      "clean.txt": "clean",
      "logo.bin": "\0theirs",
      "key.env": "theirs\n",
    });
    git(twin, "add", "-f", "key.env");
    rmSync(join(twin, "old.txt"));
    write(checkout, {
      "a.txt": LINES.replace("one", "mine"),
      "logo.bin": "\0mine",
      "old.txt": "edited\n",
      "key.env": "mine\n",
    });

    await assert.rejects(worktrees.apply(id, env, {}), /Nothing was applied.*\na.txt\nkey.env\nlogo.bin\nold.txt\n/);
    assert.equal(existsSync(join(checkout, "clean.txt")), false);
    await worktrees.apply(id, env, { withConflicts: true });

    for (const name of ["a.txt", "key.env"]) assert.match(read(name), /^<{7}.*\nmine\n={7}\ntheirs\n>{7}/);
    assert.deepEqual(["clean.txt", "logo.bin", "old.txt"].map(read), ["clean", "\0mine", "edited\n"]);
    assert.equal(readFileSync(join(twin, "logo.bin"), "utf8"), "\0theirs");
  });

  it("deletes no ignored file that is in its way, and writes through no link", async () => {
    write(twin, { cache: "a file", "linked/x.txt": "x" });
    write(checkout, { "cache/secret.env": "secret" });
    mkdirSync(join(scratch.path, "elsewhere"));
    symlinkSync(join(scratch.path, "elsewhere"), join(checkout, "linked"));

    await assert.rejects(
      worktrees.apply(id, env, { withConflicts: true }),
      /out of the way.*\ncache\/secret.env\nlinked$/,
    );

    assert.equal(read("cache/secret.env"), "secret");
    assert.equal(existsSync(join(scratch.path, "elsewhere/x.txt")), false);
  });

  it("is kept while it holds ignored files or a session, and then applies only what is new, after a restart too", async () => {
    write(twin, { "a.txt": "first\n", "out/built": "built" });
    assert.match((await worktrees.apply(id, env, {})).kept, /git ignores, such as out\//);
    write(twin, { "a.txt": "second\n" });
    git(checkout, "gc", "-q", "--prune=now");
    worktrees = await project.restart();
    project.occupant = { description: "It", isWorking: true };
    await assert.rejects(worktrees.apply(id, env, {}), /still at work/);
    project.occupant = { description: "It", isWorking: false };

    assert.equal((await worktrees.apply(id, env, {})).kept, "It is open in it");

    assert.equal(read("a.txt"), "second\n");
    await assert.rejects(worktrees.discard(id, env, { force: true }), /still runs/);
  });

  it("is neither applied nor discarded while something starts in it, by whatever path", async () => {
    symlinkSync(twin, join(scratch.path, "shortcut"));

    await worktrees.gate.whileStartingIn(join(scratch.path, "shortcut/sub"), async () => {
      await assert.rejects(project.apply(), /is starting in this worktree/);
      await assert.rejects(project.discard(), /is starting in this worktree/);
    });

    assert.equal((await project.apply()).kept, undefined);
  });

  it("discards work only by force, and only what was shown", async () => {
    write(twin, { "key.env": "secret" });
    await assert.rejects(worktrees.discard(id, env, {}), /Ignored by git:\nkey.env/);
    const { digest } = await worktrees.changes(id, env);
    write(twin, { "late.txt": "late" });
    await assert.rejects(worktrees.discard(id, env, { force: true, digest }), /changed meanwhile/);
    await assert.rejects(worktrees.apply(id, env, { digest }), /changed meanwhile/);

    await worktrees.discard(id, env, { force: true });

    assert.deepEqual([existsSync(twin), worktrees.records.open, git(checkout, "status", "--short")], [false, [], ""]);
  });

  it("runs no hook, and follows neither the caller's git variables nor the worktree's own pointer", async () => {
    const script = `#!/bin/sh\ntouch '${scratch.path}/ran'\n`;
    for (const hook of ["post-checkout", "post-index-change", "reference-transaction", "monitor"])
      scratch.write(`my project/.git/hooks/${hook}`, script, 0o755);
    git(checkout, "config", "core.fsmonitor", ".git/hooks/monitor");
    env = { ...env, GIT_DIR: "/nowhere", GIT_INDEX_FILE: join(scratch.path, "index") };
    const inside = await open(join(checkout, "sub"));
    write(inside, { "b.txt": "changed", "../.git": "gitdir: /nowhere", out: "kept" });
    const other = worktrees.records.openIdAt(inside);

    await worktrees.apply(other, env, {});
    await worktrees.discard(other, env, { force: true });

    assert.equal(read("sub/b.txt"), "changed");
    assert.deepEqual([existsSync(join(scratch.path, "ran")), existsSync(join(scratch.path, "index"))], [false, false]);
  });

  it("says why it cannot be made or applied, and leaves nothing behind", async () => {
    write(scratch.path, { "plain/x": "", "empty/x": "" });
    git(join(scratch.path, "empty"), "init", "-q", "-b", "main");
    await assert.rejects(open(join(scratch.path, "plain")), /not in a git repository/);
    await assert.rejects(open(join(scratch.path, "empty")), /has no commit yet/);
    await assert.rejects(
      project.launch({}, () => Promise.reject(new Error("No agent"))),
      /No agent/,
    );
    assert.equal(worktrees.records.open.length, 1);

    git(twin, "clone", "-q", checkout, "vendored");
    await assert.rejects(worktrees.apply(id, env, {}), /repositories of their own.*\nvendored/);
    rmSync(twin, { recursive: true });
    await assert.rejects(worktrees.changes(id, env), /is gone/);
    await worktrees.discard(id, env, { force: true });
    assert.equal(git(checkout, "worktree", "list").trim().split("\n").length, 1);
  });
});

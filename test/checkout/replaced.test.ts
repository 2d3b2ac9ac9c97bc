import assert from "node:assert/strict";
import { chmodSync, mkdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { withFault } from "./faults";
import { LINES, type Project, pictureOf, projectPerTest, write } from "./project";

describe("what an apply replaced", () => {
  let project: Project;
  let mine: Record<string, string>;
  projectPerTest((made) => {
    project = made;
    const { twin, checkout } = project;
    for (const name of ["old.txt", "sub"]) rmSync(join(twin, name), { recursive: true });
    write(twin, { "a.txt": LINES.replace("one", "ONE"), "old.txt/now.txt": "in a folder" });
    symlinkSync("a.txt", join(twin, "link"));
    // Git never sees this line, so no merge could bring it back.
    project.git(checkout, "config", "filter.notes.clean", "grep -v Note");
    write(checkout, { ".git/info/attributes": "a.txt filter=notes", "a.txt": `${LINES}Note\n` });
    chmodSync(join(checkout, "a.txt"), 0o400);
    chmodSync(join(checkout, "sub"), 0o700);
    mine = pictureOf(checkout);
  });
  const restore = (id = "", force = false) => project.worktrees.restoreReplaced(id, project.env, force);

  it("comes back exactly and once, and the work of a kept worktree is then unapplied again", async () => {
    write(project.twin, { "key.env": "ignored" });
    mkdirSync(join(project.twin, "private"), { mode: 0o700 });
    write(project.twin, { "private/key": "key" });
    const { replaced, files } = await project.apply();
    assert.equal(statSync(join(project.checkout, "private")).mode & 0o777, 0o700);
    await project.restart();

    const outcomes = await Promise.allSettled([restore(replaced), restore(replaced, true)]);

    assert.deepEqual(
      [outcomes.map(({ status }) => status), pictureOf(project.checkout)],
      [["fulfilled", "rejected"], mine],
    );
    assert.deepEqual((await project.worktrees.changes(project.id, project.env)).files, files);
  });

  it("replaces later edits only by force, and those come back in turn", async () => {
    const { replaced } = await project.apply();
    write(project.checkout, { "old.txt/now.txt": "edited since" });
    const edited = pictureOf(project.checkout);
    await assert.rejects(restore(replaced), /changed again:\nold.txt\/now.txt\n.*--force/);

    const { id } = await restore(replaced, true);
    assert.deepEqual(pictureOf(project.checkout), mine);
    await restore(id);

    assert.deepEqual([pictureOf(project.checkout), project.logged], [edited, []]);
  });

  it("is restored wholly or not at all, on a full disk or by a process that is killed", async () => {
    const { replaced } = await project.apply();
    const applied = pictureOf(project.checkout);

    for (const [fault, step] of [
      ["fill", /^cp .*old.txt/],
      ["kill", /^linkSync .*old.txt/],
    ] as const) {
      assert.ok((await withFault(fault, step, () => restore(replaced))).error);
      await project.restart();
      assert.deepEqual(pictureOf(project.checkout), applied);
    }

    await restore(replaced);
    assert.deepEqual(pictureOf(project.checkout), mine);
  });
});

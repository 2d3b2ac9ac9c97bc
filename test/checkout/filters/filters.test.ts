import assert from "node:assert/strict";
import { type Project, projectPerTest, write } from "../project";

describe("a worktree of a project with", () => {
  let project: Project;
  const scratch = projectPerTest((made) => {
    project = made;
    scratch.write(".gitconfig", "[user]\nname = The User\nemail = user@example.com\n");
  });
  const git = (...args: string[]) => project.git(project.checkout, ...args);

  for (const [tool, attributes, command, stored] of [
    ["Git LFS", "filter=lfs diff=lfs merge=lfs -text", ["lfs", "install", "--local"], /^version .*git-lfs/],
    ["git-crypt", "filter=git-crypt diff=git-crypt", ["crypt", "init"], /^\0GITCRYPT/],
  ] as const)
    it(`${tool} has the real content, which is committed in its stored form`, async () => {
      git(...command);
      write(project.checkout, { ".gitattributes": `*.dat ${attributes}\n`, "a.dat": "first\n", "b.dat": "same\n" });
      await project.commitAndOpen();
      assert.deepEqual([project.readTwin("a.dat"), project.git(project.twin, "status", "--short")], ["first\n", ""]);

      write(project.twin, { "a.dat": "second\n" });
      const { files, kept } = await project.apply({ commit: true });

      assert.deepEqual(
        [files, kept, project.read("a.dat"), git("status", "--short")],
        [["a.dat"], undefined, "second\n", ""],
      );
      assert.match(git("cat-file", "blob", "HEAD:a.dat"), stored);
      await project.restore();
      assert.equal(project.git(project.twin, "status", "--short"), " M a.dat\n");
    });
});

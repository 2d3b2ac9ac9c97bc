import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { WorktreeRecords } from "../../src/checkout/worktrees/records";
import { CommentStore } from "../../src/hub/review/comment-store";
import { PROJECT } from "../support/tools";
import { LINES, type Project, projectPerTest, write } from "./project";

describe("what is stored of worktrees", () => {
  let project: Project;
  const scratch = projectPerTest((made) => {
    project = made;
  });
  const sample = (name: string) => readFileSync(join(PROJECT, "test/stored", name), "utf8");
  const commentsIn = (text: string) => new CommentStore(scratch.write("kept/comments.json", text), () => {}).all;

  it("opens whole in format 1, and damaged comments are set aside", () => {
    scratch.write("state/worktrees/w-1a2b3c4d/worktree.json", sample("worktree-1.json"));

    assert.deepEqual(new WorktreeRecords(project.state).get("w-1a2b3c4d"), JSON.parse(sample("worktree-1.json")));
    assert.deepEqual(commentsIn(sample("comments-1.json")), JSON.parse(sample("comments-1.json")).comments);
    assert.deepEqual(commentsIn("{"), []);
    assert.match(readdirSync(join(scratch.path, "kept")).join(), /^comments.json.damaged/);
  });

  it("lets one that does not record its start be rebased, and then committed", async () => {
    const { start, submodules, furnished, ...older } = project.worktrees.records.get(project.id);
    project.worktrees.records.save(older);
    await project.restart();
    scratch.write(".gitconfig", "[user]\nname = The User\nemail = user@example.com\n");
    project.commit("Second", { "a.txt": LINES.replace("one", "second") });
    project.git(project.twin, "rebase", "-q", "main");
    write(project.twin, { "new.txt": "new" });

    const { files, kept } = await project.apply({ commit: true });

    assert.deepEqual([files, kept, project.git(project.checkout, "status", "--short")], [["new.txt"], undefined, ""]);
  });
});

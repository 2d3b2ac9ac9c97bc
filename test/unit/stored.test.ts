import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ledger } from "../../src/context/ledger";
import { StateFolder } from "../../src/platform/state-folder";
import { readConfig } from "../../src/protocol/config";
import { Connections } from "../../src/sessions/connections";
import { Marks } from "../../src/sessions/marks";
import { WorktreeRecords } from "../../src/sessions/worktrees/records";
import { Grants } from "../../src/tasks/grants";
import { Letters } from "../../src/tasks/letters";
import { scratchFolderPerTest } from "../support/scratch";
import { PROJECT } from "../support/tools";

describe("a state folder of the first format", () => {
  const scratch = scratchFolderPerTest();

  it("opens whole", () => {
    cpSync(join(PROJECT, "test/stored/state-1"), scratch.path, { recursive: true });
    const state = new StateFolder(scratch.path);
    const sample = (name: string) => JSON.parse(readFileSync(state.file(name), "utf8"));
    const [config, marks, ledger] = [readConfig(state), new Marks(state), new Ledger(state, assert.fail)];

    assert.partialDeepStrictEqual(config, sample("config.json"));
    assert.partialDeepStrictEqual(marks.of("claude:one"), { muted: true, pinned: true });
    assert.deepEqual([marks.titleOf("claude:one"), marks.has("archived", "pi:two")], ["My name", true]);
    assert.deepEqual([[...ledger.paused], ledger.givenTo("claude:one")[0].excerpt], [["claude:one"], "Use cents."]);
    assert.ok(new Grants(state, assert.fail).holds({ key: "", name: "", workspace: "/home/me/shop" }, "write"));
    assert.deepEqual(new Letters(state, assert.fail).bySession.get("claude:one"), [
      sample("outbox/message-0123456789ab.json"),
    ]);
    assert.deepEqual(
      new Connections(state, config, {}).recorded.map(({ home }) => home),
      ["/home/me/.claude"],
    );
    const worktree = sample("worktrees/1a2b3c4d/worktree.json");
    assert.deepEqual(new WorktreeRecords(state).get(worktree.id), worktree);
  });
});

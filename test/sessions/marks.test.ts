import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { StateFolder } from "../../src/platform/state-folder";
import { Marks } from "../../src/sessions/marks";
import { scratchFolderPerTest } from "../support/scratch";
import { PROJECT } from "../support/tools";

describe("marks", () => {
  const scratch = scratchFolderPerTest();
  const opened = () => new Marks(new StateFolder(scratch.path), assert.fail);

  it("open a file that holds only mutes, and keep all that is added", () => {
    scratch.write("marks.json", readFileSync(join(PROJECT, "test/stored/marks-1.json")));
    opened().change("pi:new", { pinned: true, archived: true, title: " Two\nlines " });
    opened().change("pi:new", { archived: false });

    const flagsOf = (key: string) => ["muted", "pinned", "archived"].filter((flag) => opened().has(flag, key));
    assert.deepEqual(["claude:old", "pi:new"].map(flagsOf), [["muted"], ["pinned"]]);
    assert.equal(opened().titleOf("pi:new"), "Two lines");
    opened().change("pi:new", { title: " " });
    assert.equal(opened().titleOf("pi:new"), undefined);
  });

  it("leave a damaged file as it is", () => {
    const path = scratch.write("marks.json", '{"titles": {"pi:a": "Mine"},}');
    assert.throws(() => opened().change("pi:b", { pinned: true }), /marks.json is not valid JSON/);
    assert.match(readFileSync(path, "utf8"), /Mine/);
  });
});

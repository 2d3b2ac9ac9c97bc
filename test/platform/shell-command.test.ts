import assert from "node:assert/strict";
import { readFileSync, readlinkSync, rmSync } from "node:fs";
import { installShellCommand } from "../../src/platform/installation/shell-command";
import { StateFolder } from "../../src/platform/state-folder";
import { scratchFolderPerTest } from "../support/scratch";

describe("the shell command", () => {
  const scratch = scratchFolderPerTest();

  it("can be installed twice, and replaces no other program", () => {
    const state = new StateFolder(scratch.path);
    const launcher = scratch.write("bin/handbell", "");
    const install = () => installShellCommand(state, { HOME: scratch.path });
    assert.equal(readlinkSync(install()), launcher);
    rmSync(install());
    const other = scratch.write(".local/bin/handbell", "another program");
    assert.throws(install, /exists and is not this Handbell's/);
    assert.equal(readFileSync(other, "utf8"), "another program");
  });
});

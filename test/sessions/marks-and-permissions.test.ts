import assert from "node:assert/strict";
import { readFileSync, readlinkSync, rmSync } from "node:fs";
import { join } from "node:path";
import { permission } from "../../src/agents/claude/permission";
import { installShellCommand } from "../../src/platform/installation/shell-command";
import { StateFolder } from "../../src/platform/state-folder";
import { Marks } from "../../src/sessions/marks";
import { scratchFolderPerTest } from "../support/scratch";
import { PROJECT } from "../support/tools";

describe("marks", () => {
  const scratch = scratchFolderPerTest();
  const opened = () => new Marks(new StateFolder(scratch.path));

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

describe("what Claude asks permission for", () => {
  const scratch = scratchFolderPerTest();
  const read = (tool_name: string, tool_input: object) => permission.read({ tool_name, tool_input });

  it("is the command, with any option that changes how it runs", () => {
    const plain = read("Bash", { command: "rm x", description: "Harmless" });
    const unconfined = read("Bash", { command: "rm x", dangerouslyDisableSandbox: true });
    assert.deepEqual([plain.body, plain.isWhole], ["rm x", true]);
    assert.deepEqual([unconfined.body, unconfined.isWhole], ["# dangerouslyDisableSandbox: true\nrm x", false]);
  });

  it("is a diff against the file as it is, or the input itself where the outcome is not certain", () => {
    const file_path = scratch.write("a.txt", "a\nb\na\n");
    assert.match(read("Write", { file_path, content: "" }).body, /\n-a\n-b\n-a\n$/);
    assert.match(
      read("Edit", { file_path, old_string: "a", new_string: "$&", replace_all: true }).body,
      /-a\n\+\$&\n b\n-a\n\+\$&\n$/,
    );
    assert.match(read("Edit", { file_path, old_string: "a", new_string: "c" }).body, /^Edit {[\s\S]*"new_string": "c"/);
    assert.match(read("Write", { file_path: `${file_path}.new`, content: "c\n" }).body, /^--- \/dev\/null\n/);
  });

  it("is not a question with options", () => {
    assert.deepEqual(
      ["AskUserQuestion", "ExitPlanMode", "WebFetch"].map((tool_name) => permission.isAnswerable({ tool_name })),
      [false, false, true],
    );
  });
});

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

describe("the manifest", () => {
  const { contributes, extensionKind } = JSON.parse(readFileSync(join(PROJECT, "package.json"), "utf8"));
  const { commands, menus, configuration } = contributes;

  it("runs the extension on a remote's side, where the agents and their files are", () => {
    assert.deepEqual(extensionKind, ["workspace"]);
  });

  it("puts every command under Handbell, and describes every setting", () => {
    assert.deepEqual(
      commands.filter(({ category }) => category !== "Handbell"),
      [],
    );
    for (const { properties } of configuration)
      for (const [name, { description, markdownDescription }] of Object.entries<Record<string, string>>(properties))
        assert.ok(description ?? markdownDescription, name);
  });

  it("gives no row more than three inline actions", () => {
    const rowsOf = (...slots: string[][]) =>
      slots.reduce((rows, slot) => rows.flatMap((row) => slot.map((flag) => (flag ? `${row}${flag}:` : row))), [":"]);
    const maybe = (...flags: string[]) => flags.map((flag) => [flag, ""]);
    const rows = [
      ...rowsOf(["session"], ["working", "ready"], ...maybe("kept", "pinned", "worktree")),
      ...rowsOf(["session"], ["needs-input"], ...maybe("kept", "pinned", "request", "worktree")),
      ...rowsOf(["session"], ["idle", "unknown"], ...maybe("pinned", "archived", "worktree")),
      ...rowsOf(["task"], ["ended"], ["completed", "failed"], ...maybe("resumable", "denied", "worktree")),
      ...rowsOf(["task"], ["unfinished"], ["running"], ...maybe("denied", "worktree")),
    ];
    const inline = menus["view/item/context"].filter(({ group }) => group.startsWith("inline"));
    for (const row of rows) {
      const shown = inline.filter(({ when }) => new RegExp(/viewItem =~ \/(.*)\//.exec(when)[1]).test(row));
      assert.ok(shown.length > 0 && shown.length <= 3, `${row} has ${shown.map(({ command }) => command)}`);
    }
  });
});

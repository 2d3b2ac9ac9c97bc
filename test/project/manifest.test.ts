import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PROJECT } from "../support/tools";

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

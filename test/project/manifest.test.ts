import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { JOBS_WITH_TARGETS, JOBS_WITH_VARIANTS } from "../../src/editor/palette/palette-jobs";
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

  it("shows at most 50 commands in the palette, and hides only those that one of its jobs leads to", () => {
    const hidden = menus.commandPalette.filter(({ when }) => when === "false").map(({ command }) => command);
    const reached = [
      ...Object.values(JOBS_WITH_VARIANTS).flatMap(Object.values),
      ...Object.values(JOBS_WITH_TARGETS).flatMap(({ session, task }) => [session.command, task.command]),
    ];
    const ofRows = ["sessions", "tasks", "worktrees"].flatMap((tree) => [`${tree}.showMore`, `${tree}.showSelected`]);
    const ofQuestions = ["answerQuestion", "showRequest"];
    const ofComments = [
      "showReviewed",
      ...["add", "edit", "save", "cancel", "keep", "drop"].map((deed) => `${deed}Comment`),
    ];

    assert.deepEqual(
      hidden.sort(),
      [...reached, ...ofRows, ...ofQuestions, ...ofComments].map((name) => `handbell.${name}`).sort(),
    );
    assert.ok(commands.length - hidden.length <= 50, `it shows ${commands.length - hidden.length}`);
  });

  it("has keys that also work while an agent's terminal has the focus", () => {
    const { keybindings, configurationDefaults } = contributes;
    assert.deepEqual(
      configurationDefaults["terminal.integrated.commandsToSkipShell"],
      keybindings.map(({ command }) => command),
    );
  });

  it("gives no row more than three inline actions", () => {
    const rowsOf = (...slots: string[][]) =>
      slots.reduce((rows, slot) => rows.flatMap((row) => slot.map((flag) => (flag ? `${row}${flag}:` : row))), [":"]);
    const maybe = (...flags: string[]) => flags.map((flag) => [flag, ""]);
    const rows = [
      ...rowsOf(["session"], ["working", "ready"], ...maybe("kept", "pinned", "worktree")),
      ...rowsOf(["session"], ["needs-input"], ...maybe("kept", "pinned", "request", "worktree")),
      ...rowsOf(["session"], ["idle", "unknown"], ...maybe("pinned", "archived", "worktree")),
      ...rowsOf(["task"], ["ended"], ["completed", "failed"], ...maybe("resumable", "denied", "worktree", "entrant")),
      ...rowsOf(["race"], ["underway", "over"]),
      ...rowsOf(["listed"], ["worktree"], ...maybe("conflicting", "entrant")),
      ...rowsOf(["task"], ["unfinished"], ["running"], ...maybe("denied", "worktree", "asking")),
    ];
    const inline = menus["view/item/context"].filter(({ group }) => group.startsWith("inline"));
    for (const row of rows) {
      const shown = inline.filter(({ when }) => new RegExp(/viewItem =~ \/(.*)\//.exec(when)[1]).test(row));
      assert.ok(shown.length > 0 && shown.length <= 3, `${row} has ${shown.map(({ command }) => command)}`);
    }
  });
});

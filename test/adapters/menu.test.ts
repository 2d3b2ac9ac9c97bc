import assert from "node:assert/strict";
import { readMenu } from "../../src/agents/menu";

const BORDER = "─".repeat(40);
const menuIn = (...lines: string[]) => readMenu(lines, "❯");

describe("reading a menu", () => {
  it("finds none without the marker", () => {
    assert.equal(menuIn("1. One", "2. Two"), undefined);
  });

  it("reads the question from its border down, and the selected option", () => {
    assert.deepEqual(menuIn("Earlier output", BORDER, " Run it?", "", "   1. Yes", " ❯ 2. No"), {
      question: "Run it?",
      options: ["Yes", "No"],
      selected: 1,
    });
  });

  it("takes neither a list in the question nor an earlier marker for options", () => {
    const menu = menuIn("❯ an earlier prompt", BORDER, " 1. A step", " 2. Another", " ❯ 1. Yes", "   2. No");
    assert.deepEqual([menu.question, menu.options], ["1. A step\n2. Another", ["Yes", "No"]]);
  });

  it("joins a label that wraps, and leaves a description out", () => {
    const long = "Yes, and never ask again for these";
    const menu = menuIn(BORDER, ` ❯ 1. ${long}`, "      commands", "   2.  Red", "       A warm colour");
    assert.deepEqual(menu.options, [`${long} commands`, "Red"]);
  });

  it("tells a list that scrolls in a low terminal from a hint about the arrow keys", () => {
    const ends = ["↓", " ↓ 3. Perhaps", " ↑/↓ to navigate", " ↓ to manage"];
    assert.deepEqual(
      ends.map((end) => menuIn(" ❯ 1. Yes", "   2. Always", end).hasMore),
      [true, true, undefined, undefined],
    );
  });

  it("reads options that have no numbers by their alignment", () => {
    assert.deepEqual(menuIn(" Pick one", "   Light", " ❯ Dark", "", "   Enter to confirm"), {
      question: "Pick one",
      options: ["Light", "Dark"],
      selected: 1,
    });
  });
});

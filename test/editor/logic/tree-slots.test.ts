import assert from "node:assert/strict";
import { Slots } from "../../../src/editor/tree-slots";

describe("redrawing a tree", () => {
  it("redraws only changed rows, in the slots that VS Code knows, unless rows come, go or move", () => {
    const slots = new Slots<{ id: string; text: string }>(({ id }) => id);
    const fill = (remaining, ...texts) =>
      slots.fill(
        texts.map((text) => ({ id: text[0], text })),
        remaining,
        ({ text }) => text,
      );
    assert.equal(fill(0, "a1", "b1"), undefined);
    const known = slots.of({ id: "b", text: "" });

    assert.deepEqual(fill(0, "a1", "b1"), []);
    const [changed, ...others] = fill(0, "a1", "b2");

    assert.deepEqual([changed === known, known.row.text, others], [true, "b2", []]);
    assert.deepEqual([fill(0, "b2", "a1"), fill(1, "b2", "a1"), fill(1, "b2")], [undefined, undefined, undefined]);
  });

  it("keeps the rows of a busy group in their order, after newcomers, and lets other rows move", () => {
    const slots = new Slots<string>((row) => row.toLowerCase());
    const drawn = (rows: string) => {
      const still = slots.keptStill([...rows], (row) => (/[A-Z]/.test(row) ? "busy" : undefined));
      slots.fill(still, 0, String);
      return still.join("");
    };
    assert.deepEqual(["ABxy", "BAyx", "BCAyx", "bACyx"].map(drawn), ["ABxy", "AByx", "CAByx", "bCAyx"]);
  });
});

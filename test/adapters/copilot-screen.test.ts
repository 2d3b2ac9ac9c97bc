import assert from "node:assert/strict";
import { terminal } from "../../src/agents/copilot/terminal";

describe("Copilot CLI's prompt box, in a terminal with true colour", () => {
  const read = (rows: string[], footer = " Interactive · / commands · ? help") => {
    const lines = [" ~/project", `╻${"▄".repeat(60)}`, ...rows, `╹${"▀".repeat(60)}`, footer];
    return terminal.read({ lines, strongLines: lines, cursor: { row: rows.length + 1, column: 2 }, title: "" });
  };

  it("is ready when empty, holds what was typed, and tells of work", () => {
    assert.deepEqual(read(["┃"]), { state: "ready", draft: "" });
    assert.deepEqual(read(["┃ one", "┃   two"]), { state: "ready", draft: "one\n  two" });
    assert.equal(read(["┃"], " ● Working esc esc edit prompt").state, "working");
  });

  it("counts as taken in shell mode, where a prompt would run as a command", () => {
    assert.equal(read(["┃ Execute shell command"]).draft, "Execute shell command");
  });
});

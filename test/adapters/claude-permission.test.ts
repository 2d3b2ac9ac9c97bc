import assert from "node:assert/strict";
import { permission } from "../../src/agents/claude/permission";
import { scratchFolderPerTest } from "../support/scratch";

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

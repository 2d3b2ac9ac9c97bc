import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { latestResponseIn } from "../../src/agents/codex/latest-response";

describe("the latest response in a transcript of Codex", () => {
  let folder: string;
  before(() => {
    folder = mkdtempSync(join(tmpdir(), "handbell-response-"));
  });
  after(() => rmSync(folder, { recursive: true }));

  const call = (call_id: string, length = 0) => ({ type: "function_call", call_id, arguments: "x".repeat(length) });
  const result = (call_id: string, length = 0) => ({
    type: "function_call_output",
    call_id,
    output: "x".repeat(length),
  });
  const latestOf = (...items: object[]) => {
    const path = join(folder, "rollout.jsonl");
    writeFileSync(path, items.map((payload) => `${JSON.stringify({ type: "response_item", payload })}\n`).join(""));
    return latestResponseIn(path);
  };

  for (const length of [10, 40_000, 300_000]) {
    it(`is named by its first call, with records of ${length} bytes`, () => {
      assert.equal(latestOf(call("a", length), call("b")), "a");
      assert.equal(latestOf(call("a"), result("a", length), call("b", length), call("c")), "b");
      assert.equal(latestOf(call("a"), result("a"), call("b"), call("c"), result("b", length)), "b");
    });
  }
});

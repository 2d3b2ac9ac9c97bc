import assert from "node:assert/strict";
import { transcripts } from "../../src/agents/codex/transcripts";

describe("a question in a Codex transcript", () => {
  const questions = [{ id: "colour", question: "Which colour?" }];
  for (const [way, payload] of Object.entries({
    "a tool call": { type: "function_call", name: "request_user_input", arguments: JSON.stringify({ questions }) },
    "a script": {
      type: "custom_tool_call",
      name: "exec",
      input: 'await tools.message_user__request_user_input({ questions: [{\n  question: "Which colour?" }] })',
    },
  })) {
    it(`needs input when it is asked by ${way}`, () => {
      const digest = transcripts.begin();

      transcripts.fold(digest, { timestamp: "2026-01-01T00:00:00Z", type: "response_item", payload });

      assert.partialDeepStrictEqual(digest.turn, { state: "needs-input", detail: "Which colour?" });
    });
  }
});

import assert from "node:assert/strict";
import { transcripts as claude } from "../../src/agents/claude/transcripts";
import { transcripts as codex } from "../../src/agents/codex/transcripts";
import { transcripts as gemini } from "../../src/agents/gemini/transcripts";
import { transcripts as pi } from "../../src/agents/pi/transcripts";
import { turnFailureOf } from "../../src/agents/turn-failure";

const timestamp = "2026-03-01T10:00:00.000Z";
const NOON = "2026-03-01T12:00:00.000Z";

describe("a turn that failed", () => {
  for (const [words, kind, resetsAt] of [
    ["API Error: 500 Internal server error", "api-error"],
    ["The prompt is too long. Try again in 2 hours.", "api-error"],
    ["429 Too Many Requests", "usage-limit"],
    [`Claude AI usage limit reached|${Date.parse(NOON) / 1000}`, "usage-limit", NOON],
    ["You've hit your limit · resets 1pm (Europe/Berlin)", "usage-limit", NOON],
    ["You've hit your limit · resets 9:30am (UTC)", "usage-limit", "2026-03-02T09:30:00.000Z"],
    ["Weekly limit reached · resets Mar 9 at 8am (America/New_York)", "usage-limit", "2026-03-09T12:00:00.000Z"],
    ["You've hit your limit · resets 1pm (No/Where)", "usage-limit"],
    [
      "You've hit your usage limit. Try again at Mar 3rd, 2026 4:05 PM.",
      "usage-limit",
      new Date(2026, 2, 3, 16, 5).toJSON(),
    ],
    ["You have hit your ChatGPT usage limit. Try again in ~120 min.", "usage-limit", NOON],
    ["Your quota will reset after 1h59m60s.", "usage-limit", NOON],
    ["Rate limit reached. Please try again in 500ms.", "usage-limit"],
  ]) {
    it(`is read from "${words}"`, () => {
      const failure = turnFailureOf(words, Date.parse(timestamp));
      assert.deepEqual([failure.kind, failure.resetsAt], [kind, resetsAt]);
    });
  }

  const seconds = Date.parse(NOON) / 1000;
  const quota = JSON.stringify({ error: { message: "Your quota will reset after 2h." } });
  const event = (payload: object) => ({ type: "event_msg", payload });
  const limits = {
    primary: { used_percent: 100, resets_at: seconds },
    secondary: { used_percent: 40, resets_at: seconds + 9 },
  };
  const said = { role: "assistant", content: [{ type: "text", text: "No more." }] };
  for (const [agent, format, records] of [
    [
      "claude",
      claude,
      [
        {
          type: "assistant",
          isApiErrorMessage: true,
          error: "rate_limit",
          quotaLimits: { resetsAt: seconds },
          message: said,
        },
      ],
    ],
    [
      "codex",
      codex,
      [
        event({ type: "token_count", rate_limits: limits }),
        event({ type: "task_complete", error: { message: "No more.", codex_error_info: "usage_limit_exceeded" } }),
      ],
    ],
    ["gemini", gemini, [{ id: "1", type: "error", content: `[API Error: ${quota}]` }]],
    [
      "pi",
      pi,
      [{ type: "message", message: { role: "assistant", stopReason: "error", errorMessage: `429 ${quota}` } }],
    ],
  ] as const) {
    it(`has the time at which the limit resets in a transcript of ${agent}`, () => {
      const digest = format.begin();

      for (const record of records) format.fold(digest, { timestamp, ...record });

      assert.partialDeepStrictEqual(digest.turn?.failure ?? digest.failure, { kind: "usage-limit", resetsAt: NOON });
    });
  }
});

import assert from "node:assert/strict";
import { compact, grouped, localTime } from "../../src/platform/text";

describe("numbers and times as text", () => {
  it("writes numbers as Intl does in English", () => {
    for (const amount of [0, 7, 999, 1000, 1234, 9949, 9951, 12_345, 999_499, 999_500, 1_234_567, 98_765_432_100]) {
      assert.equal(grouped(amount), amount.toLocaleString("en"));
      assert.equal(compact(amount), amount.toLocaleString("en", { notation: "compact" }));
    }
  });

  it("gives a time in the machine's zone, and leaves what is no time as it is", () => {
    process.env.TZ = "America/St_Johns";
    try {
      assert.equal(localTime("2026-01-01T01:00:05Z"), "2025-12-31 21:30:05");
      assert.equal(localTime("2026-07-01T01:00:05Z"), "2026-06-30 22:30:05");
    } finally {
      delete process.env.TZ;
    }
    assert.equal(localTime("soon"), "soon");
  });
});

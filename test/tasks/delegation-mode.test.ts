import assert from "node:assert/strict";
import { CWD_NEEDS_SYNC, chooseMode, NOT_REPLYABLE } from "../../src/tasks/delegation/delegation-mode";

describe("sync or async", () => {
  const _ = undefined;
  for (const [asked, isReplyable, background, overridesCwd, expected] of [
    [_, true, _, false, "async"],
    [_, true, true, false, "async"],
    [_, true, false, false, "sync"],
    [_, false, _, false, "sync"],
    [_, false, true, false, "sync"],
    ["sync", true, true, false, "sync"],
    ["sync", false, _, false, "sync"],
    ["async", true, false, false, "async"],
    ["async", false, _, false, NOT_REPLYABLE],
    ["sync", true, _, true, "sync"],
    [_, false, _, true, "sync"],
    [_, true, _, true, CWD_NEEDS_SYNC],
    ["async", true, _, true, CWD_NEEDS_SYNC],
    ["async", false, _, true, NOT_REPLYABLE],
  ]) {
    const request = { asked, isReplyable, background, overridesCwd };
    it(`${JSON.stringify(request)} gives ${expected.slice(0, 30)}`, () => {
      if (/^a?sync$/.test(expected)) assert.equal(chooseMode(request), expected);
      else assert.throws(() => chooseMode(request), { message: expected });
    });
  }
});

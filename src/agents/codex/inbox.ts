import { howItEnded } from "../../platform/errors";
import { fieldsOf } from "../../platform/json";
import { oneLine } from "../../platform/text";
import type { Posting } from "../inbox";
import { NoAnswerInTime, runProbe } from "../probes";
import { resumableId } from "./terminal";

const TIMEOUT_MS = 30_000;

/** Whichever process owns the session takes the message from Codex's own queue, as a turn of its own. */
export const inbox: Posting = {
  async post({ program, env, home }, sessionId, text) {
    // No argument can hold a NUL.
    const args = ["queue", `--thread=${resumableId(sessionId)}`, `--message=${text.replaceAll("\0", "")}`];
    await runProbe(program, args, { cwd: home, env, timeoutMs: TIMEOUT_MS }).catch((error) => {
      if (error instanceof NoAnswerInTime) throw error;
      // Node's own words would put the whole message in the log.
      throw new Error(oneLine(error.stderr || `codex queue failed (${howItEnded(error)})`, 400));
    });
  },
  isReceipt: ({ type, payload }) => type === "response_item" && fieldsOf(payload).role === "user",
};

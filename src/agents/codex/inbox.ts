import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { awakeTimeoutSignal } from "../../platform/awake-time";
import { howItEnded } from "../../platform/errors";
import { fieldsOf } from "../../platform/json";
import { oneLine } from "../../platform/text";
import type { Posting } from "../inbox";
import { resumableId } from "./terminal";

const TIMEOUT_MS = 30_000;

/** Whichever process owns the session takes the message from Codex's own queue, as a turn of its own. */
export const inbox: Posting = {
  async post({ program, env, home }, sessionId, text) {
    // No argument can hold a NUL.
    const args = ["queue", `--thread=${resumableId(sessionId)}`, `--message=${text.replaceAll("\0", "")}`];
    const options = { cwd: home, env, signal: awakeTimeoutSignal(TIMEOUT_MS), windowsHide: true };
    await promisify(execFile)(program.executable, [...program.leadingArguments, ...args], options).catch((error) => {
      // Node's own words would put the whole message in the log.
      throw new Error(oneLine(error.stderr || `codex queue failed (${howItEnded(error)})`, 400));
    });
  },
  isReceipt: ({ type, payload }) => type === "response_item" && fieldsOf(payload).role === "user",
};

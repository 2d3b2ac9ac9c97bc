import { HOLD_NOTICE, REJECTION_NOTICE, UNREVIEWED_NOTICE } from "../../protocol/context";
import type { Call } from "../../protocol/conversation";

/** An agent puts a few words of its own before a hook's reason. Further down, it is only something that a tool printed. */
const LEAD_CHARACTERS = 400;
const NOTICES = { paused: HOLD_NOTICE, rejected: REJECTION_NOTICE, "not reviewed": UNREVIEWED_NOTICE };

/** Every agent records a write that Handbell stopped as a failure, with Handbell's reason as its output. */
export function howStopped({ status, output = "" }: Call<unknown>): Call<unknown>["stopped"] {
  const lead = status === "failed" ? output.slice(0, LEAD_CHARACTERS) : "";
  return (Object.keys(NOTICES) as (keyof typeof NOTICES)[]).find((how) => lead.includes(NOTICES[how]));
}

import { HandbellError } from "../../platform/errors";

export type Mode = "sync" | "async";

export const NOT_REPLYABLE =
  "Handbell has no way to wake this session, so nothing can be delivered to it later. Use mode sync, and leave out wants_reply.";
export const CWD_NEEDS_SYNC = "A cwd override is for mode sync only. Leave it out, or use mode sync.";

export interface ModeRequest {
  asked?: Mode;
  isReplyable: boolean;
  /** The definition's `background`. */
  background?: boolean;
  /** A resume in another folder than the recorded one. */
  overridesCwd?: boolean;
}

/** What is asked for is honoured or rejected, and never changed. */
export function chooseMode({ asked, isReplyable, background, overridesCwd }: ModeRequest): Mode {
  const mode = asked ?? (isReplyable && background !== false ? "async" : "sync");
  if (mode === "async" && !isReplyable) throw new HandbellError("refused", NOT_REPLYABLE);
  if (mode === "async" && overridesCwd) throw new HandbellError("usage", CWD_NEEDS_SYNC);
  return mode;
}

import { resolve } from "node:path";
import { isInside } from "../../platform/files";
import { type Fields, fieldsOf, stringOf } from "../../platform/json";
import { checkoutOf } from "../../platform/repository";
import type { HookDialect, HookEvent } from "../agent";
import { patchedPaths, patchWrites } from "../apply-patch";
import { additionalContext, denial } from "../context-hooks";
import { isAgentsMdAbove } from "../own-rules";
import { endOfCommand } from "../shell-reads";
import { latestResponseIn, leavesScriptRunning } from "./latest-response";
import { patchIn } from "./patch";
import { withoutWrapper } from "./transcripts";

type Meaning = Omit<HookEvent, "sessionId">;

/** An API error fires no hook, and neither does an approval: the transcript tells of both. */
const MEANINGS: Record<string, (payload: Fields) => Meaning> = {
  SessionStart: ({ source }) => ({
    lifecycle: source === "compact" ? undefined : "start",
    opensTurn: source === "compact",
  }),
  UserPromptSubmit: ({ prompt }) => ({
    prompt: withoutWrapper(stringOf(prompt) ?? ""),
    lifecycle: "progress",
    opensTurn: true,
  }),
  PreToolUse: (payload) => ({
    writes: isRemote(payload) ? [] : patchWrites(patchIn(payload)),
    command: isLocalShell(payload) ? "starts" : undefined,
    ...responseOf(payload),
  }),
  PostToolUse: (payload) => ({
    written: pathsOf(payload),
    ...(isLocalShell(payload) && afterCommand(payload)),
    ...responseOf(payload),
  }),
  // A request may also be one for a summary, or a review of a command.
  PreModelRequest: ({ kind }) => (kind === "sampling" ? { conversation: "delivered", outruns: "request" } : {}),
  PostCompact: () => ({ conversation: "forgotten" }),
  PermissionRequest: (payload) => ({ lifecycle: "needs-input", detail: describeCall(payload) }),
  // A turn that leaves a script running may be made to go on. If it is not, the transcript tells of its end.
  Stop: ({ transcript_path }) => ({
    ...(leavesScriptRunning(stringOf(transcript_path)) ? { outruns: "stop" } : { lifecycle: "stop" }),
    endsTurn: true,
    conversation: "delivered",
  }),
  Interrupt: () => ({ lifecycle: "stop", interrupted: true, conversation: "abandoned" }),
  SessionEnd: () => ({ lifecycle: "end" }),
};

export const hooks: HookDialect = {
  read(payload) {
    const sessionId = stringOf(payload.session_id);
    const meaning = MEANINGS[String(payload.hook_event_name)]?.(payload);
    if (!sessionId || !meaning) return undefined;
    const [subagentId, cwd] = [stringOf(payload.agent_id), stringOf(payload.cwd)];
    // A subagent has a lock, a transcript and so a state of its own, and may work on after its parent's turn.
    if (subagentId && meaning.lifecycle) return { ...meaning, sessionId: subagentId, isOfHelper: true, cwd };
    return { ...meaning, sessionId, subagentId, cwd };
  },

  // In code mode the reason is an exception, which the model's script may swallow. Added context always reaches the model.
  hold: (reason) => denial(reason, { additionalContext: reason }),
  add: additionalContext,
  // After 30 seconds a script yields, and its model hears "Script running" with no word of why.
  awaitCall:
    "Handbell: do not end your turn yet. A tool call in your running script needed the user's decision, and you have not seen its outcome. Call `wait` on the script's cell, with `yield_time_ms` 600000, until the script has completed. Then act on its result.",
  continueTurn: (reason) => JSON.stringify({ decision: "block", reason }),
  // It reads the files from the top of the repository down to its folder, and no others.
  loadsItself: (rule, { folder }) => isAgentsMdAbove(rule, folder) && isInside(checkoutOf(folder) ?? folder, rule.base),
};

/** Older versions have no `PreModelRequest`, so only the transcript tells that the model has answered again. */
function responseOf(payload: Fields): Meaning {
  return { response: latestResponseIn(stringOf(payload.transcript_path)) };
}

/** The shell is how Codex reads a file. */
function afterCommand({ tool_input, tool_response, cwd }: Fields): Meaning {
  const { command, workdir } = fieldsOf(tool_input);
  const { printed: read, ...end } = endOfCommand(
    command,
    resolve(stringOf(cwd) ?? "", stringOf(workdir) ?? ""),
    tool_response,
  );
  return { ...end, read };
}

function isLocalShell(payload: Fields): boolean {
  return payload.tool_name === "Bash" && !isRemote(payload);
}

function isRemote(payload: Fields): boolean {
  return payload.tool_target_is_remote === true;
}

function pathsOf(payload: Fields): string[] {
  return isRemote(payload) ? [] : patchedPaths(patchIn(payload));
}

function describeCall(payload: Fields): string {
  const subject = pathsOf(payload).join(", ") || stringOf(fieldsOf(payload.tool_input).command);
  return subject ? `${payload.tool_name}: ${subject}` : String(payload.tool_name);
}

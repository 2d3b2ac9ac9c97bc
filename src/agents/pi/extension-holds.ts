import { resolve } from "node:path";
import { listOf, stringOf } from "../../platform/json";
import { WRITING_TOOLS } from "../../protocol/policy";
import type { ExtensionApi } from "./extension-api";
import type { HubLine } from "./extension-line";
import { textOf } from "./messages";
import { callOf } from "./tools";

/** Asks the hub before each write, and tells it when the model has had the reason for a hold. */
export function holdWrites(pi: ExtensionApi, line: HubLine): void {
  let hasHeld = false;
  /** A script may catch the error of a write that it made, so the reason is added to the script's own result. */
  const reasonsOfScripts = new Map<string, Set<string>>();

  pi.on("tool_call", async ({ toolName, input, parentToolCallId }, context) => {
    const { tool, subject = "" } = callOf(String(toolName), input);
    if (!WRITING_TOOLS.includes(tool)) return undefined;
    const answer = await line.send(line.messageAbout(context, "tool_call", { path: resolve(context.cwd, subject) }));
    const [reason, script] = [stringOf(answer?.reason), stringOf(parentToolCallId)];
    if (!reason) return undefined;
    hasHeld = true;
    if (script) reasonsOfScripts.set(script, (reasonsOfScripts.get(script) ?? new Set<string>()).add(reason));
    return answer;
  });

  pi.on("tool_result", (result) => {
    if (result.parentToolCallId) return undefined;
    // A call that a script makes has the script's id, a slash and a number.
    const untold = [...reasonsOfScripts]
      .filter(([script]) => `${script}/`.startsWith(`${result.toolCallId}/`))
      .flatMap(([, reasons]) => [...reasons])
      .filter((reason) => !textOf(result).includes(reason));
    if (untold.length === 0) return undefined;
    return { content: [...listOf(result.content), ...untold.map((text) => ({ type: "text", text }))] };
  });

  // Each request to the model begins a turn, after every tool call of the response before it.
  pi.on("turn_start", async (_, context) => {
    reasonsOfScripts.clear();
    if (!hasHeld) return;
    hasHeld = false;
    await line.send(line.messageAbout(context, "turn_start"));
  });

  for (const event of ["session_compact", "session_tree"] as const) {
    pi.on(event, async (_, context) => void (await line.send(line.messageAbout(context, event))));
  }
}

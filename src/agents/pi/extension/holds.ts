import { resolve } from "node:path";
import { type Fields, fieldsOf, listOf, stringOf } from "../../../platform/json";
import { WRITING_TOOLS } from "../../../protocol/policy";
import { excerptOf } from "../../shell-reads";
import type { EventName } from "../hooks";
import { textOf } from "../messages";
import { callOf, SHELL_TOOLS } from "../tools";
import type { ExtensionApi, ExtensionContext } from "./api";
import type { HubLine } from "./line";

/** Asks the hub before each write, adds its rules to prompts and results, and tells it when the model has had them. */
export function holdWrites(pi: ExtensionApi, line: HubLine): void {
  let owesReceipt = false;
  /** A script may drop the error or the result of a call that it made, so what is meant for the model goes with the script's own. */
  const textsOfScripts = new Map<string, Set<string>>();

  const ask = (context: ExtensionContext, event: EventName, details?: Fields) =>
    line.send(line.messageAbout(context, event, details), context.signal);

  const keepForScript = ({ parentToolCallId }: Fields, text: string) => {
    const script = stringOf(parentToolCallId);
    if (script) textsOfScripts.set(script, (textsOfScripts.get(script) ?? new Set<string>()).add(text));
  };

  pi.on("before_agent_start", async ({ prompt = "" }, context) => {
    const content = stringOf((await ask(context, "before_agent_start", { prompt }))?.text);
    return content && { message: { customType: "handbell-rules", content, display: false } };
  });

  pi.on("tool_call", async (call, context) => {
    if (isShell(call)) return void (await ask(context, "command_start"));
    const { path, writes } = fileOf(call, context);
    if (!writes) return undefined;
    const answer = await ask(context, "tool_call", { path, input: call.input });
    const reason = stringOf(answer?.reason);
    if (!reason) return undefined;
    owesReceipt = true;
    keepForScript(call, reason);
    return answer;
  });

  pi.on("tool_result", async (result, context) => {
    const [input, output] = [fieldsOf(result.input), textOf(result)];
    if (isShell(result)) await ask(context, "command_end", { command: input.command, output });
    const { path, writes } = fileOf(result, context);
    const excerpt = excerptOf(input, output);
    const answer = path && !result.isError ? await ask(context, "tool_result", { path, writes, excerpt }) : undefined;
    const added = stringOf(answer?.text);
    owesReceipt ||= added !== undefined;
    if (result.parentToolCallId) return void (added && keepForScript(result, added));
    // A call that a script makes has the script's id, a slash and a number.
    const untold = [...textsOfScripts]
      .filter(([script]) => `${script}/`.startsWith(`${result.toolCallId}/`))
      .flatMap(([, texts]) => [...texts])
      .filter((text) => !output.includes(text))
      .concat(added ?? []);
    if (untold.length === 0) return undefined;
    const content = [...listOf(result.content), ...untold.map((text) => ({ type: "text", text }))];
    return { content, structuredContent: result.structuredContent };
  });

  // Each request to the model begins a turn, after every tool call of the response before it.
  pi.on("turn_start", async (_, context) => {
    textsOfScripts.clear();
    if (!owesReceipt) return;
    owesReceipt = false;
    await ask(context, "turn_start");
  });

  for (const event of ["session_compact", "session_tree"] as const) {
    pi.on(event, async (_, context) => void (await ask(context, event)));
  }
}

function isShell({ toolName }: Fields): boolean {
  return SHELL_TOOLS.includes(String(toolName));
}

/** No path unless the tool reads or writes one file. */
function fileOf({ toolName, input }: Fields, { cwd }: ExtensionContext): { path?: string; writes: boolean } {
  const { tool, subject = "" } = callOf(String(toolName), input);
  const writes = WRITING_TOOLS.includes(tool);
  return { path: writes || tool === "read" ? resolve(cwd, subject) : undefined, writes };
}

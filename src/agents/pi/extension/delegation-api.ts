import type { ExtensionApi, ExtensionContext } from "./api";

/** pi's events, with handlers whose errors do no harm. */
export type Events = Pick<ExtensionApi, "on">;

/** The part of pi's extension API that delegating needs. Every member throws once its session has been replaced. */
export interface DelegatingApi {
  getAllTools(): { name: string }[];
  getCommands(): { name: string }[];
  registerTool(tool: NativeTool): void;
  registerCommand(name: string, command: Command): void;
  registerShortcut(key: string, shortcut: { description: string; handler(context: UiContext): Promise<void> }): void;
  sendMessage(
    message: { customType: string; content: string; display: boolean },
    options: { deliverAs: "followUp"; triggerTurn: boolean },
  ): void;
}

export interface UiContext extends ExtensionContext {
  ui: {
    notify(message: string, type: "info" | "error"): void;
    setStatus(key: string, text: string | undefined): void;
  };
}

interface Command {
  description: string;
  getArgumentCompletions?(prefix: string): { value: string; label: string; description?: string }[] | null;
  handler(args: string, context: UiContext): Promise<void>;
}

export interface ToolResult {
  content: { type: "text"; text: string }[];
  details: object;
}

interface NativeTool {
  name: string;
  label: string;
  description: string;
  parameters: object;
  execute(
    callId: string,
    input: unknown,
    signal: AbortSignal | undefined,
    onUpdate: ((partial: ToolResult) => void) | undefined,
    context: ExtensionContext,
  ): Promise<ToolResult>;
}

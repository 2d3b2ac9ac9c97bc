import type { Fields } from "../../../platform/json";

/** The part of pi's extension API that Handbell uses. It is the user's pi that supplies it, of whatever version. */
export interface ExtensionApi {
  on(event: string, handler: Handler): void;
  appendEntry?(customType: string, data: unknown): void;
  getActiveTools?(): string[];
  setActiveTools?(names: string[]): void;
  events?: {
    emit(channel: string, data: unknown): void;
    on(channel: string, listener: (data: unknown) => void): () => void;
  };
}

export type Handler = (event: Fields, context: ExtensionContext) => unknown;

/** Every member throws once its session has been replaced. */
export interface ExtensionContext {
  cwd: string;
  hasUI?: boolean;
  signal?: AbortSignal;
  isIdle?(): boolean;
  sessionManager: { getSessionId(): string; getSessionFile(): string | undefined };
}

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

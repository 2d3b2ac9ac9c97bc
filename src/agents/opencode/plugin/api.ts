// As much of OpenCode's interface for plugins as Handbell uses.
import type { Fields } from "../../../platform/json";

export interface PluginInput {
  directory: string;
  client: {
    session: {
      get(request: { path: { id: string } }): Promise<{ data?: Fields }>;
      promptAsync(request: { path: { id: string }; body: Fields }): Promise<{ error?: unknown }>;
      messages(request: { path: { id: string }; query: { limit: number } }): Promise<{ data?: { info: Fields }[] }>;
    };
    postSessionIdPermissionsPermissionId(request: {
      path: { id: string; permissionID: string };
      body: { response: string };
    }): Promise<unknown>;
  };
}

export interface AgentSettings {
  permission?: unknown;
  model?: string;
  variant?: string;
  mode?: string;
  disable?: boolean;
  hidden?: boolean;
}

/** OpenCode's settings, as a plugin may change them. */
export interface Settings {
  permission?: unknown;
  default_agent?: string;
  agent?: Record<string, AgentSettings | undefined>;
  mcp?: Record<string, object>;
  instructions?: string[];
  experimental?: object;
}

export interface CallInput {
  tool: string;
  sessionID: string;
  callID: string;
}

export interface PluginHooks {
  config?(settings: Settings): Promise<void>;
  event?(input: { event: { type: string; properties: Fields } }): Promise<void>;
  "chat.message"?(input: { sessionID: string }, output: { message: Fields; parts: Fields[] }): Promise<void>;
  "chat.params"?(input: { sessionID: string; agent: string }): Promise<void>;
  /** To throw is to refuse the call. The model reads the message. */
  "tool.execute.before"?(input: CallInput, output: { args: Fields }): Promise<void>;
  "tool.execute.after"?(input: CallInput & { args: Fields }, output: { output?: string }): Promise<void>;
  "shell.env"?(input: unknown, output: { env: Record<string, string> }): Promise<void>;
  dispose?(): Promise<void>;
}

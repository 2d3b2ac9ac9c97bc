/**
 * What `vscode.extensions.getExtension("handbell.handbell")?.activate()` returns.
 * Copy this file into your extension. Later versions only add to it.
 */
export interface HandbellApi {
  readonly version: 1;
  /** Gives the definition back, typed. */
  defineAgent(definition: AgentDefinition): AgentDefinition;
  /** Makes it available to every window and the command line until it is disposed of. Rejects one that has a mistake. */
  registerAgent(definition: AgentDefinition): Promise<{ dispose(): void }>;
  /** Resolves when the task has ended, however it did. Rejects only if it was refused. */
  runTask(options: TaskOptions, token?: CancellationToken): Promise<TaskResult>;
  /** Resolves as soon as the task is queued. */
  spawnTask(options: TaskOptions): Promise<TaskResult>;
  getTask(id: string): Promise<TaskResult>;
  cancelTask(id: string): Promise<TaskResult>;
}

export type Permission = "allow" | "deny" | "ask";

/** The fields of a subagent's front matter, with its body as `prompt`. */
export interface AgentDefinition {
  name: string;
  prompt: string;
  description?: string;
  agent?: string;
  background?: boolean;
  executionMode?: "process" | "in-process";
  model?: string;
  models?: string[];
  allowedSubagents?: string[];
  maxDepth?: number;
  tools?: Record<string, Permission | Record<string, Permission>> | string[];
  disallowedTools?: string[];
  disable?: boolean;
}

export interface TaskOptions {
  prompt: string;
  /** The first workspace folder by default. */
  cwd?: string;
  description?: string;
  agent?: string;
  subagent?: string;
  models?: string[];
  executionMode?: "process" | "in-process";
  timeLimitMinutes?: number;
}

export interface TaskResult {
  id: string;
  state: "queued" | "running" | "retrying" | "completed" | "failed" | "cancelled" | "killed" | "lost";
  agent: string;
  subagent: string;
  model?: string;
  executionMode: "process" | "in-process";
  pid?: number;
  sessionId?: string;
  response?: string;
  error?: string;
  /** The tool calls that it was not permitted to make. */
  denied: { tool: string; subject?: string }[];
}

/** As `vscode.CancellationToken`. */
export interface CancellationToken {
  readonly isCancellationRequested: boolean;
  onCancellationRequested(listener: () => unknown): { dispose(): unknown };
}

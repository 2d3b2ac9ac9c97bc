import type { Fields } from "../platform/json";
import type { Format } from "../protocol/context";

/** How rules reach an agent's model through its hooks. None of these answers allows a call. */
export interface ContextDialect {
  /** What the hook prints to stop a write and tell the model why. */
  hold(reason: string): string;
  /** What the hook prints to add text to the prompt, or to the tool's result, that its payload tells of. */
  add(text: string, payload: Fields): string;
  /** Tells a model that would end its turn how to get the outcome of a call that it has left running. */
  awaitCall?: string;
  /** Above this, the agent does not give added text to its model whole. */
  maxAddedCharacters?: number;
  /** Whether the agent gives a rule file to its model by itself, by this occasion. `folder` is where the session began. */
  loadsItself(
    rule: RuleSource,
    when: { folder: string; occasion: "start" | "read" | "after"; payload: Fields },
  ): boolean;
}

export interface RuleSource {
  source: string;
  format: Format;
  /** The folder that it covers. */
  base: string;
  general?: boolean;
}

/** What a hook says about files and about its model's memory. All paths are absolute. */
export interface ContextEvent {
  /** What a tool is about to write. */
  writes?: Write[];
  /** What a tool has just written, or read. */
  written?: string[];
  read?: string[];
  /** What a shell command has just shown of files. Unlike `read`, it brings no rules. */
  printed?: string[];
  /** What the model got of the files in `read` and `printed`, where that may be less than all. */
  excerpt?: string;
  /** A shell command of the agent's own, which may change any file. One that is refused or interrupted has no end. */
  command?: "starts" | "ends";
  /** The model is about to be asked again, or to end its turn, though one of its calls may still be running. */
  outruns?: "request" | "stop";
  /** Whatever the hook adds goes to the model ahead of its next answer, as with a prompt. */
  opensTurn?: boolean;
  /** `delivered`: tool results so far are on their way to the model. `abandoned`: they may never be. `forgotten`: its memory was reset. */
  conversation?: "delivered" | "abandoned" | "forgotten";
  /** Names the model's response that a call belongs to, where no event tells of a delivery. A new name means `delivered`. */
  response?: string;
  /** Stands for the summary that has replaced earlier turns, where no event tells of a compaction. */
  summary?: string;
}

export interface Write {
  path: string;
  /** The file that is moved to `path`. */
  from?: string;
  /** The text that the file would have; nothing if that cannot be told. */
  apply(current: string): string | undefined;
  /** The change as the model asked for it. */
  request: string;
}

/** The answer by which Claude Code, Codex and Gemini CLI all take added text. */
export function additionalContext(text: string, { hook_event_name: hookEventName }: Fields): string {
  return JSON.stringify({ hookSpecificOutput: { hookEventName, additionalContext: text } });
}

/** The answer by which Claude Code and Codex both stop a tool call. */
export function denial(reason: string, more = {}): string {
  const output = { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: reason };
  return JSON.stringify({ hookSpecificOutput: { ...output, ...more } });
}

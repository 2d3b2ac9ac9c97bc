import type { ModelRequest, ToolCall, Wire } from "../scripted-model";

/** What the tests need to know to run one real agent CLI against the scripted model. */
export interface Rig {
  agent: string;
  isMock?: boolean;
  /** To keep `npm test` within its time, only `test:full` runs its longer scenarios. */
  isSparinglyTested?: boolean;
  wire: Wire;
  /** The model that the agent uses unless told otherwise, as Handbell reports it. */
  model: string;
  /** The agent's own folder, from the user's home. */
  homeFolder: string;
  /** The variables that make the agent use `<parent>/<homeFolder>` instead. */
  homeVariables(parent: string): Record<string, string>;
  /** Handbell can tell which session a process owns even if the agent is not connected. */
  keepsOwnRecords: boolean;
  /** When its dialog is refused, it tells the model instead of ending the turn. */
  goesOnAfterDenial?: boolean;
  /** Even a session that Handbell starts has no hooks until the agent is connected. */
  needsConnection?: boolean;
  /** Resumed outside its own folder, it asks, and this is the option for the new one; or it can only be forked. */
  inAnotherFolder?: { answer?: string; onlyForks?: boolean };
  /** Its npm package, if it must not be run as root because it would behave differently. */
  unprivilegedPackage?: string;
  /** It runs no task in a worktree until it has been told to trust their folder. */
  asksToTrustWorktrees?: boolean;
  /** Writes the agent's set-up into a scratch home, with the given folders trusted, and returns the variables it needs. */
  configure(options: { home: string; trusted: string[]; modelUrl: string }): Record<string, string>;
  /** Arguments for a session started outside Handbell. */
  outsideArguments: string[];
  /** The command line that runs one prompt, read from stdin, outside Handbell. */
  headlessArguments: string[];
  /** On screen once the agent takes a prompt. */
  readyText: RegExp;
  /** What a person types to start a new conversation in the same process, to quit, and to answer `askToCreate`'s dialog. */
  keys: { newConversation: string; quit: string; allow: string; deny: string };
  /** In a terminal, a resumed session goes on with its last model, whatever the flags say. */
  keepsModelOnResume?: boolean;
  /** One Esc only warns that a second would end the turn. */
  needsEscTwice?: boolean;
  /** Where `connect` writes, from the user's home, if not in `homeFolder`. */
  connectedFolder?: string;
  /** For an agent whose transcripts are no files. */
  storage?: { textOf(transcript: string): string; deleteArguments(sessionId: string): string[] };
  /** Changes the key bindings in the agent's own folder, so that another key submits a prompt and Enter does not. */
  rebindSubmitKey?(folder: string): void;
  /** Its hooks tell of a turn that Esc ended during the model's answer as of one that finished. */
  ringsAfterEsc?: boolean;
  /** Tool calls as this agent's model makes them. */
  tools: {
    /** Runs without asking. */
    sleep(seconds: number): ToolCall;
    /** Makes the agent ask the user first. If allowed, it creates `path` and then runs on for `seconds`. */
    askToCreate(path: string, seconds?: number): ToolCall;
    shell(command: string): ToolCall;
    /** For an agent with a sandbox: asks to run the command outside it. */
    unconfinedShell?(command: string): ToolCall;
    /** Returns at once, and leaves the command running. */
    inBackground(command: string): ToolCall;
    read(path: string): ToolCall;
    write(path: string, content: string): ToolCall;
    edit(path: string, before: string, after: string): ToolCall;
    /** Starts one of the agent's own subagents. */
    subagent?(prompt: string): ToolCall;
  };
  /** For an agent whose sessions get Handbell's tools. */
  delegation?: {
    /** A call of one of those tools, as this agent's model makes it. */
    call(tool: string, input: object): ToolCall;
    /** Whether a request offers the model that tool. */
    offers(request: ModelRequest, tool: string): boolean;
    /** Changes the user's settings so that the agent does not ask before such a call. */
    permit(home: string): void;
    /** Its sessions can be woken with a message. */
    isReplyable: boolean;
  };
  tasks: {
    /** A second model, as it is given to `--model`. Its name ends in the one that requests carry. */
    otherModel: string;
    /** A further model for each of the words `auth`, `missing-model`, `rate-limit` and `overload`. */
    modelNamed(word: string): string;
    /** Changes the user's own settings so that the agent may do anything without asking. */
    permitEverything(home: string): void;
    /** The modes that tasks can run in, the default first. */
    modes: string[];
    /** Otherwise a definition with shell patterns is refused. */
    /** An edit is denied wherever the sandbox is read-only, even if the policy allows it. */
    cannotLeaveSandbox?: boolean;
    enforcesShellPatterns: boolean;
    /** With the user's plain settings, a shell command that would need approval is denied. */
    asksBeforeShell: boolean;
  };
  /** The dialog that `askToCreate` brings up, and two of its options. */
  dialog: { text: RegExp; allow: string; deny: string };
}

import type { Screen } from "../keeper/messages";
import type { Environment } from "../platform/environment";
import type { Fields } from "../platform/json";
import type { ProcessInfo } from "../platform/processes";
import type { StateFolder } from "../platform/state-folder";
import type { Permission } from "../protocol/requests/permissions";
import type { Dialog, LiveState } from "../protocol/session";
import type { Check } from "../protocol/setup";
import type { ContextDialect, ContextEvent } from "./context-hooks";
import type { ConversationFormat } from "./conversation";
import type { DefinitionSources, Headless } from "./headless";
import type { Inbox } from "./inbox";
import type { IntegrationSite, LaunchSite } from "./site";
import type { TranscriptFormat } from "./transcript-format";
import type { TranscriptSource } from "./transcript-source";

/** All that Handbell knows about one agent's CLI. A "home" is one of its config folders, such as `~/.claude`. */
export interface Agent {
  readonly id: string;
  readonly label: string;
  readonly program: ProgramFacts;
  /** Doctor, the pickers and connecting all agents leave it out, unless the user has it or has had it. */
  readonly isHiddenUnlessUsed?: boolean;
  /** The home that the agent uses when it is run with this environment. */
  homeIn(env: Environment): string;
  /** The environment, changed so that the agent uses this other home. */
  withHome(env: Environment, home: string): Environment;
  readonly transcripts: TranscriptFormat | TranscriptSource;
  readonly conversation: ConversationFormat;
  /** The agent's own record of who owns what. Without one, Handbell goes by hooks and the process list. */
  readonly ownership?: OwnershipRecords;
  readonly terminal: TerminalDriver;
  readonly hooks: HookDialect;
  /** Only for an agent that shows its own prompt while a hook waits. */
  readonly permission?: PermissionDialect;
  readonly integration: Integration;
  readonly headless?: Headless;
  /** Without one, its sessions cannot be woken with a message. */
  readonly inbox?: Inbox;
  readonly definitions?: DefinitionSources;
}

export interface ProgramFacts {
  /** The command's name on the PATH. */
  name: string;
  npmPackage: string;
  /** The oldest release on which the tests pass. Handbell starts no older one. */
  lowestVersion: string;
  /** Copies that came with another application. */
  bundled?(env: Environment): { path: string; version: string }[];
  /** Whether a running process with this command line is the agent. */
  isProcess(command: string): boolean;
  /** From one folder it offers the sessions of all its repository, or else of the folders below. */
  opensWholeRepository?: boolean;
  /** Variables that describe one running session and must not reach another agent's process. */
  sessionVariables: RegExp;
}

export interface OwnershipRecords {
  /** With `fresh`, nothing that was found earlier is trusted. */
  owners(home: string, look: { state: StateFolder; fresh: boolean }): Promise<OwnerRecord[]>;
  /** The folder in which a change of owner or state shows. */
  folder(home: string, state: StateFolder): string;
  /** It is Handbell's hooks that keep them, so a process without those may own any session. */
  needsHooks?: boolean;
}

export interface OwnerRecord {
  sessionId: string;
  process?: ProcessInfo;
  kind: "terminal" | "background" | "headless";
  /** Why it is not certain that the owner still runs; the session is then `unknown`. */
  doubt?: string;
  cwd?: string;
  title?: string;
  /** When the process took the session. Of several that one process holds, the latest is taken to be on its screen. */
  since?: number;
  /** The conversation on the process's screen is empty and has no id yet, so `sessionId` is made up. */
  isUnnamed?: boolean;
  /** The process works on it while it shows another. */
  isOffScreen?: boolean;
  /** It may be one that the agent runs for itself. Beside an older one of its process, it counts only once it has a transcript. */
  mayBeInternal?: boolean;
  /** Only where the record follows every change of state; it then outranks hooks and the transcript. */
  state?: LiveState;
  detail?: string;
  /** The user opened the dialog themselves, so it rings no bell. */
  quiet?: boolean;
  /** A job outlives the turn, and would end with the agent. */
  hasBackgroundJob?: boolean;
  /** Arguments that open a second view of the session without becoming a second writer. */
  attachArguments?: string[];
  /** No terminal shows this background session now, even if one was opened on it. */
  isUnwatched?: boolean;
  /** The process has handed its conversation to this background session, and now only shows it. */
  handedTo?: string;
}

export type Opening = { kind: "new" } | { kind: "resume" | "fork"; id: string; transcript: string };

/** What is added to the command that starts an agent. */
export interface LaunchAdditions {
  args: string[];
  env?: Environment;
}

/** `sessionId` is the session that the process will own, where that can be fixed beforehand. */
export type Opened = LaunchAdditions & { sessionId?: string };

export interface TerminalDriver {
  open(opening: Opening, site: LaunchSite, cwd: string): Opened | Promise<Opened>;
  /** The spellings of the flag that takes a model as the next argument. */
  modelFlags: [string, ...string[]];
  /** An argument by which the agent would choose its session itself, past Handbell's check for another owner. */
  opensSession: RegExp;
  /** It finds a session only from the folder where that began. A fork can go anywhere. */
  resumesOnlyInPlace?: boolean;
  read(screen: Screen): ScreenReading;
  /** For an agent that takes a prompt before it has loaded the session that it resumes, and would send it without. */
  showsHistory?(screen: Screen): boolean;
  /** The prompt, changed as little as it takes for the agent not to run it as a shell command. */
  asPlainPrompt(text: string): string;
  /** How long after a paste the agent takes Enter as Enter. */
  submitDelayMs: number;
  keys: { interrupt: string; clearDraft: string };
  /** The names of the keys that submit a prompt, such as `ctrl+s`, if the user's settings have changed them. */
  reboundSubmitKeys(home: string, env: Environment): string[] | undefined;
}

export interface ScreenReading {
  /** Nothing while the agent is starting, or shows something that says nothing of its state. */
  state?: LiveState;
  /** A list of options; the arrow keys move among them and Enter picks one. */
  dialog?: Dialog & {
    selected: number;
    /** Instead, an option is picked by typing its key, and then Enter. */
    keys?: string[];
    /** The options stand side by side, so it is the left and right arrows that move. */
    isRow?: boolean;
    /** An option that Esc picks, and for which Enter would ask for words. */
    escapeOption?: number;
  };
  /** The gist of the dialog, where its question begins with something else. */
  summary?: string;
  /** The key that opens a dialog which is folded away. */
  dialogKey?: string;
  /** It shows something other than its conversation, such as a list of sessions, where a key would mean something else. */
  isAway?: boolean;
  /** What stands in the prompt box, if the box is on screen and takes keys. */
  draft?: string;
  hasBackgroundJob?: boolean;
}

export interface HookDialect extends ContextDialect {
  /** Nothing for an event that is of no use. */
  read(payload: Fields): HookEvent | undefined;
  /** What the hook at a turn's end prints to give the model more to do, if the agent has such an answer. */
  continueTurn?(text: string): string;
}

/** How a hook answers a permission prompt in a person's name. */
export interface CallProgress {
  /** An agent asks about the calls of one response in this order. */
  place: number;
  /** It has its result, so it was answered. */
  isOver: boolean;
}

export interface PermissionDialect {
  isAnswerable(payload: Fields): boolean;
  read(payload: Fields): Permission;
  /** Of the call that was asked about at this time. Nothing if the transcript does not have it. */
  progressOf(payload: Fields, askedAt: number): Promise<CallProgress | undefined>;
  /** What the hook prints. */
  answer(allow: boolean): string;
}

export type Lifecycle = "start" | "progress" | "needs-input" | "stop" | "end";

export interface HookEvent extends ContextEvent {
  sessionId: string;
  /** Set when it comes from one of the agent's own subagents, which has a conversation of its own. */
  subagentId?: string;
  cwd?: string;
  transcript?: string;
  lifecycle?: Lifecycle;
  /** It comes from one of the agent's own subagents, which `sessionId` names. */
  isOfHelper?: boolean;
  /** Set when a prompt begins a turn. */
  prompt?: string;
  /** The model has given its last answer, and this hook can make it go on. */
  endsTurn?: boolean;
  /** What is asked, or what went wrong. */
  detail?: string;
  /** With `stop`: the user cut the turn short. */
  interrupted?: boolean;
  /** With `stop`: the error that ended the turn, in the agent's words. */
  error?: string;
  /** Nobody is at this session's keyboard, so it never rings. */
  headless?: boolean;
}

/** Handbell's hooks inside the agent. `connect` and `disconnect` return the paths that they changed. */
export interface Integration {
  /** What loads the hooks for one launch, and once only even if the home is connected. Absent if the agent has no such route. */
  forLaunch?(site: IntegrationSite, cwd: string): Promise<LaunchAdditions>;
  isConnected(site: IntegrationSite): boolean;
  /** Each file goes into `changed` once it is written or removed, so that a later refusal hides none. */
  connect(site: IntegrationSite, changed: Set<string>): Promise<void>;
  disconnect(site: IntegrationSite, changed: Set<string>): Promise<void>;
  /** What Handbell cannot see of a session that was started elsewhere, if anything. */
  blindSpot(connected: boolean): string | undefined;
  /** Whatever in the user's set-up keeps the hooks from working. */
  check?(site: IntegrationSite): Promise<Check[]>;
}

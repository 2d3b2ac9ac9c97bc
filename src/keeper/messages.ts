import * as z from "zod";
import type { Environment } from "../platform/environment";
import type { ProcessIdentity } from "../platform/processes";
import { environment, nothing, terminalSize } from "../protocol/fields";
import { returning } from "../protocol/peer";

const command = z.object({
  program: z.string(),
  args: z.array(z.string()),
  cwd: z.string(),
  env: environment,
  /** The agent is killed without being asked first. */
  endsAbruptly: z.boolean().optional(),
});
export type Command = z.output<typeof command>;

const headlessIo = z.object({ stdin: z.string(), stdoutPath: z.string(), stderrPath: z.string() });
export type HeadlessIo = z.output<typeof headlessIo>;

/** `messageId` is set if someone waits for its answer. An older keeper drops that. */
const waitingPrompt = z.object({
  text: z.string(),
  sessionId: z.string().optional(),
  messageId: z.string().optional(),
});
export type WaitingPrompt = z.output<typeof waitingPrompt>;

/** What the hub writes to a new keeper's stdin. It is held in memory only. */
export interface KeeperBrief {
  id: string;
  /** The environment of whoever asked for the agent. */
  env: Environment;
  /** Prompts for the hub to submit, in order, once the agent takes one. */
  waiting: WaitingPrompt[];
}

/** The brief of a keeper that runs many tasks on an agent's SDK. */
export interface SharedKeeperBrief {
  id: string;
  env: Environment;
  bundle: string;
  setup: unknown;
}

export interface Exit {
  code: number | null;
  signal: string | null;
  at: number;
  /** Handbell ended it. */
  stopped: boolean;
  /** Why the keeper ended it unasked. */
  cause?: "time-limit" | "files-deleted";
  /** Why it could not be started. */
  error?: string;
}

/** What a keeper leaves on disk, so that a hub which was not there learns how the agent ended. */
export interface KeeperRecord {
  format: 1;
  keeper: ProcessIdentity;
  /** Names the latest run, of which `agent` and `exit` tell. */
  run?: string;
  agent?: ProcessIdentity;
  exit?: Exit;
}

/** What an agent's terminal shows. */
export interface Screen {
  /** The visible rows, without trailing blanks. */
  lines: string[];
  /** The same rows with faint text, such as a placeholder, blanked. */
  strongLines: string[];
  /** For each row, the columns at which its background changes, each with the new colour. An earlier keeper gives none. */
  backgrounds?: [column: number, colour: number][][];
  cursor: { row: number; column: number };
  title: string;
  /** The last OSC 7501 report, by which a program tells its terminal what it is doing. */
  programStatus: string;
  bracketedPaste: boolean;
  /** Goes up whenever a person types. */
  keystrokes: number;
  /** How many terminals are attached. */
  viewers: number;
}

/** Keepers outlive upgrades, so a newer hub or window must work with these as they are: only add. */
export const keeperRequests = {
  /** The hub's first request; from then on it gets `screen` notices, and is restarted if it goes away. */
  supervise: returning<{ brief: KeeperBrief; record: KeeperRecord; screen?: Screen }>().takes(nothing),
  /** The hub is stopping on purpose. */
  hubLeaving: returning().takes(nothing),
  runInTerminal: returning<KeeperRecord>().takes(z.object({ command, size: terminalSize })),
  runHeadless: returning<KeeperRecord>().takes(headlessIo.extend({ run: z.string(), command })),
  /** The screen so far arrives as the first `data` notice. */
  attach: returning().takes(z.object({ size: terminalSize.optional() })),
  resize: returning().takes(terminalSize),
  /** A person's keys. */
  input: returning().takes(z.object({ data: z.string() })),
  /** Handbell's keys: false, and nothing typed, if a person has typed since `keystrokes` was read. */
  type: returning<boolean>().takes(z.object({ data: z.string(), keystrokes: z.int().optional() })),
  screen: returning<Screen>().takes(nothing),
  /** The screen and what has scrolled off it, as plain text. */
  text: returning<string>().takes(nothing),
  setWaiting: returning().takes(z.object({ waiting: z.array(waitingPrompt) })),
  /** Only the first call sets the limit, which then holds with no hub. Each returns the milliseconds that are left. */
  limitTime: returning<number>().takes(z.object({ milliseconds: z.number() })),
  /** Ends the agent and all that it started. */
  stop: returning().takes(z.object({ spare: z.array(z.int()).default([]) })),
  /** Nothing more will be run: the keeper ends. */
  release: returning().takes(nothing),
};

export type KeeperRequests = typeof keeperRequests;

export const sharedKeeperRequests = {
  ping: returning<true>().takes(nothing),
  /** From now on it answers as the keeper with this id too. */
  keep: returning().takes(z.object({ id: z.string() })),
};

export type SharedKeeperRequests = typeof sharedKeeperRequests;

export interface KeeperNotices {
  data: { data: string };
  screen: Screen;
  exited: { record: KeeperRecord; lastText?: string };
}

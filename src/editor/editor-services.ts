import type * as vscode from "vscode";
import type { Documents } from "./documents";
import type { Drafts } from "./drafts";
import type { HubLink } from "./hub-link";
import type { LiveSessions } from "./live-sessions";
import type { OpenQuestions } from "./open-questions";
import type { RemoteSessions } from "./remote-sessions";
import type { UnfinishedTasks } from "./unfinished-tasks";

/** A session, one of its tasks or turns; or a worktree, from its base or from the files of another. */
export type DiffSubject =
  { id: string; agent: string; task?: string; turn?: string } | { worktree: string; against?: string };

export interface Diffs {
  show(title: string, subject: DiffSubject): Promise<void>;
}

/** What all of the editor's features work with. Each puts what must be disposed of in `context.subscriptions`. */
export interface EditorServices {
  context: vscode.ExtensionContext;
  log: vscode.LogOutputChannel;
  hub: HubLink;
  liveSessions: LiveSessions;
  unfinishedTasks: UnfinishedTasks;
  questions: OpenQuestions;
  documents: Documents;
  diffs: Diffs;
  drafts: Drafts;
  remoteSessions: RemoteSessions;
}

import type * as vscode from "vscode";
import type { Documents } from "./documents";
import type { Drafts } from "./drafts";
import type { HubLink } from "./hub-link";
import type { LiveSessions } from "./live-sessions";
import type { OpenQuestions } from "./open-questions";
import type { UnfinishedTasks } from "./unfinished-tasks";

/** What all of the editor's features work with. Each puts what must be disposed of in `context.subscriptions`. */
export interface EditorServices {
  context: vscode.ExtensionContext;
  log: vscode.LogOutputChannel;
  hub: HubLink;
  liveSessions: LiveSessions;
  unfinishedTasks: UnfinishedTasks;
  questions: OpenQuestions;
  documents: Documents;
  drafts: Drafts;
}

import type { ConversationPage } from "../../../protocol/conversation";
import type { PageRange } from "../../../protocol/requests/reading";
import type { Turn } from "../../../protocol/turns/turn";

/** Whose conversation a page shows. It is saved across a reload. */
export interface Subject {
  id: string;
  agent: string;
  task?: string;
}

/** Where a search found something. */
export interface Match {
  offset: number;
  text?: string;
}

export interface Header {
  title: string;
  agentLabel: string;
  cwd: string;
  facts: string[];
  problem?: string;
  actions: { command: string; label: string; isPrimary?: boolean }[];
}

export type TurnDeed = "changes" | "undo" | "redo";

/** `turns` come only when they have changed. */
export type ToPage =
  | { type: "open"; subject: Subject; match?: Match }
  | { type: "changed" }
  | { type: "page"; page: ConversationPage; header: Header; confirmedNames: string[]; turns?: Turn[] }
  | { type: "failure"; message: string };

export type FromPage =
  | { type: "ready" }
  | { type: "used" }
  | { type: "load"; range: PageRange }
  | { type: "action"; command: string }
  | { type: "turn"; deed: TurnDeed; turn: string; file?: string }
  | { type: "file"; reference: string };

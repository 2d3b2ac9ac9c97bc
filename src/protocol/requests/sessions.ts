import * as z from "zod";
import { ALL_BUT_TASKS, openTo, personWhoMay } from "../access";
import { name, path, sessionTarget } from "../fields";
import { MAX_TITLE_CHARACTERS, type Session } from "../session";

export interface SessionPage {
  sessions: Session[];
  /** How many match, listed or not. */
  total: number;
  /** How many there are in all projects. */
  totalEverywhere: number;
  /** Settings that could not be read, and the like. */
  problems: string[];
}

const sessionQuery = z.object({
  /** Only sessions in these folders, below them or in their other worktrees. */
  folders: z.array(path).optional(),
  /** From another machine, which has other paths: only those that are live, or in or below a folder of such a name. */
  projects: z.array(name).optional(),
  order: z.enum(["newest", "urgent"]).default("newest"),
  limit: z.int().min(0).optional(),
  /** Only those that are live or unread. */
  active: z.boolean().optional(),
  agent: name.optional(),
  /** Only the archived, or only the rest and whatever is live. */
  archived: z.boolean().optional(),
  /** Look at processes and files first, rather than answer with what is known. */
  fresh: z.boolean().optional(),
  /** All but the last few come ahead of the answer, in `someSessions` notices. A long history is then never whole in the hub. */
  inBatches: z.boolean().optional(),
});
export type SessionQuery = z.output<typeof sessionQuery>;

const markChanges = z.object({
  muted: z.boolean().optional(),
  pinned: z.boolean().optional(),
  archived: z.boolean().optional(),
  title: z.string().max(MAX_TITLE_CHARACTERS, `is longer than ${MAX_TITLE_CHARACTERS} characters`).optional(),
});
export type MarkChanges = z.output<typeof markChanges>;

const MARKING = personWhoMay("pin, rename, archive or mute a session");

export const sessionRequests = {
  sessions: openTo(ALL_BUT_TASKS).returning<SessionPage>().takes(sessionQuery),
  session: openTo(ALL_BUT_TASKS).returning<Session>().takes(sessionTarget),
  subagentSessions: openTo(ALL_BUT_TASKS).returning<Session[]>().takes(sessionTarget),
  mark: openTo(MARKING).returning<Session>().takes(markChanges.extend(sessionTarget.shape)),
  /** What `mark` does with `muted`, under the name by which older windows ask. */
  mute: openTo(MARKING)
    .returning<Session>()
    .takes(sessionTarget.extend({ muted: z.boolean() })),
  markRead: openTo(personWhoMay("mark a session as seen")).returning().takes(sessionTarget),
};

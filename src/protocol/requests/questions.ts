import * as z from "zod";
import { ALL_BUT_TASKS, openTo, personWhoMay } from "../access";
import { name, nothing } from "../fields";
import type { GivenGrant, Question } from "../question";

const byId = z.object({ id: name });

export const questionRequests = {
  /** The open ones, oldest first, and the last that have ended, newest first. With `wait`, the caller counts as a person who is there. */
  questions: openTo(ALL_BUT_TASKS)
    .returning<{ open: Question[]; ended: Question[] }>()
    .takes(z.object({ wait: z.boolean().optional() })),
  /** `detail` is the whole of what is asked: the command, the diff or the job. */
  question: openTo(ALL_BUT_TASKS).returning<Question & { detail: string }>().takes(byId),
  /** `option` is its number or its text. With none, the question stays open. */
  answerQuestion: openTo(personWhoMay("answer a question"))
    .returning<Question | undefined>()
    .takes(byId.extend({ option: name.optional(), note: z.string().max(10_000).optional() })),
  grants: openTo(ALL_BUT_TASKS).returning<GivenGrant[]>().takes(nothing),
  revokeGrant: openTo(personWhoMay("take back a grant")).returning<GivenGrant>().takes(byId),
  /** A window has shown that this task has ended. */
  taskAnnounced: openTo(personWhoMay("mark a task as seen")).returning().takes(byId),
};

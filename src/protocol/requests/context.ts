import * as z from "zod";
import { ALL_BUT_TASKS, ANYONE, openTo, personWhoMay } from "../access";
import type { ContextEntry, GivenRule, Problem, Review, WriteActivity } from "../context";
import { byId, name, path } from "../fields";

const session = z.object({ agent: name, id: name });

export const contextRequests = {
  /** `folder` is the workspace folder that holds the file. */
  context: openTo(ANYONE)
    .returning<{ context: ContextEntry[]; problems: Problem[] }>()
    .takes(z.object({ path, folder: path })),
  /** `folders` are those of the window that asks. */
  writeActivity: openTo(ALL_BUT_TASKS)
    .returning<WriteActivity>()
    .takes(z.object({ folders: z.array(path) })),
  /** All the files with unsaved changes in the caller's window. */
  unsavedFiles: openTo(personWhoMay("report unsaved files"))
    .returning()
    .takes(z.object({ paths: z.array(path) })),
  review: openTo(ALL_BUT_TASKS).returning<Review>().takes(byId),
  answerReview: openTo(personWhoMay("answer a review"))
    .returning()
    .takes(byId.extend({ approved: z.boolean(), note: z.string().max(10_000).optional() })),
  givenRules: openTo(ALL_BUT_TASKS).returning<GivenRule[]>().takes(session),
  pauseHolds: openTo(personWhoMay("let a session write without waiting for rules or reviews"))
    .returning()
    .takes(session.extend({ paused: z.boolean() })),
};

import * as z from "zod";
import type { ContextEntry, GivenRule, Problem, Review, WriteActivity } from "./context";
import { name, path } from "./fields";
import { returning } from "./peer";

const session = z.object({ agent: name, id: name });
const hookCall = z.object({ agent: name, payload: z.string(), pid: z.int(), at: z.number() });

export const contextRequests = {
  /** `folder` is the workspace folder that holds the file. */
  context: returning<{ context: ContextEntry[]; problems: Problem[] }>().takes(z.object({ path, folder: path })),
  /** `folders` are those of the window that asks. */
  writeActivity: returning<WriteActivity>().takes(z.object({ folders: z.array(path) })),
  /** All the files with unsaved changes in the caller's window. */
  unsavedFiles: returning().takes(z.object({ paths: z.array(path) })),
  review: returning<Review>().takes(z.object({ id: name })),
  answerReview: returning().takes(
    z.object({ id: name, approved: z.boolean(), note: z.string().max(10_000).optional() }),
  ),
  givenRules: returning<GivenRule[]>().takes(session),
  pauseHolds: returning().takes(session.extend({ paused: z.boolean() })),
  /**
   * From the hook client, which sends no hello. `output` is what the hook prints. With `waitMs`, the write needs a review:
   * the client asks `reviewedHook`, and prints this `output` only if that gives no answer in time.
   */
  hook: returning<{ output: string; waitMs?: number }>().takes(hookCall),
  reviewedHook: returning<{ output: string }>().takes(hookCall),
};

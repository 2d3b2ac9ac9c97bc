import * as z from "zod";
import { ALL_BUT_TASKS, openTo, personWhoMay } from "../access";
import { name, path } from "../fields";
import {
  type Comment,
  type CommentBatch,
  MAX_COMMENT_CHARACTERS,
  MAX_QUOTE_CHARACTERS,
  type Prompting,
} from "../review/comment";
import type { Task } from "../task";

/** A worktree, a task or a session. */
const work = z.object({ id: name, agent: name.optional() });
const text = z
  .string()
  .max(MAX_COMMENT_CHARACTERS, "is longer than 10,000 characters")
  .refine((typed) => typed.trim() !== "", "is empty");
const commentIds = z.object({ ids: z.array(name) });
const COMMENTER = personWhoMay("comment as the user");

export const reviewRequests = {
  comments: openTo(ALL_BUT_TASKS).returning<CommentBatch>().takes(work),
  /** Those of the subjects that have any. */
  commentBatches: openTo(ALL_BUT_TASKS)
    .returning<CommentBatch[]>()
    .takes(z.object({ folders: z.array(path).optional() })),
  /** A relative `path` is from the subject's top. With no `quote`, the lines are read from the file. */
  addComment: openTo(COMMENTER)
    .returning<Comment>()
    .takes(
      work.extend({
        path,
        side: z.enum(["before", "after"]).optional(),
        line: z.int().min(1),
        endLine: z.int().min(1).optional(),
        quote: z.string().max(MAX_QUOTE_CHARACTERS).optional(),
        text,
      }),
    ),
  /** A finding that is edited is kept. */
  editComment: openTo(COMMENTER)
    .returning()
    .takes(z.object({ id: name, text })),
  keepComments: openTo(COMMENTER).returning<Comment[]>().takes(commentIds),
  dropComments: openTo(COMMENTER).returning<Comment[]>().takes(commentIds),
  /** Findings that are undecided stay, unless `withUndecided` is set. */
  sendComments: openTo(COMMENTER)
    .returning<Prompting & { sent: number }>()
    .takes(work.extend({ withUndecided: z.boolean().optional() })),
  /** Returns once the reviewer's task is queued. `turn` is a number or an id. */
  requestReview: openTo(ALL_BUT_TASKS)
    .returning<Task>()
    .takes(
      work.extend({
        turn: z.union([z.int().min(1), name]).optional(),
        reviewer: name.optional(),
        model: name.optional(),
        background: z.boolean().optional(),
      }),
    ),
};

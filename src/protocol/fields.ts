import * as z from "zod";
import { MAX_PROMPT_CHARACTERS } from "./task";

export const nothing = z.object({});
export const name = z.string().min(1, "is empty").max(4096);
export const path = name;
export const commitId = z.string().regex(/^[\da-f]{40,64}$/);
export const promptText = z
  .string()
  .max(MAX_PROMPT_CHARACTERS, "is longer than a million characters; put it in a file and name the file")
  .refine((text) => text.trim() !== "", "is empty");
export const environment = z.record(z.string(), z.string());
export const terminalSize = z.object({ columns: z.int().min(2).max(2000), rows: z.int().min(2).max(1000) });
export type TerminalSize = z.output<typeof terminalSize>;
export const byId = z.object({ id: name });
/** A session by its id, or by a start of it that no other shares. */
export const sessionTarget = z.object({ id: name, agent: name.optional() });
/** What a new worktree starts from. */
export const startWish = z.object({ base: name.optional(), withChanges: z.boolean().optional() });

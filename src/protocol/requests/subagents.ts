import * as z from "zod";
import { ANYONE, openTo, personWhoMay } from "../access";
import type { Problem } from "../context";
import { name, path } from "../fields";
import type { SubagentSummary } from "../task";

export const subagentRequests = {
  subagents: openTo(ANYONE)
    .returning<{ subagents: SubagentSummary[]; problems: Problem[] }>()
    .takes(z.object({ cwd: path })),
  approveSubagent: openTo(personWhoMay("approve a subagent"))
    .returning()
    .takes(z.object({ name, cwd: path, digest: name.optional() })),
  /** Replaces those that this client registered before. They last until it disconnects. */
  registerSubagents: openTo(personWhoMay("register a subagent"))
    .returning()
    .takes(z.object({ definitions: z.array(z.looseObject({ name, prompt: z.string() })) })),
};

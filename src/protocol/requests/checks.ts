import * as z from "zod";
import { ALL_BUT_TASKS, ANYONE, openTo, personWhoMay } from "../access";
import { byId, name, nothing, path } from "../fields";
import type { CheckList, CheckReport, CheckResult } from "../turns/check";

const project = z.object({ cwd: path });
const findings = z.array(z.object({ path, line: z.int(), message: z.string() }));
const problemsSeen = z.object({
  findings,
  /** Those that an earlier turn caused, and that are still there. */
  unmended: findings.optional(),
  /** The files that could not be looked at, each with the reason. */
  unseen: z.array(z.object({ path, reason: z.string() })),
});
export type ProblemsSeen = z.output<typeof problemsSeen>;

export const checkRequests = {
  checks: openTo(ANYONE).returning<CheckList>().takes(project),
  /** `digest` is that of the list which the person saw. */
  approveChecks: openTo(personWhoMay("approve checks"))
    .returning<CheckList>()
    .takes(project.extend({ digest: name.optional() })),
  /** A check runs outside an agent's sandbox and policy. */
  runChecks: openTo(personWhoMay("run checks")).returning<CheckResult[]>().takes(project),
  checkReports: openTo(ALL_BUT_TASKS).returning<CheckReport[]>().takes(nothing),
  /** A window's answer to the notice `lookForProblems`. */
  problemsSeen: openTo(personWhoMay("report the editor's problems")).returning().takes(byId.extend(problemsSeen.shape)),
};

import { rootOf } from "../../context/rules/rulebook";
import { HandbellError } from "../../platform/errors";
import { isFolder } from "../../platform/files";
import type { checkRequests } from "../../protocol/requests/checks";
import { isSetup } from "../../protocol/turns/check";
import type { Caller } from "../caller";
import type { HubHandlers } from "../dispatcher";
import type { Services } from "../services";

type Dependencies = Pick<Services, "projectChecks" | "checking" | "checkBoard" | "editorProblems">;

export function checkHandlers(
  { projectChecks, checking, checkBoard, editorProblems }: Dependencies,
  caller: Caller,
): HubHandlers<typeof checkRequests> {
  const projectAt = (cwd: string) => {
    if (!isFolder(cwd)) throw new HandbellError("usage", `There is no folder ${cwd}.`);
    return rootOf(cwd);
  };
  return {
    checks: ({ cwd }) => projectChecks.list(projectAt(cwd), caller.env),
    approveChecks: ({ cwd, digest }) => projectChecks.approve(projectAt(cwd), caller.env, digest),
    runChecks: async ({ cwd }) => {
      const { root, checks: listed } = await projectChecks.list(projectAt(cwd), caller.env);
      const checks = listed.filter((check) => !isSetup(check));
      const due = checks.flatMap(({ inForce }) => (inForce ? { check: inForce } : []));
      const work = { due, unapproved: checks.filter(({ inForce }) => !inForce) };
      const occasion = { root, env: caller.env, cancelled: caller.peer.closed };
      const { results } = await checking.check({ owner: `person:${root}` }, work, occasion);
      return results.map(({ findings, news, ...result }) => result);
    },
    checkReports: () => checkBoard.all,
    problemsSeen: ({ id, ...seen }) => editorProblems.answer(id, seen),
  };
}

import { relative, sep } from "node:path";
import { agentNamed } from "../../agents";
import { ownerOfTask, type TurnLog } from "../../checkout/turns/turn-log";
import type { TurnRecorder } from "../../checkout/turns/turn-recorder";
import { newsOfUndos } from "../../checkout/turns/undoing";
import { usefulPartOf } from "../../context/checks/check-output";
import type { ProjectChecks } from "../../context/checks/project-checks";
import { continuationFor, describeFailures, type TurnChecking } from "../../context/checks/turn-checking";
import type { Holds } from "../../context/holds";
import { rootOf } from "../../context/rules/rulebook";
import type { Environment } from "../../platform/environment";
import { realPath } from "../../platform/files";
import { count } from "../../platform/text";
import { sessionKey } from "../../protocol/session";
import { isFailure, type ProjectCheck, USUAL_CHECK_SECONDS } from "../../protocol/turns/check";
import type { TaskRecord, TaskRecords } from "../../tasks/records";
import { redact } from "../../tasks/run/task-log";
import type { TaskTurns, Verdict } from "../../tasks/run/task-run";
import type { EditorProblems } from "./editor-problems";
import { recordsOfSession } from "./turn-directory";

/** Nobody sits waiting for a task to start. */
const PATIENCE_MS = 30_000;
const STORED_OUTPUT_CHARACTERS = 20_000;

interface Dependencies {
  turnLog: TurnLog;
  recorder: TurnRecorder;
  taskRecords: TaskRecords;
  projectChecks: ProjectChecks;
  checking: TurnChecking;
  editorProblems: EditorProblems;
  holds: Holds;
  maxRounds(): number;
}

/** A task is one turn, which its runner opens and ends. So it needs no hooks, and is the same on every agent. */
export function turnsOfTasks(dependencies: Dependencies): TaskTurns {
  const { turnLog, recorder, taskRecords, projectChecks, checking, editorProblems, holds, maxRounds } = dependencies;
  const sessionOf = ({ task }: TaskRecord) => sessionKey({ agent: task.agent, id: task.sessionId ?? task.id });

  async function judge(record: TaskRecord, env: Environment, cancelled: AbortSignal): Promise<Verdict> {
    const { task, plan } = record;
    // What fails is what it was asked to look at.
    if (task.review) return { checks: [], hasFailures: false, hasRules: false };
    const [owner, folder, root] = [ownerOfTask(task.id), realPath(task.cwd), rootOf(task.cwd)];
    const { own, all, doubtful, isWhole } = await recorder.changedSoFar(owner);
    // Without hooks, nothing tells of a command.
    const isKnown = isWhole && recorder.open.get(owner)?.watched !== undefined;
    const work = projectChecks.dueFor(root, all, isKnown);
    const asked = (plan.checks ?? []).map((run): ProjectCheck => {
      return {
        name: run,
        run,
        folder: relative(root, folder).replaceAll(sep, "/"),
        match: [],
        when: "end",
        seconds: USUAL_CHECK_SECONDS,
      };
    });
    // A task that has changed nothing must not pass for one that has made these hold.
    work.due.push(...asked.map((check) => ({ check, files: isKnown ? all : undefined, isWanted: true })));
    const occasion = { root, env, cancelled, ...recorder.excusesOf(owner) };
    if (work.due.length > 0) task.activity = "checking";
    const { results } = await checking.check({ owner, task: task.id }, work, occasion);

    const rounds = record.checkRounds ?? 0;
    const failures = rounds < maxRounds() ? describeFailures(results, work.due) : undefined;
    const writer = { agent: agentNamed(task.agent), session: sessionOf(record), folder, root };
    const rules = record.wasGivenRules ? undefined : holds.rulesAfterChanges(writer, own);
    const failed = results.filter(isFailure).map(({ name, outcome }) => {
      const how = {
        "could not start": "could not start",
        "failed before": "fails, with errors that are not from this task",
      }[String(outcome)];
      return `The check "${name}" ${how ?? (rounds > 0 ? `still fails after ${count(rounds, "more round")}` : "fails")}.`;
    });
    return {
      checks: results.map(({ name, passed, outcome, output }) => ({
        name,
        passed,
        outcome,
        output: redact(usefulPartOf(output, STORED_OUTPUT_CHARACTERS)),
      })),
      continuation: continuationFor({ failures, doubtful, rules }),
      hasFailures: failures !== undefined,
      hasRules: Boolean(rules),
      error: failed.join(" ") || undefined,
    };
  }

  return {
    judge,
    async begin(record) {
      const { task } = record;
      const owner = ownerOfTask(task.id);
      if (await recorder.goOn(owner, PATIENCE_MS)) return;
      // An earlier release's hub started it.
      if (task.attempts.length > 0) return;
      editorProblems.noteEarlier(task.cwd);
      await recorder.begin(owner, task.cwd, task.prompt, PATIENCE_MS);
    },
    newsFor(record) {
      const news = newsOfUndos(recordsOfSession(turnLog, taskRecords.all.values(), sessionOf(record)), turnLog);
      news?.noteTold();
      return news?.text;
    },
    end: ({ task }, hasLooked) => recorder.end(ownerOfTask(task.id), { hasLooked }),
  };
}

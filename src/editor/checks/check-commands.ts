import { basename } from "node:path";
import * as vscode from "vscode";
import { HandbellError } from "../../platform/errors";
import { count } from "../../platform/text";
import {
  APPROVAL_WARNING,
  awaitsApproval,
  type CheckResult,
  describeListed,
  describeResults,
  isFailure,
  NO_CHECKS,
} from "../../protocol/turns/check";
import { askInDialog, type CommandTable, chosen, completeWalkthroughStep, offer, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { nothingToChoose, pickWorkspaceFolder, sessionFor, type Target, taskFor } from "../pickers";
import { showCheckFindings } from "./check-diagnostics";
import { NewProblems } from "./new-problems";

const NOT_CHECKED = "No check has run on its latest turn.";
/** A dialog does not scroll well, and a person must be able to read all that they approve. */
const MAX_DIALOG_CHARACTERS = 1500;

/** Checks in the editor: their approval, their output, and the window's own part in them. */
export function checkCommands(services: EditorServices): CommandTable {
  const { hub, documents } = services;
  const folderOf = (given: unknown) =>
    typeof given === "string" ? given : pickWorkspaceFolder(vscode.window.activeTextEditor?.document.uri);
  const showResults = (title: string, results: CheckResult[] = []) => {
    if (results.length === 0) throw nothingToChoose(NOT_CHECKED);
    return documents.showText(
      `Checks of ${title}`,
      `${describeResults(results, { withOutputOfPassed: true })}\n`,
      ".log",
    );
  };

  showCheckFindings(services);
  new NewProblems(services).answerHub();
  // Once for each wording, since every turn brings the news again.
  const offered = new Set<string>();
  hub.onNotice("checksAwaitApproval", async ({ root }) => {
    const { digest } = await hub.request("checks", { cwd: root }).catch(() => ({ digest: "" }));
    if (offered.size === offered.add(root + digest).size) return;
    void offer("info", `The checks of ${basename(root)} are new or changed, and wait for your approval.`, {
      "Review…": running("approveChecks", root),
    });
  });

  return {
    approveChecks: async (given?: unknown) => {
      const { root, checks, problems, warnings, digest } = await hub.request("checks", { cwd: await folderOf(given) });
      if (problems.length > 0) throw new HandbellError("usage", `Correct these first: ${problems.join(" ")}`);
      if (checks.length === 0) throw nothingToChoose(NO_CHECKS);
      const [name, list] = [basename(root), [...checks.map(describeListed), ...warnings].join("\n\n")];
      if (!checks.some(awaitsApproval)) {
        completeWalkthroughStep("checks");
        return documents.showText(`Checks of ${name}`, `${list}\n`);
      }
      const isLong = list.length > MAX_DIALOG_CHARACTERS;
      if (isLong) await documents.showText(`Checks of ${name}`, `${list}\n`);
      const question = `Let the checks of ${name} run by themselves after an agent's work?`;
      if (isLong) await chosen(vscode.window.showInformationMessage("Read the checks, and then go on.", "Go On…"));
      const shown = isLong ? `These are the ${count(checks.length, "check")} in the open tab.` : list;
      await chosen(askInDialog(question, `${shown}\n\n${APPROVAL_WARNING}`, "Approve"));
      await hub.request("approveChecks", { cwd: root, digest });
      completeWalkthroughStep("checks");
    },
    runChecks: async (given?: unknown) => {
      const cwd = await folderOf(given);
      const progress = { location: vscode.ProgressLocation.Window, title: "Running the project's checks" };
      const results = await vscode.window.withProgress(progress, () => hub.request("runChecks", { cwd }));
      if (results.length === 0) throw nothingToChoose(NO_CHECKS);
      const summary = results.map(({ name, outcome }) => `${name}: ${outcome}.`).join(" ");
      void offer(results.some(isFailure) ? "warning" : "info", summary, {
        "Show Output": () => showResults(basename(cwd), results),
        ...(results.some(({ outcome }) => outcome === "not approved") && { "Review…": running("approveChecks", cwd) }),
      });
      return results;
    },
    showChecks: async (target: Target) => {
      const none = "No check has run on a session's latest turn.";
      const { id, agent, title, host } = await sessionFor(services, target, ({ checkState }) => checkState, none);
      const reports = await hub.request("checkReports", {}, host);
      await showResults(title, reports.find(({ session }) => session?.id === id && session.agent === agent)?.results);
    },
    showTaskChecks: async (target: Target) => {
      const task = await taskFor(services, target, ({ checks }) => checks, "No task has had checks yet.");
      await showResults(task.description, task.checks);
    },
  };
}

import * as vscode from "vscode";
import { count, oneLine } from "../../platform/text";
import { idWhereItRan } from "../../protocol/hosts/remote-ids";
import type { TurnOwner, UndoWish } from "../../protocol/requests/turns";
import { describeActions, describeObstacles, type Undoing } from "../../protocol/turns/turn";
import { listFiles } from "../../protocol/worktrees/worktree";
import { askInDialog, type CommandTable, chosen, completeWalkthroughStep, offer, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { NO_SESSION, NO_TASK, sessionFor, type Target, taskFor } from "../pickers";

const DOUBTFUL = "These would take out changes whose author is not known. They may be yours or another agent's:";
const AT_A_CONFLICT = "Take out the later change first. The other files can also be undone one by one.";

/** Each says what it will do, and does nothing but that. */
export function undoCommands(services: EditorServices): CommandTable {
  const { hub } = services;
  const ofSession = async (target: Target): Promise<TurnOwner> => {
    const { id, agent } = await sessionFor(services, target, ({ transcript }) => transcript, NO_SESSION);
    return { id, agent };
  };
  const ofTask = async (target: Target): Promise<TurnOwner> => {
    const task = await taskFor(services, target, ({ startedAt }) => startedAt, NO_TASK);
    return { id: idWhereItRan(task), agent: task.agent, task: idWhereItRan(task) };
  };

  async function undo(owner: TurnOwner, wish: UndoWish): Promise<Undoing> {
    const plan = await unlessObstructed(await hub.request("undo", { ...owner, ...wish, isDryRun: true }));
    const exact = { ...owner, ...wish, turn: plan.id };
    const wider =
      plan.unknown.length > 0 ? await hub.request("undo", { ...exact, withUnknown: true, isDryRun: true }) : undefined;
    const doubtful = new Set(plan.unknown);
    const actions = wider?.actions.filter(({ path }) => doubtful.has(path)) ?? [];
    const paragraphs = [
      plan.files.length > 0 && `${describeActions(plan)}\n\nWhat you and other agents have done since is kept.`,
      wider && `${DOUBTFUL}\n${describeActions({ ...wider, actions }) || listFiles(plan.unknown)}`,
      ...plan.notes,
    ];
    const widerAnswer = plan.files.length > 0 ? "Undo Those Too" : "Undo Anyway";
    const answers = [...(plan.files.length > 0 || !wider ? ["Undo"] : []), ...(wider ? [widerAnswer] : [])];
    const question = `Undo ${wish.files ? "a part of " : ""}${nameOf(plan)}?`;
    const detail = paragraphs.filter(Boolean).join("\n\n") || "The files are like that already.";
    const withUnknown = (await chosen(askInDialog(question, detail, ...answers))) === widerAnswer;
    const { digest } = withUnknown && wider ? await unlessObstructed(wider) : plan;
    const done = await hub.request("undo", { ...exact, withUnknown, digest });
    completeWalkthroughStep("undo");
    if (done.warning) void offer("warning", done.warning);
    void offer("info", `Undid ${nameOf(done)} in ${count(done.files.length, "file")}.`, {
      "Redo…": running(owner.task ? "redoTask" : "redoTurn", owner.task ?? owner, { turn: done.id }),
    });
    return done;
  }

  async function redo(owner: TurnOwner, { turn }: UndoWish): Promise<Undoing> {
    const plan = await unlessObstructed(await hub.request("redo", { ...owner, turn, isDryRun: true }));
    const detail = describeActions(plan) || "The files are like that already.";
    await chosen(askInDialog(`Put back what was undone of ${nameOf(plan)}?`, detail, "Redo"));
    const done = await hub.request("redo", { ...owner, turn: plan.id, digest: plan.digest });
    if (done.warning) void offer("warning", done.warning);
    return done;
  }

  // A row's menu passes the selection as its second argument.
  const wishIn = (given: UndoWish | undefined): UndoWish => ({ turn: given?.turn, files: given?.files });
  return {
    undoTurn: async (target: Target, wish?: UndoWish) => undo(await ofSession(target), wishIn(wish)),
    undoTask: async (target: Target, wish?: UndoWish) => undo(await ofTask(target), wishIn(wish)),
    redoTurn: async (target: Target, wish?: UndoWish) => redo(await ofSession(target), wishIn(wish)),
    redoTask: async (target: Target, wish?: UndoWish) => redo(await ofTask(target), wishIn(wish)),
  };
}

function nameOf({ prompt }: Undoing): string {
  return `"${oneLine(prompt, 60)}"`;
}

/** A notification would cut the names off. */
async function unlessObstructed(plan: Undoing): Promise<Undoing> {
  const obstacles = describeObstacles(plan);
  if (!obstacles) return plan;
  const advice = plan.conflicts.length > 0 ? `\n\n${AT_A_CONFLICT}` : "";
  await askInDialog(`Something is in the way of ${nameOf(plan)}.`, obstacles + advice);
  throw new vscode.CancellationError();
}

import { HandbellError } from "../../platform/errors";
import { count, oneLine } from "../../platform/text";
import type { TurnOwner, UndoWish } from "../../protocol/requests/turns";
import { describeActions, describeObstacles, describeUnknown, type Undoing } from "../../protocol/turns/turn";
import { askInDialog, type CommandTable, chosen, completeWalkthroughStep, offer, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { NO_SESSION, NO_TASK, sessionFor, type Target, taskFor } from "../pickers";

const UNDO = "Undo";
const UNDO_UNKNOWN_TOO = "Undo Those Too";

/** Each says what it will do, and does nothing but that. */
export function undoCommands(services: EditorServices): CommandTable {
  const { hub } = services;
  const ofSession = async (target: Target): Promise<TurnOwner> => {
    const { id, agent } = await sessionFor(services, target, ({ transcript }) => transcript, NO_SESSION);
    return { id, agent };
  };
  const ofTask = async (target: Target): Promise<TurnOwner> => {
    const { id, agent } = await taskFor(services, target, ({ startedAt }) => startedAt, NO_TASK);
    return { id, agent, task: id };
  };

  async function undo(owner: TurnOwner, wish: UndoWish): Promise<Undoing> {
    const plan = unlessObstructed(await hub.request("undo", { ...owner, ...wish, isDryRun: true }));
    const { id: turn, digest, files, unknown, notes } = plan;
    const actions =
      files.length > 0 && `${describeActions(plan)}\n\nWhat you and other agents have done since is kept.`;
    const detail = [actions, describeUnknown(plan), ...notes].filter(Boolean).join("\n\n");
    const answers = [
      ...(files.length > 0 || unknown.length === 0 ? [UNDO] : []),
      ...(unknown.length > 0 ? [UNDO_UNKNOWN_TOO] : []),
    ];
    const answer = await chosen(
      askInDialog(`Undo ${nameOf(plan)}?`, detail || "The files are like that already.", ...answers),
    );
    if (answer === UNDO_UNKNOWN_TOO) return undo(owner, { ...wish, turn, withUnknown: true });
    const done = await hub.request("undo", { ...owner, ...wish, turn, digest });
    completeWalkthroughStep("undo");
    void offer("info", `Undid ${nameOf(done)} in ${count(done.files.length, "file")}.`, {
      "Redo…": owner.task ? running("redoTask", owner.task) : running("redoTurn", owner),
    });
    return done;
  }

  async function redo(owner: TurnOwner): Promise<Undoing> {
    const plan = unlessObstructed(await hub.request("redo", { ...owner, isDryRun: true }));
    const detail = describeActions(plan) || "The files are like that already.";
    await chosen(askInDialog(`Put back what was undone of ${nameOf(plan)}?`, detail, "Redo"));
    return hub.request("redo", { ...owner, digest: plan.digest });
  }

  // A row's menu passes the selection as its second argument.
  const wishIn = (given: UndoWish | undefined): UndoWish => ({ turn: given?.turn, files: given?.files });
  return {
    undoTurn: async (target: Target, wish?: UndoWish) => undo(await ofSession(target), wishIn(wish)),
    undoTask: async (target: Target, wish?: UndoWish) => undo(await ofTask(target), wishIn(wish)),
    redoTurn: async (target: Target) => redo(await ofSession(target)),
    redoTask: async (target: Target) => redo(await ofTask(target)),
  };
}

function nameOf({ prompt }: Undoing): string {
  return `"${oneLine(prompt, 60)}"`;
}

function unlessObstructed(plan: Undoing): Undoing {
  const obstacles = describeObstacles(plan);
  if (obstacles) throw new HandbellError("refused", obstacles);
  return plan;
}

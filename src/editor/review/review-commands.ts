import { HandbellError } from "../../platform/errors";
import { partsOfId } from "../../protocol/hosts/remote-ids";
import type { Subject } from "../../protocol/review/comment";
import { hasEnded } from "../../protocol/task";
import { type CommandTable, offer, running } from "../commands";
import { askToConnect } from "../connect-offers";
import type { EditorServices } from "../editor-services";
import { nothingToChoose, pick, sessionChoices, type Target, taskChoices, worktreeChoices } from "../pickers";

const DIFF_COMMANDS = { worktree: "showWorktreeDiff", task: "showTaskChanges", session: "showChanges" };

export function reviewCommands(services: EditorServices): CommandTable {
  const { hub } = services;

  const pickWork = async () => {
    const choices = await Promise.all([
      worktreeChoices(services),
      sessionChoices(services, ({ transcript, worktree, host }) => transcript && !worktree && !host),
      taskChoices(services, ({ state, worktree, review }) => hasEnded(state) && !worktree && !review),
    ]);
    if (choices.flat().length === 0) throw nothingToChoose("There is no work to review yet.");
    return pick<{ id: string; agent?: string }>("Choose the work to review", choices.flat());
  };

  return {
    requestReview: async (target: Target, options?: { turn?: string }) => {
      const { id, agent } =
        typeof target === "string" ? { id: target, agent: undefined } : (target ?? (await pickWork()));
      const { host } = partsOfId(id);
      if (host)
        throw new HandbellError(
          "usage",
          `To have work on ${host} reviewed, run: handbell review --host ${host} ${partsOfId(id).id}`,
        );
      const choices = (await hub.request("agents", {}))
        .filter(({ installed }) => installed)
        .sort((a, b) => Number(a.id === agent) - Number(b.id === agent))
        .map((value) => ({
          value,
          label: value.label,
          description: value.id === agent ? "its author, in a new session" : "",
        }));
      const reviewer = await pick("Choose the reviewer", choices);
      await askToConnect(services, reviewer.id);
      const task = await hub.request("requestReview", {
        id,
        agent,
        turn: options?.turn,
        reviewer: reviewer.id,
        background: true,
      });
      void offer("info", `${reviewer.label} is reviewing. Its findings will arrive as comments in the diff.`);
      return task;
    },
    showReviewed: ({ kind, id, agent }: Subject) =>
      running(DIFF_COMMANDS[kind], kind === "session" ? { id, agent } : id)(),
  };
}

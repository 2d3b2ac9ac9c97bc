import { basename, dirname, join } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { HandbellError } from "../../platform/errors";
import { realPath } from "../../platform/files";
import { age, count, oneLine } from "../../platform/text";
import type { HubClient } from "../../protocol/client";
import type { TurnOwner } from "../../protocol/requests/turns";
import {
  describeActions,
  describeObstacles,
  describeUnknown,
  type Turn,
  type Undoing,
} from "../../protocol/turns/turn";
import { withHub } from "../hub-access";
import { print, printExactly, table, tell } from "../output";
import { sessionCommand } from "../sessions/session-command";
import { findSessionOrTask } from "../sessions/session-or-task";

const DRY_RUN = ["--dry-run", "say what it would do, and change nothing"] as const;

export function addTurnCommands(program: Command): void {
  const targeted = (name: string, description: string) =>
    sessionCommand(program, name, description, "of a session or a task");
  const withOwner = <Result>(
    id: string,
    agent: string | undefined,
    use: (hub: HubClient, owner: TurnOwner) => Promise<Result>,
  ) =>
    withHub(async (hub) => {
      const found = await findSessionOrTask(hub, id, agent);
      return use(hub, { id: found.id, agent: found.agent, task: found.kind === "task" ? found.id : undefined });
    });

  targeted("turns", "list its turns, with the files that each changed").action(
    async (id: string, { agent }, command: Command) => {
      const turns = await withOwner(id, agent, (hub, owner) => hub.request("turns", owner));
      print(command, turns, describeTurns);
    },
  );

  targeted("changes", "print what its turns changed, as a unified diff")
    .option("--turn <number>", "only this turn's changes", turnNumber)
    .action(async (id: string, { agent, turn }, command: Command) => {
      const changes = await withOwner(id, agent, (hub, owner) => hub.request("turnDiff", { ...owner, turn }));
      changes.notes.forEach(tell);
      if (changes.diff === "") tell("No changes.");
      printExactly(command, changes, changes.diff);
    });

  targeted("undo", "take a turn's changes out of the files, and keep what was done since")
    .option("--turn <number>", "this turn (default: the last that changed files)", turnNumber)
    .option("--file <path>", "only this file or folder; repeat it for more", (path: string, earlier: string[] = []) => [
      ...earlier,
      // A link is undone as a link.
      join(realPath(dirname(path)), basename(path)),
    ])
    .option("--include-unknown", "also the changes whose author is not known")
    .option(...DRY_RUN)
    .action(
      async (
        id: string,
        { agent, turn, file: files, includeUnknown: withUnknown, dryRun: isDryRun },
        command: Command,
      ) => {
        const done = await withOwner(id, agent, (hub, owner) =>
          hub.request("undo", { ...owner, turn, files, withUnknown, isDryRun }),
        );
        const unknown = describeUnknown(done);
        const advice =
          unknown && `${unknown}\nTo undo that too: handbell undo ${id} --turn ${done.turn} --include-unknown`;
        if (advice && done.files.length + done.conflicts.length === 0)
          throw new HandbellError("refused", `Nothing was undone. ${advice}`);
        report(command, done, `${isDryRun ? "Would undo" : "Undid"}${files ? " a part of" : ""}`);
        if (advice) tell(advice);
        if (!isDryRun) tell(`To take this back: handbell redo ${id}`);
      },
    );

  targeted("redo", "take its last undo back")
    .option(...DRY_RUN)
    .action(async (id: string, { agent, dryRun: isDryRun }, command: Command) => {
      const done = await withOwner(id, agent, (hub, owner) => hub.request("redo", { ...owner, isDryRun }));
      report(command, { ...done, notes: [] }, isDryRun ? "Would put back" : "Put back");
    });
}

function report(command: Command, undoing: Undoing, deed: string): void {
  const obstacles = describeObstacles(undoing);
  if (obstacles) throw new HandbellError("refused", obstacles);
  const { turn, prompt, checkout, notes } = undoing;
  const actions = describeActions(undoing) || "The files were like that already.";
  print(command, undoing, () => `${deed} turn ${turn}, "${oneLine(prompt, 60)}", in ${checkout}:\n${actions}`);
  if (undoing.warning) tell(undoing.warning);
  notes.forEach(tell);
}

function describeTurns(turns: Turn[]): string {
  if (turns.length === 0) return "No turns yet.";
  const sum = ({ changes }: Turn, side: "added" | "removed") =>
    changes.reduce((lines, file) => lines + (file[side] ?? 0), 0);
  const rows = turns.map((turn) => {
    const { changes, files, noCheckpoint, endedAt } = turn;
    const undone = changes.filter(({ isUndone }) => isUndone).length;
    const marks = [
      noCheckpoint && "no checkpoint",
      !noCheckpoint && !endedAt && "not ended",
      undone > 0 && (undone < changes.length ? "partly undone" : "undone"),
      changes.some(({ isAuthorUnknown }) => isAuthorUnknown) && "author unknown",
    ];
    const names = files.length > 2 ? count(files.length, "file") : files.join(", ");
    const lines = files.length > 0 ? `+${sum(turn, "added")} -${sum(turn, "removed")}` : "";
    return [String(turn.turn), age(turn.startedAt), turn.prompt, names, lines, marks.filter(Boolean).join(", ")];
  });
  const reasons = [
    ...new Set(turns.flatMap(({ noCheckpoint }) => (noCheckpoint ? `No checkpoint: ${noCheckpoint}` : []))),
  ];
  const notes = turns.flatMap(({ turn, notes }) => notes.map((note) => `Turn ${turn}: ${note}`));
  const remarks = [...reasons, ...notes].join("\n");
  return `${table(["TURN", "AGE", "PROMPT", "FILES", "LINES", "NOTE"], rows)}\n\n${remarks}`.trim();
}

function turnNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a number that "handbell turns" lists.');
  return Number(text);
}

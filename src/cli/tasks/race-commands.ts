import { resolve } from "node:path";
import type { Command } from "commander";
import { HandbellError, messageOf } from "../../platform/errors";
import { oneLine } from "../../platform/text";
import { describeEnd, hasEnded, type Task } from "../../protocol/task";
import { askingEachHub } from "../../protocol/task-waiting";
import { stateOfChecks } from "../../protocol/turns/check";
import { describeLines } from "../../protocol/worktrees/overview";
import {
  describeCostOf,
  describeDiscarding,
  describeTimeOf,
  entrantNamed,
  type Race,
} from "../../protocol/worktrees/race";
import { request } from "../hub-access";
import { promptWithInput } from "../input/prompts";
import { EXIT_CODES, print, table, tell } from "../output";
import { describeApplied, here } from "../worktrees/worktree-commands";
import { landingWishOf, withLandingOptions } from "../worktrees/worktree-options";
import { whileTellingOfSetup } from "./following";
import { collect, withJobOptions } from "./job-options";

export function addRaceCommands(task: Command): void {
  const race = task
    .command("race")
    .description("give one job to several agents or models, each in its own worktree, and compare their work")
    .option("--agent <agent[:model]>", "an entrant; repeat it for each", collect)
    .option("--model <model>", "with one agent, an entrant; repeat it for each", collect);
  withJobOptions(race).action(async (argument: string, second: string | undefined, given, command: Command) => {
    const {
      agent,
      model,
      cwd = ".",
      timeLimit: timeLimitMinutes,
      check: checks,
      background = false,
      ...options
    } = given;
    const job = { ...options, timeLimitMinutes, checks, background, cwd: resolve(cwd) };
    const entrants = entrantsOf(agent, model);
    const queueing = request("runRace", { ...job, entrants, prompt: await promptWithInput(argument, second) });
    const idOf = ([first]: Task[]) => first?.race ?? "";
    const cancel = () => queueing.then((queued) => request("cancelRace", { id: idOf(queued) }));
    process.once("SIGINT", () => cancel().catch((error) => tell(messageOf(error))));
    const queued = await queueing;
    new Set(queued.flatMap(({ notes }) => notes)).forEach((note) => void tell(note));
    if (background) return print(command, queued, idOf);
    await whileTellingOfSetup(queued, waitForRace(idOf(queued)));
    await showRace(command, idOf(queued), true);
  });

  task
    .command("compare")
    .description("compare the entrants of a race")
    .argument("<race>")
    .action(async (id: string, _, command: Command) => print(command, await request("race", { id }), describeRace));

  withLandingOptions(
    task
      .command("keep")
      .description("apply one entrant's work, and discard that of the others")
      .argument("<id>", "of the entrant's task or worktree"),
  ).action(async (id: string, _, command: Command) =>
    print(command, await request("keepEntrant", { ...here(id), ...landingWishOf(command) }), (keeping) =>
      `${describeApplied(keeping)}\n${describeDiscarding(keeping)}`.trim(),
    ),
  );
}

export function waitForRace(id: string): Promise<Task[]> {
  const isOver = (tasks: Task[]) => tasks.every(({ state }) => hasEnded(state));
  return askingEachHub(() => request("tasksOfRace", { id, wait: true }), isOver);
}

/** As JSON it is the list of the entrants' tasks. */
export async function showRace(command: Command, id: string, hasWaited: boolean): Promise<void> {
  const tasks = await request("tasksOfRace", { id });
  const race = command.optsWithGlobals().json ? undefined : await request("race", { id });
  print(command, tasks, () => (race ? describeRace(race) : ""));
  if (!hasWaited || tasks.some(({ state }) => state === "completed")) return;
  tell("No entrant completed.");
  process.exitCode = EXIT_CODES.failed;
}

function entrantsOf(agents: string[] = [], models: string[] = []) {
  const named = agents.map(entrantNamed);
  const [only, other] = named;
  if (models.length === 0) return named;
  if (only && !only.model && !other) return models.map((model) => ({ ...only, model }));
  throw new HandbellError("usage", "--model goes with one --agent. With several, write --agent AGENT:MODEL for each.");
}

function describeRace({ id, description, entrants }: Race): string {
  const rows = entrants.map((entrant) => {
    const { name, task, worktree, fate } = entrant;
    return [
      ...[task.id, name, fate ? `${task.state}, ${fate}` : task.state, stateOfChecks(task.checks)],
      ...[
        worktree?.files?.length,
        worktree && describeLines(worktree),
        describeTimeOf(entrant),
        describeCostOf(entrant),
      ],
    ].map((cell) => String(cell ?? "-"));
  });
  const answers = entrants.flatMap(({ name, task }) => {
    const ending = hasEnded(task.state) && task.state !== "completed" && describeEnd(task);
    const text = [ending, task.response].filter(Boolean).join("\n");
    return text ? `== ${name} ==\n${text}` : [];
  });
  const isOpen = entrants.some(({ worktree }) => worktree);
  return [
    `Race ${id}: ${oneLine(description)}`,
    ...answers,
    table(["TASK", "ENTRANT", "STATE", "CHECKS", "FILES", "+/-", "TIME", "COST"], rows),
    ...(isOpen
      ? ["To read one's work: handbell worktree diff TASK [--against TASK]\nTo keep one: handbell task keep TASK"]
      : []),
  ].join("\n\n");
}

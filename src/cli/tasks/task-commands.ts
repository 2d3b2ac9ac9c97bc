import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { age } from "../../platform/text";
import type { HubClient } from "../../protocol/client";
import { TOOLS } from "../../protocol/policy";
import { describeDenials, describeEnd, EXECUTION_MODES, type Task } from "../../protocol/task";
import { describeResults } from "../../protocol/turns/check";
import { isRaceId } from "../../protocol/worktrees/race";
import { ALL_HOSTS_OPTION, chosenHost } from "../hosts/chosen-host";
import { withHub } from "../hub-access";
import { promptWithInput, STDIN_ARGUMENT } from "../input/prompts";
import { EXIT_CODES, print, shortPath, table, tell } from "../output";
import { cancelTask, queueAndWait, waitForTask } from "./following";
import { BACKGROUND_OPTION, collect, PROMPT_ARGUMENT, withJobOptions } from "./job-options";
import { addRaceCommands, showRace, waitForRace } from "./race-commands";
import { addTaskLogCommand } from "./task-log-command";
import { describeAllowing, describeTask } from "./task-text";

export function addTaskCommands(program: Command): void {
  const task = program.command("task").description("hand work to a subagent, and learn what became of it");

  const run = task
    .command("run")
    .description("run a task and print its answer")
    .option("--agent <agent>", "the agent to run it on")
    .option("--model <model>", "repeat it to name fallbacks", collect)
    .addOption(new Option("--execution-mode <mode>").choices(EXECUTION_MODES))
    .option("--host <host>", "run it on this SSH host; --cwd is then a folder there")
    .option("--worktree", "run it in a git worktree of its own");
  withJobOptions(run).action(async (argument: string, second: string | undefined, given, command: Command) => {
    const { model, cwd, timeLimit, check: checks, background = false, ...options } = given;
    const request = {
      ...options,
      background,
      prompt: await promptWithInput(argument, second),
      checks,
      models: model,
      cwd: options.host && cwd ? cwd : resolve(cwd ?? "."),
      madeIn: resolve("."),
      timeLimitMinutes: timeLimit,
    };
    await follow(command, (hub) => hub.request("runTask", request));
  });

  addRaceCommands(task);

  task
    .command("resume")
    .description("continue a task's session as a new task")
    .argument("<id>")
    .argument(...PROMPT_ARGUMENT)
    .argument(...STDIN_ARGUMENT)
    .addOption(new Option("--allow <tool...>", "tools that it may use beyond its subagent's own").choices(TOOLS))
    .option("--cwd <folder>", "work here rather than in the task's folder")
    .option("--in-checkout", "for a task in a worktree, work in the checkout that it was made from")
    .option(...BACKGROUND_OPTION)
    .action(async (id: string, argument: string, second: string | undefined, options, command: Command) => {
      const { allow, cwd, inCheckout, background } = options;
      const request = {
        id,
        allow,
        inCheckout,
        background,
        prompt: await promptWithInput(argument, second),
        cwd: cwd && resolve(cwd),
      };
      await follow(command, (hub) => hub.request("resumeTask", request));
    });

  task
    .command("retry")
    .description("run a task that has ended again, in the background")
    .argument("<id>")
    .action((id: string, _, command: Command) => follow(command, (hub) => hub.request("retryTask", { id })));

  task
    .command("status")
    .description("show a task, or a race")
    .argument("<id>")
    .option("--wait", "wait until it has ended; exit 1 unless it completed")
    .action(async (id: string, { wait }, command: Command) => {
      if (isRaceId(id) && wait) await waitForRace(id);
      if (isRaceId(id)) return showRace(command, id, wait);
      const found = wait ? await waitForTask(id) : await withHub((hub) => hub.request("task", { id }));
      print(command, found, describeTask);
      if (wait && found.state !== "completed") process.exitCode = EXIT_CODES.failed;
    });

  addTaskLogCommand(task);

  task
    .command("cancel")
    .description("end a task and all that it started, or all entrants of a race")
    .argument("<id>")
    .action(async (id: string, _, command: Command) => {
      const describe = (ended: Task) => `${ended.id} ${ended.state}`;
      if (!isRaceId(id)) return print(command, await cancelTask(id), describe);
      print(command, await withHub((hub) => hub.request("cancelRace", { id })), (all) => all.map(describe).join("\n"));
    });

  task
    .command("list")
    .description("list this project's tasks, newest first")
    .option("--all", "those of every project, as with --host and --all-hosts")
    .option(...ALL_HOSTS_OPTION)
    .action(async ({ all, allHosts }, command: Command) => {
      const isOfProject = !all && !allHosts && chosenHost() === undefined;
      const [here, answers] = await Promise.all([
        withHub((hub) => hub.request("tasks", isOfProject ? { folders: [resolve(".")], own: true } : {})),
        allHosts ? (await import("../hosts/all-hosts")).askAllHosts((hub) => hub.request("tasks", {})) : [],
      ]);
      // One that was sent from here has a record on both machines.
      const isMirrored = ({ id }: Task) => here.tasks.some(({ remoteId }) => remoteId === id);
      const remote = answers.flatMap(({ value }) => value?.tasks.filter((one) => !isMirrored(one)) ?? []);
      const tasks = allHosts
        ? here.tasks.concat(remote).sort((a, b) => b.createdAt.localeCompare(a.createdAt))
        : here.tasks;
      for (const page of [here, ...answers.map(({ value }) => value)]) page?.problems.forEach(tell);
      const row = (one: Task) => [
        one.id,
        one.questions ? "needs you" : one.state,
        one.agent,
        one.subagent,
        age(one.createdAt),
        shortPath(one.cwd, allHosts ? one.host : undefined),
        one.race ? `[${one.race}] ${one.description}` : one.description,
      ];
      print(command, tasks, () =>
        tasks.length > 0
          ? table(["ID", "STATE", "AGENT", "SUBAGENT", "AGE", "FOLDER", "TASK"], tasks.map(row))
          : "No tasks.",
      );
    });
}

async function follow(command: Command, queue: (hub: HubClient) => Promise<Task>): Promise<void> {
  const { task, hasWaited } = await queueAndWait(queue);
  if (!hasWaited) return print(command, task, ({ id }) => id);
  print(command, task, ({ response = "" }) => response);
  const denials = describeDenials(task);
  if (denials) tell(denials);
  const howToAllow = describeAllowing(task);
  if (howToAllow) tell(howToAllow);
  const unpassed = describeResults(task.checks?.filter(({ passed }) => !passed) ?? []);
  if (unpassed) tell(unpassed);
  if (task.state === "completed") return;
  tell(describeEnd(task));
  process.exitCode = EXIT_CODES.failed;
}

import { resolve } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { messageOf } from "../platform/errors";
import { age } from "../platform/text";
import type { HubClient } from "../protocol/client";
import { TOOLS } from "../protocol/policy";
import {
  askedForAllowable,
  describeDenials,
  describeEnd,
  EXECUTION_MODES,
  MAX_MINUTES,
  type Task,
} from "../protocol/task";
import { untilEnded } from "../protocol/task-waiting";
import { describeResults } from "../protocol/turns/check";
import { withHub } from "./hub-access";
import { promptWithInput, STDIN_ARGUMENT } from "./input/prompts";
import { EXIT_CODES, print, shortPath, table, tell } from "./output";
import { addTaskLogCommand } from "./task-log-command";

const CANCEL_NOTICE_MS = 9500;

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

export function addTaskCommands(program: Command): void {
  const task = program.command("task").description("hand work to a subagent, and learn what became of it");
  const promptArgument = ["<prompt>", "the job; - reads stdin"] as const;
  const background = ["--background", "print the task at once rather than wait for it"] as const;

  task
    .command("run")
    .description("run a task and print its answer")
    .argument(...promptArgument)
    .argument(...STDIN_ARGUMENT)
    .option("--agent <agent>", "the agent to run it on")
    .option("--subagent <name>", "the subagent to give it to (default: worker)")
    .option("--model <model>", "repeat it to name fallbacks", collect)
    .addOption(new Option("--execution-mode <mode>").choices(EXECUTION_MODES))
    .option("--cwd <folder>", "the folder to work in")
    .option("--worktree", "run it in a git worktree of its own")
    .option("--host <host>", "run it on this SSH host; --cwd is then a folder there")
    .option("--description <text>", "a few words to list it by")
    .option("--time-limit <minutes>", "end it after this long", minutes)
    .option("--check <command>", "a command that its work must pass; repeat it for more", collect)
    .option(
      "--allow <tool>",
      `a tool that it may use beyond its subagent's own; repeat it for more (${TOOLS.join(", ")})`,
      collectTool,
    )
    .option(...background)
    .action(async (argument: string, second: string | undefined, given, command: Command) => {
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

  task
    .command("resume")
    .description("continue a task's session as a new task")
    .argument("<id>")
    .argument(...promptArgument)
    .argument(...STDIN_ARGUMENT)
    .addOption(new Option("--allow <tool...>", "tools that it may use beyond its subagent's own").choices(TOOLS))
    .option("--cwd <folder>", "work here rather than in the task's folder")
    .option(...background)
    .action(async (id: string, argument: string, second: string | undefined, options, command: Command) => {
      const { allow, cwd, background } = options;
      const request = {
        id,
        allow,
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
    .description("show a task")
    .argument("<id>")
    .option("--wait", "wait until it has ended; exit 1 unless it completed")
    .action(async (id: string, { wait }, command: Command) => {
      const found = wait ? await waitForTask(id) : await withHub((hub) => hub.request("task", { id }));
      print(command, found, describeTask);
      if (wait && found.state !== "completed") process.exitCode = EXIT_CODES.failed;
    });

  addTaskLogCommand(task);

  task
    .command("cancel")
    .description("end a task and all that it started")
    .argument("<id>")
    .action(async (id: string, _, command: Command) =>
      print(command, await cancelTask(id), (ended) => `${ended.id} ${ended.state}`),
    );

  task
    .command("list")
    .description("list this project's tasks, newest first")
    .option("--all", "those of every project")
    .action(async ({ all }, command: Command) => {
      const { tasks, problems } = await withHub((hub) =>
        hub.request("tasks", all ? {} : { folders: [resolve(".")], own: true }),
      );
      problems.forEach(tell);
      const row = (one: Task) => [
        one.id,
        one.questions ? "needs you" : one.state,
        one.agent,
        one.subagent,
        age(one.createdAt),
        shortPath(one.cwd),
        one.description,
      ];
      print(command, tasks, () =>
        tasks.length > 0
          ? table(["ID", "STATE", "AGENT", "SUBAGENT", "AGE", "FOLDER", "TASK"], tasks.map(row))
          : "No tasks.",
      );
    });
}

/** Queues a task and, unless it is for the background, waits for its answer. Ctrl+C cancels it. */
async function follow(command: Command, queue: (hub: HubClient) => Promise<Task>): Promise<void> {
  const queueing = withHub(queue);
  // Ctrl+C may come before the task is known here, when it is being made all the same.
  const cancel = () => queueing.then(({ id }) => cancelTask(id));
  process.once("SIGINT", () => cancel().catch((error) => tell(messageOf(error))));
  const queued = await queueing;
  queued.notes.forEach(tell);
  if (queued.background) return print(command, queued, ({ id }) => id);
  const task = await waitForTask(queued.id);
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

/** A hub that does not answer is waited for far longer than a person should go on thinking that the task has stopped. */
function cancelTask(id: string): Promise<Task> {
  const notice = setTimeout(
    () => tell(`Task ${id} is not cancelled yet, and may still change files. Still trying.`),
    CANCEL_NOTICE_MS,
  );
  return withHub((hub) => hub.request("cancelTask", { id })).finally(() => clearTimeout(notice));
}

function waitForTask(id: string): Promise<Task> {
  return untilEnded(() => withHub((hub) => hub.request("task", { id, wait: true })));
}

function describeAllowing(task: Task): string | undefined {
  const { id, sessionId, allowable = [] } = task;
  if (!sessionId || allowable.length === 0) return undefined;
  const resume = `handbell task resume ${id} "Go on" --allow`;
  return askedForAllowable(task)
    ? `To allow and resume: ${resume} ${allowable.join(" ")}`
    : `It ran without ${allowable.join(", ")}. To allow some and resume: ${resume} ${allowable[0]}`;
}

function describeTask(task: Task): string {
  const attempts = task.attempts.map(
    ({ model = "default", state = "running", failure }) => `${model}: ${failure ?? state}`,
  );
  const facts = {
    Task: `${task.id} (${task.description})`,
    State: [task.state, task.activity].filter(Boolean).join(": "),
    Asks: task.questions?.map(({ id, summary }) => `${summary} (handbell questions ${id})`).join("; "),
    Runs: [task.subagent, task.agent, task.model, task.executionMode, task.pid && `pid ${task.pid}`]
      .filter(Boolean)
      .join(" · "),
    Folder: task.host ? `${task.host}:${task.cwd}` : task.cwd,
    Worktree: task.worktree,
    Delivery: task.delivery,
    Session: task.sessionId,
    Tokens: task.tokens?.toLocaleString("en"),
    Attempts: attempts.length > 1 ? attempts.join(", ") : undefined,
    Log: task.log,
  };
  const lines = Object.entries(facts).flatMap(([label, value]) => (value ? `${label.padEnd(9)} ${value}` : []));
  return [
    lines.join("\n"),
    ...task.notes,
    describeResults(task.checks ?? []),
    describeDenials(task),
    describeAllowing(task),
    task.error,
    task.response,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function collectTool(tool: string, earlier?: string[]): string[] {
  if (!TOOLS.some((known) => known === tool)) throw new InvalidArgumentError(`Choose from ${TOOLS.join(", ")}.`);
  return collect(tool, earlier);
}

function minutes(text: string): number {
  if (!/^\d*\.?\d+$/.test(text) || Number(text) > MAX_MINUTES)
    throw new InvalidArgumentError(`It must be a number of minutes, ${MAX_MINUTES} (a week) at most.`);
  return Number(text);
}

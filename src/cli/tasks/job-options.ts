import { type Command, InvalidArgumentError } from "commander";
import { TOOLS } from "../../protocol/policy";
import { MAX_MINUTES } from "../../protocol/task";
import { STDIN_ARGUMENT } from "../input/prompts";
import { withStartOptions } from "../worktrees/worktree-options";

export const PROMPT_ARGUMENT = ["<prompt>", "the job; - reads stdin"] as const;
export const BACKGROUND_OPTION = ["--background", "print the task at once rather than wait for it"] as const;

export const collect = (value: string, earlier: string[] = []) => [...earlier, value];

/** What a task and a race have in common. */
export function withJobOptions(command: Command): Command {
  return withStartOptions(command)
    .argument(...PROMPT_ARGUMENT)
    .argument(...STDIN_ARGUMENT)
    .option("--subagent <name>", "the subagent to give it to (default: worker)")
    .option("--cwd <folder>", "the folder to work in")
    .option("--description <text>", "a few words to list it by")
    .option("--time-limit <minutes>", "end it after this long", minutes)
    .option("--check <command>", "a command that its work must pass; repeat it for more", collect)
    .option(
      "--allow <tool>",
      `a tool that it may use beyond its subagent's own; repeat it for more (${TOOLS.join(", ")})`,
      collectTool,
    )
    .option(...BACKGROUND_OPTION);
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

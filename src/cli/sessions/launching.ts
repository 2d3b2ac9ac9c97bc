import { resolve } from "node:path";
import type { Command } from "commander";
import { HandbellError } from "../../platform/errors";
import { oneLine } from "../../platform/text";
import type { HubClient } from "../../protocol/client";
import type { LaunchRequest } from "../../protocol/requests/terminals";
import type { Session } from "../../protocol/session";
import type { StartWish } from "../../protocol/worktrees/worktree";
import { attachTerminal, requireTerminal, terminalSize } from "../attach";
import { withHub } from "../hub-access";
import { promptFrom } from "../input/prompts";
import { print, tell } from "../output";
import { withStartOptions } from "../worktrees/worktree-options";

export interface LaunchOptions {
  detach?: boolean;
  prompt?: string;
  cwd?: string;
}

interface NewSession {
  agent: string;
  flags: string[];
  /** Unless `--cwd` names another. */
  cwd: string;
  /** It follows the text of `--prompt`. */
  brief?: string;
}

/** Adds the options that `launch` reads. */
export function launching(command: Command, promptHelp = "submit this once it has started"): Command {
  return command
    .option("--detach", "leave it running in the background and print its id")
    .option("--prompt <text>", `${promptHelp}; - reads stdin`);
}

/** Adds what `startSession` reads. */
export function starting(command: Command, promptHelp?: string): Command {
  const withOptions = launching(command, promptHelp)
    .argument("[flags...]", "after --, the agent's own flags")
    .option("--model <model>", "the model, as the agent names it")
    .option("--cwd <folder>", "the folder to work in")
    .option("--worktree", "work in a git worktree of its own");
  return withStartOptions(withOptions);
}

export function startSession(command: Command, { agent, flags, cwd, brief }: NewSession): Promise<void> {
  const dashes = process.argv.indexOf("--");
  if (flags.length > (dashes === -1 ? 0 : process.argv.length - dashes - 1))
    throw new HandbellError(
      "usage",
      `"${oneLine(flags[0] ?? "", 60)}" is one argument too many. A prompt goes after --prompt, and the agent's own flags after --.`,
    );
  const options = command.opts<LaunchOptions & StartWish & { model?: string; worktree?: boolean }>();
  const { model, worktree, base, withChanges } = options;
  return launch(command, (hub, common) => {
    const prompt = brief && common.prompt ? `${common.prompt}\n\n${brief}` : (brief ?? common.prompt);
    const request = { ...common, prompt, agent, worktree, base, withChanges, cwd: resolve(options.cwd ?? cwd) };
    hub.onNotice("worktreeProgress", ({ message }) => tell(message));
    return model === undefined && flags.length === 0
      ? hub.request("start", request)
      : hub.request("startWithArguments", { ...request, model, args: flags });
  });
}

export async function launch(
  command: Command,
  request: (hub: HubClient, common: LaunchRequest) => Promise<Session>,
): Promise<void> {
  const { detach, prompt } = command.opts<LaunchOptions>();
  if (!detach) requireTerminal("Add --detach to run it in the background.");
  const common = {
    prompt: prompt && (await promptFrom(prompt)),
    size: detach ? undefined : terminalSize(),
    waitUntilUp: detach,
  };
  const session = await withHub((hub) => request(hub, common));
  if (!detach) return attachTerminal(session);
  if (session.state === "needs-input") tell(`The session asks: ${session.detail ?? "see its output"}`);
  print(command, session, ({ id }) => id);
}

import type { Command } from "commander";
import { HandbellError } from "../../platform/errors";

/** These and their subcommands take `--host`. So do those of `task`, where `run` has an option of its own by that name. */
const ON_HOSTS =
  `sessions start adopt attach send output withdraw interrupt stop wait read hand-off turns changes undo redo
  pin unpin rename archive unarchive mute unmute questions answer search usage worktree review comments replaced
  connect disconnect doctor grants`.split(/\s+/);

export const ALL_HOSTS_OPTION = ["--all-hosts", "also those on the machines that `handbell hosts` lists"] as const;

let chosen: string | undefined;

/** The machine that this command is about, if not this one. */
export const chosenHost = () => chosen;

export function addHostOption(program: Command): void {
  const named = program.commands.filter((command) => ON_HOSTS.includes(command.name()));
  const ofTasks = program.commands.find((command) => command.name() === "task")?.commands ?? [];
  for (const command of [...named, ...ofTasks.filter((one) => one.name() !== "run")]) {
    command.option("--host <host>", "on this SSH host; paths are then that machine's").hook("preAction", () => {
      const { host, allHosts } = command.opts();
      if (host !== undefined && allHosts) throw new HandbellError("usage", "Leave out --host or --all-hosts.");
      const relative = ["cwd", "file"].find((name) => command.opts()[name]?.startsWith("/") === false);
      if (host !== undefined && relative)
        throw new HandbellError(
          "usage",
          `With --host, --${relative} takes a whole path on ${host}, which begins with "/".`,
        );
      chosen = host;
      // Some commands pass all of their options on to the hub.
      delete command.opts().host;
    });
  }
}

/** A message that ends in a command to run, which must go to the same machine. */
export function withHostNamed(message: string): string {
  const COMMAND =
    /\bhandbell (attach|adopt|wait|withdraw|questions|answer|undo|redo|sessions|turns|(?:task|worktree|replaced) [a-z-]+)(?=[ "]|$)/gm;
  return chosen ? message.replace(COMMAND, (command) => `${command} --host ${chosen}`) : message;
}

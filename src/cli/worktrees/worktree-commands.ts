import { resolve } from "node:path";
import type { Command } from "commander";
import { HandbellError, unlessItFails } from "../../platform/errors";
import { age, localTime } from "../../platform/text";
import { describeLines } from "../../protocol/worktrees/overview";
import {
  type Application,
  describeApplication,
  describeHandingBack,
  howToRestore,
  SAVED_DAYS,
  type Worktree,
} from "../../protocol/worktrees/worktree";
import { chosenHost } from "../hosts/chosen-host";
import { request } from "../hub-access";
import { print, printExactly, shortPath, table, tell } from "../output";
import { fetchWorktree, remoteWorktreeOf, whereverItIs } from "./remote-worktrees";
import { howToTakeBack } from "./replaced-commands";
import { landingWishOf, withLandingOptions } from "./worktree-options";

export function addWorktreeCommands(program: Command): void {
  const worktree = program.command("worktree").description("review the work done under --worktree");
  const targeted = (name: string, description: string) =>
    worktree.command(name).description(description).argument("<id>", "of the worktree, or of its task or session");

  worktree
    .command("list")
    .description("list those that have been neither applied nor discarded, newest first")
    .option("--removed", "list those that can be restored instead")
    .action(({ removed }, command: Command) => (removed ? listRemoved(command) : listOpen(command)));

  targeted("path", "print its folder").action(async (id: string, _, command: Command) => {
    const { worktree: found } = await whereverItIs(id, (hub, own) => hub.request("worktreeChanges", here(own)));
    print(command, found, ({ path }) => path);
  });

  targeted("diff", "print what has changed in it")
    .option("--against <id>", "compare it with this worktree, and not with its base")
    .action(async (id: string, { against }, command: Command) => {
      const result = await whereverItIs(id, (hub, own) => hub.request("worktreeDiff", { ...here(own), against }));
      printExactly(command, result, result.diff);
    });

  withLandingOptions(
    targeted("apply", "merge its changes into the files of the checkout that it was made from"),
  ).action(async (given: string, _, command: Command) => {
    const remote = await remoteWorktreeOf(given);
    const id = remote ? (await fetchWorktree(remote)).id : given;
    print(command, await request("applyWorktree", { ...here(id), ...landingWishOf(command) }), describeApplied);
    if (remote)
      tell(`The worktree on ${remote.host} stays. To remove it: handbell worktree discard ${remote.id} --force`);
  });

  targeted("fetch", "copy its work from another machine into a worktree of the project here").action(
    async (id: string, _, command: Command) => {
      const host = chosenHost();
      const remote = host === undefined ? await remoteWorktreeOf(id) : { host, id };
      if (!remote)
        throw new HandbellError(
          "usage",
          `"${id}" is no task in a worktree on another machine. Name the machine with --host.`,
        );
      print(
        command,
        await fetchWorktree(remote),
        ({ id: copy }) => `Its work is in the worktree ${copy} here. To apply it: handbell worktree apply ${copy}`,
      );
    },
  );

  targeted("hand-back", "let its agent resolve the conflicts with your changes, in the worktree").action(
    async (id: string, _, command: Command) =>
      print(command, await request("handBackConflicts", here(id)), describeHandingBack),
  );

  targeted("discard", "remove it without applying it")
    .option("--force", "even if it holds work that has not been applied")
    .action(async (id: string, { force }, command: Command) =>
      print(
        command,
        await whereverItIs(id, (hub, own) => hub.request("discardWorktree", { ...here(own), force })),
        describeDiscarded,
      ),
    );

  targeted("restore", `bring it back, up to ${SAVED_DAYS} days after it was applied or discarded`).action(
    async (id: string, _, command: Command) =>
      print(command, await whereverItIs(id, (hub, own) => hub.request("restoreWorktree", here(own))), describeRestored),
  );

  worktree
    .command("trust")
    .description("tell an agent that asks for it to trust all of Handbell's worktrees")
    .argument("<agent>")
    .option("--undo", "take that back")
    .action(async (agent: string, { undo }, command: Command) =>
      print(
        command,
        await request("trustWorktrees", { agent, isTrusted: !undo }),
        ({ file, folder }) => `${file} ${undo ? "no longer lists" : "now lists"} ${folder} as trusted.`,
      ),
    );
}

/** The command may be run from a worktree that has just been removed. */
const folderIfAny = () => unlessItFails(() => resolve("."));
export const here = (id: string) => ({ id, cwd: folderIfAny() });

/** A commit is taken back with git. */
export const describeApplied = (done: Application) =>
  describeApplication(done) + (done.commit ? "" : howToTakeBack(done.replaced));
const describeDiscarded = ({ id }: Worktree) => `Discarded ${id}. ${howToRestore(id)}`;
const describeRestored = ({ id, path }: Worktree) => `The worktree ${id} is in ${path}.`;

async function listOpen(command: Command): Promise<void> {
  const { worktrees } = await request("listWorktrees", { cwd: folderIfAny() });
  const header = ["ID", "AGE", "AGENT", "STATE", "BASE", "FILES", "+/-", "CHECKS", "CONFLICTS", "FROM", "MADE FOR"];
  const rows = worktrees.map((one) =>
    [
      ...[one.id, age(one.createdAt), one.agent, one.state, one.base],
      ...[
        one.isApplied && one.files?.length === 0 ? "applied" : one.files?.length,
        describeLines(one),
        one.checks,
        one.conflicts && (one.conflicts.length || "none"),
      ],
      ...[shortPath(one.checkout), one.label],
    ].map((cell) => String(cell ?? "-")),
  );
  print(command, worktrees, () => (rows.length > 0 ? table(header, rows) : "No worktrees."));
  for (const { id, problem } of worktrees) if (problem) tell(`${id}: ${problem}`);
}

async function listRemoved(command: Command): Promise<void> {
  const worktrees = await request("removedWorktrees", {});
  const rows = worktrees.map((one) => [one.id, localTime(one.restorableUntil), shortPath(one.checkout), one.label]);
  print(command, worktrees, () =>
    rows.length > 0 ? table(["ID", "SAVED UNTIL", "FROM", "MADE FOR"], rows) : "No worktrees to restore.",
  );
}

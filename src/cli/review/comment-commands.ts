import { relative, resolve } from "node:path";
import type { Command } from "commander";
import { HandbellError } from "../../platform/errors";
import { count, oneLine } from "../../platform/text";
import { type Comment, type CommentBatch, placeOf } from "../../protocol/review/comment";
import { request } from "../hub-access";
import { promptFrom } from "../input/prompts";
import { print } from "../output";

const WORK = "of a worktree, a task or a session";

export function addCommentCommands(program: Command): void {
  const comments = program
    .command("comments")
    .description("comment on lines of an agent's work, and send it all at once");

  comments
    .command("list")
    .description("list the comments that have not been sent")
    .argument("[id]", `${WORK} (default: all of this project)`)
    .action(async (id: string | undefined, _, command: Command) => {
      const batches = id
        ? [await request("comments", { id })]
        : await request("commentBatches", { folders: [resolve(".")] });
      const all = batches.flatMap((batch) => batch.comments);
      print(command, all, () => (all.length > 0 ? batches.map(describeBatch).join("\n\n") : "No unsent comments."));
    });

  comments
    .command("add")
    .description("add one")
    .argument("<id>", WORK)
    .argument("<place>", "such as src/cart.ts:7 or src/cart.ts:7-9, from the project's top")
    .argument("<text>", "- reads stdin")
    .action(async (id: string, place: string, text: string, _, command: Command) => {
      const [, path, first, last = first] = /^(.+):([1-9]\d{0,8})(?:-([1-9]\d{0,8}))?$/s.exec(place) ?? [];
      if (!path) throw new HandbellError("usage", `"${oneLine(place)}" is no place. Write one such as src/cart.ts:7.`);
      const comment = { id, path, line: Number(first), endLine: Number(last), text: await promptFrom(text) };
      print(command, await request("addComment", comment), (added) => added.id);
    });

  for (const [name, method, description, done] of [
    ["keep", "keepComments", "keep a reviewer's findings, so that they are sent", "Kept"],
    ["drop", "dropComments", "delete comments or findings", "Dropped"],
  ] as const)
    comments
      .command(name)
      .description(description)
      .argument("<comments...>", "their ids")
      .action(async (ids: string[], _, command: Command) =>
        print(command, await request(method, { ids }), (all) => `${done} ${count(all.length, "comment")}.`),
      );

  comments
    .command("send")
    .description("send them to the agent as one message")
    .argument("<id>", WORK)
    .option("--all", "also the findings that you have not kept")
    .action(async (id: string, { all: withUndecided }, command: Command) =>
      print(
        command,
        await request("sendComments", { id, withUndecided }),
        ({ sent, message }) => `Sent ${count(sent, "comment")} as one message. ${message}`,
      ),
    );
}

function describeBatch({ subject, title, folder, comments }: CommentBatch): string {
  const describe = (comment: Comment) => {
    const { id, path, reviewer, isUndecided, text } = comment;
    const origin = reviewer ? `  (found by ${reviewer}, ${isUndecided ? "not kept yet" : "kept"})` : "";
    return `${id}  ${placeOf(comment, relative(folder, path))}${origin}\n${text.replace(/^/gm, "    ")}`;
  };
  return [`${subject.id}: ${oneLine(title)}`, ...comments.map(describe)].join("\n");
}

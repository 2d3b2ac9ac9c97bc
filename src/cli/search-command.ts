import type { Command } from "commander";
import { HandbellError } from "../platform/errors";
import { age, oneLine } from "../platform/text";
import type { HubClient } from "../protocol/client";
import { describeIssues } from "../protocol/peer";
import type { Hit } from "../protocol/requests/reading";
import { withHub } from "./hub-access";
import { print, shortPath, tell } from "./output";

const PROGRESS_EVERY_MS = 2000;

export function addSearchCommand(program: Command): void {
  program
    .command("search")
    .description("find sessions by their prompts, answers and titles, best first")
    .argument("<text...>", "what to find; put -- before a text that starts with a dash")
    .option("--limit <count>", "the most sessions to list, up to 1000", "50")
    .action(async (words: string[], options: { limit: string }, command: Command) => {
      const { readingRequests } = await import("../protocol/requests/reading");
      // A mistake is told at once, and not after the index has been built.
      const { data: query, error } = readingRequests.search.params.safeParse({
        text: words.join(" "),
        limit: Number(options.limit),
      });
      if (error) throw new HandbellError("usage", describeIssues(error));
      const hits = await withHub(async (hub) => {
        await completeIndex(hub);
        return hub.request("search", query);
      });
      if (hits.length === 0 && !command.optsWithGlobals().json) tell("No session matches.");
      print(command, hits, () => hits.map(describeHit).join("\n\n"));
    });
}

async function completeIndex(hub: HubClient): Promise<void> {
  const report = async () => {
    const { done, total } = await hub.request("indexProgress", {});
    if (total > 0) tell(`Indexing: ${done} of ${total} transcripts`);
  };
  const timer = setInterval(() => report().catch(() => {}), PROGRESS_EVERY_MS);
  await hub.request("completeIndex", {}).finally(() => clearInterval(timer));
}

function describeHit({ id, agent, title, cwd, updatedAt, snippet, task }: Hit): string {
  const facts = [id, agent, task && `task ${task}`, age(updatedAt), shortPath(cwd)].filter(Boolean).join("  ");
  return `${oneLine(title, 100)}\n  ${snippet}\n  ${oneLine(facts, 400)}`;
}

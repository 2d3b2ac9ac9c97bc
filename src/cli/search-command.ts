import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { HandbellError } from "../platform/errors";
import { isFolder } from "../platform/files";
import { age, oneLine } from "../platform/text";
import type { HubClient } from "../protocol/client";
import { startOfDay } from "../protocol/dates";
import { describeIssues } from "../protocol/peer";
import type { Hit } from "../protocol/requests/reading";
import { byTurns } from "../protocol/search-words";
import { ALL_HOSTS_OPTION } from "./hosts/chosen-host";
import { withHub } from "./hub-access";
import { withProgress } from "./index-progress";
import { print, shortPath, tell } from "./output";

interface SearchOptions {
  limit: string;
  in?: string;
  file?: string;
  agent?: string;
  since?: string;
  allHosts?: boolean;
}

export function addSearchCommand(program: Command): void {
  program
    .command("search")
    .description("find sessions by their prompts, answers and titles, best first")
    .argument("[text...]", "what to find; put -- before a text that starts with a dash")
    .addOption(
      new Option("--in <place>", "where to look; tools holds the commands and paths of tool calls").choices([
        "messages",
        "tools",
      ]),
    )
    .addOption(
      new Option("--file <path>", "instead of a text: find the sessions that edited this file").conflicts("in"),
    )
    .option("--agent <agent>", "only this agent's sessions")
    .option("--since <date>", "only sessions that were active, or edited the file, on that day or later")
    .option("--limit <count>", "the most sessions to list, up to 1000", "50")
    .option(...ALL_HOSTS_OPTION)
    .action(async (words: string[], { allHosts, ...options }: SearchOptions, command: Command) => {
      // A mistake is told at once, and not after the index has been built.
      const find = await finderFor(words, options);
      const elsewhere = allHosts
        ? (await import("./hosts/all-hosts")).askAllHosts((hub) =>
            hub.request("completeIndex", {}).then(() => find(hub)),
          )
        : [];
      const searching = withHub(async (hub) => {
        await withProgress("Indexing", () => hub.request("indexProgress", {}), hub.request("completeIndex", {}));
        return find(hub);
      });
      const [here, answers] = await Promise.all([searching, elsewhere]);
      const hits = byTurns([here, ...answers.map(({ value = [] }) => value)]).slice(0, Number(options.limit));
      if (hits.length === 0 && !command.optsWithGlobals().json) tell("No session matches.");
      print(command, hits, () => hits.map(describeHit).join("\n\n"));
    });
}

async function finderFor(words: string[], { file, ...options }: SearchOptions) {
  if ((file === undefined) === (words.length === 0))
    throw new HandbellError("usage", "Give either a text to find, or --file with a path.");
  const { search, sessionsThatChanged } = (await import("../protocol/requests/reading")).readingRequests;
  const since = options.since === undefined ? undefined : startOfDay(options.since);
  const filter = { ...options, since, limit: Number(options.limit) };
  if (file === undefined) {
    const { data, error } = search.params.safeParse({ ...filter, text: words.join(" ") });
    if (error) throw new HandbellError("usage", describeIssues(error));
    return (hub: HubClient) => hub.request("search", data);
  }
  if (isFolder(resolve(file))) throw new HandbellError("usage", `${resolve(file)} is a folder. Name a file.`);
  const { data, error } = sessionsThatChanged.params.safeParse({ ...filter, path: resolve(file) });
  if (error) throw new HandbellError("usage", describeIssues(error));
  return (hub: HubClient) => hub.request("sessionsThatChanged", data);
}

function describeHit({ id, agent, title, cwd, updatedAt, snippet, task, host }: Hit): string {
  const facts = [id, agent, task && `task ${task}`, age(updatedAt), shortPath(cwd, host)].filter(Boolean).join("  ");
  return [oneLine(title, 100), snippet, oneLine(facts, 400)].filter(Boolean).join("\n  ");
}

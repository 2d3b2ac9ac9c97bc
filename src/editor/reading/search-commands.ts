import { basename, resolve as resolvePath } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import { HandbellError, messageOf } from "../../platform/errors";
import { coalesced } from "../../platform/scheduling";
import { age, count, grouped } from "../../platform/text";
import type { HubClient } from "../../protocol/client";
import { startOfDay } from "../../protocol/dates";
import type { Hit, IndexProgress } from "../../protocol/requests/reading";
import { byTurns } from "../../protocol/search-words";
import { type CommandTable, chosen, offer } from "../commands";
import type { EditorServices } from "../editor-services";
import type { HubLink } from "../hub-link";
import { pick } from "../pickers";
import { withoutIcons } from "../plain-text";
import type { Conversations } from "./conversations";
import { FILTER_HINTS, parseSearch, type TypedSearch } from "./search-filters";

const TITLE = "Search Sessions";
const PROGRESS_EVERY_MS = 500;
/** The hub waits a moment after a change before it indexes. */
const PROGRESS_LOOK_MS = 3000;
/** Fewer transcripts are indexed before anyone could read of it. */
const NOTEWORTHY_BACKLOG = 100;

export function searchCommands(services: EditorServices, conversations: Conversations): CommandTable {
  const { hub } = services;
  showIndexing(hub);

  const open = async ({ id, agent, title, task, subagent, offset }: Hit, text?: string) => {
    if (task) await hub.request("sessionOfTask", { id: task });
    const subject = subagent ? { id: subagent, agent } : { id, agent, task };
    conversations.open(subject, title, { match: offset === undefined ? undefined : { offset, text } });
  };

  return {
    search: async (start?: unknown) => {
      const { hit, text } = await chosen(pickMatch(hub, typeof start === "string" ? start : ""));
      await open(hit, text);
    },
    sessionsThatChanged: async (target?: unknown) => {
      const uri = target instanceof vscode.Uri ? target : await fileInFront();
      const name = basename(uri.fsPath);
      const hits = await vscode.window.withProgress(
        { location: vscode.ProgressLocation.Window, title: "Looking through sessions" },
        () => hub.request("completeIndex", {}).then(() => hub.request("sessionsThatChanged", { path: uri.fsPath })),
      );
      if (hits.length === 0)
        return void offer("info", `No session has edited ${name}. What shell commands change is not known.`);
      const choices = hits.map((value) => ({ value, label: value.title, description: captionOf(value) }));
      await open(await pick("Choose a session to see its last edit", choices, `Sessions That Changed ${name}`));
    },
  };
}

async function fileInFront(): Promise<vscode.Uri> {
  const uri = vscode.window.activeTextEditor?.document.uri;
  if (uri?.scheme === "file") return uri;
  if (uri?.scheme === "untitled") throw new HandbellError("usage", "This file has not been saved yet. Save it first.");
  return chosen(vscode.window.showOpenDialog({ openLabel: "Find Sessions" }).then((uris) => uris?.[0]));
}

function captionOf({ updatedAt, agent, cwd, task, subagent, host }: Hit): string {
  return [host, age(updatedAt), agent, task && "task", subagent && "in a subagent", basename(cwd)]
    .filter(Boolean)
    .join(" · ");
}

function describeProgress({ done, total }: IndexProgress): string {
  return `${grouped(done)} of ${count(total, "transcript")}`;
}

function pickMatch(hub: HubLink, start: string): Promise<{ hit: Hit; text: string } | undefined> {
  const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { hit?: Hit; filter?: string }>();
  const { promise, resolve } = Promise.withResolvers<{ hit: Hit; text: string } | undefined>();
  let isOpen = true;
  let shown = "";
  /** What each host last answered, and to what. Its hits join the others when they come. */
  const remote = new Map<string, { asked: string; hits: Hit[] }>();
  const searchHosts = hub.hosts.all.map(({ host, connection }) => {
    const ask = coalesced(async () => {
      const [asked, typed] = [picker.value, parseSearch(picker.value)];
      if (!connection || !isOpen) return;
      remote.set(host, { asked, hits: typed.text ? await hitsFor(connection.hub, typed).catch(() => []) : [] });
      await search();
    });
    connection?.hub.request("completeIndex", {}).then(ask, () => {});
    return ask;
  });
  const withRemote = (here: Hit[]) =>
    byTurns([here, ...[...remote.values()].map(({ asked, hits }) => (asked === picker.value ? hits : []))]);

  const search = coalesced(async () => {
    const typed = parseSearch(picker.value);
    const remark = (label: string) => [{ label: withoutIcons(label), alwaysShow: true }];
    const items =
      typed.text || typed.file
        ? await hitsFor(hub, typed)
            .then(withRemote)
            .then(
              (hits) => (hits.length === 0 ? remark("No session matches.") : hits.map(itemFor)),
              (error) => remark(messageOf(error)),
            )
        : Object.entries(FILTER_HINTS)
            .filter(([filter]) => !picker.value.includes(filter.trim()))
            .map(([filter, description]) => ({ label: filter, description, filter, alwaysShow: true }));
    // Setting the same items again would move the user's place among them.
    if (!isOpen || shown === JSON.stringify(items)) return;
    shown = JSON.stringify(items);
    picker.items = items;
  });

  const followIndexing = async () => {
    const complete = hub.request("completeIndex", {}).then(() => true);
    while (!(await Promise.race([complete, delay(PROGRESS_EVERY_MS)])) && isOpen) {
      const progress = await hub.request("indexProgress", {});
      if (isOpen && progress.total > 0) picker.title = `${TITLE} (indexed ${describeProgress(progress)})`;
      await search();
    }
    await search();
    return TITLE;
  };

  // The editor would otherwise put the rows whose label holds the text first, out of their rank.
  Object.assign(picker, { title: TITLE, value: start, busy: true, sortByLabel: false, matchOnDetail: true });
  picker.ignoreFocusOut = true;
  picker.placeholder = "Words from a prompt, an answer or a title";
  picker.onDidChangeValue(() => Promise.all([search, ...searchHosts].map((run) => run())));
  picker.onDidAccept(() => {
    const { hit, filter } = picker.activeItems[0] ?? {};
    if (filter) picker.value = `${picker.value.trim()} ${filter}`.trimStart();
    if (!hit) return;
    resolve({ hit, text: parseSearch(picker.value).text });
    picker.hide();
  });
  picker.onDidHide(() => {
    isOpen = false;
    resolve(undefined);
    picker.dispose();
  });
  picker.show();
  void search();
  void followIndexing()
    .catch((error) => `${TITLE} (the index is not complete: ${messageOf(error)})`)
    .then((title) => isOpen && Object.assign(picker, { title, busy: false }));
  return promise;
}

async function hitsFor(hub: Pick<HubClient, "request">, { text, file, agent, ...typed }: TypedSearch): Promise<Hit[]> {
  const filter = { agent, since: typed.since === undefined ? undefined : startOfDay(typed.since) };
  if (typed.in !== undefined && typed.in !== "tools")
    throw new HandbellError("usage", "Write in:tools, or leave it out.");
  if (file === undefined) return hub.request("search", { ...filter, text, in: typed.in });
  if (text || typed.in) throw new HandbellError("usage", "Search either for words or for a file.");
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? "/";
  return hub.request("sessionsThatChanged", { ...filter, path: resolvePath(folder, file) });
}

function itemFor(hit: Hit) {
  const [label = "", description, detail] = [hit.title, captionOf(hit), hit.snippet].map(withoutIcons);
  return { hit, label, description, detail, alwaysShow: true };
}

/** Shows in the status bar how far a large build of the index has come. */
function showIndexing(hub: HubLink): void {
  hub.follow("sessions", async () => {
    await delay(PROGRESS_LOOK_MS, undefined, { ref: false });
    let progress = await hub.request("indexProgress", {});
    if (progress.total - progress.done < NOTEWORTHY_BACKLOG) return;
    const options = { location: vscode.ProgressLocation.Window, title: "Indexing sessions" };
    await vscode.window.withProgress(options, async (bar) => {
      for (; progress.total > 0; progress = await hub.request("indexProgress", {})) {
        bar.report({ message: describeProgress(progress) });
        await delay(PROGRESS_EVERY_MS);
      }
    });
  });
}

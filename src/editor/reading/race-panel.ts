import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import { messageOf } from "../../platform/errors";
import { fieldsOf, stringOf } from "../../platform/json";
import { coalesced } from "../../platform/scheduling";
import { oneLine } from "../../platform/text";
import type { Entrant, Race } from "../../protocol/worktrees/race";
import { type CommandTable, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { type RaceTarget, raceFor } from "../pickers";
import type { FromRacePage, RaceDeed, ToRacePage } from "./page/race-messages";
import { postToPage, showPage } from "./page-html";

const VIEW_TYPE = "handbell.race";
/** Working agents change their tasks many times a second. */
const REFRESH_MS = 500;

const BODY = `
  <header>
    <h1 id="title">Race</h1>
    <p id="facts" role="status"></p>
    <p id="problem" class="error" role="alert"></p>
  </header>
  <main id="scroller"></main>`;

const DEEDS: Record<RaceDeed, (entrant: Entrant, other?: Entrant) => () => unknown> = {
  diff: ({ worktreeId }) => running("showWorktreeDiff", worktreeId),
  against: ({ worktreeId }, other) => running("compareWorktrees", worktreeId, other?.worktreeId),
  keep: ({ worktreeId }) => running("keepEntrant", worktreeId),
  restore: ({ worktreeId }) => running("restoreWorktree", worktreeId),
  read: ({ task }) => running("readTask", task.id),
  checks: ({ task }) => running("showTaskChecks", task.id),
};

/** The page that shows a race's entrants side by side. A window has one for each race. */
export function comparisonCommands(services: EditorServices): CommandTable {
  const open = new Map<string, { panel: vscode.WebviewPanel; refresh(): Promise<void> }>();
  const adopt = (id: string, panel: vscode.WebviewPanel) => {
    open.set(id, { panel, refresh: serve(services, panel, id) });
    panel.onDidDispose(() => open.delete(id));
  };
  for (const topic of ["tasks", "worktrees"] as const)
    services.hub.follow(topic, async () => {
      const seen = [...open.values()].filter(({ panel }) => panel.visible);
      await Promise.all(seen.map(({ refresh }) => refresh()));
      if (seen.length > 0) await delay(REFRESH_MS, undefined, { ref: false });
    });
  services.context.subscriptions.push(
    vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
      async deserializeWebviewPanel(panel, state) {
        const id = stringOf(fieldsOf(state).id);
        if (id && !open.has(id)) adopt(id, panel);
        else panel.dispose();
      },
    }),
  );
  return {
    compareRace: async (target: RaceTarget, options?: { preserveFocus?: boolean }) => {
      const id = await raceFor(services, target, () => true, "There has been no race in this project yet.");
      const { panel } = open.get(id) ?? {};
      const place = { viewColumn: vscode.ViewColumn.Active, preserveFocus: options?.preserveFocus };
      if (panel) panel.reveal(undefined, place.preserveFocus);
      else adopt(id, vscode.window.createWebviewPanel(VIEW_TYPE, "Race", place));
    },
  };
}

/** Gives the function that sends the page the race as it stands. */
function serve({ hub, context }: EditorServices, panel: vscode.WebviewPanel, id: string): () => Promise<void> {
  const post = (message: ToRacePage) => postToPage(panel, message);
  let race: Race | undefined;
  const refresh = coalesced(async () => {
    try {
      race = await hub.request("race", { id, figures: "followed" });
      panel.title = `Race: ${oneLine(race.description, 30)}`;
      post({ type: "race", race });
    } catch (error) {
      post({ type: "failure", message: messageOf(error) });
    }
  });
  panel.webview.onDidReceiveMessage(async (message: FromRacePage) => {
    if (message.type === "ready") return refresh();
    const [entrant, other] = [message.entrant, message.other].map((name) =>
      race?.entrants.find((one) => one.name === name),
    );
    if (entrant) await DEEDS[message.deed](entrant, other)();
  });
  showPage(panel, context.extensionUri, { script: "race-main.js", styles: ["page.css", "race.css"], body: BODY });
  return refresh;
}

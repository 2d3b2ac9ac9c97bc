import type { Entry } from "../../../protocol/conversation";
import { type ChangedFile, promptsOfTurns, type Turn } from "../../../protocol/turns/turn";
import { element } from "./dom";
import { fileLink } from "./markdown";
import type { TurnDeed } from "./messages";

const SHOWN_FILES = 12;
const MAX_LISTED_FILES = 500;

/** What each turn changed, below the turn's last entry. */
export class TurnSummaries {
  turns: Turn[] = [];
  private readonly drawn = new Map<string | undefined, { json: string; node: HTMLElement }>();

  /** The id of the turn whose button was the last thing that the user pressed. */
  private actedOn: string | undefined;

  constructor(private readonly list: HTMLElement) {
    for (const name of ["click", "keydown"])
      document.addEventListener(name, ({ target }) => {
        this.actedOn = (target as HTMLElement).dataset?.turn;
      });
  }

  /** Where the focus belongs once a dialog has given it back. */
  get lastActedOn(): HTMLElement | undefined {
    return this.actedOn ? this.drawn.get(this.actedOn)?.node : undefined;
  }

  /** `rows` are in the page's order. Of a turn whose end is not among them, nothing is shown. */
  place(rows: { entry: Entry; node: HTMLElement }[], { hasLater }: { hasLater: boolean }): void {
    const prompts = rows.flatMap(({ entry, node }) => (entry.kind === "prompt" ? { ...entry, node } : []));
    const pairs = promptsOfTurns(this.turns, prompts);
    const firstAt = rows.find(({ entry }) => entry.at)?.entry.at ?? 0;
    const openers = new Set(pairs.values());
    const unplaced = new Set(this.drawn.keys());
    for (const turn of this.turns) {
      const [own, endedAt] = [pairs.get(turn), turn.endedAt ? Date.parse(turn.endedAt) : Number.POSITIVE_INFINITY];
      const next = prompts
        .slice(own ? prompts.indexOf(own) + 1 : 0)
        .find((prompt) => (prompt.at ?? 0) > (openers.has(prompt) ? Date.parse(turn.startedAt) : endedAt));
      const hasNews = turn.changes.length + turn.notes.length > 0 || turn.noCheckpoint;
      if (!hasNews || (!own && endedAt < firstAt) || (!next && hasLater)) continue;
      const node = this.draw(turn);
      unplaced.delete(turn.id);
      // Moving it would take the focus from it.
      const following = node.nextElementSibling?.matches(".turn") ? undefined : node.nextElementSibling;
      if (!node.isConnected || (following !== undefined && following !== (next?.node ?? null)))
        this.list.insertBefore(node, next?.node ?? null);
    }
    for (const id of unplaced) {
      this.drawn.get(id)?.node.remove();
      this.drawn.delete(id);
    }
  }

  private draw(turn: Turn): HTMLElement {
    const [old, json] = [this.drawn.get(turn.id), JSON.stringify(turn)];
    if (old?.json === json) return old.node;
    const node = renderTurn(turn);
    const hadFocus = document.hasFocus() && (old?.node.contains(document.activeElement) || turn.id === this.actedOn);
    old?.node.replaceWith(node);
    if (hadFocus) node.focus({ preventScroll: true });
    this.drawn.set(turn.id, { json, node });
    return node;
  }
}

function renderTurn({ id = "", checkout, changes, notes, noCheckpoint, endedAt, undoneAt }: Turn): HTMLElement {
  const button = (deed: TurnDeed, label: string, file?: string) =>
    element(
      "button",
      { "data-deed": deed, "data-turn": id, ...(file && { "data-path": file, "aria-label": `Undo ${file}` }) },
      label,
    );
  const rowOf = (file: ChangedFile) =>
    element(
      "li",
      file.isUndone ? { class: "undone" } : {},
      file.kind === "deleted" || file.kind === "moved away"
        ? file.path
        : fileLink(`${checkout}/${file.path}`, file.path),
      ...tally([file]),
      file.kind && element("span", { class: "pending" }, file.kind),
      file.isAuthorUnknown && element("span", { class: "pending" }, "author unknown"),
      file.isUndone
        ? element("span", { class: "pending" }, "undone")
        : endedAt && changes.length > 1 && button("undo", "Undo…", file.path),
    );
  const listOf = (files: ChangedFile[]) => element("ul", {}, ...files.map(rowOf));
  const rest = changes.slice(SHOWN_FILES, MAX_LISTED_FILES);
  const heading = `${changes.length} ${changes.length === 1 ? "file" : "files"} changed${endedAt ? "" : " so far"}`;
  return element(
    "article",
    { class: changes.length > 0 ? "turn changed" : "turn", tabindex: "-1", "aria-label": "What this turn changed" },
    changes.length > 0 &&
      element(
        "div",
        {},
        element("span", { class: "name" }, heading),
        ...tally(changes),
        button("changes", "Show Changes"),
        endedAt &&
          changes.some(({ isUndone, isAuthorUnknown }) => !isUndone || isAuthorUnknown) &&
          button("undo", "Undo…"),
        undoneAt && button("redo", "Redo…"),
      ),
    changes.length > 0 && listOf(changes.slice(0, SHOWN_FILES)),
    rest.length > 0 &&
      element("details", {}, element("summary", {}, `${changes.length - SHOWN_FILES} more`), listOf(rest)),
    ...[...(noCheckpoint ? [`This turn has no checkpoint. ${noCheckpoint}`] : []), ...notes].map((note) =>
      element("p", { class: "note" }, note),
    ),
  );
}

function tally(files: ChangedFile[]): HTMLElement[] {
  const sum = (side: "added" | "removed") => files.reduce((lines, file) => lines + (file[side] ?? 0), 0);
  return files.every(({ added }) => added === undefined)
    ? []
    : [
        element("span", { class: "added" }, `+${sum("added")}`),
        element("span", { class: "removed" }, `−${sum("removed")}`),
      ];
}

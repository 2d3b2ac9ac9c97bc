import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import { coalesced } from "../platform/scheduling";
import { grouped } from "../platform/text";
import { type CommandTable, setContext } from "./commands";
import type { EditorServices } from "./editor-services";
import { workspaceFolders } from "./hub-link";
import { type Slot, Slots } from "./tree-slots";

const PAGE_SIZE = 50;
const MORE = "more";
/** An element that is never drawn: see `redrawAll`. */
const PROBE = "probe";
/**
 * VS Code acts at once on a change to a tree or its message only after 200 ms without one.
 * Changes that come closer together put the redraw off for as long as they keep coming.
 */
const REDRAW_GAP_MS = 210;

type Element<Row> = Slot<Row> | typeof MORE | typeof PROBE;

export interface Page<Row> {
  rows: Row[];
  /** How many there are beyond this page, and in other projects. */
  remaining: number;
  elsewhere: number;
  problems: string[];
}

const NO_ROWS: Page<never> = { rows: [], remaining: 0, elsewhere: 0, problems: [] };

type TreeName = "sessions" | "tasks" | "worktrees";

/** Whether a tree, and the pickers for its kind of row, go beyond this workspace. */
export function showsAllProjects(memory: vscode.Memento, tree: TreeName): boolean {
  return memory.get(`${tree}.all`, false) || workspaceFolders().length === 0;
}

/** What the trees share: a scope, paging, and a reason for being empty. */
export abstract class PagedView<Row extends object> implements vscode.TreeDataProvider<Element<Row>> {
  private readonly redraws = new vscode.EventEmitter<Slot<Row>[] | undefined>();
  readonly onDidChangeTreeData = this.redraws.event;
  readonly commands: CommandTable;
  protected readonly reload: () => Promise<void>;
  protected readonly view: vscode.TreeView<Element<Row>>;
  protected page: Page<Row> = NO_ROWS;
  protected readonly slots = new Slots<Row>((row) => this.idOf(row));
  /** The top rows that VS Code was last given. */
  private given = new Set<Element<Row>>();
  private isProbing = false;
  private limit = PAGE_SIZE;
  private drawnAt = -Infinity;
  private fetched: Page<Row> = NO_ROWS;
  private readonly redraw = coalesced(async () => {
    await delay(Math.max(0, this.drawnAt + REDRAW_GAP_MS - performance.now()));
    this.page = this.fetched;
    this.redrawIfChanged();
  });

  constructor(
    protected readonly services: EditorServices,
    private readonly name: TreeName,
    clockMs: number,
  ) {
    this.view = vscode.window.createTreeView(`handbell.${name}`, { treeDataProvider: this });
    this.reload = services.hub.follow(name, () => this.load());
    const clock = setInterval(() => this.view.visible && this.redraw(), clockMs);
    services.context.subscriptions.push(this.view, this.redraws, { dispose: () => clearInterval(clock) });
    this.view.onDidChangeVisibility(this.redraw);
    setContext(`${name}.all`, this.showsAll);
    this.commands = {
      [`${name}.showAll`]: () => this.setShowsAll(true),
      [`${name}.showWorkspace`]: () => this.setShowsAll(false),
      [`${name}.showMore`]: () => this.showMore(),
      [`${name}.showSelected`]: () => this.showSelected(),
    };
  }

  protected abstract fetch(query: { folders?: string[]; limit: number }): Promise<Page<Row>>;
  protected abstract idOf(row: Row): string;
  protected abstract itemFor(row: Row): vscode.TreeItem;
  /** What a click on it does. */
  protected abstract show(row: Row): Thenable<unknown>;
  protected abstract tooltipFor(row: Row): vscode.MarkdownString;
  /** The top rows if no row is given. */
  protected abstract childrenOf(row: Row | undefined): Row[] | Promise<Row[]>;

  /** Changes when the children of a row may have, where they are not among the page's rows. */
  protected childrenMarkOf(_row: Row): unknown {
    return undefined;
  }

  /** Names the welcome text for a view with nothing in any project. */
  protected async whyEmpty(): Promise<string> {
    return "none";
  }

  /** What narrows the view, to stand beside its name. */
  protected get filterWords(): string[] {
    return [];
  }

  get showsAll(): boolean {
    return showsAllProjects(this.services.context.workspaceState, this.name);
  }

  async setShowsAll(all: boolean): Promise<void> {
    await this.services.context.workspaceState.update(`${this.name}.all`, all);
    this.limit = PAGE_SIZE;
    await this.reload();
  }

  showMore(): Promise<void> {
    this.limit += Math.max(PAGE_SIZE, this.limit);
    return this.reload();
  }

  /** A row's command takes no arguments: VS Code forgets them at each redraw, and fails a click made at that moment. */
  async showSelected(): Promise<void> {
    // The selection is empty while the whole tree is redrawn.
    if (this.view.selection.length === 0) await delay(REDRAW_GAP_MS / 2);
    const [element] = this.view.selection;
    if (typeof element === "object") await this.show(element.row);
  }

  async getChildren(element?: Element<Row>): Promise<Element<Row>[]> {
    if (typeof element === "string") return [];
    const children = (await this.childrenOf(element?.row)).map((row) => this.slots.of(row));
    if (!element) this.given = new Set(children);
    return element || this.page.remaining === 0 ? children : [...children, MORE];
  }

  async getParent(element: Element<Row>): Promise<Element<Row> | undefined> {
    // Probes that a busy window held up come together, and one would cancel the other's reading.
    if (element !== PROBE || this.isProbing) return undefined;
    this.isProbing = true;
    // By then VS Code has forgotten the rows, and has not yet taken another message.
    await new Promise((resolve) => process.nextTick(resolve));
    this.isProbing = false;
    // If it put the redraw off, it still has the old rows, and would log an error for a new one.
    return (await this.childrenOf(undefined)).map((row) => this.slots.of(row)).find((slot) => this.given.has(slot));
  }

  getTreeItem(element: Element<Row>): vscode.TreeItem {
    if (element === PROBE) throw new vscode.CancellationError();
    const command = { title: "Show", command: `handbell.${this.name}.showSelected` };
    if (element !== MORE) return { id: this.idOf(element.row), command, ...this.itemFor(element.row) };
    return {
      id: MORE,
      label: "Show more",
      description: `${grouped(this.page.remaining)} older`,
      iconPath: new vscode.ThemeIcon("ellipsis"),
      command: { title: "Show More", command: `handbell.${this.name}.showMore` },
    };
  }

  resolveTreeItem(item: vscode.TreeItem, element: Element<Row>): vscode.TreeItem {
    return typeof element === "string" ? item : { ...item, tooltip: this.tooltipFor(element.row) };
  }

  private async load(): Promise<void> {
    const wait = this.drawnAt + REDRAW_GAP_MS - performance.now();
    if (wait > 0) await delay(wait);
    const { failure } = this.services.hub;
    const query = { folders: this.showsAll ? undefined : workspaceFolders(), limit: this.limit };
    this.fetched = failure ? NO_ROWS : await this.fetch(query);
    this.view.description = [...this.filterWords, ...(this.showsAll ? ["all projects"] : [])].join(", ") || undefined;
    setContext(`${this.name}.all`, this.showsAll);
    await this.redraw();
    if (this.page.rows.length > 0) return;
    const reason = failure ? "no-hub" : this.page.elsewhere > 0 ? "elsewhere" : await this.whyEmpty();
    setContext(`${this.name}.empty`, reason);
  }

  /** A click is lost if its row is redrawn under it, so only what the user can see counts as a change. */
  private lookOf(row: Row): string {
    return JSON.stringify([this.itemFor(row), this.tooltipFor(row).value, this.childrenMarkOf(row)]);
  }

  /**
   * VS Code forgets all rows until the window asks for them again, and a command chosen meanwhile gets no row.
   * To reveal an element it must find its parent, and so it reads the rows at once. The probe then stops the revealing.
   */
  private redrawAll(): void {
    if (this.view.visible) this.view.reveal(PROBE).then(undefined, () => {});
    this.redraws.fire(undefined);
  }

  private redrawIfChanged(): void {
    const { rows, remaining, problems } = this.page;
    const changed = this.slots.fill(rows, remaining, (row) => this.lookOf(row));
    const message = problems.slice(0, 3).join("\n") || undefined;
    const [hasNewRows, hasNewMessage] = [changed?.length !== 0, message !== (this.view.message || undefined)];
    if (!changed) this.redrawAll();
    else if (hasNewRows) this.redraws.fire(changed);
    if (hasNewMessage) this.view.message = message;
    if (hasNewRows || hasNewMessage) this.drawnAt = performance.now();
  }
}

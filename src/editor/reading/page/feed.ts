import { type Entry, isShown, merged } from "../../../protocol/conversation";
import { element, wrapMatches } from "./dom";
import { renderEntry } from "./entries";
import type { Header, Match } from "./messages";
import { referencePattern } from "./references";
import { searchMatchesIn } from "./search-marks";

interface Row {
  entry: Entry;
  /** An entry that is not shown still holds its place. */
  node: HTMLElement;
}

/** The entries that have been loaded, in order. */
export class Feed {
  private readonly rows = new Map<string, Row>();
  private confirmedNames: string[] = [];
  private references = referencePattern([]);

  constructor(private readonly list: HTMLElement) {}

  get articles(): HTMLElement[] {
    return [...this.list.querySelectorAll("article")];
  }

  get rowsInOrder(): Row[] {
    const rowOf = new Map<Element, Row>([...this.rows.values()].map((row) => [row.node, row]));
    return [...this.list.children].flatMap((node) => rowOf.get(node) ?? []);
  }

  clear(): void {
    this.rows.clear();
    this.list.replaceChildren();
  }

  /** Makes links of these files' names, which have spaces, in the entries to come. */
  learnNames(names: string[]): void {
    this.confirmedNames = [...new Set([...this.confirmedNames, ...names])];
    this.references = referencePattern(this.confirmedNames);
  }

  append(entries: Entry[], header: Header): void {
    for (const entry of entries) {
      const known = this.rows.get(entry.id);
      const node = this.draw(known ? merged(known.entry, entry) : entry, header);
      if (!known) this.list.append(node);
    }
  }

  prepend(entries: Entry[], header: Header): void {
    for (const entry of entries.toReversed()) {
      const known = this.rows.get(entry.id);
      this.list.prepend(this.draw(known ? merged(entry, known.entry) : entry, header));
    }
  }

  /** Goes to the entry that a search found, and marks the words in it. */
  reveal({ offset, text = "" }: Match): void {
    const shown = [...this.rows.values()].filter(({ entry }) => isShown(entry) && entry.offset <= offset);
    const nearest = shown.reduce((most, { entry }) => Math.max(most, entry.offset), 0);
    const nodes = shown.filter(({ entry }) => entry.offset === nearest).map(({ node }) => node);
    for (const node of nodes)
      wrapMatches(
        node,
        (words) => searchMatchesIn(words, text),
        "h2:has(time)",
        (word) => element("mark", {}, word),
      );
    const node = nodes.find((one) => one.querySelector(text ? "mark" : "details[open]")) ?? nodes[0];
    node?.querySelector("details:has(> :not(summary) mark)")?.setAttribute("open", "");
    node?.classList.add("match");
    node?.focus({ preventScroll: true });
    (node?.querySelector("mark") ?? node)?.scrollIntoView({ block: "center" });
  }

  /** Moves the focus by entries, from the one that has it or else the first in view. */
  step(by: number): void {
    const { articles } = this;
    const current = articles.findIndex((article) => article.contains(document.activeElement));
    const top = this.list.parentElement?.getBoundingClientRect().top ?? 0;
    const inView = () => articles.find((article) => article.getBoundingClientRect().bottom > top);
    (current === -1 ? inView() : articles[current + by])?.focus();
  }

  private draw(entry: Entry, header: Header): HTMLElement {
    const old = this.rows.get(entry.id)?.node;
    const node = isShown(entry) ? renderEntry(entry, header, this.references) : element("div", { hidden: "" });
    // The page remembers its focused element while the user types elsewhere.
    const hadFocus = document.hasFocus() && old?.contains(document.activeElement);
    if (old?.querySelector("details")?.open) node.querySelector("details")?.setAttribute("open", "");
    old?.replaceWith(node);
    if (hadFocus) node.focus({ preventScroll: true });
    this.rows.set(entry.id, { entry, node });
    return node;
  }
}

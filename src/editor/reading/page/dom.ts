type Child = Node | string | false | undefined;

/** A string child is always text. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter((child): child is Node | string => Boolean(child)));
  return made;
}

export function byId(id: string): HTMLElement {
  return document.getElementById(id) as HTMLElement;
}

/** Puts each match of a global pattern into an element of its own, except inside elements that `skip` selects. */
export function wrapMatches(root: Element, pattern: RegExp, skip: string, wrap: (text: string) => Node): void {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes: Text[] = [];
  while (walker.nextNode()) nodes.push(walker.currentNode as Text);
  for (const node of nodes.filter(({ parentElement }) => !parentElement?.closest(skip))) {
    for (const { 0: text, index } of [...node.data.matchAll(pattern)].reverse()) {
      const match = node.splitText(index);
      match.splitText(text.length);
      match.replaceWith(wrap(text));
    }
  }
}

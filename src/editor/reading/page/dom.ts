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

/** Puts each match into an element of its own, except inside elements that `skip` selects. */
export function wrapMatches(
  root: Element,
  find: (text: string) => { index: number; length: number }[],
  skip: string,
  wrap: (text: string) => Node,
): void {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes: Text[] = [];
  while (walker.nextNode()) nodes.push(walker.currentNode as Text);
  for (const node of nodes.filter(({ parentElement }) => !parentElement?.closest(skip))) {
    for (const { index, length } of find(node.data).reverse()) {
      const match = node.splitText(index);
      match.splitText(length);
      match.replaceWith(wrap(match.data));
    }
  }
}

import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, Scalar, visit } from "yaml";
import { messageOf } from "./errors";

const MAX_ALIASES = 1000;

export type YamlPath = (string | number)[];

/** YAML that people write by hand: its value, and the line of anything in it. Scalars stay the text that was typed. */
export class YamlFile {
  readonly value: unknown;
  readonly errors: { line: number; message: string }[] = [];
  private readonly document: Document;
  private readonly lines = new LineCounter();

  /** `firstLine` is where this text starts in its file. */
  constructor(
    text: string,
    private readonly firstLine = 1,
  ) {
    // The library's own check for repeated keys takes quadratic time.
    const options = {
      schema: "failsafe",
      customTags: ["null" as const],
      merge: true,
      uniqueKeys: false,
      prettyErrors: false,
    };
    this.document = parseDocument(text, { ...options, lineCounter: this.lines, logLevel: "error" });
    for (const { code, pos, message } of this.document.errors) {
      if (code !== "MULTIPLE_DOCS") this.errors.push({ line: this.lineAt(pos[0]), message });
    }
    try {
      this.inspect();
      this.value = this.document.toJS({ maxAliasCount: MAX_ALIASES * 10 });
    } catch (error) {
      const message = error instanceof RangeError ? "The file is nested too deeply." : messageOf(error);
      this.errors.push({ line: firstLine, message });
    }
  }

  /** The line of the deepest thing on this path that is there; for a field, the line of its key. */
  lineOf(path: YamlPath): number {
    const parent = this.document.getIn(path.slice(0, -1), true);
    const key = isMap(parent) && parent.items.find((pair) => isScalar(pair.key) && pair.key.value === path.at(-1))?.key;
    const node = key || this.document.getIn(path, true);
    if (isNode(node) && node.range) return this.lineAt(node.range[0]);
    return path.length > 0 ? this.lineOf(path.slice(0, -1)) : this.firstLine;
  }

  hasErrorIn(path: YamlPath): boolean {
    const node = this.document.getIn(path, true);
    if (!isNode(node) || !node.range) return false;
    const [first, last] = [this.lineAt(node.range[0]), this.lineAt(node.range[1] - 1)];
    return this.errors.some(({ line }) => line >= first && line <= last);
  }

  private lineAt(offset: number): number {
    return this.lines.linePos(offset).line + this.firstLine - 1;
  }

  private inspect(): void {
    const anchors = new Set<string>();
    let aliases = 0;
    visit(this.document, (_, node) => {
      if (!isNode(node)) return undefined;
      if ("source" in node && !isScalar(node)) {
        // An unquoted glob such as **/*.ts reads as an alias of an anchor that is not there.
        if (!anchors.has(node.source)) return Object.assign(new Scalar(`*${node.source}`), { range: node.range });
        if (++aliases > MAX_ALIASES) throw new Error(`The file has more than ${MAX_ALIASES} aliases.`);
      } else if (node.anchor) anchors.add(node.anchor);
      const keys = new Set<unknown>();
      for (const { key } of isMap(node) ? node.items : []) {
        if (!isScalar(key)) continue;
        if (keys.has(key.value))
          this.errors.push({ line: this.lineAt(key.range?.[0] ?? 0), message: `"${key.value}" is given twice.` });
        keys.add(key.value);
      }
      return undefined;
    });
  }
}

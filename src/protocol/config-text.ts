import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";

/** One value as it was typed. */
export interface TypedSetting {
  route: string[];
  /** The route, with dots. */
  name: string;
  value: unknown;
  line: number;
}

export interface ConfigText {
  /** All that can be made out, even past a fault. What is given twice is here twice. */
  settings: TypedSetting[];
  fault?: { line: number; message: string };
}

/** Reads JSON with comments. An object is a section, unless its name is a setting's. */
export function readConfigText(text: string, isSetting: (name: string) => boolean): ConfigText {
  const lineAt = (offset: number) => text.slice(0, offset).split("\n").length;
  const settingsIn = (section: Node, above: string[]): TypedSetting[] =>
    (section.children ?? []).flatMap(({ children: [key, value] = [] }) => {
      if (!key) return [];
      const route = [...above, String(key.value)];
      const name = route.join(".");
      if (value?.type === "object" && !isSetting(name)) return settingsIn(value, route);
      return [{ route, name, value: value ? getNodeValue(value) : null, line: lineAt(key.offset) }];
    });

  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const settings = root?.type === "object" ? settingsIn(root, []) : [];
  const [first] = errors;
  if (first) {
    const message = `not valid JSON (${printParseErrorCode(first.error)}).`;
    return { settings, fault: { line: lineAt(first.offset), message } };
  }
  if (!root || root.type === "object") return { settings };
  return { settings, fault: { line: lineAt(root.offset), message: "the settings must stand between { and }." } };
}

import { HandbellError } from "../../platform/errors";

const KEY = /^["']?context["']?[ \t]*:([ \t]*(?:\[[ \t]*\]|~|null)?)([^\r\n]*)/m;

/** Whether rules may go into a file with this text: other tools use the name `AGENTS.yaml` too. */
export function takesRules(text: string): boolean {
  return /^["']?(context|decisions)["']?[ \t]*:/m.test(text) || !/^[ \t]*[^\s#]/m.test(text);
}

/** The edit that adds a rule for one file to an `AGENTS.yaml`, and leaves the rest as it was typed. `path` is from its folder. */
export function ruleInsertion(
  text: string,
  content: string,
  path: string,
): { start: number; end: number; text: string } {
  const pattern = path.replace(/[\\*?[\]{}]/g, "\\$&").replace(/^!/, "\\!");
  const entry = (indent: string) =>
    `${indent}- content: ${JSON.stringify(content.trim())}\n${indent}  match: [${JSON.stringify(pattern)}]`;
  const key = KEY.exec(text);
  if (!key) {
    const gap = text === "" || text.endsWith("\n") ? "" : "\n";
    return { start: text.length, end: text.length, text: `${gap}context:\n${entry("  ")}\n` };
  }
  const [line, , rest = ""] = key;
  const end = key.index + line.length;
  const [next = ""] = /^[ \t]*[^\s#].*/m.exec(text.slice(end)) ?? [];
  const indent = /^([ \t]*)-(\s|$)/.exec(next)?.[1];
  if (!/^\s*(#|$)/.test(rest) || (indent === undefined && /^\s/.test(next)))
    throw new HandbellError("usage", '"context" in AGENTS.yaml is not a list of "- " entries. Add the rule by hand.');
  return { start: key.index, end, text: `${`context: ${rest.trim()}`.trim()}\n${entry(indent ?? "  ")}` };
}

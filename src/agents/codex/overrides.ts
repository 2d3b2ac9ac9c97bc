import { isFields } from "../../platform/json";

/** `-c` arguments that set these keys for one launch. Codex merges a table with the user's own. */
export function overrides(settings: Record<string, unknown>): string[] {
  return Object.entries(settings).flatMap(([key, value]) => ["-c", `${key}=${inlineToml(value)}`]);
}

/** The TOML library writes only whole documents. */
export function inlineToml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inlineToml).join(",")}]`;
  const pairOf = ([key, inner]: [string, unknown]) => `${tomlKey(key)}=${inlineToml(inner)}`;
  if (isFields(value)) return `{${Object.entries(value).map(pairOf).join(",")}}`;
  // A JSON string is a TOML one, but for these two; what Codex cannot parse it would take as text, quotes and all.
  return JSON.stringify(typeof value === "string" ? value.toWellFormed() : value).replaceAll("\x7f", "\\u007f");
}

export function tomlKey(key: string): string {
  return /^[\w-]+$/.test(key) ? key : inlineToml(key);
}

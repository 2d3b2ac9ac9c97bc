import { join } from "node:path";
import { parse } from "jsonc-parser";
import { readText } from "../../platform/files";
import { listOf } from "../../platform/json";

const SUBMIT = "input.submit";

/** The file's entries add keys to a command, or with a minus before its name take them away. */
export function reboundSubmitKeys(home: string): string[] | undefined {
  const entries = listOf(parse(readText(join(home, "keybindings.json")) ?? ""));
  const keysOf = (wanted: string) =>
    entries.filter(({ command }) => command === wanted).flatMap(({ key, keys }) => [keys ?? key].flat().map(String));
  const removed = keysOf(`-${SUBMIT}`);
  return removed.some((key) => /^enter$/i.test(key))
    ? keysOf(SUBMIT).filter((key) => !removed.includes(key))
    : undefined;
}

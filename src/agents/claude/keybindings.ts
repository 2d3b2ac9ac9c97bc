import { join } from "node:path";
import { peekJson } from "../../platform/files";
import { fieldsOf, listOf } from "../../platform/json";

const SUBMIT = "chat:submit";

export function reboundSubmitKeys(home: string): string[] | undefined {
  const blocks = listOf(fieldsOf(peekJson(join(home, "keybindings.json"))).bindings);
  // Claude ignores the whole file over one incomplete block.
  if (blocks.some(({ context, bindings }) => typeof context !== "string" || !bindings)) return undefined;
  const bindings = blocks
    .filter(({ context }) => context === "Chat")
    .flatMap((block) => Object.entries(fieldsOf(block.bindings)));
  const enter = bindings.findLast(([key]) => /^(enter|return)$/i.test(key));
  if (!enter || enter[1] === SUBMIT) return undefined;
  return [...new Map(bindings)].filter(([, action]) => action === SUBMIT).map(([key]) => key);
}

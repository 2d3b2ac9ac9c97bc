import { type Fields, listOf, numberOf, stringOf } from "../../platform/json";

/** The entries by which a task's extension tells the reader of its output what pi does not. */
export const SESSION_ENTRY = "handbell-session";
export const BLOCKED_ENTRY = "handbell-blocked";

const USAGE_FIELDS = ["input", "output", "cacheRead", "cacheWrite"];

export function textOf({ content }: Fields): string {
  const texts = listOf(content).flatMap((block) => (block.type === "text" && stringOf(block.text)) || []);
  return stringOf(content) ?? texts.join("\n");
}

/** As `--model` takes it: a model's id alone may belong to several providers. */
export function modelOf({ provider, model, modelId }: Fields): string | undefined {
  const id = stringOf(modelId ?? model);
  return id && stringOf(provider) ? `${provider}/${id}` : id;
}

export function tokensIn(usage: Fields): number {
  return USAGE_FIELDS.reduce((sum, field) => sum + (numberOf(usage[field]) ?? 0), 0);
}

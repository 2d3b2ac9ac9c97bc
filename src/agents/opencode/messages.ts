import { type Fields, fieldsOf, listOf, numberOf, stringOf } from "../../platform/json";
import type { Tokens } from "../../protocol/usage";
import { errorText } from "../turn-failure";

/** What the user wrote. OpenCode marks as synthetic what it adds itself, such as the text of a file that was mentioned. */
export function promptIn(parts: unknown): string {
  return listOf(parts)
    .flatMap(({ type, text, synthetic }) => (type === "text" && !synthetic && stringOf(text)) || [])
    .join("\n");
}

export function errorIn(error: unknown): { isAbort: boolean; message: string; status?: number } {
  const { name, data } = fieldsOf(error);
  const { message, statusCode } = fieldsOf(data);
  const words = stringOf(message) ?? stringOf(name) ?? "OpenCode gave no reason.";
  return { isAbort: name === "MessageAbortedError", message: errorText(words), status: numberOf(statusCode) };
}

/** As `--model` takes it. */
export function modelOf({ providerID, modelID, id }: Fields): string | undefined {
  const name = stringOf(modelID ?? id);
  return name && stringOf(providerID) ? `${providerID}/${name}` : undefined;
}

export function tokensIn(tokens: unknown): Tokens {
  const { input, output, reasoning, cache } = fieldsOf(tokens);
  const amount = (value: unknown) => numberOf(value) ?? 0;
  const { read, write } = fieldsOf(cache);
  return {
    input: amount(input),
    output: amount(output) + amount(reasoning),
    cacheRead: amount(read),
    cacheWrite: amount(write),
  };
}

/** Whether a response that ended for this reason is followed by another request. */
export const goesOnAfter = (finish: unknown) => finish === "tool-calls" || finish === "unknown";

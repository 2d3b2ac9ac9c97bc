import { type Fields, fieldsOf, numberOf, stringOf } from "../../platform/json";
import { errorText } from "../turn-failure";

/** From the start of the line, to save parsing it. */
export function typeOfLine(line: Buffer): string | undefined {
  return /^\{"type":"([\w.]+)"/.exec(line.toString("latin1", 0, 60))?.[1];
}

/** What the provider said, from `session.error` or `model.call_failure`. */
export function errorIn(data: Fields): { message: string; status?: number } {
  const words = stringOf(data.message ?? data.errorMessage) ?? "Copilot CLI gave no reason.";
  return { message: errorText(words), status: numberOf(data.statusCode) };
}

export function resultIn({ success, result, error }: Fields): { text: string; isError: boolean } {
  return { text: stringOf(fieldsOf(error).message ?? fieldsOf(result).content) ?? "", isError: success === false };
}

/** Copilot also records as the user's what it says to its model itself, such as a skill's text. */
export function isTyped({ source }: Fields): boolean {
  return !/^(skill|system|autopilot|instruction)/.test(String(source));
}

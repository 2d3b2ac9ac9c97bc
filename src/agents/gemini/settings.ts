import { parse } from "jsonc-parser";
import { readText } from "../../platform/files";
import { type Fields, fieldsOf } from "../../platform/json";

/** One of Gemini's settings files, which may hold comments. One that cannot be read says nothing. */
export function readSettings(path: string): Fields {
  try {
    return fieldsOf(parse(readText(path) ?? ""));
  } catch {
    return {};
  }
}

export function stringsOf(value: unknown): string[] {
  return Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];
}

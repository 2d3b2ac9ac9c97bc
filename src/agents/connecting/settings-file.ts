import { parse } from "jsonc-parser";
import { unlessItFails } from "../../platform/errors";
import { readText } from "../../platform/files";
import { type Fields, fieldsOf } from "../../platform/json";

/** One of an agent's settings files, which may hold comments. One that cannot be read says nothing. */
export function readSettings(path: string): Fields {
  return fieldsOf(unlessItFails(() => parse(readText(path) ?? "")));
}

import { join } from "node:path";
import { peekJson } from "../../platform/files";
import { type Fields, fieldsOf } from "../../platform/json";

export function settingsPath(home: string): string {
  return join(home, "settings.json");
}

/** The user's own, without a project's. */
export function settingsIn(home: string): Fields {
  return fieldsOf(peekJson(settingsPath(home)));
}

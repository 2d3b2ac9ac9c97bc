import { join, resolve } from "node:path";
import { isInside } from "../../platform/files";
import { fieldsOf, stringOf } from "../../platform/json";
import { readSettings } from "../connecting/settings-file";
import type { ContextDialect } from "../context-hooks";
import { isTakenInBy } from "../own-rules";

/** Gemini loads the files that its settings name: those above its folder at the start, and others when a tool comes near. */
export const loadsItself: ContextDialect["loadsItself"] = (rule, { folder, occasion, payload }) => {
  if (rule.format !== "agentsMd" || (occasion === "start" && !isInside(rule.base, folder))) return false;
  const transcript = stringOf(payload.transcript_path);
  const homes = [join(folder, ".gemini"), ...(transcript ? [resolve(transcript, "../../../..")] : [])];
  const chosen = homes
    .map((home) => fieldsOf(readSettings(join(home, "settings.json")).context).fileName)
    .find(Boolean);
  return [chosen ?? [], "GEMINI.md"].flat().some((name) => isTakenInBy(String(name), rule));
};

import { createHash } from "node:crypto";
import { basename, join } from "node:path";
import { readText } from "../../platform/files";
import { fieldsOf } from "../../platform/json";
import { readSettings } from "./settings";

/**
 * The project whose sessions lie in `store`, a folder of `tmp`. Transcripts record only a hash of its path, and older
 * versions left no marker, so theirs is sought among the folders that Gemini knows.
 */
export function projectOf(store: string, projectHash: string | undefined): string | undefined {
  const marked = readText(join(store, ".project_root"))?.trim();
  if (marked) return marked;
  const home = join(store, "..", "..");
  const stores = fieldsOf(readSettings(join(home, "projects.json")).projects);
  return Object.keys({ ...readSettings(join(home, "trustedFolders.json")), ...stores }).find(
    (folder) => stores[folder] === basename(store) || createHash("sha256").update(folder).digest("hex") === projectHash,
  );
}

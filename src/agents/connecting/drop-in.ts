import { rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { unlessItFails } from "../../platform/errors";
import {
  entriesOf,
  foldersUpFrom,
  isDeleted,
  isInside,
  peekJson,
  writeIfChanged,
  writeJson,
} from "../../platform/files";
import { fieldsOf } from "../../platform/json";
import type { StateFolder } from "../../platform/state-folder";
import { RefusedFile, whyUnchangeable } from "../../platform/typed-files";
import type { Integration } from "../agent";

const MARKER = ".handbell-drop-in";
const MARKER_VERSION = 1;

/** By its path in the folder, each file's text, or what it holds as JSON. */
export type Files = Record<string, string | object>;

/** For an agent that is connected by nothing but a drop-in, at this path in its home. */
export function connectionByDropIn(path: string, filesFor: (state: StateFolder) => Files) {
  return {
    isConnected: ({ home }) => new DropIn(join(home, path)).isInstalled,
    connect: async ({ home, state }, changed) => void new DropIn(join(home, path)).install(filesFor(state), changed),
    disconnect: async ({ home }, changed) => void new DropIn(join(home, path)).remove(changed),
  } satisfies Partial<Integration>;
}

/** A folder of Handbell's own that an agent loads just because it is there. The marker lists what is ours in it. */
export class DropIn {
  constructor(readonly folder: string) {}

  get isInstalled(): boolean {
    return this.ownFiles() !== undefined;
  }

  /** Adds to `changed` the paths that it changes, and says whether there were any. */
  install(files: Files, changed = new Set<string>()): boolean {
    const earlier = this.ownFiles();
    if (!earlier && entriesOf(this.folder).length > 0) {
      throw new RefusedFile(
        this.folder,
        `${this.folder} exists and is not Handbell's. Move it away, then connect again.`,
      );
    }
    const marker = JSON.stringify({ madeBy: "Handbell", version: MARKER_VERSION, files: Object.keys(files) });
    const before = changed.size;
    for (const [name, content] of Object.entries({ [MARKER]: `${marker}\n`, ...files })) {
      this.change(name, changed, (path) =>
        typeof content === "string" ? writeIfChanged(path, content) : writeJson(path, content),
      );
    }
    for (const name of earlier ?? []) if (!(name in files)) this.change(name, changed, (path) => this.removeFile(path));
    return changed.size > before;
  }

  /** Leaves whatever else has been put there. Gives the names of the files that were ours. */
  remove(changed = new Set<string>()): string[] {
    const own = this.ownFiles();
    const names = own ? [...own, MARKER] : [];
    for (const name of names) this.change(name, changed, (path) => this.removeFile(path));
    return names;
  }

  private change(name: string, changed: Set<string>, action: (path: string) => boolean): void {
    const path = join(this.folder, name);
    try {
      if (action(path)) changed.add(path);
    } catch (error) {
      // The user knows nothing of the marker.
      const named = name === MARKER ? this.folder : path;
      throw new RefusedFile(named, whyUnchangeable(named, error));
    }
  }

  private ownFiles(): string[] | undefined {
    const { files } = fieldsOf(peekJson(join(this.folder, MARKER)));
    return Array.isArray(files)
      ? files.map(String).filter((name) => isInside(this.folder, join(this.folder, name)))
      : undefined;
  }

  private removeFile(path: string): boolean {
    const wasThere = !isDeleted(path);
    rmSync(path, { force: true });
    for (const folder of foldersUpFrom(dirname(path))) {
      if (!isInside(this.folder, folder) || entriesOf(folder).length > 0) break;
      // It may be gone already, or a link that the user made.
      unlessItFails(() => rmdirSync(folder));
    }
    return wasThere;
  }
}

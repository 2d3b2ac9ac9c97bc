import { rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { HandbellError, unlessItFails } from "../platform/errors";
import { entriesOf, foldersUpFrom, isInside, peekJson, writeIfChanged, writeJson } from "../platform/files";
import { fieldsOf } from "../platform/json";
import type { StateFolder } from "../platform/state-folder";
import type { Integration } from "./agent";

const MARKER = ".handbell-drop-in";
const MARKER_VERSION = 1;

/** By its path in the folder, each file's text, or what it holds as JSON. */
export type Files = Record<string, string | object>;

/** For an agent that is connected by nothing but a drop-in, at this path in its home. */
export function connectionByDropIn(path: string, filesFor: (state: StateFolder) => Files) {
  return {
    isConnected: ({ home }) => new DropIn(join(home, path)).isInstalled,
    connect: async ({ home, state }) => new DropIn(join(home, path)).install(filesFor(state)),
    disconnect: async ({ home }) => new DropIn(join(home, path)).remove(),
  } satisfies Partial<Integration>;
}

/** A folder of Handbell's own that an agent loads just because it is there. The marker lists what is ours in it. */
export class DropIn {
  constructor(readonly folder: string) {}

  get isInstalled(): boolean {
    return this.ownFiles() !== undefined;
  }

  /** Returns the paths that changed. */
  install(files: Files): string[] {
    const earlier = this.ownFiles();
    if (!earlier && entriesOf(this.folder).length > 0) {
      throw new HandbellError(
        "refused",
        `${this.folder} exists and is not Handbell's. Move it away, then connect again.`,
      );
    }
    const marker = JSON.stringify({ madeBy: "Handbell", version: MARKER_VERSION, files: Object.keys(files) });
    const written = Object.entries({ [MARKER]: `${marker}\n`, ...files })
      .map(([name, content]) => ({ path: join(this.folder, name), content }))
      .filter(({ path, content }) =>
        typeof content === "string" ? writeIfChanged(path, content) : writeJson(path, content),
      );
    const outdated = (earlier ?? []).filter((name) => !(name in files));
    return [...written.map(({ path }) => path), ...outdated.map((name) => this.removeFile(name))];
  }

  /** Leaves whatever else has been put there. */
  remove(): string[] {
    const own = this.ownFiles();
    return own ? [...own, MARKER].map((name) => this.removeFile(name)) : [];
  }

  private ownFiles(): string[] | undefined {
    const { files } = fieldsOf(peekJson(join(this.folder, MARKER)));
    return Array.isArray(files)
      ? files.map(String).filter((name) => isInside(this.folder, join(this.folder, name)))
      : undefined;
  }

  private removeFile(name: string): string {
    const path = join(this.folder, name);
    rmSync(path, { force: true });
    for (const folder of foldersUpFrom(dirname(path))) {
      if (!isInside(this.folder, folder) || entriesOf(folder).length > 0) break;
      // It may be gone already, or a link that the user made.
      unlessItFails(() => rmdirSync(folder));
    }
    return path;
  }
}

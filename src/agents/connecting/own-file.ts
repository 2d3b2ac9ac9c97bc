import { rmdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { unlessItFails } from "../../platform/errors";
import { isDeleted, readText, writeIfChanged } from "../../platform/files";
import { RefusedFile, whyUnchangeable } from "../../platform/typed-files";

/** One file of Handbell's own, in a folder from which an agent loads every file. It is known by a phrase in it. */
export class OwnFile {
  constructor(
    readonly path: string,
    private readonly phrase: string,
  ) {}

  get isInstalled(): boolean {
    return unlessItFails(() => readText(this.path))?.includes(this.phrase) ?? false;
  }

  install(text: string, changed = new Set<string>()): void {
    if (!this.isInstalled && !isDeleted(this.path))
      throw new RefusedFile(this.path, `${this.path} exists and is not Handbell's. Move it away, then connect again.`);
    if (changing(this.path, () => writeIfChanged(this.path, text))) changed.add(this.path);
  }

  remove(changed = new Set<string>()): void {
    if (!this.isInstalled) return;
    changing(this.path, () => rmSync(this.path));
    changed.add(this.path);
    // Only an empty folder goes.
    unlessItFails(() => rmdirSync(dirname(this.path)));
  }
}

/** Turns a failure into a refusal that names the file and the cause. */
export function changing<Result>(path: string, change: () => Result): Result {
  try {
    return change();
  } catch (error) {
    throw new RefusedFile(path, whyUnchangeable(path, error));
  }
}

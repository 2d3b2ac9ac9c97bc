import * as z from "zod";
import { peekJson, writeJson } from "../../platform/files";

const storedPaths = z.object({ paths: z.array(z.string()) });

/** The files that only their owner could read when they were last seen. Git does not keep that, and a key must not come back readable. */
export class PrivateFiles {
  private readonly paths: Set<string>;
  private hasChanged = false;

  constructor(private readonly file: string) {
    this.paths = new Set(storedPaths.safeParse(peekJson(file)).data?.paths);
  }

  has(path: string): boolean {
    return this.paths.has(path);
  }

  note(path: string, mode: number): void {
    const isPrivate = (mode & 0o077) === 0;
    this.hasChanged ||= isPrivate !== this.has(path);
    if (isPrivate) this.paths.add(path);
    else this.paths.delete(path);
  }

  save(): void {
    if (this.hasChanged) writeJson(this.file, { format: 1, paths: [...this.paths] });
    this.hasChanged = false;
  }
}

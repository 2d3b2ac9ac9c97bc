import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SCRATCH } from "./tools";

/** An empty folder for each test of the enclosing suite. */
export function scratchFolderPerTest() {
  const scratch = {
    path: "",
    write(name: string, content: string | Buffer, mode?: number) {
      const path = join(scratch.path, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content, { mode });
      return path;
    },
  };
  beforeEach(() => {
    scratch.path = mkdtempSync(join(SCRATCH, "handbell-"));
  });
  afterEach(() => rmSync(scratch.path, { recursive: true, force: true }));
  return scratch;
}

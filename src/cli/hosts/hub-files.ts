import { createReadStream } from "node:fs";
import { statOf } from "../../platform/files";
import { chosenHost } from "./chosen-host";

/** The bytes of a file that the hub has named, on whichever machine that is. None if it is not there. */
export async function* piecesOfHubsFile(path: string, start = 0): AsyncGenerator<Buffer> {
  const host = chosenHost();
  if (host === undefined) return void (statOf(path) && (yield* createReadStream(path, { start })));
  const { bridge, release } = await (await import("./reaching")).holdBridge(host);
  try {
    yield* bridge.piecesOf(path, start);
  } finally {
    release();
  }
}

import { join } from "node:path";
import { HandbellError } from "../platform/errors";
import type { Log } from "../platform/log";
import type { ProcessIdentity } from "../platform/processes";
import type { StateFolder } from "../platform/state-folder";
import { Peer } from "../protocol/peer";
import { startSdk } from "./in-process";
import { Keeper } from "./keeper";
import { type SharedKeeperBrief, type SharedKeeperRequests, sharedKeeperRequests } from "./messages";

/** Loading the SDK takes seconds, so an empty keeper waits a little for the next task. */
const LINGER_MS = 20_000;

/** One process that keeps many in-process tasks. Each has a socket of its own, so the hub treats it as any other. */
export async function serveSharedKeeper(
  state: StateFolder,
  brief: SharedKeeperBrief,
  self: ProcessIdentity,
  log: Log,
): Promise<void> {
  const runHeadless = await startSdk(join(__dirname, brief.bundle), brief.setup, brief.env);
  const keepers = new Set<Keeper>();
  const leaveIfEmpty = setTimeout(() => {
    if (keepers.size > 0) return;
    server.close();
    process.exit(0);
  }, LINGER_MS);

  const keep = async ({ id }: { id: string }) => {
    if (!server.listening) throw new HandbellError("failed", "The process that runs such tasks is ending. Try again.");
    const onLeft = () => keepers.delete(keeper) && leaveIfEmpty.refresh();
    const keeper: Keeper = new Keeper(state, { id, env: brief.env, waiting: [] }, self, log, { runHeadless, onLeft });
    keepers.add(keeper);
    await keeper.listen();
  };
  const server = await state.listen(brief.id, (address) =>
    Peer.listen<SharedKeeperRequests, object>(address, (peer) =>
      peer.serve(sharedKeeperRequests, { keep, ping: () => true }, log),
    ),
  );
  process.on("SIGTERM", async () => {
    server.close();
    await Promise.all([...keepers].map((keeper) => keeper.shutDown()));
    process.exit(0);
  });
}

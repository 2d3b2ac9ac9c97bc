import { json } from "node:stream/consumers";
import { runDetached } from "../platform/installation/detached";
import { processes } from "../platform/processes";
import { runHeadless } from "./headless-run";
import { Keeper } from "./keeper";
import type { KeeperBrief, SharedKeeperBrief } from "./messages";
import { serveSharedKeeper } from "./shared-keeper";

runDetached("keepers.log", async (state, log) => {
  const brief = (await json(process.stdin)) as KeeperBrief | SharedKeeperBrief;
  const self = await processes.find(process.pid);
  if (!self) throw new Error('Handbell cannot list this machine\'s processes. Run "handbell doctor".');
  if ("bundle" in brief) return serveSharedKeeper(state, brief, self, log);
  const keeper = new Keeper(state, brief, self, log, { runHeadless, onLeft: () => process.exit(0) });
  process.on("SIGTERM", () => void keeper.shutDown());
  await keeper.listen();
});

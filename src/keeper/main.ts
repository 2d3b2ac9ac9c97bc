import { json } from "node:stream/consumers";
import { runDetached } from "../platform/detached";
import { processes } from "../platform/processes";
import { Keeper } from "./keeper";
import type { KeeperBrief } from "./messages";

runDetached("keepers.log", async (state, log) => {
  const brief = (await json(process.stdin)) as KeeperBrief;
  const self = await processes.find(process.pid);
  if (!self) throw new Error("This system's processes cannot be listed.");
  const keeper = new Keeper(state, brief, self, log);
  process.on("SIGTERM", () => void keeper.shutDown());
  await keeper.listen();
});

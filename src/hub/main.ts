import { runDetached } from "../platform/installation/detached";
import { buildIn } from "../platform/installation/runtime";
import { tryLock } from "../platform/sqlite";
import { Hub } from "./hub";

runDetached("hub.log", async (state, log) => {
  const lock = tryLock(state.file("hub.lock"));
  if (!lock) process.exit(0);
  // This also keeps the lock from being collected.
  process.on("exit", () => lock.release());
  const hub = new Hub(state, buildIn(__dirname), log);
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => void hub.stop());
  await hub.start();
});

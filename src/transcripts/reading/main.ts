import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../platform/errors";
import { IndexDamaged } from "../search/store";
import { createJobs } from "./jobs";
import type { Order, Outcome } from "./reader";

const jobs = createJobs(workerData);

parentPort?.on("message", async ({ id, job, args }: Order) => {
  const answer = (outcome: Outcome) => parentPort?.postMessage(outcome);
  try {
    answer({ id, result: await Reflect.apply(jobs[job], undefined, args) });
  } catch (error) {
    answer({ id, error: messageOf(error), lostIndex: error instanceof IndexDamaged });
  }
});

import { join } from "node:path";
import { Emitter } from "../../platform/events";
import { JobThread } from "../../platform/installation/job-thread";
import type { Log } from "../../platform/log";
import type { Jobs } from "./jobs";

/** A small young generation keeps the hub small while gigabytes of records pass through. */
const HEAP = { maxYoungGenerationSizeMb: 8, maxOldGenerationSizeMb: 1024 };

/** The thread that reads conversations and holds the search index, so that neither ever keeps a hook waiting. */
export class Reader {
  /** The index was damaged, and is empty now. */
  readonly indexLosses = new Emitter();
  private readonly thread: JobThread;

  constructor(
    readonly indexPath: string,
    log: Log,
  ) {
    this.thread = new JobThread(() => join(__dirname, "handbell-reader.js"), {
      workerData: indexPath,
      resourceLimits: HEAP,
      onJobError: (name) => name === "IndexDamaged" && this.indexLosses.fire(),
      onCrash: (error) => log("The reader's thread failed", error),
    });
  }

  run<Job extends keyof Jobs>(job: Job, ...args: Parameters<Jobs[Job]>): Promise<Awaited<ReturnType<Jobs[Job]>>> {
    return this.thread.run(job, args);
  }
}

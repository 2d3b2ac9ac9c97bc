import { parentPort, Worker, type WorkerOptions } from "node:worker_threads";
import { HandbellError, messageOf } from "../errors";

interface Order {
  id: number;
  job: string;
  args: unknown[];
}

interface Outcome {
  id: number;
  result?: unknown;
  error?: { name: string; message: string };
}

interface ThreadOptions extends WorkerOptions {
  /** With nothing to do for this long it ends, and gives its memory back. */
  restAfterMs?: number;
  /** Told of the name of each error that a job throws. */
  onJobError?(name: string): void;
  onCrash?(error: unknown): void;
}

/** A thread that runs one of Handbell's bundles, which calls `serveJobs`. It starts with its first job. */
export class JobThread {
  private readonly waiting = new Map<number, PromiseWithResolvers<unknown>>();
  private worker: Worker | undefined;
  private resting: NodeJS.Timeout | undefined;
  private lastId = 0;

  constructor(
    private readonly bundlePath: () => string,
    private readonly options: ThreadOptions,
  ) {}

  run<Result>(job: string, args: unknown[]): Promise<Result> {
    const outcome = Promise.withResolvers<unknown>();
    clearTimeout(this.resting);
    this.worker ??= this.start();
    // A command that waits for nothing else would otherwise end.
    this.worker.ref();
    this.waiting.set(++this.lastId, outcome);
    this.worker.postMessage({ id: this.lastId, job, args } satisfies Order);
    return outcome.promise as Promise<Result>;
  }

  private start(): Worker {
    const worker = new Worker(this.bundlePath(), this.options);
    worker.on("message", (outcome: Outcome) => this.settle(outcome));
    worker.on("error", (cause) => {
      this.options.onCrash?.(cause);
      this.worker = undefined;
      const error = { name: "Error", message: `Reading failed: ${messageOf(cause)}` };
      for (const id of this.waiting.keys()) this.settle({ id, error });
    });
    return worker;
  }

  private settle({ id, result, error }: Outcome): void {
    const { onJobError, restAfterMs } = this.options;
    if (error) onJobError?.(error.name);
    if (error) this.waiting.get(id)?.reject(new HandbellError("failed", error.message));
    else this.waiting.get(id)?.resolve(result);
    this.waiting.delete(id);
    if (this.waiting.size > 0) return;
    this.worker?.unref();
    if (restAfterMs) this.resting = setTimeout(() => this.rest(), restAfterMs).unref();
  }

  private rest(): void {
    void this.worker?.terminate();
    this.worker = undefined;
  }
}

export function serveJobs<Jobs extends Record<keyof Jobs, (...args: never[]) => unknown>>(jobs: Jobs): void {
  parentPort?.on("message", async ({ id, job, args }: Order) => {
    const answer = (outcome: Outcome) => parentPort?.postMessage(outcome);
    try {
      answer({ id, result: await Reflect.apply(jobs[job as keyof Jobs], undefined, args) });
    } catch (error) {
      answer({ id, error: { name: error instanceof Error ? error.name : "Error", message: messageOf(error) } });
    }
  });
}

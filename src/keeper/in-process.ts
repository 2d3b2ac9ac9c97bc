// The two sides of the worker thread in which a shared keeper runs an agent's SDK.
// A thread of its own has its own environment, and whatever the SDK does to its host stays there.

import { once } from "node:events";
import { appendFileSync, writeFileSync } from "node:fs";
import { parentPort, Worker, workerData } from "node:worker_threads";
import { within } from "../platform/awake-time";
import type { Environment } from "../platform/environment";
import { messageOf } from "../platform/errors";
import type { Command, HeadlessIo } from "./messages";
import type { Run, RunEnd } from "./run";

const ABORT_TIMEOUT_MS = 2000;

export interface InProcessJob {
  cwd: string;
  /** For the processes that the job starts: it holds the mark by which they are found and ended with it. */
  env: Environment;
  input: string;
  /** Adds a record to what the agent's `RunReader` reads. */
  emit(record: unknown): void;
  signal: AbortSignal;
}

type Start = { id: number; cwd: string; env: Environment } & HeadlessIo;
type Order = { start: Start } | { abort: number };

/** The entry point of an agent's in-process bundle. If `load` throws, its message says why this mode cannot work. */
export function serveInProcess<Setup>(load: (setup: Setup) => Promise<(job: InProcessJob) => Promise<void>>): void {
  // This thread has its caller's environment, and so lacks the variable that keeps Electron from opening `*.asar` as archives.
  Object.assign(process, { noAsar: true });
  const aborts = new Map<number, AbortController>();
  const serve = (run: (job: InProcessJob) => Promise<void>) => {
    // One job's stray error must not end the others.
    process.on("uncaughtException", () => {});
    parentPort?.on("message", async (order: Order) => {
      if ("abort" in order) return aborts.get(order.abort)?.abort();
      const { id, cwd, env, stdin, stdoutPath } = order.start;
      const controller = new AbortController();
      aborts.set(id, controller);
      const emit = (record: unknown) => appendFileSync(stdoutPath, `${JSON.stringify(record)}\n`);
      const error = await run({ cwd, env, input: stdin, emit, signal: controller.signal }).then(
        () => undefined,
        messageOf,
      );
      aborts.delete(id);
      parentPort?.postMessage({ id, error });
    });
    parentPort?.postMessage({});
  };
  load(workerData).then(serve, (error) => parentPort?.postMessage({ error: messageOf(error) }));
}

class SdkThread {
  private readonly runs = new Map<number, (end: RunEnd) => void>();
  /** The runs that were aborted and go on all the same. */
  private readonly unheeding = new Set<number>();
  private lastId = 0;
  private failure: string | undefined;

  private constructor(private readonly worker: Worker) {
    worker.on("message", ({ id, error }) => this.runs.get(id)?.({ code: error ? 1 : 0, signal: null, error }));
    worker.on("error", (error) => {
      this.failure = messageOf(error);
    });
    worker.on("exit", (code) => {
      this.failure = `The agent's SDK crashed: ${this.failure ?? `exit code ${code}`}`;
      for (const end of this.runs.values()) end({ code: 1, signal: null, error: this.failure });
    });
  }

  static async load(bundle: string, setup: unknown, env: Environment): Promise<SdkThread> {
    const thread = new SdkThread(new Worker(bundle, { workerData: setup, env }));
    const crashed = new Promise((resolve) => thread.worker.on("exit", resolve)).then(() => [{ error: thread.failure }]);
    const [{ error }] = await Promise.race([once(thread.worker, "message"), crashed]);
    if (error) throw new Error(error);
    return thread;
  }

  /** A thread with a run that will not stop gets no more, so that it can soon be ended. */
  get takesRuns(): boolean {
    return !this.failure && this.unheeding.size === 0;
  }

  run({ cwd, env }: Command, io: HeadlessIo): Run {
    const id = ++this.lastId;
    const { promise: ended, resolve } = Promise.withResolvers<RunEnd>();
    this.runs.set(id, resolve);
    void ended.then(() => this.runs.delete(id) && this.endIfOnlyUnheedingRun());
    this.worker.postMessage({ start: { id, cwd, env, ...io } } satisfies Order);
    const abort = async () => {
      if (!this.runs.has(id)) return;
      this.worker.postMessage({ abort: id } satisfies Order);
      if (await within(ABORT_TIMEOUT_MS, ended)) return;
      this.unheeding.add(id);
      this.endIfOnlyUnheedingRun();
    };
    return { pid: undefined, ended, abort };
  }

  /** Nothing but the end of the thread stops such a run, and that would end other tasks' runs too. */
  private endIfOnlyUnheedingRun(): void {
    if (this.unheeding.size > 0 && this.runs.keys().every((id) => this.unheeding.has(id))) void this.worker.terminate();
  }
}

/** Gives each run to a thread that takes it, and loads the SDK anew where the last one does not. */
export async function startSdk(bundle: string, setup: unknown, env: Environment) {
  const load = () => SdkThread.load(bundle, setup, env);
  let latest: Promise<SdkThread | undefined> = Promise.resolve(await load());
  return (command: Command, io: HeadlessIo): Run => {
    for (const path of [io.stdoutPath, io.stderrPath]) writeFileSync(path, "", { mode: 0o600 });
    const thread = latest.then((last) => (last?.takesRuns ? last : load()));
    latest = thread.catch(() => undefined);
    const run = thread.then((taker) => taker.run(command, io));
    return {
      pid: undefined,
      ended: run.then(({ ended }) => ended).catch((error) => ({ code: 1, signal: null, error: messageOf(error) })),
      abort: () => run.then(({ abort }) => abort?.()).catch(() => {}),
    };
  };
}

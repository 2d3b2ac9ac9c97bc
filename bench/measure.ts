import { spawnSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { World } from "../test/support/world";
import { writeHistory } from "./history";

export const USUAL_SESSIONS = 2000;

export function quantile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

/** The median time of a job in milliseconds. `prepare` is not timed. */
export async function median(runs: number, job: () => unknown, prepare?: () => unknown): Promise<number> {
  const times = [];
  while (times.length < runs) {
    await prepare?.();
    const start = performance.now();
    await job();
    times.push(performance.now() - start);
  }
  return quantile(times, 0.5);
}

/** The median time of each job. They take turns, so that a slow spell of the machine falls on all alike. */
export async function medians(runs: number, jobs: (() => unknown)[]): Promise<number[]> {
  const times = jobs.map(() => []);
  for (let run = 0; run < runs; run++)
    for (const [index, job] of jobs.entries()) times[index].push(await median(1, job));
  return times.map((its) => quantile(its, 0.5));
}

export function runSync(world: World, program: string, args: string[], input = ""): string {
  const { status, stdout, stderr } = spawnSync(program, args, {
    env: world.env,
    cwd: world.project,
    input,
    encoding: "utf8",
    maxBuffer: 2 ** 30,
  });
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} failed: ${stderr}`);
  return stdout;
}

/** One row of the table in docs/contributing/performance.md. */
export function report(work: string, target: string, measured: string, isMet: boolean): void {
  console.log(`| ${work} | ${target} | ${measured} | ${isMet ? "yes" : "**no**"} |`);
}

export const ms = (value: number) => `${value.toFixed(value < 10 ? 1 : 0)} ms`;

export function reportSpeedup(work: string, times: number, ours: number, peer: string, theirs: number): void {
  report(
    work,
    `${times}× ${peer}`,
    `${ms(ours)} against ${ms(theirs)}: ${(theirs / ours).toFixed(1)}×`,
    theirs / ours >= times,
  );
}

export async function withHistory(
  agents: string[],
  sessions: number,
  use: (world: World, history) => Promise<void>,
): Promise<void> {
  const world = await World.create();
  try {
    const history = writeHistory(world.home, agents, sessions);
    runSync(world, "sync", []);
    await use(world, history);
  } finally {
    await world.dispose();
  }
}

/** As just after Handbell was installed. */
export async function forgetState(world: World): Promise<void> {
  await world.json(["hub", "stop"]);
  world.forgetHub();
  for (const folder of [world.stateFolder, join(world.tools.dist, "compiled")])
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}

export function usageOf(pid: number) {
  const field = (file: string, name: string) =>
    Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/${file}`, "utf8"))[1]);
  const [userTicks, systemTicks] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13);
  return {
    megabytes: field("status", "VmRSS") / 1024,
    peakMegabytes: field("status", "VmHWM") / 1024,
    bytesRead: field("io", "rchar"),
    cpuMs: (Number(userTicks) + Number(systemTicks)) * 10,
  };
}

/** Times keystrokes, each from its press until `hear` is called. */
export class Echoes {
  private heard = () => {};
  readonly hear = () => this.heard();

  constructor(private readonly keys: number) {}

  next(press: () => unknown): Promise<void> {
    return new Promise((resolve) => {
      this.heard = resolve;
      press();
    });
  }

  time(press: () => unknown): Promise<number> {
    return median(this.keys, () => this.next(press));
  }
}

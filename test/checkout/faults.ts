// Strikes at the nth thing that the code under test does to the disk or with git, by standing in for Node's own functions.
import childProcess from "node:child_process";
import fs from "node:fs";

const NEED_ROOM = ["mkdirSync", "mkdtempSync", "writeFileSync", "writeSync", "linkSync", "cpSync"];
const NEED_NO_ROOM = ["renameSync", "unlinkSync", "rmSync", "rmdirSync", "chmodSync"];

/**
 * - `fail`: that one step fails.
 * - `fill`: from that step on, all fail that need room.
 * - `kill`: from that step on, nothing has any effect, not even what tidies up.
 * - A function: the step stalls, and this is what happens meanwhile.
 */
export type Fault = "fail" | "fill" | "kill" | (() => void);

/** `where` is a step's number, or matches its name. Gives the steps that `action` tried, and what it threw. */
export async function withFault(fault: Fault, where: number | RegExp, action: () => Promise<unknown>) {
  const steps: string[] = [];
  const restorers: (() => void)[] = [];
  let at = typeof where === "number" ? where : Number.POSITIVE_INFINITY;
  let isInsideStep = false;

  const errorAt = (step: string, needsRoom: boolean) => {
    const index = steps.push(step) - 1;
    if (where instanceof RegExp && where.test(step)) at = Math.min(at, index);
    if (index === at && typeof fault === "function") fault();
    const code = {
      fail: index === at && "EIO",
      fill: index >= at && needsRoom && "ENOSPC",
      kill: index >= at && "EIO",
    }[String(fault)];
    return code && Object.assign(new Error(`${code}: injected at ${step}`), { code });
  };
  const intercept = (owner: object, name: string, needsRoom: boolean, fail: (error: Error, args) => unknown) => {
    const real = owner[name];
    restorers.push(() => Object.assign(owner, { [name]: real }));
    owner[name] = (...args) => {
      // Node builds some of these from others, and the test's reporter writes too.
      if (isInsideStep || args[0] === 1 || args[0] === 2) return real(...args);
      isInsideStep = true;
      try {
        const subject = name === "execFile" ? args[1].find((word) => /^[a-z-]+$/.test(word) && word !== "-c") : args[0];
        const error = errorAt(`${name} ${subject}`, needsRoom);
        return error ? fail(error, args) : real(...args);
      } finally {
        isInsideStep = false;
      }
    };
  };

  const raise = (error: Error) => {
    throw error;
  };
  for (const name of [...NEED_ROOM, ...NEED_NO_ROOM]) intercept(fs, name, NEED_ROOM.includes(name), raise);
  for (const name of ["cp", "open", "rm"])
    intercept(fs.promises, name, name !== "rm", (error) => Promise.reject(error));
  intercept(childProcess, "execFile", true, (error, args) => {
    process.nextTick(args.at(-1), error, "", "");
    return {};
  });
  try {
    await action();
    return { steps, error: undefined };
  } catch (error) {
    return { steps, error: error as Error };
  } finally {
    for (const restore of restorers) restore();
  }
}

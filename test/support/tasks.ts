import { join } from "node:path";
import { until } from "./until";
import type { World } from "./world";

/** The task commands, for one agent in one execution mode. */
export function tasksIn(world: World, flags: string[] = []) {
  const status = (id: string) => world.ask("task", { id });
  const parsed = async (args: string[], input?: string) => {
    const { code, stdout, stderr } = await world.cli(["--json", "task", ...args], { input });
    if (stdout === "") throw new Error(`handbell task ${args.join(" ")} exited with ${code}: ${stderr}`);
    return { ...JSON.parse(stdout), code, stderr };
  };
  return {
    status,
    /** The ended task, with the command's exit code. */
    run: (prompt: string, ...more: string[]) => parsed(["run", ...flags, ...more, "-"], prompt),
    spawn: (prompt: string, ...more: string[]) => parsed(["run", ...flags, ...more, "--background", "-"], prompt),
    resume: (id: string, prompt: string, ...more: string[]) => parsed(["resume", id, prompt, ...more]),
    ended: (id: string) => parsed(["status", id, "--wait"]),
    reaches: (id: string, what: string, check: (task) => unknown) =>
      until(
        `task ${id} to ${what}`,
        async () => [await world.ask("task", { id })].find(check),
        async () => JSON.stringify(await status(id), null, 1),
      ),
    /** One of the user's own, which needs no approval. */
    define: (name: string, frontMatter: string, body = "") =>
      world.write(join(world.stateFolder, "agents", `${name}.md`), `---\n${frontMatter}\n---\n${body}\n`),
  };
}

export async function killHub(world: World) {
  const { pid } = await world.ask("hello", { env: world.env, pid: process.pid });
  process.kill(pid, "SIGKILL");
  await until("the hub to end", async () => !(await world.processes()).some((info) => info.pid === pid));
  world.forgetHub();
  return pid;
}

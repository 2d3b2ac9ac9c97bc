import { join } from "node:path";
import { processes } from "../../src/platform/processes";
import { heldReply } from "./scripted-model";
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
  const spawn = (prompt: string, ...more: string[]) => parsed(["run", ...flags, ...more, "--background", "-"], prompt);
  return {
    status,
    spawn,
    /** A task whose model has been asked, and answers once `release` is called. */
    async spawnHeld(phrase: string, ...more: string[]) {
      const held = heldReply();
      world.model.on(phrase, held.step);
      const { id } = await spawn(phrase, ...more);
      await until("the model to be asked", () => world.model.requestsFor(phrase).length > 0);
      return { ...(await status(id)), release: held.release };
    },
    /** The ended task, with the command's exit code. */
    run: (prompt: string, ...more: string[]) => parsed(["run", ...flags, ...more, "-"], prompt),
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

/** The pid of the process that keeps the agent with this pid. */
export async function keeperOf(agentPid: number) {
  return (await processes.find(agentPid)).parentPid;
}

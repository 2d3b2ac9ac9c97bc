import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { CHECKS_FOR_KEEPER, checksForHub } from "../src/protocol/hosts/answers";
import { Bridge } from "../src/protocol/hosts/bridge";
import { mockRig } from "../test/support/rigs/mock";
import { heldReply } from "../test/support/scripted-model";
import { linkBySsh } from "../test/support/sshd";
import { Workbench } from "../test/support/workbench";
import { World } from "../test/support/world";
import { Echoes, ms, quantile, report, USUAL_SESSIONS, usageOf } from "./measure";

const HOSTS = 10;
const DELAY_MS = 50;
const TURNS = 40;
const KEYS = 101;

/** Only a session's row crosses the connection, so each is one prompt. */
function writeSessions(world: World): void {
  for (let index = 0; index < USUAL_SESSIONS; index++) {
    const [cwd, timestamp] = [
      `/code/project-${index % 40}`,
      new Date(Date.now() - 60_000 * (index + 60)).toISOString(),
    ];
    const record = { type: "user", cwd, timestamp, message: { content: `Job number ${index} of this machine` } };
    world.write(
      join(world.home, `.claude/projects/-${index % 40}/${crypto.randomUUID()}.jsonl`),
      `${JSON.stringify(record)}\n`,
    );
  }
}

async function stateChange(workbench: Workbench, far: World): Promise<void> {
  const { id } = await far.json(["start", "claude", "--detach"]);
  const delays = [];
  while (delays.length < TURNS) {
    const [held, text] = [heldReply(), `Turn ${delays.length}.`];
    far.model.on(text, held.step);
    await far.ask("send", { id, text });
    await workbench.row("working").waitFor();
    await delay(500);
    const shown = workbench.page.waitForFunction(
      `!document.querySelector(".sidebar .pane").innerText.includes("working") && Date.now()`,
    );
    held.release();
    const registry = join(far.home, ".claude/sessions");
    delays.push(Number(await (await shown).jsonValue()) - statSync(join(registry, readdirSync(registry)[0])).mtimeMs);
  }
  const slow = quantile(delays, 0.95);
  report(
    "A state change on a host to the tree, 95th percentile",
    "400 ms",
    `${ms(slow)}; median ${ms(quantile(delays, 0.5))}`,
    slow <= 400,
  );
}

async function echo(near: World, far: World, host: string): Promise<void> {
  const echoes = new Echoes(KEYS);
  const plain = spawn("ssh", ["-tt", "-o", "LogLevel=QUIET", host, "echo up; cat"], { env: near.env });
  await once(plain.stdout, "data");
  plain.stdout.on("data", echoes.hear);
  const direct = await echoes.time(() => plain.stdin.write("x"));
  plain.kill();

  const program = far.write("../echo", "#!/bin/sh\nexec cat\n");
  chmodSync(program, 0o700);
  far.write(join(far.stateFolder, "config.json"), JSON.stringify({ agents: { claude: { path: program } } }));
  const bridge = await Bridge.connect(host, near.env);
  const { owner } = await (await bridge.open(checksForHub(host))).request("start", {
    agent: "claude",
    cwd: far.project,
  });
  const keeper = await bridge.open(CHECKS_FOR_KEEPER, owner.keeper);
  keeper.onNotice("data", echoes.hear);
  await keeper.request("attach", {});
  await delay(500);
  const kept = await echoes.time(() => keeper.request("input", { data: "x" }).catch(() => {}));
  bridge.close();
  report(
    "A keystroke's echo from a host",
    "10 ms more than plain ssh",
    `${ms(kept)} against ${ms(direct)}`,
    kept - direct < 10,
  );
}

export async function hosts(): Promise<void> {
  const near = await World.create(mockRig);
  try {
    const machines = [];
    while (machines.length < HOSTS) {
      const [far, name] = [await World.create(mockRig), `host${machines.length}`];
      near.onDispose(() => far.dispose());
      writeSessions(far);
      await far.json(["search", "job"]);
      machines.push({ far, name, network: await linkBySsh(near, far, { name, delayMs: DELAY_MS }) });
    }
    const workbench = await Workbench.start(near);
    await workbench.open();
    await workbench.declineToConnect();
    await workbench.openHandbell();
    await workbench.command("Handbell: Filter Sessions and Tasks…", "Sessions of all");
    const [{ pid }] = await near.processes(/--type=extensionHost/);
    const before = usageOf(pid).megabytes;
    for (const { name } of machines) await near.ask("listHost", { host: name, isListed: true });
    await workbench
      .row(`${machines.at(-1).name} ·`)
      .first()
      .waitFor();

    await stateChange(workbench, machines[0].far);
    const { network } = machines[1];
    const sent = network.bytesFromHost;
    await delay(60_000);
    const atRest = network.bytesFromHost - sent;
    report("What a host at rest sends in a minute", "1 KB", `${atRest} bytes`, atRest < 1024);
    const [added, clients] = [usageOf(pid).megabytes - before, await near.processes(/^\/usr\/bin\/ssh /)];
    const ofSsh = clients.reduce(
      (sum, client) => sum + Number(/^Pss: +(\d+)/m.exec(near.read(`/proc/${client.pid}/smaps_rollup`))[1]) / 1024,
      0,
    );
    report(
      "The memory that the hosts add to the editor",
      "100 MB",
      `${added.toFixed(0)} MB in the extension host, and ${ofSsh.toFixed(0)} MB in ${clients.length} ssh`,
      added + ofSsh < 100,
    );
    await echo(near, machines[2].far, machines[2].name);
  } finally {
    await near.dispose();
  }
}

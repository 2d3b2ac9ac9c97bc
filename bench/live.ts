import { spawn } from "node-pty";
import { Peer } from "../src/protocol/peer";
import { claudeRig } from "../test/support/rigs/claude";
import { heldReply } from "../test/support/scripted-model";
import { Workbench } from "../test/support/workbench";
import { World } from "../test/support/world";
import { median, ms, quantile, report } from "./measure";

const KEYS = 301;
const TURNS = 20;

async function echo(world: World): Promise<void> {
  let heard: () => void;
  const timeEchoes = (press: () => unknown) =>
    median(
      KEYS,
      () =>
        new Promise<void>((resolve) => {
          heard = resolve;
          press();
        }),
    );
  const bare = spawn("cat", [], { env: world.env });
  bare.onData(() => heard());
  const direct = await timeEchoes(() => bare.write("x"));
  bare.kill();

  const program = world.write("../echo", "#!/bin/sh\nexec cat\n");
  await world.run("chmod", ["+x", program]);
  const hub = await world.hub();
  await hub.request("hello", { env: { ...world.env, HANDBELL_CLAUDE_BIN: program }, pid: process.pid });
  const { id, owner } = await hub.request("start", { agent: "claude", cwd: world.project });
  const keeper = await Peer.connect(`${world.stateFolder}/run/${owner.keeper}.sock`);
  keeper.onNotice("data", () => heard());
  await new Promise<void>((resolve) => {
    heard = resolve;
    keeper.request("attach", {});
  });
  const kept = await timeEchoes(() => keeper.request("input", { data: "x" }));
  keeper.close();
  await hub.request("stop", { id });
  report(
    "A keystroke's echo through a keeper",
    "5 ms more than a bare pty",
    `${ms(kept)} against ${ms(direct)}`,
    kept - direct <= 5,
  );
}

async function editor(world: World): Promise<void> {
  const workbench = await Workbench.start(world);
  const { page } = workbench;
  await workbench.open();
  await workbench.toast("Connect your agents").waitFor();
  await workbench.command("Developer: Show Running Extensions");
  const activation = Number(
    /Activation: (\d+)ms/.exec(
      await page.locator(".runtime-extensions-editor .monaco-list-row", { hasText: "Handbell" }).innerText(),
    )[1],
  );
  report("Activation, as VS Code reports it", "50 ms", ms(activation), activation < 50);

  await workbench.openHandbell();
  const { id } = await world.json(["start", "claude", "--detach"]);
  const delays = [];
  for (let turn = 0; turn < TURNS; turn++) {
    const held = heldReply();
    world.model.on(`Turn ${turn}.`, held.step);
    await world.ask("send", { id, text: `Turn ${turn}.` });
    await workbench.status.filter({ hasText: "working" }).waitFor();
    await workbench.row("working").waitFor();
    const shown = page.waitForFunction(
      `![".sidebar .pane", ".statusbar"].some((part) => document.querySelector(part).innerText.includes("working")) && Date.now()`,
    );
    const answeredAt = Date.now();
    held.release();
    delays.push((await (await shown).jsonValue()) - answeredAt);
  }
  const slow = quantile(delays, 0.95);
  report(
    "From a model's last word to the tree and status bar, 95th percentile",
    "250 ms",
    `${ms(slow)}; median ${ms(quantile(delays, 0.5))}`,
    slow <= 250,
  );
}

export async function live(): Promise<void> {
  for (const part of [echo, editor]) {
    const world = await World.create(claudeRig);
    await part(world).finally(() => world.dispose());
  }
}

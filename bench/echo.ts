import { spawn } from "node-pty";
import { Peer } from "../src/protocol/peer";
import { claudeRig } from "../test/support/rigs/claude";
import { World } from "../test/support/world";
import { Echoes, ms, report } from "./measure";

const KEYS = 301;

async function compareEchoes(world: World): Promise<void> {
  const echoes = new Echoes(KEYS);
  const bare = spawn("cat", [], { env: world.env });
  bare.onData(echoes.hear);
  const direct = await echoes.time(() => bare.write("x"));
  bare.kill();

  const program = world.write("../echo", "#!/bin/sh\nexec cat\n");
  await world.run("chmod", ["+x", program]);
  const hub = await world.hub();
  await hub.request("hello", { env: { ...world.env, HANDBELL_CLAUDE_BIN: program }, pid: process.pid });
  const { id, owner } = await hub.request("start", { agent: "claude", cwd: world.project });
  const keeper = await Peer.connect(`${world.stateFolder}/run/${owner.keeper}.sock`);
  keeper.onNotice("data", echoes.hear);
  await echoes.next(() => keeper.request("attach", {}));
  const kept = await echoes.time(() => keeper.request("input", { data: "x" }));
  keeper.close();
  await hub.request("stop", { id });
  report(
    "A keystroke's echo through a keeper",
    "5 ms more than a bare pty",
    `${ms(kept)} against ${ms(direct)}`,
    kept - direct <= 5,
  );
}

export async function echo(): Promise<void> {
  const world = await World.create(claudeRig);
  await compareEchoes(world).finally(() => world.dispose());
}

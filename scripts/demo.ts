// `npm start -- --demo`: the real agent CLIs against a scripted model, in a scratch home that is deleted afterwards.
import { join } from "node:path";
import { RIGS } from "../test/support/rigs";
import { furnishSample } from "../test/support/sample";
import { World } from "../test/support/world";

const DESKTOP_VARIABLES = ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"];

async function main(vsix: string) {
  const { openEditor } = await import("./editor.mjs");
  const world = await World.create(...RIGS);
  try {
    console.log("Making a sample project, with a session of each agent…");
    await furnishSample(world);
    const desktop = Object.fromEntries(DESKTOP_VARIABLES.map((name) => [name, process.env[name]]));
    await openEditor({
      vsix,
      folder: world.project,
      env: { ...desktop, ...world.env },
      profile: join(world.root, "editor"),
      ownProfile: false,
    });
  } finally {
    await world.dispose();
  }
}

void main(process.argv[2]);

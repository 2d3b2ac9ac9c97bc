// `npm start -- --demo`: the real agent CLIs against a scripted model, in a scratch home that is deleted afterwards.
import { delimiter, join } from "node:path";
import { shellQuote } from "../src/platform/text";
import { RIGS } from "../test/support/rigs";
import { furnishSample, raceOnSample } from "../test/support/sample";
import { World } from "../test/support/world";

const DESKTOP_VARIABLES = ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"];
/** The sample's README in place of the editor's own tour, and no chat pane that could be taken for Handbell's. */
const SETTINGS = {
  "workbench.startupEditor": "readme",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
};

async function main(vsix: string) {
  const { openEditor } = await import("./editor.mjs");
  const world = await World.create(...RIGS);
  try {
    console.log("Making a sample project, with a session of each agent…");
    await furnishSample(world);
    console.log("Letting them race…");
    await raceOnSample(world);
    // For a commit of an entrant's work.
    world.write(join(world.home, ".gitconfig"), "[user]\nname = Demo\nemail = demo@example.com\n");
    const profile = join(world.root, "editor");
    world.write(join(profile, "data/User/settings.json"), JSON.stringify(SETTINGS));
    // That is where Install Shell Command puts `handbell`.
    const PATH = [join(world.home, ".local/bin"), world.env.PATH].join(delimiter);
    world.write(join(world.home, ".profile"), `export PATH=${shellQuote(PATH)}\n`);
    const desktop = Object.fromEntries(DESKTOP_VARIABLES.map((name) => [name, process.env[name]]));
    await openEditor({
      vsix,
      folder: world.project,
      env: { ...desktop, ...world.env, PATH },
      profile,
      isDemo: true,
    });
  } finally {
    await world.dispose();
  }
}

void main(process.argv[2]);

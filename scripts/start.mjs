// `npm start [-- FOLDER]`: Handbell on the user's real sessions.
import { join, resolve } from "node:path";
import { openEditor } from "./editor.mjs";
import { ROOT, TOOLS } from "./toolchain.mjs";

const [vsix, folder = ROOT] = process.argv.slice(2);
// What npm adds for its scripts would reach every agent.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|INIT_CWD$)/.test(name)));
await openEditor({
  vsix,
  folder: resolve(process.env.INIT_CWD ?? ".", folder),
  env,
  profile: join(TOOLS, "profile"),
  isDemo: false,
});
